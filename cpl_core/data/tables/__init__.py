"""From a table's file to samples: its grid of cells, its header, and the part that each column plays."""
