"""Regression on a censored predictor, for a panel of predictors and responses."""
