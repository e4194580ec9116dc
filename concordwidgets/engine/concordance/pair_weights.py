"""Everything about an outcome's comparable pairs that does not depend on the marker.

In every design a pair's weight is the product of a factor for its earlier member and one for its
later member, summed over a few terms: one for each censoring group that the later member may
belong to, and one for competing events. So one sweep serves all designs.
"""

from dataclasses import dataclass

import numpy as np

from concordwidgets.engine.concordance.censoring import (
    CensoringCurves,
    censoring_curves,
    last_supported_time,
)
from concordwidgets.engine.concordance.outcome import COMPETING, EVENT, SortedOutcome
from concordwidgets.runtime.compiled import kernel

EARLIER, LATER = 0, 1


@dataclass(frozen=True)
class Estimator:
    method: str = "ipcw"
    ties: str = "half"
    variance: str = "jackknife"
    horizon: float = np.inf


@dataclass(frozen=True)
class PairWeights:
    outcome: SortedOutcome
    case_weight: np.ndarray  # by position; zero leaves a subject out
    curves: CensoringCurves
    factor: np.ndarray  # term x position x role
    comparable: np.ndarray  # term x position x role: the weight of a subject's pairs in that role
    comparable_weight: float
    inflation: np.ndarray  # by unit: the jackknife's correction of the influence
    has_variance: bool  # False if one unit is in every pair
    effective_events: float
    df: float
    horizon: float
    round_off: float  # a variance under this is zero


def pair_weights(outcome: SortedOutcome, measured: np.ndarray, estimator: Estimator) -> PairWeights:
    """Weigh the comparable pairs among the `measured` subjects."""
    weight = outcome.weight * measured.take(outcome.subject)
    horizon = estimator.horizon
    if outcome.design.censoring_group is not None:
        horizon = min(horizon, last_supported_time(outcome, weight))
    curves = censoring_curves(outcome, weight, fit=estimator.method == "ipcw")

    factor = np.zeros((*outcome.level.shape, 2))
    _factors(outcome.time, outcome.status, weight, outcome.group, curves.survival, horizon, factor)
    comparable = comparable_totals(outcome, factor)

    units = outcome.design.units
    share = np.zeros((2, units))
    total = _sum_by_unit(comparable, outcome.unit, share)
    share *= 1 / total if total else 0.0
    outside = 1.0 - share[EARLIER] - share[LATER]
    if outcome.cluster_in_stratum is not None and total:
        within = np.zeros((2, units))
        own_pairs = comparable_totals(outcome, factor, outcome.cluster_in_stratum)
        _sum_by_unit(own_pairs, outcome.unit, within)
        outside += within[EARLIER] / total

    concentration = float(np.einsum("ru,ru->r", share, share).max())
    effective_events = 1 / concentration if total else 0.0
    has_variance = bool(effective_events > 1 + 1e-9 and outside.min() > 1e-12)
    jackknife = estimator.variance == "jackknife"
    return PairWeights(
        outcome=outcome,
        case_weight=weight,
        curves=curves,
        factor=factor,
        comparable=comparable,
        comparable_weight=total,
        inflation=1 / outside if jackknife and has_variance else np.ones(units),
        has_variance=has_variance,
        effective_events=effective_events,
        df=np.nan if not has_variance else effective_events - 1 if jackknife else np.inf,
        horizon=horizon,
        round_off=1e-20 * concentration,
    )


def comparable_totals(
    outcome: SortedOutcome, factor: np.ndarray, within: np.ndarray | None = None
) -> np.ndarray:
    """The weight of each subject's comparable pairs, within strata or finer sets."""
    within = outcome.stratum if within is None else within
    totals = np.empty(factor.shape)
    _totals(outcome.level, factor, within, np.zeros((len(factor), 2, len(within))), totals)
    return totals


@kernel
def _factors(
    time: np.ndarray,
    status: np.ndarray,
    weight: np.ndarray,
    group: np.ndarray,
    censoring_survival: np.ndarray,
    horizon: float,
    factor: np.ndarray,
) -> None:
    groups = len(censoring_survival)
    for k in range(len(time)):
        if weight[k] == 0:
            continue
        factor[group[k], k, LATER] = weight[k]
        observed = weight[k] / censoring_survival[group[k], k]
        if status[k] == COMPETING:
            factor[groups, k, LATER] = observed
        if status[k] == EVENT and time[k] <= horizon:
            for term in range(len(factor)):
                partner_survival = censoring_survival[term, k] if term < groups else 1.0
                factor[term, k, EARLIER] = observed / partner_survival


@kernel
def _totals(
    level: np.ndarray,
    factor: np.ndarray,
    within: np.ndarray,
    passed: np.ndarray,
    totals: np.ndarray,
) -> None:
    size = level.shape[1]
    for term in range(len(level) if size else 0):
        for role in range(2):
            # Later members are met by rising level, earlier ones by falling level, so that a
            # subject's partners are all those passed before its own level began.
            rising = level[term, 0] <= level[term, size - 1]
            first, stride = (0, 1) if rising == (role == LATER) else (size - 1, -1)
            behind = first
            for k in range(first, first + stride * size, stride):
                while level[term, behind] != level[term, k]:
                    passed[term, role, within[behind]] += factor[term, behind, 1 - role]
                    behind += stride
                totals[term, k, role] = factor[term, k, role] * passed[term, role, within[k]]


@kernel
def _sum_by_unit(totals: np.ndarray, unit: np.ndarray, sums: np.ndarray) -> float:
    total = 0.0
    for term in range(len(totals)):
        for k in range(len(unit)):
            sums[EARLIER, unit[k]] += totals[term, k, EARLIER]
            sums[LATER, unit[k]] += totals[term, k, LATER]
            total += totals[term, k, EARLIER]
    return total
