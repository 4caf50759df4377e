"""How tight and how ordered a layout is, measured in all its dimensions."""
