"""C and each unit's influence on it, for a block of markers on one set of subjects.

C = sum(W K) / sum(W), over pairs with weight W and score K. A subject's influence is its case
weight times the derivative of C in that weight, which acts in two ways: through the subject's own
pairs, and through the censoring curves that divide the pairs of all later events. Both follow from

    dC = sum{W (K - C) d log W} / sum(W),

in which W (K - C) is the pair's residual. The first part is the sum of the residuals of the
subject's own pairs, and censoring.py derives the second. A cluster's influence is the sum of its
subjects'. The jackknife divides it by the share of the pair weight that is left without the unit.
The variance is the sum of the squared influences.
"""

from dataclasses import replace

import numpy as np

from concordwidgets.engine.concordance.censoring import CensoringCurves, add_curves_influence
from concordwidgets.engine.concordance.markers import SortedMarkers
from concordwidgets.engine.concordance.pair_weights import PairWeights
from concordwidgets.engine.concordance.sweep import concordant_weights
from concordwidgets.engine.concordance.terms import EARLIER, LATER
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.t_tests import ROUND_OFF
from concordwidgets.runtime.compiled import summing_kernel
from concordwidgets.runtime.threads import blocks

AUTOMATIC = 0
VALUES_IN_A_BLOCK = 40_000  # A block of markers stays in the processor's cache.
NEARLY_EXACT = 1e-9  # With no variance, a C this near to 0, 1/2 or 1 is that but for round-off.


def estimate(
    markers: SortedMarkers,
    rows: np.ndarray,
    direction: np.ndarray,
    pairs: PairWeights,
    out: np.ndarray | None = None,
) -> tuple[Estimates, np.ndarray]:
    """Estimate the markers in `rows`, each in its `direction`: +1, -1 or AUTOMATIC.

    Also gives the directions taken, which stay AUTOMATIC only if there is no pair to decide. The
    influences are written to `out`, if it is given.
    """
    outcome, estimator = pairs.outcome, pairs.estimator
    tie_score = np.full(len(rows), 0.5)
    if estimator.ties == "strict":
        if not direction.all():
            half = pairs._replace(estimator=replace(estimator, ties="half"))
            direction = estimate(markers, rows, direction, half)[1]
        # A reversed marker scores 1 minus the sweep's score, so its ties must sweep as 1.
        tie_score = (direction < 0).astype(np.float64)

    c, direction = np.full(len(rows), np.nan), direction.astype(np.int8)
    influence = np.empty((len(rows), outcome.sampling.units)) if out is None else out
    moves_curves = estimator.method == "ipcw" and estimator.variance != "fixed_weights"
    for block in (
        blocks(len(rows), VALUES_IN_A_BLOCK // pairs.comparable.size) if pairs.total else []
    ):
        _estimate_block(
            concordant_weights(markers, rows[block], pairs, tie_score[block]),
            (pairs.comparable, pairs.total),
            (moves_curves, pairs.curves, pairs.terms.early_terms),
            (outcome.unit, pairs.inflation, pairs.round_off),
            (c[block], direction[block], influence[block]),
        )
    if pairs.note:
        influence[:] = np.nan
    elif outcome.sampling.is_survey:
        influence[:] = outcome.sampling.centre_totals(influence)
    df = np.full(len(rows), pairs.df)
    return Estimates(c, influence, df, pairs.caps_df, pairs.round_off), direction


@summing_kernel
def _estimate_block(
    concordant: np.ndarray,
    pairs: tuple[np.ndarray, float],
    censoring: tuple[bool, CensoringCurves, int],
    units: tuple[np.ndarray, np.ndarray, float],
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Fill in `found` from each subject's sum of W K, as marker x term x position x role."""
    comparable, total = pairs
    moves_curves, curves, early_terms = censoring
    unit, inflation, round_off = units
    c, direction, influence = found
    derivative = np.empty(len(unit))
    for marker in range(len(concordant)):
        # The sweep takes every marker in the direction +1.
        residual = concordant[marker]  # as it will be after `sum_residuals`
        forward_c = sum_residuals(residual, comparable, total, derivative)
        if moves_curves:
            add_curves_influence(curves, residual, early_terms, derivative)

        if direction[marker] == AUTOMATIC:
            direction[marker] = -1 if forward_c < 0.5 - ROUND_OFF else 1
        c[marker] = forward_c if direction[marker] > 0 else 1 - forward_c

        by_unit, scale, variance = influence[marker], direction[marker] / total, 0.0
        for u in range(len(by_unit)):
            by_unit[u] = 0.0
        for k in range(len(unit)):
            by_unit[unit[k]] += derivative[k]
        for u in range(len(by_unit)):
            by_unit[u] *= scale * inflation[u]
            variance += by_unit[u] * by_unit[u]
        for exact in (0.0, 0.5, 1.0):
            if variance <= round_off and abs(c[marker] - exact) < NEARLY_EXACT:
                c[marker] = exact


@summing_kernel
def sum_residuals(
    concordant: np.ndarray, comparable: np.ndarray, total: float, derivative: np.ndarray
) -> float:
    """Give C, and turn each subject's sum of W K into its residual, the sum of W (K - C).

    A subject's residuals in both roles add up to `derivative`, which is yet to be divided by total.
    """
    terms, size, _ = comparable.shape
    c, flat = 0.0, concordant.ravel()  # Flat, the loops run on vector instructions.
    for k in range(terms * size):
        c += flat[2 * k + EARLIER]
    c /= total
    weights = comparable.ravel()
    for k in range(len(flat)):
        flat[k] -= c * weights[k]
    for k in range(size):
        derivative[k] = 0.0
    for term in range(terms):
        by_role = concordant[term].ravel()
        for k in range(size):
            derivative[k] += by_role[2 * k + EARLIER] + by_role[2 * k + LATER]
    return c
