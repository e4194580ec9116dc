"""Table 1: the subjects of the study."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.table_one import steps
from concordwidgets.widgets.tabs.table_one.panel import CONTROLS, TableOne

TAB = Tab(
    "Table 1",
    TableOne,
    settings=steps.SETTINGS,
    uses=lambda state: ("markers", "subgroup", "by", "weights", "cluster"),
    controls=CONTROLS,
    request=steps.request,
    working="Describing the subjects",
    attributes={"description": "description"},
    tables={("description", "all"): "Table 1"},
)
