"""The pieces of Train: its form, its jobs and the list of runs."""
