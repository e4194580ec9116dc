"""Downloads, and the code that repeats the analysis."""

from concordwidgets.widgets.model.exports import EXPORT
from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.export.panel import Export

TAB = Tab(EXPORT, Export)
