"""Live tracking: a causal Bayes filter with a constant cost per second of the walk."""
