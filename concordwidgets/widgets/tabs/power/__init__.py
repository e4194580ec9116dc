"""Power and sample size, from assumed values or from a pair in the data."""

from concordwidgets.widgets.model.options import SHARED
from concordwidgets.widgets.model.settings import Setting, of_type
from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.power import steps
from concordwidgets.widgets.tabs.power.panel import Power

TAB = Tab(
    "Power",
    Power,
    # Arguments of `cw.power`. With `c` they are assumed values; otherwise the pair is the pilot.
    settings={
        "power_options": Setting({}, of_type(dict), of_data=False),
        # The typed values of C, kept while a pilot is used instead.
        "power_c": Setting([0.75, 0.7], of_type(list), of_data=False),
    },
    uses=lambda state: SHARED if steps.uses_pilot(state) else (),
    controls={
        "delta": "Difference to find",
        "n": "Subjects",
        "power": "Power wanted",
        "c": "C of one marker",
        "correlation": "Correlation",
    },
    request=steps.request,
    working="Planning the study",
    attributes={"power": "study"},
    tables={("study", "plan"): "Power and sample size"},
    still="Power curve",
)
