"""The one long table of scores, and what tells its rows apart."""
