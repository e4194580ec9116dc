"""Tables, words and figures for regression on a censored predictor."""
