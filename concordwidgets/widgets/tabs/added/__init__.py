"""What each marker adds to a base model."""

from concordwidgets.widgets.model.findings import found
from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.added import steps
from concordwidgets.widgets.tabs.added.panel import CONTROLS, AddedValue

TAB = Tab(
    steps.NAME,
    AddedValue,
    settings=steps.SETTINGS,
    uses=lambda state: ("outcome", "markers", "subgroup", "group", *steps.OPTIONS),
    controls=CONTROLS,
    request=steps.request,
    working="Adding each marker to the base model",
    attribute="added_value",
    tables={("added", "markers"): "Added value", ("added", "pairs"): "Differences in added value"},
    still=steps.GAINS,
    results=steps.results,
    figures=steps.figures,
    lacks=lambda state: found(steps.NAME, state).lacks,
)
