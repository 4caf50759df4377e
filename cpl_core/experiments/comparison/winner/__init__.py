"""Choosing a comparison's winner, fitting it on all the data, and keeping it as a run."""
