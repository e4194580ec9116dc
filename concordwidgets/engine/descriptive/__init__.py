"""Quantiles, classes of a marker, proportions and ROC curves, with weights and limits."""
