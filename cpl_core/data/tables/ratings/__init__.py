"""Several ratings of a sample, as tables hold them."""
