"""Regression on a censored predictor."""
