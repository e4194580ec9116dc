"""The matrix of differences, and one pair in detail."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.pairs import steps
from concordwidgets.widgets.tabs.pairs.panel import Pairs

TAB = Tab(
    "Pairs",
    Pairs,
    follows=["pairs"],
    shows=steps.shows,
    tables={
        ("result", "pairs"): "Differences of all pairs",
        ("result", "imputation"): "Imputed beside complete cases",
    },
    still="Matrix of differences",
)
