"""The tabs, in their order. Each folder holds one, and gives its record as `TAB`."""

from importlib import import_module

from concordwidgets.widgets.model.tab import TABS as TABS

_FOLDERS = (
    *("data", "table_one", "overview", "pairs", "curves"),
    *("regression", "added", "combine", "oakes", "power", "export"),
)
for _folder in _FOLDERS:
    _tab = import_module(f"{__name__}.{_folder}").TAB
    TABS[_tab.name] = _tab
