"""`cpl compare`: every method, tuned with the same budget, on the same folds. docs/compare.md describes it."""
