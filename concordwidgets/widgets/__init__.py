"""The workbench and its panels. Each panel takes a dataset, or shares another's state."""

from concordwidgets.widgets.panels.data import Data as Data
from concordwidgets.widgets.panels.export import Export as Export
from concordwidgets.widgets.panels.oakes import Oakes as Oakes
from concordwidgets.widgets.panels.overview import Overview as Overview
from concordwidgets.widgets.panels.pairs import Pairs as Pairs
from concordwidgets.widgets.panels.power import Power as Power
from concordwidgets.widgets.panels.slicing import Slicing as Slicing
from concordwidgets.widgets.state import State as State
from concordwidgets.widgets.workbench import Workbench as Workbench
