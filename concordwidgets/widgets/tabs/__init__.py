"""The tabs, in their order. Each folder holds one, and gives its record as `TAB`."""

from concordwidgets.widgets.tabs import data, export, oakes, overview, pairs, power

TABS = {each.TAB.name: each.TAB for each in (data, overview, pairs, oakes, power, export)}
