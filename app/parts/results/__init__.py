"""The pieces of Results: comparisons, runs, raters and trust."""
