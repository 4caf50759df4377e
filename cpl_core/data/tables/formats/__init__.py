"""What each file format needs before its cells are a table."""
