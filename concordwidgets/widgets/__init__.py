"""The workbench and its panels. Each panel takes a dataset, or shares another's state."""

from concordwidgets.widgets.model.state import State as State
from concordwidgets.widgets.shell.slicing import Slicing as Slicing
from concordwidgets.widgets.tabs.added.panel import AddedValue as AddedValue
from concordwidgets.widgets.tabs.combine.panel import Combine as Combine
from concordwidgets.widgets.tabs.curves.panel import Curves as Curves
from concordwidgets.widgets.tabs.data.panel import Data as Data
from concordwidgets.widgets.tabs.export.panel import Export as Export
from concordwidgets.widgets.tabs.oakes.panel import Oakes as Oakes
from concordwidgets.widgets.tabs.overview.panel import Overview as Overview
from concordwidgets.widgets.tabs.pairs.panel import Pairs as Pairs
from concordwidgets.widgets.tabs.power.panel import Power as Power
from concordwidgets.widgets.tabs.regression.panel import Regression as Regression
from concordwidgets.widgets.tabs.table_one.panel import TableOne as TableOne
from concordwidgets.widgets.workbench import Workbench as Workbench
