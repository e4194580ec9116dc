"""Table 2: a model with every term shown, and whether an effect differs between groups."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.regression import steps
from concordwidgets.widgets.tabs.regression.form import CONTROLS
from concordwidgets.widgets.tabs.regression.panel import Regression

TAB = Tab(
    "Regression",
    Regression,
    settings=steps.SETTINGS,
    uses=lambda state: ("outcome", "subgroup", "imputations", *steps.OPTIONS),
    controls=CONTROLS,
    request=steps.request,
    working="Fitting the models",
    attributes={"regression": "regression"},
    tables={
        ("regression", "terms"): "Table 2",
        ("regression", "subgroups"): "The effect within subgroups",
        ("regression", "periods"): "Hazard ratios in each period",
        ("regression", "checks"): "Tests of each term",
        ("regression", "imputation"): "Table 2 beside complete cases",
    },
    still=steps.FOREST,
    shows=steps.shows,
)
