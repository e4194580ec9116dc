"""The options that the concordance analyses share: checked, documented and recorded once."""

import inspect
import json
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.messages import unknown
from concordwidgets.runtime.progress import Progress

Columns = str | Sequence[str] | None
Function = TypeVar("Function", bound=Callable[..., Any])

CHOICES = {
    "method": ("ipcw", "harrell"),
    "ties": ("half", "strict"),
    "variance": ("jackknife", "asymptotic", "fixed_weights"),
    "missing": ("pairwise", "complete", "available"),
    "correction": ("holm", "bh", "maxt", None, "none"),
}
DESIGN_OPTIONS = ("by", "weights", "cluster", "strata", "censoring_by")


@dataclass(frozen=True)
class Options:
    """
    Other Parameters
    ----------------
    method : "ipcw" or "harrell"
        A pair is comparable if its earlier member had the event. "ipcw" weighs it by the inverse
        probability of being uncensored (Liu, Jin and Graziano; Uno); "harrell" counts all alike.
    direction : "auto", +1, -1 or a mapping
        +1 says that a higher marker goes with a larger outcome, such as longer survival. "auto"
        takes the sign that gives C of at least 0.5, on all groups together and at the longest
        horizon. A mapping is by biomarker, by (biomarker, outcome), or by biomarker and then
        outcome; what it leaves out is "auto". A result's `direction` will do too, and then
        counts as declared.
    ties : "half" or "strict"
        Tied marker values score 1/2, or 0.
    horizon : number, mapping by outcome, or list
        Only events up to this time count. A list adds a `horizon` dimension, each with its own
        family of tests. It never applies to an uncensored outcome.
    variance : "jackknife", "asymptotic" or "fixed_weights"
        The jackknife, with Student's t, keeps its level with few events. "fixed_weights" treats
        the censoring curve as known, as R's survival package does.
    level : float
        Confidence level of the intervals and of the best set.
    missing : "pairwise", "complete" or "available"
        A pair of markers is compared on the subjects who have both, on those who have every
        marker, or with each marker on its own subjects.
    correction : "holm", "bh", "maxt" or None
        For all distinct pairs in all outcomes and groups. "maxt" uses the correlation between
        the tests, and makes the intervals of the differences simultaneous.
    seed : int
        Of the Gaussian draws behind "maxt" and `rank`.
    by : covariate or list
        Repeats the analysis in each group, on a `group` dimension.
    weights : covariate
        Sampling weights. A weight of zero leaves a subject out.
    cluster : covariate or list
        Subjects who are not independent. Several columns name a cluster by their combination.
    strata : covariate or list
        Only pairs within a stratum are compared, which adjusts C for it.
    censoring_by : covariate or list
        Each group gets its own censoring curve, for censoring that depends on it.
    progress : bool or function
        True shows a bar on long runs. A function is given the share done, and may raise to cancel.
    """

    method: str = "ipcw"
    direction: str | int | Mapping[Any, Any] | xr.DataArray = "auto"
    ties: str = "half"
    horizon: float | Mapping[Hashable, float | None] | Sequence[float] | None = None
    variance: str = "jackknife"
    level: float = 0.95
    missing: str = "pairwise"
    correction: str | None = "holm"
    seed: int = 0
    by: Columns = None
    weights: Columns = None
    cluster: Columns = None
    strata: Columns = None
    censoring_by: Columns = None
    progress: Progress = True

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                allowed = ", ".join(repr(choice) for choice in choices if choice != "none")
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        if not (isinstance(self.level, Real) and 0 < self.level < 1):
            raise ValueError(f"level must be between 0 and 1, such as 0.95, not {self.level!r}.")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise ValueError(f"seed must be a whole number from 0, not {self.seed!r}.")
        for option in DESIGN_OPTIONS:
            if not all(isinstance(name, str) for name in self.columns(option)):
                raise TypeError(
                    f"{option} takes the names of covariates. To make one, use "
                    "data.assign_coords(older=data.age > 50)."
                )
        if isinstance(self.horizon, pd.Series):
            raise TypeError("Give horizon as a dict by outcome, or as a list, not as a Series.")
        if self.columns("censoring_by") and self.method == "harrell":
            raise ValueError(
                'censoring_by cannot be combined with method="harrell", which has no censoring '
                'curve. Use method="ipcw".'
            )

    def columns(self, option: str) -> list[str]:
        """The covariates that a design option names."""
        named = getattr(self, option)
        return [] if named is None else [named] if np.ndim(named) == 0 else list(named)

    @property
    def correction_name(self) -> str:
        return self.correction or "none"

    def attrs(self) -> dict[str, Any]:
        """The options as text and numbers, which every file format keeps."""
        attrs = {name: getattr(self, name) for name in ("method", "ties", "variance", "missing")}
        attrs["level"] = float(self.level)
        if self.horizon is not None:
            horizon = self.horizon
            if isinstance(horizon, Mapping):
                horizon = {str(outcome): time for outcome, time in horizon.items()}
            attrs["horizon"] = json.dumps(horizon, default=lambda x: np.asarray(x).tolist())
        named = {option: self.columns(option) for option in DESIGN_OPTIONS}
        return attrs | {option: json.dumps(names) for option, names in named.items() if names}


def parse_options(keywords: dict[str, Any]) -> Options:
    for name in keywords.keys() - Options.__dataclass_fields__.keys():
        raise TypeError(str(unknown("option", name, Options.__dataclass_fields__)))
    return Options(**keywords)


def horizon_value(time: Any) -> float:
    if time is None:
        return math.inf
    if isinstance(time, bool) or not isinstance(time, Real) or not float(time) >= 0:
        raise ValueError(f"A horizon must be a time of zero or more, not {time!r}.")
    return float(time)


def takes_options(function: Function) -> Function:
    """Spell out `**options` in a function's signature and help."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())[:-1] + [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for field in fields(Options)
    ]
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__doc__ = f"{inspect.getdoc(function)}\n\n{inspect.getdoc(Options)}"
    return function
