"""Markers by outcomes: the heatmap of C and the forest plot."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.overview import steps
from concordwidgets.widgets.tabs.overview.panel import Overview

TAB = Tab(
    "Overview",
    Overview,
    follows=["best_sets"],
    shows=steps.shows,
    tables={
        ("result", "markers"): "Each marker",
        ("ranking", "markers"): "Ranks and the best set",
        ("ranking", "winners"): "The leader of each outcome",
    },
    still="Forest plot",
)
