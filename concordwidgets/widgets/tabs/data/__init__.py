"""From a file or an example to the dataset, by pointing."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.data.panel import Data
from concordwidgets.widgets.tabs.data.remedies import CONTROLS

TAB = Tab("Data", Data, uses=lambda state: (), controls=CONTROLS)
