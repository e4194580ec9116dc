"""Figures of the concordance analyses."""
