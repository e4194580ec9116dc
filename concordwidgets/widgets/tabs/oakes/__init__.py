"""Regression on a censored predictor."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.oakes import settings, steps
from concordwidgets.widgets.tabs.oakes.form import CONTROLS
from concordwidgets.widgets.tabs.oakes.panel import Oakes

TAB = Tab(
    "Oakes",
    Oakes,
    settings=settings.SETTINGS,
    uses=lambda state: ("subgroup", "by", "group", "imputations", *settings.SHARED),
    controls=CONTROLS,
    request=steps.request,
    working="Fitting the regression",
    attributes={"fit": "fit"},
    tables={
        ("fit", "regressions"): "Regression slope",
        ("fit", "imputation"): "Regression beside complete cases",
        ("fit", "terms"): "Regression terms",
        ("fit", "groups"): "Regression on groups",
        ("fit", "models"): "Regression under each adjustment",
        ("fit", "sensitivity"): "Regression's sensitivity to censoring",
    },
    still_in_words=True,
)
