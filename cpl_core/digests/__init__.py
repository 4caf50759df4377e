"""Telling one version of a user's code from another."""
