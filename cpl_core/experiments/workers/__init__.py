"""Sharing work out to this machine's cores and GPUs, or to a cluster."""
