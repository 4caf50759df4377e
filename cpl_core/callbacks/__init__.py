"""Callbacks that record a playable run from another library's training loop."""
