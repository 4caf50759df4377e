"""From the files that people keep to labelled, ordered, split samples."""
