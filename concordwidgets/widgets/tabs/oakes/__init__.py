"""Regression on a censored predictor."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.oakes import steps
from concordwidgets.widgets.tabs.oakes.panel import CONTROLS, Oakes
from concordwidgets.widgets.tabs.oakes.settings import SETTINGS

TAB = Tab(
    "Oakes",
    Oakes,
    settings=SETTINGS,
    uses=lambda state: ("subgroup", "by", "group"),
    controls=CONTROLS,
    request=steps.request,
    working="Fitting the regression",
    attribute="fit",
    results=lambda state: [fits.chosen] if (fits := steps.found(state)) else [],
    beside=lambda state: fits.rivals() if (fits := steps.found(state)) else [],
    figures=lambda state, top: fits.figures() if (fits := steps.found(state)) else {},
    tables={("fit", "regressions"): "Regression slope", ("fit", "terms"): "Regression terms"},
    words=steps.words,
)
