"""Several markers in one score, and its validation in a second cohort."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.combine import steps
from concordwidgets.widgets.tabs.combine.panel import CONTROLS, Combine

TAB = Tab(
    "Combine",
    Combine,
    settings=steps.SETTINGS,
    uses=lambda state: ("outcome", "subgroup", *steps.OPTIONS),
    controls=CONTROLS,
    request=steps.request,
    working="Cross-validating the score",
    attributes={"model": "model", "validation": "validation"},
    tables={
        ("model", "outcomes"): "Combined score",
        ("model", "coefficients"): "Coefficients of the score",
        ("model", "markers"): "How often each marker was kept",
        ("model", "sizes"): "Gain as the panel grows",
        ("validation", "outcomes"): "Validation",
        ("validation", "calibration"): "Calibration",
    },
    still=steps.GROWTH,
)
