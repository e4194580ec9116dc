"""Everything about an outcome's comparable pairs that does not depend on the marker."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.censoring import CensoringCurves, censoring_curves
from concordwidgets.engine.concordance.estimands import ESTIMANDS
from concordwidgets.engine.concordance.horizon import (
    TOO_FEW_KEPT,
    events_by,
    last_supported_time,
    sound_horizon,
)
from concordwidgets.engine.concordance.notes import Note
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.terms import EARLIER, LATER, Terms, pair_totals
from concordwidgets.runtime import lanes
from concordwidgets.runtime.compiled import kernel, summing_kernel
from concordwidgets.runtime.status import EVENT

# Allowances for round-off. At or under the first two, one unit is in every pair.
LEAST_EFFECTIVE_EVENTS, LEAST_SHARE_OUTSIDE = 1 + 1e-9, 1e-12
NO_WEIGHT = 1e-14  # as a share of all the pair weight
ZERO_VARIANCE = 1e-20  # times the effective number of events


@dataclass(frozen=True)
class Estimator:
    method: str = "ipcw"
    ties: str = "half"
    variance: str = "jackknife"
    horizon: float = np.inf
    automatic: bool = False  # the horizon came from `with_sound_horizon`, and may come earlier
    measure: str = "c"


class PairWeights(NamedTuple):
    outcome: SortedOutcome
    estimator: Estimator
    weight: np.ndarray  # the case weights, by position; zero leaves a subject out
    horizon: float  # the one in effect
    curves: CensoringCurves
    terms: Terms
    comparable: np.ndarray  # term x position x role: the weight of a subject's pairs in that role
    total: float
    inflation: np.ndarray  # by unit: the jackknife's correction of the influence
    effective_events: float
    df: float
    round_off: float  # a variance under this is zero
    note: Note  # why no marker can have a variance, if so

    @property
    def caps_df(self) -> bool:
        """Whether a few heavily weighted subjects may carry the variance, which lowers its df."""
        sampling = self.outcome.sampling
        uneven = sampling.weight is not None or self.outcome.has_groups
        return uneven and self.estimator.variance == "jackknife" and not sampling.is_survey


def with_sound_horizon(outcome: SortedOutcome, estimator: Estimator) -> Estimator:
    """The estimator with the default horizon, chosen on all subjects who have the outcome."""
    if estimator.method != "ipcw":
        return estimator
    limit = supported_horizon(outcome, outcome.weight, estimator)
    totals = _weigh(outcome, outcome.weight, estimator, limit)[2]
    horizon = min(estimator.horizon, sound_horizon(outcome.time, outcome.events, totals)[0])
    return replace(estimator, horizon=horizon, automatic=True)


def pair_weights(
    outcome: SortedOutcome, measured: np.ndarray | None, estimator: Estimator
) -> PairWeights:
    """Weigh the pairs among the `measured` subjects, or all. Numbers there multiply the weights."""
    weight = outcome.weight
    if measured is not None:
        weight = weight * measured.take(outcome.subject)
    horizon = supported_horizon(outcome, weight, estimator)
    curves, terms, comparable = _weigh(outcome, weight, estimator, horizon)
    if estimator.automatic and measured is not None:
        own_horizon, kept = sound_horizon(outcome.time, outcome.events, comparable)
        if kept < TOO_FEW_KEPT:
            horizon = own_horizon
            curves, terms, comparable = _weigh(outcome, weight, estimator, horizon)

    total, concentration, outside = _shares(outcome, terms, comparable)
    effective_events = 1 / concentration if total else 0.0
    note = _why_no_variance(outcome, weight, horizon, total)
    if note == Note.NO_PAIRS:
        note = ESTIMANDS[estimator.measure].without_pairs
    if not note and (
        effective_events <= LEAST_EFFECTIVE_EVENTS or outside.min() <= LEAST_SHARE_OUTSIDE
    ):
        note = Note.ONE_UNIT

    sampling = outcome.sampling
    if estimator.variance == "jackknife" and not note and not sampling.is_survey:
        inflation, df = np.reciprocal(outside, out=outside), effective_events - 1
    else:
        inflation = np.ones(sampling.units)
        df = np.nan if note else sampling.df if sampling.is_survey else np.inf
    return PairWeights(
        outcome=outcome,
        estimator=estimator,
        weight=weight,
        horizon=horizon,
        curves=curves,
        terms=terms,
        comparable=comparable,
        total=total,
        inflation=inflation,
        effective_events=effective_events,
        df=df,
        round_off=ZERO_VARIANCE * concentration,
        note=note,
    )


def count_subjects(pairs: PairWeights) -> dict[str, float]:
    """How much data is behind an estimate. Nobody is compared in a stratum without a pair."""
    outcome, compared = pairs.outcome, pairs.weight > 0
    if outcome.has_strata and pairs.total:
        in_stratum = np.bincount(outcome.stratum, pairs.comparable[:, :, EARLIER].sum(axis=0))
        compared &= (in_stratum > NO_WEIGHT * pairs.total)[outcome.stratum]
    at_a_time = ESTIMANDS[pairs.estimator.measure].at_a_time
    n, horizon, events, later_events, at_risk = _count(
        outcome.time, outcome.status, compared, pairs.weight, pairs.horizon, at_a_time
    )
    known = math.isfinite(horizon)
    return {
        "n": n,
        "events": events,
        "effective_events": pairs.effective_events,
        "horizon_used": horizon if known else np.nan,
        "horizon_cut": known and later_events > 0,
        "at_risk": float(at_risk) if known else np.nan,
    }


def supported_horizon(outcome: SortedOutcome, weight: np.ndarray, estimator: Estimator) -> float:
    """Censoring groups may end an analysis early, but not before half of its events."""
    horizon = estimator.horizon
    if not outcome.has_groups:
        return horizon
    supported = min(horizon, last_supported_time(outcome, weight)[0])
    if supported < horizon and ESTIMANDS[estimator.measure].at_a_time:
        return -np.inf
    kept, asked = (events_by(outcome, weight, time) for time in (supported, horizon))
    return supported if 2 * kept >= asked else -np.inf


def _weigh(
    outcome: SortedOutcome, weight: np.ndarray, estimator: Estimator, horizon: float
) -> tuple[CensoringCurves, Terms, np.ndarray]:
    curves = censoring_curves(outcome, weight, horizon if estimator.method == "ipcw" else -np.inf)
    terms = ESTIMANDS[estimator.measure].terms(outcome, weight, curves.uncensored, horizon)
    return curves, terms, pair_totals(terms, outcome.stratum)


def _shares(
    outcome: SortedOutcome, terms: Terms, comparable: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """The total pair weight, max(sum f^2, sum g^2), and by unit 1 - f - g + s.

    f and g are a unit's shares of the pair weight as the earlier and as the later member, and s is
    the share with both members in it. A survey's variance has no use for them, and counts subjects.
    """
    sampling = outcome.sampling
    unit, units = outcome.unit, sampling.units
    if sampling.is_survey:
        unit, units = outcome.subject.astype(np.uint32), len(sampling.unit)
    share = np.zeros((2, units))
    total = sum_by_unit(comparable, unit, share)
    if outcome.has_entry and total < 1e-15 * np.abs(outcome.weight).sum() ** 2:
        total = 0.0  # What entries leave of pairs that they cancel is round-off.
    outside = np.empty(units)
    concentration = measure_concentration(share, 1 / total if total else 0.0, outside)
    if sampling.clustered and not sampling.is_survey and total:
        same, both = unit, np.zeros((2, units))
        if outcome.has_strata or units > len(unit):
            cluster_and_stratum = unit.astype(np.int64) * len(outcome.starts) + outcome.stratum
            same = np.unique(cluster_and_stratum, return_inverse=True)[1].astype(np.uint32)
        sum_by_unit(pair_totals(terms, same), unit, both)
        outside += both[EARLIER] / total
    return total, concentration, outside


def _why_no_variance(
    outcome: SortedOutcome, weight: np.ndarray, horizon: float, total: float
) -> Note:
    if total:
        sampling = outcome.sampling
        few = sampling.clustered and not sampling.has_variance(outcome.subject[weight > 0])
        return Note.FEW_CLUSTERS if few else Note.NONE
    if not weight.any():
        return Note.NO_SUBJECTS
    if horizon == -np.inf:
        return Note.SMALL_CENSORING_GROUP
    return Note.NO_PAIRS if events_by(outcome, weight, horizon) else Note.NO_EVENTS


@kernel
def _count(
    time: np.ndarray,
    status: np.ndarray,
    compared: np.ndarray,
    weight: np.ndarray,
    horizon: float,
    at_a_time: bool,
) -> tuple[int, float, int, int, int]:
    n, last = 0, -np.inf
    for k in range(len(time)):
        if compared[k]:
            n, last = n + 1, max(last, time[k])
    horizon = horizon if at_a_time and n else min(horizon, last)
    events = later_events = at_risk = 0
    for k in range(len(time)):
        event = compared[k] & (status[k] == EVENT)
        events += event & (time[k] <= horizon)
        later_events += event & (time[k] > horizon)
        if time[k] >= horizon and weight[k] != 0:
            at_risk += 1 if weight[k] > 0 else -1  # A negative weight is one who is yet to enter.
    return n, horizon, events, later_events, at_risk


@kernel
def sum_by_unit(totals: np.ndarray, unit: np.ndarray, sums: np.ndarray) -> float:
    total = 0.0
    for term in range(len(totals)):
        for k in range(len(unit)):
            sums[EARLIER, unit[k]] += totals[term, k, EARLIER]
            sums[LATER, unit[k]] += totals[term, k, LATER]
            total += totals[term, k, EARLIER]
    return total


@summing_kernel
def measure_concentration(sums: np.ndarray, per_total: float, outside: np.ndarray) -> float:
    f_squares = g_squares = 0.0
    for u in range(len(outside)):
        f, g = sums[EARLIER, u] * per_total, sums[LATER, u] * per_total
        f_squares, g_squares, outside[u] = f_squares + f * f, g_squares + g * g, 1.0 - f - g
    return lanes.if_positive(f_squares - g_squares, f_squares, g_squares)
