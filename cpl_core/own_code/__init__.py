"""A user's own classes, functions and data: loading them, and telling one version from another."""
