"""Regression scores: their terms, their likelihoods, and what a marker adds to them."""
