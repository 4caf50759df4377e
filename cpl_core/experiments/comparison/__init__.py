"""`cpl compare`: every method, tuned alike, on the same folds. docs/reference/compare.md describes it."""
