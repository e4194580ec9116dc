"""The controls one step further in: estimator, directions and study design."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data import layout
from concordwidgets.output.wording import CORRECTIONS
from concordwidgets.widgets.panels.controls import (
    Controls,
    Tie,
    Widget,
    attribute,
    row,
)
from concordwidgets.widgets.selection import timed_outcomes
from concordwidgets.widgets.settings import as_list

_METHOD: dict[str, tuple[str, str, dict[Any, str], int]] = {
    "method": (
        "Estimator",
        "Harrell's C shifts with the amount of censoring; weights (Liu et al.; Uno) undo that",
        {"ipcw": "Weighted for censoring", "harrell": "Harrell's C"},
        185,
    ),
    "missing": (
        "Missing values",
        "On which subjects two markers are compared",
        {
            "pairwise": "Those with both",
            "complete": "Those with all",
            "available": "Each on its own",
        },
        140,
    ),
    "correction": (
        "Correction",
        "For all pairs, outcomes and groups; max-T uses the correlation between the tests",
        {**CORRECTIONS, None: "None"},
        165,
    ),
    "level": (
        "Level",
        "Of intervals, tests and the best set",
        {0.9: "90%", 0.95: "95%", 0.99: "99%"},
        75,
    ),
    "ties": ("Tied markers", "What a tie scores", {"half": "One half", "strict": "Zero"}, 100),
    "variance": (
        "Variance",
        "The jackknife keeps its level with few events; fixed weights is what R's survival gives",
        {"jackknife": "Jackknife", "asymptotic": "Asymptotic", "fixed_weights": "Fixed weights"},
        130,
    ),
}
_DESIGN = {
    "cluster": ("Clusters", "Subjects who are not independent; several columns name one together"),
    "strata": ("Compare only within", "Adjusts C for these. A survey's strata go under Clusters"),
    "censoring_by": ("Censoring depends on", "Each group gets its own censoring curve"),
}
_MOST_STRATA = 200
_DIRECTIONS = {
    1: "Declared: higher marker, longer survival or higher outcome",
    -1: "Declared: higher marker, shorter survival or lower outcome",
}


def method_form(controls: Controls) -> list[Widget]:
    state = controls.state
    data, markers = state.dataset(), state.labels("biomarker")
    covariates = layout.covariate_names(data)

    def signs() -> dict[Any, Any]:
        if isinstance(state.direction, Mapping):
            return dict(state.direction)
        return {} if state.direction == "auto" else dict.fromkeys(markers, state.direction)

    def declared(sign: int) -> Tie:
        def write(names: list[Any]) -> None:
            given = {k: v for k, v in signs().items() if v != sign} | dict.fromkeys(names, sign)
            state.direction = sign if len(names) == len(markers) else given

        return Tie(lambda: [name for name, given in signs().items() if given == sign], write)

    def design(option: str) -> list[Widget]:
        # A column of measurements would make a stratum or a cluster of nearly every subject.
        most = len(data["subject"]) // 2 if option == "cluster" else _MOST_STRATA
        names = [x for x in covariates if _names_groups(layout.covariate(data, x), most)]
        if option == "censoring_by" and not timed_outcomes(data):
            return []
        tie = Tie(lambda: as_list(getattr(state, option)), attribute(state, option).set)
        names = list(dict.fromkeys([*names, *tie.get()]))
        return [controls.checklist(*_DESIGN[option], names, tie)] if names else []

    choices = [
        controls.dropdown(label, help, values, attribute(state, name), width)
        for name, (label, help, values, width) in _METHOD.items()
    ]
    numeric = {x: x for x in covariates if layout.covariate(data, x).dtype.kind in "fiu"}
    help = "Of a survey or a case-cohort sample; a weight of zero leaves a subject out"
    weights = controls.dropdown(
        "Sampling weights", help, {None: "none"} | numeric, attribute(state, "weights")
    )
    help = "The direction of a marker that is not ticked is taken from the full data"
    directions = [
        controls.checklist(label, help, markers, declared(sign), bulk=True)
        for sign, label in _DIRECTIONS.items()
    ]
    return [row(*choices, weights), *(x for option in _DESIGN for x in design(option)), *directions]


def _names_groups(values: np.ndarray, most: int) -> bool:
    distinct = pd.unique(values[pd.notna(values)])
    whole = values.dtype.kind != "f" or len(distinct) <= 8 or (distinct == distinct.round()).all()
    return 1 < len(distinct) <= most and bool(whole)
