"""The censoring curves: the weights that they give, and their part in a subject's influence."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.terms import EARLIER, LATER
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier
from concordwidgets.runtime.compiled import kernel, summing_kernel
from concordwidgets.runtime.status import CENSORED


class CensoringCurves(NamedTuple):
    """The curves G, and what moves them. R are at risk and c censored at a subject's time."""

    uncensored: np.ndarray  # group x position: each curve just before the subject's time
    jump: np.ndarray  # weight / (R - c) for a censored subject, on its own curve
    drift: np.ndarray  # (c / R) / (R - c), held by the first subject censored at that time
    weight: np.ndarray
    group: np.ndarray
    starts: np.ndarray


def censoring_curves(outcome: SortedOutcome, weight: np.ndarray, until: float) -> CensoringCurves:
    """One Kaplan-Meier curve for each stratum and censoring group, flat beyond `until`."""
    size = len(weight)
    uncensored, jump, drift = np.ones((outcome.groups, size)), np.zeros(size), np.zeros(size)
    censored = (outcome.status == CENSORED) & (outcome.time <= until)
    if censored.any():
        for group in range(outcome.groups):
            own = weight if outcome.groups == 1 else weight * (outcome.group == group)
            _fit(outcome.step, censored, own, outcome.starts, uncensored[group], jump, drift)
    return CensoringCurves(uncensored, jump, drift, weight, outcome.group, outcome.starts)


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


@summing_kernel
def add_curves_influence(
    curves: CensoringCurves, residual: np.ndarray, read_early: int, derivative: np.ndarray
) -> None:
    """Add to `derivative` what each subject's case weight does by moving the censoring curves.

    `residual` (term x position x role) sums, over a subject's pairs, weight x (score - estimate).
    Let after(s) be the sum of those that a curve divides at a time later than s. As in the
    appendix of Liu, Jin and Graziano (2012), subject k of that curve then adds

        jump[k] * after(Y_k)  -  weight[k] * sum of drift(s) * after(s) while k is at risk.
    """
    _, jump, drift, weight, group, starts = curves
    own, after = np.empty(len(jump)), np.empty(len(jump))
    for k in range(len(own)):
        own[k] = 0.0
    for term in range(len(residual)):  # The residuals that a subject's own curve divides.
        later_too = 0.0 if term < read_early else 1.0
        for k in range(len(own)):
            own[k] += residual[term, k, EARLIER] + later_too * residual[term, k, LATER]

    for curve in range(len(curves.uncensored)):
        as_partner, term = (1.0, curve) if curve < read_early else (0.0, 0)
        for stratum in range(len(starts) - 1):
            start, stop = np.uint64(starts[stratum]), np.uint64(starts[stratum + 1])
            divided = drifted = 0.0
            for k in range(start, stop):
                back = start + stop - np.uint64(1) - k
                member = group[back] == curve
                after[back] = divided * member
                divided += as_partner * residual[term, back, EARLIER] + own[back] * member
            for k in range(start, stop):
                drifted += drift[k] * after[k]
                derivative[k] += jump[k] * after[k] - weight[k] * (group[k] == curve) * drifted
