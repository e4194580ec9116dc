"""One estimator in each file."""
