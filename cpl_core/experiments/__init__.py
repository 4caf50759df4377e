"""What makes many fits: a study, a comparison, an audit and the check of a device; and their workers."""
