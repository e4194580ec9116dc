"""The censoring curves: the weights that they give, and their part in a subject's influence.

G is the Kaplan-Meier curve of the time to censoring. Subjects leave it one position at a time,
which gives the same curve as letting tied censorings leave together. Let w be the case weights, and
R[s] the weight still at risk once s has left. Each censored s multiplies G by R[s] / (R[s] + w[s]).

A pair that G divides after position s thus has, in the logarithm of its weight, the step

    log(R[s] + w[s]) - log R[s].

Subject k's influence is w[k] times a derivative in w[k]. For that step it is

    -w[k] * drift[s]             if k is still at risk after s: the curve falls less
    jump[k] - w[k] * drift[k]    if k is s itself: the curve falls more

where jump = w / R and drift = jump / (R + w) for the censored, and both are 0 for the others.
`add_curves_influence` sums these over the steps and the pairs. The sum is the censoring martingale
in the appendix of Liu, Jin and Graziano (2012).
"""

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
    """The curves G, and what moves them. The arrays run over the sorted outcome's positions."""

    uncensored: np.ndarray  # group x position: each curve as the subject is about to leave
    jump: np.ndarray  # w / R on the subject's own curve, if it is censored
    drift: np.ndarray  # jump / (R + w)
    weight: np.ndarray  # w
    group: np.ndarray  # the number of the subject's own curve
    starts: np.ndarray  # each stratum's first position, where the curves start again from 1


def censoring_curves(outcome: SortedOutcome, weight: np.ndarray, until: float) -> CensoringCurves:
    """Fit a Kaplan-Meier curve for each stratum and censoring group, flat from `until` on."""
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
        # First the weight that leaves at each position, and the part of it that is censored.
        # `product_limit` turns them into R + w and w / (R + w).
        for k in range(len(time)):
            at_risk[k] = weight[k] if group[k] == curve else 0.0
            hazard[k] = at_risk[k] if (status[k] == CENSORED) & (time[k] < until) else 0.0
        for stratum in range(len(starts) - 1):
            start, stop = starts[stratum], starts[stratum + 1]
            product_limit(at_risk[start:stop], hazard[start:stop], survival[start:stop])
            if start < stop:
                uncensored[curve, start] = 1.0
                for k in range(np.uint64(start), np.uint64(stop - 1)):
                    staying = at_risk[k + ONE]  # R
                    uncensored[curve, k + ONE] = survival[k]
                    own_drift = lanes.if_positive(staying, hazard[k] / staying, 0.0)
                    drift[k] += own_drift
                    jump[k] += own_drift * at_risk[k]


def factor_influence(curves: CensoringCurves, derivative: np.ndarray) -> np.ndarray:
    """Give each subject's influence on weighted sums, such as a Brier score, that divide by G.

    Each subject enters such an estimate through one factor, w / G(Y-). `derivative` (estimate x
    position) is that factor times the estimate's derivative in it, which would be the influence
    if G were known.
    """
    influence = np.array(derivative, order="C")
    _add_to_each_estimate(curves, influence, np.zeros((1, derivative.shape[1], 2)), 0)
    return influence


@kernel
def _add_to_each_estimate(
    curves: CensoringCurves, influence: np.ndarray, residual: np.ndarray, early_terms: int
) -> None:
    """Pass each factor off as that of a pair's earlier member. `residual` is scratch space."""
    for row in range(len(influence)):
        for k in range(influence.shape[1]):
            residual[0, k, EARLIER] = influence[row, k]
        add_curves_influence(curves, residual, early_terms, influence[row])


@summing_kernel
def add_curves_influence(
    curves: CensoringCurves, residual: np.ndarray, early_terms: int, derivative: np.ndarray
) -> None:
    """Add to `derivative` what each subject's case weight does by moving the censoring curves.

    `residual` (term x position x role) sums, over a subject's pairs, weight x (score - estimate).
    That is what the estimate gains for each unit of the logarithm of those pairs' weights. Let
    divided[s] be the residual of the pairs that a curve divides at position s, and after[s] its sum
    over the positions later than s. Subject k of that curve then adds

        jump[k] * after[k]  -  weight[k] * sum of drift[s] * after[s] over s <= k.

    A pair is divided twice, by each member's curve. The earlier member's is read at its own time.
    So is the later member's, except in the first `early_terms` terms, where it too is read at the
    earlier member's time. Term g of those holds the pairs whose later member is on curve g.
    """
    uncensored, jump, drift, weight, group, starts = curves
    divided = np.empty_like(jump)
    for curve in range(len(uncensored)):
        for term in range(len(residual)):
            by_role = residual[term].ravel()
            read_for_partner = term < early_terms and term == curve
            read_when_later = term >= early_terms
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
