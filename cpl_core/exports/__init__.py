"""Runs as things to look at and to keep: the player's scene, figures, clips and tables."""
