"""Networks, the one training loop, and what records it."""
