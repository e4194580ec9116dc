"""Several markers in one score, and its validation in a second cohort."""

from concordwidgets.widgets.model.tab import Tab
from concordwidgets.widgets.tabs.combine import steps
from concordwidgets.widgets.tabs.combine.panel import CONTROLS, Combine

TAB = Tab(
    "Combine",
    Combine,
    settings=steps.SETTINGS,
    uses=lambda state: () if state.saved_model else ("outcome", "subgroup", *steps.OPTIONS),
    controls=CONTROLS,
    request=steps.request,
    working="Cross-validating the score",
    attributes={"model": "model", "validation": "validation"},
    tables={
        ("model", "outcomes"): "Combined score",
        ("model", "coefficients"): "Coefficients of the score",
        ("model", "points"): "The score as points",
        ("model", "decisions"): "Decisions by the held-out risk",
        ("model", "classes"): "Risk groups, held out",
        ("model", "markers"): "How often each marker was kept",
        ("model", "sizes"): "Gain as the panel grows",
        ("validation", "outcomes"): "Validation",
        ("validation", "calibration"): "Calibration",
        ("validation", "measures"): "Validation: all measures",
        ("validation", "decisions"): "Decisions in the second cohort",
        ("validation", "classes"): "Risk groups in the second cohort",
        ("validation", "cohorts"): "Both cohorts",
    },
    still=steps.GROWTH,
)
