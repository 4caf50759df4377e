"""A scene of the player as a figure or a clip."""
