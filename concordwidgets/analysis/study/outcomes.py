"""One outcome of a dataset as the engine takes it: its subjects, strata and estimators."""

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from concordwidgets.analysis.study.comparisons import Comparisons
from concordwidgets.analysis.study.horizons import horizon_times
from concordwidgets.analysis.study.options import Options
from concordwidgets.data.layout import TIME_TO_EVENT, entry_times
from concordwidgets.data.messages import quote
from concordwidgets.engine.concordance.notes import FEWEST_IN_A_GROUP
from concordwidgets.engine.concordance.outcome import SortedOutcome, sort_outcome
from concordwidgets.engine.concordance.pair_weights import Estimator, with_sound_horizon
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.runtime.errors import InputError, NoFit, Remedy
from concordwidgets.runtime.status import COMPETING
from concordwidgets.runtime.threads import serial_blas

if TYPE_CHECKING:
    from concordwidgets.analysis.models.base import Base

SMALL_GROUP = f"Left out: the group has fewer than {FEWEST_IN_A_GROUP} subjects with the outcome."


@dataclass(frozen=True)
class Outcome:
    """Arrays run over all the subjects of the dataset."""

    name: object
    time: np.ndarray  # NaN for those who are left out
    status: np.ndarray
    entry: np.ndarray | None
    stratum: np.ndarray | None
    censoring_group: np.ndarray | None
    estimator: Estimator  # but for its horizon
    horizons: np.ndarray
    automatic: bool
    estimand: str
    note: str = ""  # why every subject is left out, if so
    by_horizon: tuple["Outcome", ...] = ()  # with `adjust`, whose strata depend on the horizon

    def among(self, subjects: np.ndarray | slice, sampling: Sampling) -> tuple[SortedOutcome, str]:
        """Sorted for the subjects of one group, and why they were left out if they were."""
        time, note = self.time[subjects], self.note
        if not isinstance(subjects, slice) and 0 < np.sum(~np.isnan(time)) < FEWEST_IN_A_GROUP:
            note = note or SMALL_GROUP
        if note:
            time = np.full(len(time), np.nan)
        columns = self.stratum, self.censoring_group, self.entry
        own = (None if column is None else column[subjects] for column in columns)
        return sort_outcome(time, np.ascontiguousarray(self.status[subjects]), sampling, *own), note

    def estimator_at(self, horizon: int, in_order: SortedOutcome) -> Estimator:
        estimator = replace(self.estimator, horizon=float(self.horizons[horizon]))
        return with_sound_horizon(in_order, estimator) if self.automatic else estimator


def outcomes_of(
    data: xr.Dataset, options: Options, sampling: Sampling, comparisons: Comparisons
) -> list[Outcome]:
    variables, entries = data.variables, entry_times(data)
    horizons, automatic = horizon_times(options.horizon, data)
    base = None
    if options.adjust or options.categorical or options.linear:
        from concordwidgets.analysis.models.base import Base  # slow to import, and seldom needed

        base = Base(data, options.adjust, options.categorical, options.linear, setting="adjust")
    outcomes = []
    for k, name in enumerate(data.get_index("outcome")):
        outcome = Outcome(
            name=name,
            time=variables["response"].values[:, k],
            status=variables["event"].values[:, k],
            entry=entries[k],
            stratum=comparisons.stratum,
            censoring_group=comparisons.censoring_group,
            estimator=Estimator(options.method, options.ties, options.variance),
            horizons=horizons[k],
            automatic=bool(automatic[k]),
            estimand="time to event",
        )
        if variables["kind"].values[k] == TIME_TO_EVENT:
            codes = variables["censored_codes"].values[k] if "censored_codes" in variables else ""
            outcome = _set_up_time_to_event(outcome, options, len(json.loads(codes or "[]")))
        else:
            outcome = _set_up_uncensored(outcome, options)
        if options.strata:
            outcome = replace(outcome, estimand=f"{outcome.estimand}; within strata")
        if base and not outcome.note:
            outcome = _adjust(outcome, base, k, sampling, options)
        outcomes.append(outcome)
    return outcomes


def _name_measure(options: Options) -> str:
    """The measure at the start of a sentence, such as "An AUC"."""
    return f"{options.estimand.article.capitalize()} {options.estimand.name}"


def _set_up_uncensored(outcome: Outcome, options: Options) -> Outcome:
    """It has no horizon, and if it is yes or no its C is its AUC."""
    note = ""
    if options.estimand.at_a_time and len(np.unique(outcome.time[~np.isnan(outcome.time)])) > 2:
        note = f"{_name_measure(options)} needs a time to event or a yes/no outcome."
    return replace(
        outcome,
        censoring_group=None,
        horizons=np.full_like(outcome.horizons, np.inf),
        automatic=False,
        estimand="order of an uncensored outcome",
        note=note,
    )


def _set_up_time_to_event(outcome: Outcome, options: Options, censored_codes: int) -> Outcome:
    estimator, words = replace(outcome.estimator, measure=options.measure), outcome.estimand
    if competing := bool((outcome.status[~np.isnan(outcome.time)] == COMPETING).any()):
        words = "time to event, with competing events"
    elif censored_codes > 1:
        words = "cause-specific time to event: every other status counts as censored"

    if outcome.entry is not None:
        _check_entry(outcome, options, competing)
        estimator = replace(estimator, method="harrell")
        words += "; with delayed entry, so all pairs weigh alike"
    if options.estimand.at_a_time and not np.isfinite(outcome.horizons).all():
        raise InputError(
            f"{_name_measure(options)} is at one time, and none is given for "
            f"{quote(outcome.name)}.",
            Remedy("give the time", "horizon", 'horizon="5 years" or a number'),
        )
    return replace(outcome, estimator=estimator, estimand=words)


def _check_entry(outcome: Outcome, options: Options, competing: bool) -> None:
    """What needs censoring weights, of which there are none under delayed entry."""
    what, remedy = None, Remedy("measure time from entry instead")
    if options.estimand.at_a_time:
        what, remedy = (
            _name_measure(options),
            Remedy("take the C-index", "measure", 'measure="c"', "c"),
        )
    elif options.censoring_by:
        what, remedy = "Censoring groups", Remedy("name none", "censoring_by", "censoring_by=None")
    elif competing:
        what, remedy = "Competing events", Remedy("count them as censored", "censored")
    if what:
        raise InputError(
            f"{what} cannot allow for the delayed entry of {quote(outcome.name)}.", remedy
        )


def _adjust(
    outcome: Outcome, base: "Base", number: int, sampling: Sampling, options: Options
) -> Outcome:
    """Compare only within groups of the base model's score, which each horizon has for itself."""
    from concordwidgets.analysis.models.adjust import group_by_risk

    def stratify(horizon: float) -> Outcome:
        until = horizon if options.follow_up == "horizon" else np.inf
        samples = [
            base.sample(number, sampling.weight, outcome.stratum, until=until, cause=cause)
            for cause in base.causes(number)
        ]
        try:
            with serial_blas():
                group = group_by_risk(samples, horizon)
        except NoFit as why:
            return replace(outcome, note=str(why))
        rows = samples[0].subjects
        time, stratum = np.full(len(outcome.time), np.nan), np.zeros(len(outcome.time), np.int64)
        time[rows], stratum[rows] = outcome.time[rows], group
        if outcome.stratum is not None:
            stratum += (group.max() + 1) * outcome.stratum
        return replace(outcome, time=time, stratum=stratum)

    by_horizon = tuple(map(stratify, outcome.horizons.tolist()))
    estimand = f"{outcome.estimand}; among subjects of like predicted risk"
    return replace(by_horizon[outcome.horizons.argmax()], estimand=estimand, by_horizon=by_horizon)
