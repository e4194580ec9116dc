"""C and each unit's influence on it, for a block of markers on one set of subjects."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.markers import SortedMarkers
from concordwidgets.engine.concordance.pair_weights import EARLIER, LATER, Estimator, PairWeights
from concordwidgets.engine.concordance.sweep import concordant_weights
from concordwidgets.runtime.compiled import summing_kernel
from concordwidgets.runtime.threads import blocks

AUTOMATIC = 0
ROUND_OFF = 1e-12


class Estimates(NamedTuple):
    c: np.ndarray
    variance: np.ndarray  # exactly 0 if no unit moves C, NaN if none can be estimated
    direction: np.ndarray
    influence: np.ndarray  # marker x unit


def estimate(
    markers: SortedMarkers,
    rows: np.ndarray,
    direction: np.ndarray,
    pairs: PairWeights,
    estimator: Estimator,
) -> Estimates:
    """Estimate the markers in `rows`, each in its `direction`: +1, -1 or AUTOMATIC."""
    outcome = pairs.outcome
    tie_score = np.full(len(rows), 0.5)
    if estimator.ties == "strict":
        if not direction.all():
            half = Estimator(estimator.method, "half", "fixed_weights")
            direction = estimate(markers, rows, direction, pairs, half).direction
        # A reversed marker scores 1 minus the sweep's score, so its ties must sweep as 1.
        tie_score = (direction < 0).astype(np.float64)

    c, variance, direction = np.empty(len(rows)), np.empty(len(rows)), direction.copy()
    influence = np.zeros((len(rows), outcome.design.units))
    moves_curves = estimator.method == "ipcw" and estimator.variance != "fixed_weights"
    for block in blocks(len(rows), 40_000 // max(pairs.factor.size, 1)):
        _influence(
            concordant_weights(markers, rows[block], pairs, tie_score[block]),
            pairs.comparable,
            pairs.comparable_weight,
            outcome.groups if moves_curves else 0,
            pairs.curves.jump,
            pairs.curves.drift,
            pairs.case_weight,
            outcome.group,
            outcome.starts,
            outcome.unit,
            pairs.inflation,
            pairs.round_off,
            direction[block],
            c[block],
            variance[block],
            influence[block],
        )
    if not pairs.has_variance:
        variance[:] = influence[:] = np.nan
    if not pairs.comparable_weight:
        c[:] = np.nan
    return Estimates(c, variance, direction, influence)


@summing_kernel
def _influence(
    concordant: np.ndarray,
    comparable: np.ndarray,
    comparable_weight: float,
    curves: int,
    jump: np.ndarray,
    drift: np.ndarray,
    case_weight: np.ndarray,
    group: np.ndarray,
    starts: np.ndarray,
    unit: np.ndarray,
    inflation: np.ndarray,
    round_off: float,
    direction: np.ndarray,
    c: np.ndarray,
    variance: np.ndarray,
    influence: np.ndarray,
) -> None:
    terms, size = comparable.shape[0], comparable.shape[1]
    derivative, own_load, after = np.empty(size), np.empty(size), np.empty(size)
    for marker in range(len(concordant)):
        score = concordant[marker]
        rising = 0.0
        for term in range(terms):
            for k in range(size):
                rising += score[term, k, EARLIER]
        rising /= comparable_weight

        # The case weight in the pairs themselves. `own_load` is the part of them that is
        # divided by the subject's own censoring curve.
        for k in range(size):
            derivative[k] = own_load[k] = 0.0
        for term in range(terms):
            for k in range(size):
                earlier = score[term, k, EARLIER] - rising * comparable[term, k, EARLIER]
                later = score[term, k, LATER] - rising * comparable[term, k, LATER]
                score[term, k, EARLIER] = earlier
                derivative[k] += earlier + later
                own_load[k] += earlier + later * (term >= curves)

        # The case weight in each censoring curve, which divides the pairs of all later events.
        for curve in range(curves):
            for stratum in range(len(starts) - 1):
                start, stop = np.uint64(starts[stratum]), np.uint64(starts[stratum + 1])
                load = compensator = 0.0
                for k in range(start, stop):
                    back = start + stop - np.uint64(1) - k
                    after[back] = load * (group[back] == curve)
                    load += score[curve, back, EARLIER] + own_load[back] * (group[back] == curve)
                for k in range(start, stop):
                    compensator += drift[k] * after[k]
                    at_risk = case_weight[k] * (group[k] == curve)
                    derivative[k] += jump[k] * after[k] - at_risk * compensator

        if direction[marker] == AUTOMATIC:
            direction[marker] = -1 if rising < 0.5 - ROUND_OFF else 1
        c[marker] = rising if direction[marker] > 0 else 1 - rising

        for k in range(size):
            influence[marker, unit[k]] += derivative[k]
        scale, squares = direction[marker] / comparable_weight, 0.0
        for u in range(len(inflation)):
            influence[marker, u] *= scale * inflation[u]
            squares += influence[marker, u] * influence[marker, u]
        variance[marker] = squares if squares > round_off else 0.0
        for exact in (0.0, 0.5, 1.0):
            if variance[marker] == 0 and abs(c[marker] - exact) < 1e-9:
                c[marker] = exact
