"""The tabs, in their order. Each folder holds one, and gives its record as `TAB`."""

from importlib import import_module

from concordwidgets.widgets.model.tab import Tab

_FOLDERS = (
    *("data", "table_one", "overview", "pairs", "curves"),
    *("regression", "added", "combine", "oakes", "power", "export"),
)
_RECORDS: list[Tab] = [import_module(f"{__name__}.{folder}").TAB for folder in _FOLDERS]
TABS = {tab.name: tab for tab in _RECORDS}
