"""How far a grade can be trusted: calibrated probabilities, ranges of grades, and doubtful labels."""
