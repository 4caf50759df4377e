"""Numbers about predictions, layouts and groups of runs."""
