"""The censoring curves: the weights that they give, and their part in a subject's influence."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.terms import EARLIER, LATER
from concordwidgets.engine.survival.kaplan_meier import product_limit
from concordwidgets.runtime import lanes
from concordwidgets.runtime.compiled import kernel, summing_kernel
from concordwidgets.runtime.status import CENSORED

ONE = np.uint64(1)  # Unsigned indices spare numba its check for negative ones.


class CensoringCurves(NamedTuple):
    """The curves G, and what moves them.

    Subjects leave one position at a time, which gives the same curve as letting tied censorings
    leave together. R is the weight still at risk on a subject's own curve once it has left.
    """

    uncensored: np.ndarray  # group x position: each curve as the subject is about to leave
    jump: np.ndarray  # weight / R, for a censored subject
    drift: np.ndarray  # jump / (R + weight)
    weight: np.ndarray
    group: np.ndarray
    starts: np.ndarray


def censoring_curves(outcome: SortedOutcome, weight: np.ndarray, until: float) -> CensoringCurves:
    """One Kaplan-Meier curve for each stratum and censoring group, flat from `until` on."""
    uncensored, (jump, drift) = np.empty((outcome.groups, len(weight))), np.zeros((2, len(weight)))
    curves = CensoringCurves(uncensored, jump, drift, weight, outcome.group, outcome.starts)
    fit_curves(curves, outcome.time, outcome.status, until, np.empty((3, len(weight))))
    return curves


@kernel
def fit_curves(
    curves: CensoringCurves, time: np.ndarray, status: np.ndarray, until: float, scratch: np.ndarray
) -> None:
    """Fill in `uncensored`, and add to `jump` and `drift`, which come in as zeros."""
    uncensored, jump, drift, weight, group, starts = curves
    at_risk, hazard, survival = scratch[0], scratch[1], scratch[2]
    for curve in range(len(uncensored)):
        for k in range(len(time)):
            at_risk[k] = weight[k] if group[k] == curve else 0.0
            hazard[k] = at_risk[k] if (status[k] == CENSORED) & (time[k] < until) else 0.0
        for stratum in range(len(starts) - 1):
            start, stop = starts[stratum], starts[stratum + 1]
            product_limit(at_risk[start:stop], hazard[start:stop], survival[start:stop])
            if start < stop:
                uncensored[curve, start] = 1.0
                for k in range(np.uint64(start), np.uint64(stop - 1)):
                    staying = at_risk[k + ONE]
                    uncensored[curve, k + ONE] = survival[k]
                    per_weight = lanes.if_positive(staying, hazard[k] / staying, 0.0)
                    drift[k] += per_weight
                    jump[k] += per_weight * at_risk[k]


def factor_influence(curves: CensoringCurves, derivative: np.ndarray) -> np.ndarray:
    """Give the influences on estimates in which each subject has one factor, w / G(Y-).

    `derivative` (estimate x position) is that in the logarithm of each subject's factor.
    """
    influence = np.array(derivative, order="C")
    _add_to_each(curves, influence, np.zeros((1, derivative.shape[1], 2)), 0)
    return influence


@kernel
def _add_to_each(
    curves: CensoringCurves, influence: np.ndarray, residual: np.ndarray, read_early: int
) -> None:
    for row in range(len(influence)):
        for k in range(influence.shape[1]):
            residual[0, k, EARLIER] = influence[row, k]
        add_curves_influence(curves, residual, read_early, influence[row])


@summing_kernel
def add_curves_influence(
    curves: CensoringCurves, residual: np.ndarray, read_early: int, derivative: np.ndarray
) -> None:
    """Add to `derivative` what each subject's case weight does by moving the censoring curves.

    `residual` (term x position x role) sums, over a subject's pairs, weight x (score - estimate).
    Let after[s] be the sum of those that a curve divides at a position later than s. As in the
    appendix of Liu, Jin and Graziano (2012), subject k of that curve then adds

        jump[k] * after[k]  -  weight[k] * sum of drift[s] * after[s] over s <= k.
    """
    uncensored, jump, drift, weight, group, starts = curves
    divided = np.empty_like(jump)
    for curve in range(len(uncensored)):
        for term in range(len(residual)):
            by_role = residual[term].ravel()
            # In its own early term, this curve also divides the later member's factor, and is
            # read at the earlier member's time. In a late term it is read at the later one's own.
            read_for_partner = term < read_early and term == curve
            read_when_later = term >= read_early
            for k in range(len(jump)):
                earlier, later = by_role[2 * k + EARLIER], by_role[2 * k + LATER]
                part = earlier if read_for_partner else 0.0
                if group[k] == curve:
                    part += earlier + later if read_when_later else earlier
                divided[k] = divided[k] + part if term else part
        for stratum in range(len(starts) - 1):
            start, stop = np.uint64(starts[stratum]), np.uint64(starts[stratum + 1])
            after = drifted = 0.0
            for k in range(start, stop):
                after += divided[k]
            for k in range(start, stop):
                after -= divided[k]
                if group[k] == curve:
                    drifted += drift[k] * after
                    derivative[k] += jump[k] * after - weight[k] * drifted
