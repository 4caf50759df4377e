"""What several ratings of each sample say of the raters."""
