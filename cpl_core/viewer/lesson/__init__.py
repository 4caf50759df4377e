"""The lesson: its steps, and the facts that they take from the demos and from measured comparisons."""
