"""Feature spaces as pictures that move only when the model does."""
