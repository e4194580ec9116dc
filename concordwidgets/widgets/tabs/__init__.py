"""The tabs, in their order. Each folder holds one, and gives its record as `TAB`."""

from concordwidgets.widgets.tabs import (
    added,
    combine,
    curves,
    data,
    export,
    oakes,
    overview,
    pairs,
    power,
    table_one,
)

_ORDER = (data, table_one, overview, pairs, curves, added, combine, oakes, power, export)
TABS = {each.TAB.name: each.TAB for each in _ORDER}
