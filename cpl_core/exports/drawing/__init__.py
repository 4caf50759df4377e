"""What all that is drawn with matplotlib shares: a style, fonts, and text that fits."""
