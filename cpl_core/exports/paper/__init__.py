"""The files of paper.zip."""
