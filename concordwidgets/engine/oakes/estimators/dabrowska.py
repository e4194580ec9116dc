"""Oakes's proposal for two censored predictors, on Dabrowska's bivariate survival surface.

Oakes, section 8. Dabrowska (1988), Annals of Statistics 16, 1475-1489, estimates

    S(s, t) = S1(s) S2(t) product of [1 - (L10 L01 - L11) / {(1 - L10)(1 - L01)}]

over the grid up to (s, t). S1 and S2 are Kaplan-Meier curves, and each L is the share of the joint
risk set that fails there in the first, the second or both coordinates. A row with both predictors
censored takes the moments of its excesses U and V from R(u, v) = S(x1 + u, x2 + v) / S(x1, x2):

    E(U) = integral of R(u, 0)     E(U^2) = integral of 2 u R(u, 0)     E(UV) = integral of R(u, v)
"""

from functools import partial

import numpy as np

from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.curve import Curve
from concordwidgets.engine.oakes.estimators.local_curves import find_local_moments
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.linear import solve_reweighted
from concordwidgets.engine.oakes.resampling import jackknife
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, row_counts, sides
from concordwidgets.runtime.compiled import kernel, summing_kernel


def dabrowska(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    # The surface cannot condition on an observed value, so it serves the doubly censored alone.
    mean, _, spread = find_local_moments(sample, tail_free=False)
    both = np.flatnonzero(sample.censoring.all(axis=0))
    if len(both):
        side = np.array(sides(sample))[:, None]
        x = side * sample.x
        edges, cells, survival = surface(x, sample.censoring, row_counts(sample))
        moments = _excess_moments(
            survival, edges[0], edges[1], cells.take(both, axis=1), x.take(both, axis=1)
        )
        excess = moments[:2]
        variances = np.maximum(moments[2:4] - excess**2, 0)
        bound = np.sqrt(variances.prod(axis=0))  # The surface has negative masses.
        mean[:, both] += side * excess
        spread[:2, both] = variances
        spread[2, both] = side.prod() * (moments[4] - excess.prod(axis=0)).clip(-bound, bound)
    solution = solve_reweighted(sample, design(sample, mean), spread, start)
    return solution.as_fit(mean, partial(jackknife, dabrowska, sample, recipe))


def surface(
    x: np.ndarray, censoring: np.ndarray, weight: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Dabrowska's estimate for right-censored pairs, on the cells between observed values.

    Returns the edges of the cells in each coordinate, each row's cell, and the survival in each.
    """
    edges, cells, margins = [], [], []
    for values, flags in zip(x, censoring, strict=True):
        curve = Curve(values, flags, 1, np.arange(len(values)), weight)
        drops = curve.hazard > 0
        edges.append(np.concatenate([curve.time[:1], curve.time[drops], curve.time[-1:]]))
        cells.append(curve.time[drops].searchsorted(values, "right"))
        margins.append(np.concatenate([[1.0], curve.survival[drops]]))
    cell = np.array(cells)
    order = np.argsort(cell[0])
    failed = (censoring == 0).take(order, axis=1)
    return edges, cell, _surface(cell.take(order, axis=1), failed, weight[order], *margins)


@kernel
def _surface(
    cell: np.ndarray, failed: np.ndarray, weight: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    survival = np.empty((len(first), len(second)))
    # By cell of the second coordinate: rows still at risk in the first, and their failures.
    present, failing = np.zeros(len(second)), np.zeros(len(second))
    leaving, both = np.zeros(len(second)), np.zeros(len(second))
    for row in range(cell.shape[1]):
        present[cell[1, row]] += weight[row]
        failing[cell[1, row]] += weight[row] * failed[1, row]
    factor, product = np.empty(len(second)), np.empty(len(second))
    for t in range(len(second)):
        product[t] = 1.0
    begin = 0
    for s in range(len(first)):
        end = begin
        while end < cell.shape[1] and cell[0, end] == s:
            leaving[cell[1, end]] += weight[end] * failed[0, end]
            both[cell[1, end]] += weight[end] * (failed[0, end] and failed[1, end])
            end += 1
        at_risk = in_first = 0.0
        for t in range(len(second) - 1, -1, -1):
            at_risk += present[t]
            in_first += leaving[t]
            pass_s, pass_t, factor[t] = at_risk - in_first, at_risk - failing[t], 1.0
            if min(pass_s, pass_t) > 0.5:  # Weights start at 1, so less is round-off.
                factor[t] -= (in_first * failing[t] - both[t] * at_risk) / (pass_s * pass_t)
            leaving[t] = both[t] = 0.0
        along = 1.0
        for t in range(len(second)):
            along *= factor[t]
            product[t] *= along
            survival[s, t] = first[s] * second[t] * product[t]
        for row in range(begin, end):
            present[cell[1, row]] -= weight[row]
            failing[cell[1, row]] -= weight[row] * failed[1, row]
        begin = end
    return survival


@summing_kernel
def _excess_moments(
    survival: np.ndarray, first: np.ndarray, second: np.ndarray, cell: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """Give the two means, the two mean squares and the mean product of the excesses over x."""
    moments = np.zeros((5, x.shape[1]))
    lengths = np.empty(len(second))
    for row in range(x.shape[1]):
        s0, t0 = cell[0, row], cell[1, row]
        if survival[s0, t0] <= 0:
            continue
        scale, count = 1 / survival[s0, t0], len(second) - 1 - t0
        for t in range(count):
            low, high = max(second[t0 + t] - x[1, row], 0.0), second[t0 + t + 1] - x[1, row]
            ratio = min(max(survival[s0, t0 + t] * scale, 0.0), 1.0)
            lengths[t] = high - low
            moments[1, row] += ratio * (high - low)
            moments[3, row] += ratio * (high**2 - low**2)
        for s in range(s0, len(first) - 1):
            low, high = max(first[s] - x[0, row], 0.0), first[s + 1] - x[0, row]
            line, area = survival[s, t0:], 0.0
            for t in range(count):
                area += min(max(line[t] * scale, 0.0), 1.0) * lengths[t]
            ratio = min(max(line[0] * scale, 0.0), 1.0)
            moments[0, row] += ratio * (high - low)
            moments[2, row] += ratio * (high**2 - low**2)
            moments[4, row] += area * (high - low)
    return moments
