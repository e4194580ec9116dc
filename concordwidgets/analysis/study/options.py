"""The options that the concordance analyses share, one record each."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.checks import check_choice, check_level, check_whole
from concordwidgets.analysis.study.horizons import AUTO, check_horizon
from concordwidgets.analysis.study.option import ADJUST, BAR, Choice, Covariates, Option
from concordwidgets.data.layout import TIME_TO_EVENT
from concordwidgets.data.messages import unknown
from concordwidgets.data.survey import design_variables
from concordwidgets.engine.concordance.estimands import ESTIMANDS
from concordwidgets.engine.concordance.terms import Estimand
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress

Function = TypeVar("Function", bound=Callable[..., Any])

CORRECTIONS = {"holm": "Holm", "bh": "Benjamini-Hochberg", "maxt": "max-T"}


def _correction(name: Any) -> str:
    check_choice("correction", name, [*CORRECTIONS, None, "none"])
    return str(name or "none")


def _is_number(values: np.ndarray) -> bool:
    return values.dtype.kind in "fiu"


def _names_groups(values: np.ndarray, most: int = 200) -> bool:
    """A column of measurements would make a stratum or a cluster of nearly every subject."""
    distinct = pd.unique(values[pd.notna(values)])
    whole = values.dtype.kind != "f" or len(distinct) <= 8 or (distinct == distinct.round()).all()
    return 1 < len(distinct) <= most and bool(whole)


@dataclass(frozen=True, kw_only=True)
class RecordedOptions:
    """The options that a result's provenance holds under the same names."""

    measure: str = Choice(
        default="c",
        values={name: estimand.label for name, estimand in ESTIMANDS.items()},
        takes=" or ".join(f'"{name}"' for name in ESTIMANDS),
        help=" ".join(f'"{name}" {estimand.help}.' for name, estimand in ESTIMANDS.items())
        + " Results keep the names `c` and `delta`.",
        label="Measure",
        tooltip="; ".join(f"{each.name} {each.help}" for each in ESTIMANDS.values()),
        place=BAR,
    ).field()
    method: str = Choice(
        default="ipcw",
        values={"ipcw": "Weighted for censoring", "harrell": "Harrell's C"},
        takes='"ipcw" or "harrell"',
        help='A pair is comparable if its earlier member had the event. "ipcw" weighs it by the '
        'inverse probability of being uncensored (Liu, Jin and Graziano; Uno); "harrell" counts '
        "all alike.",
        label="Estimator",
        tooltip="Harrell's C shifts with the amount of censoring; weights (Liu et al.; Uno) undo "
        "that",
    ).field()
    missing: str = Choice(
        default="pairwise",
        values={
            "pairwise": "Those with both",
            "complete": "Those with all",
            "available": "Each on its own",
        },
        takes='"pairwise", "complete" or "available"',
        help="A pair of markers is compared on the subjects who have both, on those who have every "
        "marker, or with each marker on its own subjects.",
        label="Missing values",
        tooltip="On which subjects two markers are compared",
    ).field()
    correction: str | None = Choice(
        default="holm",
        values={**CORRECTIONS, None: "None"},
        check=_correction,
        takes='"holm", "bh", "maxt" or None',
        help="For all distinct pairs in all outcomes and groups; and, as a family apart, for each "
        'marker against 0.5. "maxt" uses the correlation between the tests, and makes the '
        "intervals of the differences simultaneous.",
        label="Correction",
        tooltip="For all pairs, outcomes and groups; max-T uses the correlation between the tests",
    ).field()
    level: float = Choice(
        default=0.95,
        values={0.9: "90%", 0.95: "95%", 0.99: "99%"},
        check=check_level,
        takes="float",
        help="Confidence level of the intervals and of the best set.",
        label="Level",
        tooltip="Of intervals, tests and the best set",
    ).field()
    ties: str = Choice(
        default="half",
        values={"half": "One half", "strict": "Zero"},
        takes='"half" or "strict"',
        help="Tied marker values score 1/2, or 0.",
        label="Tied markers",
        tooltip="What a tie scores",
    ).field()
    variance: str = Choice(
        default="jackknife",
        values={
            "jackknife": "Jackknife",
            "asymptotic": "Asymptotic",
            "fixed_weights": "Fixed weights",
        },
        takes='"jackknife", "asymptotic" or "fixed_weights"',
        help='The jackknife, with Student\'s t, keeps its level with few events. "fixed_weights" '
        "treats the censoring curve as known, as R's survival package does.",
        label="Variance",
        tooltip="The jackknife keeps its level with few events; fixed weights is what R's survival "
        "gives",
    ).field()
    censoring_by: Sequence[str] = Covariates(
        help="Each group gets its own censoring curve, for censoring that depends on it.",
        label="Censoring depends on",
        tooltip="Each group gets its own censoring curve",
        suit=_names_groups,
        applies=lambda data: (data["kind"] == TIME_TO_EVENT).any(),
        brief="a censoring curve for each group of {}",
        methods="Censoring was allowed to depend on {}, with a curve for each group (Gerds et al. "
        "2013), and the horizon went no further than the last time at which every group had five "
        "subjects at risk.",
    ).field()
    strata: Sequence[str] = Covariates(
        help="Only pairs within a stratum are compared, which adjusts C for it.",
        label="Compare only within",
        tooltip="Adjusts C for these. A survey's strata belong in its design, in the Data tab",
        suit=_names_groups,
        brief="within strata of {}",
        methods="Subjects were compared only within strata of {}.",
    ).field()
    adjust: Sequence[str] = Covariates(
        takes="covariate, marker or list",
        help="Fits a model of the outcome on these, and compares only subjects with about the same "
        "predicted risk. A marker that merely echoes them then has a C of 0.5.",
        label="What is already known",
        tooltip="Only subjects of about the same risk, as these predict it, are compared",
        place=ADJUST,
        or_markers=True,
        brief="adjusted for {}",
    ).field()
    categorical: Sequence[str] = Covariates(
        takes="those of `adjust`",
        help="Numbers that are codes.",
        label="Of those, codes of categories",
        tooltip="Such as centres 1, 2 and 3",
        place=ADJUST,
        suit=_is_number,
        within="adjust",
    ).field()
    linear: Sequence[str] = Covariates(
        takes="those of `adjust`",
        help="Numbers that enter as a straight line, not as a spline.",
        label="Of those, straight lines",
        tooltip="Other numbers enter as splines",
        place=ADJUST,
        suit=_is_number,
        within="adjust",
        or_markers=True,
    ).field()
    follow_up: str = Choice(
        default="horizon",
        values={"horizon": "Up to the horizon", "all": "All follow-up"},
        takes='"horizon" or "all"',
        help="Where a model is fitted, a horizon that you give censors later follow-up, so that "
        'the model describes that period. "all" fits the whole follow-up, as do the horizons '
        '"auto" and None.',
        label="Models are fitted to",
        tooltip="A time that you give cuts the follow-up of a model too, unless you choose all",
    ).field()
    weights: Sequence[str] = Covariates(
        takes="covariate",
        help="Sampling weights. A weight of zero leaves a subject out.",
        label="Sampling weights",
        tooltip="Such as those of a case-cohort sample; a weight of zero leaves a subject out",
        suit=lambda values: _is_number(values) and not (values < 0).any(),
        applies=lambda data: not design_variables(data),  # A survey brings its own.
        several=False,
        brief="weighted by {}",
        methods="Subjects were weighted by the sampling weights in {}.",
    ).field()
    cluster: Sequence[str] = Covariates(
        help="Subjects who are not independent. Several columns name a cluster by their "
        "combination.",
        label="Clusters",
        tooltip="Subjects who are not independent; several columns name one together",
        suit=lambda values: _names_groups(values, 2 * len(values) // 3),
        applies=lambda data: not design_variables(data),
        brief="clustered by {}",
    ).field()
    by: Sequence[str] = Covariates(
        help="Repeats the analysis in each group, on a `group` dimension.",
        brief="in each group of {}",
        methods="The analysis was done within each group of {}.",
    ).field()

    @property
    def estimand(self) -> Estimand:
        return ESTIMANDS[self.measure]


@dataclass(frozen=True, kw_only=True)
class Options(RecordedOptions):
    """All the options of one call, checked."""

    direction: str | int | Mapping[Any, Any] | xr.DataArray = Option(
        default="auto",
        takes='"auto", +1, -1 or a mapping',
        help="+1 says that a higher marker goes with a larger outcome, such as longer survival. "
        '"auto" takes the sign that gives C of at least 0.5, on all groups together and at the '
        "longest horizon. A mapping is by biomarker, by (biomarker, outcome), or by biomarker and "
        'then outcome; what it leaves out is "auto". A result\'s `direction` will do too, and '
        "then counts as declared.",
    ).field()
    horizon: Any = Option(
        default=AUTO,
        check=check_horizon,
        takes='"auto", number, text such as "5 years", None, mapping by outcome, or list',
        help='Only events up to this time count. "auto" stops where late events, whose weights '
        "grow without bound, would start to cost precision; it never looks at a marker. None is "
        'the whole follow-up. What a mapping leaves out is "auto". A list adds a `horizon` '
        "dimension, each with its own family of tests. It never applies to an uncensored outcome.",
    ).field()
    seed: int = Option(
        default=0,
        check=lambda seed: check_whole("seed", seed, least=0),
        takes="int",
        help='Of the Gaussian draws behind "maxt" and `rank`.',
    ).field()
    progress: Progress = Option(
        default=True,
        takes="bool or function",
        help="True shows a bar on long runs. A function is given the share done, and may raise to "
        "cancel.",
    ).field()

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            if (value := getattr(self, name)) is not getattr(Options, name):
                object.__setattr__(self, name, option.checked(name, value))
        estimand = self.estimand
        if self.method == "harrell" and (self.censoring_by or estimand.at_a_time):
            what = f"give {estimand.a_name}" if estimand.at_a_time else "take censoring groups"
            raise InputError(
                f"Harrell's C has no censoring curve, so it cannot {what}.",
                Remedy("weigh for censoring", "method", 'method="ipcw"', "ipcw"),
            )

    def recorded(self) -> dict[str, Any]:
        """The fields of a result's provenance that the options settle."""
        as_given = {each.name: getattr(self, each.name) for each in fields(RecordedOptions)}
        del as_given["correction"]  # It belongs to a family of tests, and not all results have one.
        horizon = self.horizon
        if isinstance(horizon, dict):
            horizon = {str(outcome): time for outcome, time in horizon.items()}
        return as_given | {"horizon": horizon}


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}


def parse_options(keywords: dict[str, Any]) -> Options:
    for name in keywords.keys() - OPTIONS:
        raise TypeError(str(unknown("option", name, OPTIONS)))
    return Options(**keywords)


def takes_options_but(*others: str) -> Callable[[Function], Function]:
    """Spell out `**options` in a function's signature and help, except those that do not apply."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = list(signature.parameters.values())[:-1]
        names = [name for name in OPTIONS if name not in (*others, *signature.parameters)]
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=OPTIONS[name].default)
            for name in names
        ]
        function.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
        # A function describes an option itself if it takes only some of the usual values.
        usual = [name for name in names if f"\n{name} : " not in str(inspect.getdoc(function))]
        described = "\n".join(map(_describe_option, usual))
        function.__doc__ = (
            f"{inspect.getdoc(function)}\n\nOther Parameters\n----------------\n{described}"
        )
        return function

    return decorate


def _describe_option(name: str) -> str:
    option = OPTIONS[name]
    return f"{name} : {option.takes}\n{textwrap.indent(textwrap.fill(option.help, 92), '    ')}"


takes_options = takes_options_but()
