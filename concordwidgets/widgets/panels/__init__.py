"""Thin panels that observe one state, and compute no statistic."""
