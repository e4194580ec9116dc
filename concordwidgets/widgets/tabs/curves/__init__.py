"""One marker's ROC curve, and the outcome in groups of it."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.curves import steps
from concordwidgets.widgets.tabs.curves.panel import CONTROLS, Curves

TAB = Tab(
    "Curves",
    Curves,
    settings=steps.SETTINGS,
    uses=lambda state: ("outcome", "subgroup", "by", "group", "imputations", *steps.OF_ROC),
    controls=CONTROLS,
    request=steps.request,
    working="Finding the curves",
    attributes={"curves": "curves", "roc": "roc"},
    tables={
        ("roc", "markers"): "Area under the ROC curve",
        ("roc", "cutoffs"): "Accuracy at cut-offs",
        ("curves", "groups"): "The outcome in groups of a marker",
        ("curves", "times"): "Survival in groups of a marker",
        ("curves", "shares"): "Grades in groups of a marker",
    },
    still=steps.BY_GROUP,
)
