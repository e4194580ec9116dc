"""The options that the concordance analyses share: checked, documented and recorded once."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import xarray as xr

from concordwidgets.analysis.checks import check_choice, check_level, check_whole
from concordwidgets.analysis.study.horizons import AUTO, checked_horizon
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import unknown
from concordwidgets.engine.concordance.estimands import ESTIMANDS
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress

Function = TypeVar("Function", bound=Callable[..., Any])


def one_of(*choices: str | None) -> Any:
    """Declare an option with a few values, of which the first is the default. Results record it."""
    return field(default=choices[0], metadata={"choices": choices})


def covariates() -> Any:
    """Declare an option that names covariates, and is kept as a tuple. Results record it."""
    return field(default=None, metadata={"covariates": True})


@dataclass(frozen=True)
class Options:
    """
    Other Parameters
    ----------------
    method : "ipcw" or "harrell"
        A pair is comparable if its earlier member had the event. "ipcw" weighs it by the inverse
        probability of being uncensored (Liu, Jin and Graziano; Uno); "harrell" counts all alike.
    measure : "c" or "auc"
        "auc" is the area under the ROC curve at the `horizon`, which must then be given: cases by
        that time against controls. Results keep the names `c` and `delta`.
    direction : "auto", +1, -1 or a mapping
        +1 says that a higher marker goes with a larger outcome, such as longer survival. "auto"
        takes the sign that gives C of at least 0.5, on all groups together and at the longest
        horizon. A mapping is by biomarker, by (biomarker, outcome), or by biomarker and then
        outcome; what it leaves out is "auto". A result's `direction` will do too, and then
        counts as declared.
    ties : "half" or "strict"
        Tied marker values score 1/2, or 0.
    horizon : "auto", number, text such as "5 years", None, mapping by outcome, or list
        Only events up to this time count. "auto" stops where late events, whose weights grow
        without bound, would start to cost precision; it never looks at a marker. None is the whole
        follow-up. What a mapping leaves out is "auto". A list adds a `horizon` dimension, each
        with its own family of tests. It never applies to an uncensored outcome.
    variance : "jackknife", "asymptotic" or "fixed_weights"
        The jackknife, with Student's t, keeps its level with few events. "fixed_weights" treats
        the censoring curve as known, as R's survival package does.
    level : float
        Confidence level of the intervals and of the best set.
    missing : "pairwise", "complete" or "available"
        A pair of markers is compared on the subjects who have both, on those who have every
        marker, or with each marker on its own subjects.
    correction : "holm", "bh", "maxt" or None
        For all distinct pairs in all outcomes and groups; and, as a family apart, for each marker
        against 0.5. "maxt" uses the correlation between the tests, and makes the intervals of the
        differences simultaneous.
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
    adjust : covariate, marker or list
        Fits a model of the outcome on these, and compares only subjects with about the same
        predicted risk. A marker that merely echoes them then has a C of 0.5.
    categorical, linear : those of `adjust`
        Numbers that are codes; numbers that enter as a straight line, not as a spline.
    progress : bool or function
        True shows a bar on long runs. A function is given the share done, and may raise to cancel.
    """

    method: str = one_of("ipcw", "harrell")
    measure: str = one_of(*ESTIMANDS)
    ties: str = one_of("half", "strict")
    variance: str = one_of("jackknife", "asymptotic", "fixed_weights")
    missing: str = one_of("pairwise", "complete", "available")
    by: Sequence[str] = covariates()
    weights: Sequence[str] = covariates()
    cluster: Sequence[str] = covariates()
    strata: Sequence[str] = covariates()
    censoring_by: Sequence[str] = covariates()
    adjust: Sequence[str] = covariates()
    categorical: Sequence[str] = covariates()
    linear: Sequence[str] = covariates()
    direction: str | int | Mapping[Any, Any] | xr.DataArray = "auto"
    horizon: Any = AUTO
    level: float = 0.95
    correction: str | None = one_of("holm", "bh", "maxt", None, "none")
    seed: int = 0
    progress: Progress = True

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if choices := option.metadata.get("choices"):
                check_choice(option.name, value, choices)
            if option.metadata.get("covariates"):
                object.__setattr__(self, option.name, _names(option.name, value))
        object.__setattr__(self, "horizon", checked_horizon(self.horizon))
        object.__setattr__(self, "correction", self.correction or "none")
        check_level(self.level)
        check_whole("seed", self.seed, least=0)
        at_a_time = ESTIMANDS[self.measure].at_a_time
        if self.method == "harrell" and (self.censoring_by or at_a_time):
            what = "give an AUC" if at_a_time else "take censoring groups"
            raise InputError(
                f"Harrell's C has no censoring curve, so it cannot {what}.",
                Remedy("weigh for censoring", "method", 'method="ipcw"', "ipcw"),
            )

    def recorded(self) -> dict[str, Any]:
        """The fields of a result's provenance that the options settle."""
        as_given = {
            option.name: getattr(self, option.name) for option in fields(self) if option.metadata
        }
        del as_given["correction"]  # It belongs to a family of tests, and not all results have one.
        horizon = self.horizon
        if isinstance(horizon, dict):
            horizon = {str(outcome): time for outcome, time in horizon.items()}
        return as_given | {"level": float(self.level), "horizon": horizon}


def _names(option: str, named: Any) -> tuple[str, ...]:
    names = as_list(named)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            f"{option} takes the names of covariates. To make one, use "
            "data.assign_coords(older=data.age > 50)."
        )
    return tuple(map(str, names))


def parse_options(keywords: dict[str, Any]) -> Options:
    known = [option.name for option in fields(Options)]
    for name in keywords.keys() - known:
        raise TypeError(str(unknown("option", name, known)))
    return Options(**keywords)


def takes_options(function: Function) -> Function:
    """Spell out `**options` in a function's signature and help."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())[:-1] + [
        inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
        for option in fields(Options)
        if option.name not in signature.parameters
    ]
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__doc__ = f"{inspect.getdoc(function)}\n\n{inspect.getdoc(Options)}"
    return function
