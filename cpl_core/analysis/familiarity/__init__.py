"""Whether a new sample is like those that a model was trained on."""
