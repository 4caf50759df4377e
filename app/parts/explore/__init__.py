"""The pieces of Explore: the menus above the player."""
