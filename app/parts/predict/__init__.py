"""The pieces of Predict: new samples, and doubtful labels."""
