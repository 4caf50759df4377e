"""Which differences between rows of scores are more than noise."""
