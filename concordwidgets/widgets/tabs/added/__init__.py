"""What each marker adds to a base model."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.added import steps
from concordwidgets.widgets.tabs.added.panel import CONTROLS, AddedValue

TAB = Tab(
    "Added value",
    AddedValue,
    settings=steps.SETTINGS,
    uses=lambda state: ("outcome", "markers", "subgroup", "group", "imputations", *steps.OPTIONS),
    controls=CONTROLS,
    request=steps.request,
    working="Adding each marker to the base model",
    attributes={"added_value": "added"},
    tables={
        ("added", "markers"): "Added value",
        ("added", "pairs"): "Differences in added value",
        ("added", "imputation"): "Added value beside complete cases",
    },
    still=steps.GAINS,
    shows=steps.shows,
)
