"""The censoring curves: the weights that they give, and how they move with a case weight."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.outcome import CENSORED, SortedOutcome
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier
from concordwidgets.runtime.compiled import kernel

FEWEST_AT_RISK = 5


class CensoringCurves(NamedTuple):
    """With R at risk and c censored at a time, on the subject's own curve:"""

    survival: np.ndarray  # group x position: each curve just before the subject's time
    jump: np.ndarray  # weight / (R - c) for a censored subject
    drift: np.ndarray  # (c / R) / (R - c), held by the first subject censored at that time


def censoring_curves(outcome: SortedOutcome, weight: np.ndarray, fit: bool) -> CensoringCurves:
    """One curve for each stratum and censoring group; or, without `fit`, no censoring at all."""
    size = len(weight)
    curves = CensoringCurves(np.ones((outcome.groups, size)), np.zeros(size), np.zeros(size))
    censored = outcome.status == CENSORED
    if fit and censored.any():
        for group in range(outcome.groups):
            own = weight if outcome.groups == 1 else weight * (outcome.group == group)
            _fit(outcome.step, censored, own, outcome.starts, curves.survival[group], *curves[1:])
    return curves


@kernel
def _fit(
    step: np.ndarray,
    censored: np.ndarray,
    weight: np.ndarray,
    starts: np.ndarray,
    survival_before: np.ndarray,
    jump: np.ndarray,
    drift: np.ndarray,
) -> None:
    local = np.empty(len(step), np.int64)
    for stratum in range(len(starts) - 1):
        start, stop = starts[stratum], starts[stratum + 1]
        for k in range(start, stop):
            local[k] = step[k] - step[start]
        at_risk, hazard, survival = kaplan_meier(
            local[start:stop], censored[start:stop], weight[start:stop]
        )
        drifted = -1
        for k in range(start, stop):
            now = local[k]
            survival_before[k] = survival[now - 1] if now > 0 else 1.0
            # Censorings have a step of their own, so R - c is the next step's weight at risk.
            staying = at_risk[now + 1] if now + 1 < len(at_risk) else 0.0
            if censored[k] and weight[k] > 0 and staying > 0:
                jump[k] = weight[k] / staying
                if now != drifted:
                    drift[k], drifted = hazard[now] / staying, now


def last_supported_time(outcome: SortedOutcome, weight: np.ndarray) -> float:
    """The last time at which every censoring curve has five subjects at risk."""
    present = np.flatnonzero(weight)
    curve = (outcome.stratum * outcome.groups + outcome.group)[present]
    sizes = np.bincount(curve)
    sizes = sizes[sizes > 0]
    if len(sizes) == 0 or sizes.min() < FEWEST_AT_RISK:
        return -np.inf
    by_curve = present[np.argsort(curve, kind="stable")]
    return float(outcome.time[by_curve[np.cumsum(sizes) - FEWEST_AT_RISK]].min())
