"""Figures that pool each method's seeds and folds."""
