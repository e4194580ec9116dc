"""Figures of results. Each returns a `matplotlib.figure.Figure`, and draws on `ax=` if given."""

from concordwidgets.output.plots.style import render as render
