"""NumPy in, NumPy out: the estimators for a censored predictor."""
