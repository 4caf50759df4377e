"""The methods of a comparison that are no networks: trees, logistic regression and a user's estimators."""
