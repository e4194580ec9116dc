"""Logistic and Poisson regression, averaging a censored row's mean along the predictor's curve.

Oakes, section 8. With G the inverse link and M the mean beyond the row's limit, a censored row has

    mean       mu = M[G(eta)]
    gradient   D = M[G'(eta) (1, T, z)]
    variance   V = mu (1 - mu), or for counts mu + M[G^2] - mu^2

and scoring solves the quasi-likelihood equations sum(D (y - mu) / V) = 0 (Wedderburn 1974). The
tail-free form cuts the curve, and makes the mean response beyond the cut a free coefficient.
"""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.columns import DesignMatrix, add_own_terms, design_at_limits
from concordwidgets.engine.oakes.curve import Curve, curves
from concordwidgets.engine.oakes.estimators.kaplan_meier import note_leftover
from concordwidgets.engine.oakes.families import LINKS
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.interpolation import interpolation
from concordwidgets.engine.oakes.linear import (
    MOST_ITERATIONS,
    NO_CONVERGENCE,
    SINGULAR,
    CurveError,
    Solution,
    invert,
    join_curve_errors,
    remove_curve_error,
)
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, centre, row_counts
from concordwidgets.runtime.errors import NoFit

FEWEST_AT_RISK = 10
TINY = 1e-300


class CurvePart(NamedTuple):
    """The censored rows of one curve that enter the fit."""

    curve: Curve
    rows: np.ndarray
    steps: np.ndarray
    cut: int
    share: np.ndarray  # Beyond the cut.
    free: int | None  # The coefficient that is the mean response beyond the cut, if there is one.


class Scoring(NamedTuple):
    mean: np.ndarray
    gradient: np.ndarray
    variance: np.ndarray
    jumps: list[tuple[CurvePart, np.ndarray, np.ndarray]]  # With each node's weights and jumps.


def fit_generalized(
    sample: OakesSample, start: OakesFit, recipe: Recipe, tail_free: bool = True
) -> OakesFit:
    terms, family = len(start.coefficients), LINKS[recipe.family]
    parts = (
        _free_parts(sample, start, recipe.family)
        if tail_free
        else list(map(_use_whole_curve, curves(sample)))
    )
    recorded = design_at_limits(sample)
    first = recorded.linear_predictor(start.coefficients)
    used, share = sample.censoring[0] == 0, np.zeros(sample.x.shape)
    for part in parts:
        used[part.rows], share[0, part.rows] = True, part.share
    with_tails = [part.rows for part in parts if tail_free]
    columns = add_own_terms(recorded, sample, with_tails, share[0])
    tails = [family.mean(first[rows[-1]]) for rows in with_tails]
    coefficients = np.concatenate([start.coefficients, tails])

    counts = parts if tail_free and recipe.family == "poisson" else []
    working = [_count_covariance(part, start, first) for part in counts]
    error = join_curve_errors([each for _, each in working])

    damping, previous = 1.0, np.zeros(len(sample.y))
    for _ in range(MOST_ITERATIONS):
        state = _evaluate_scoring(sample, columns, parts, coefficients, recipe.family)
        for variance, (rows, *_) in working:
            state.variance[rows] = variance
        weight = np.where(used, 1 / np.maximum(state.variance, TINY), 0.0)
        gradient = columns.with_values(np.where(used, state.gradient, 0.0))
        weighted = gradient.times(weight * row_counts(sample))
        residual = np.where(used, sample.y - state.mean, 0.0)
        if len(rows := error.rows):
            own = weighted.values.take(rows, axis=1)
            remove_curve_error(own, (weight * row_counts(sample))[rows], 1.0, error)
            weighted.values[:, rows] = own
        inverse = invert(gradient.cross(weighted.values))
        if not inverse.diagonal().all():
            raise NoFit(SINGULAR)
        step = inverse @ weighted.total(residual)
        if (np.abs(step) <= 1e-8 * np.sqrt(inverse.diagonal())).all():
            break
        change = recorded.linear_predictor(step)
        if change @ previous < -0.5 * (previous @ previous):  # Overshooting back and forth.
            damping /= 2
        coefficients = coefficients + step * min(damping, 0.5 / np.sqrt(np.mean(change**2)))
        previous = change
    else:
        raise NoFit(NO_CONVERGENCE)

    solution = Solution(gradient, weighted, inverse, coefficients, terms, weight, state.mean)
    influence, at_node = solution.influence(sample, residual), np.zeros(columns.values.shape)
    for part, node_weight, jump in state.jumps:
        at_node[:, part.rows] = weighted.values[:, part.rows] * node_weight
        part.curve.add_influence(influence.scores.values, at_node, jump)
    mean = sample.x.copy()
    for curve, rows, steps, cut, *_ in parts:
        mean[0, rows] = curve.moments(curve.time, cut, curve.time[cut])[0][steps]
    fit = solution.as_fit(mean, influence)
    if not tail_free:
        return note_leftover(fit, sample)
    fit.tail_share = share
    return fit


def check_tail_free(sample: OakesSample, recipe: Recipe) -> None:
    """The mean response beyond the cut is one coefficient, so a curve's rows must be alike."""
    for curve in curves(sample):
        if recipe.family != "gaussian" and np.ptp(sample.z[:, curve.rows], axis=1).any():
            raise NoFit(
                "The tail-free logistic and Poisson fits need a curve for each pattern of"
                " covariates: at most 10 patterns, or strata and no other covariates."
            )


def _use_whole_curve(curve: Curve) -> CurvePart:
    rows = curve.censored_rows
    return CurvePart(curve, rows, curve.censored_step, curve.last, np.zeros(len(rows)), None)


def _free_parts(sample: OakesSample, start: OakesFit, family: str) -> list[CurvePart]:
    terms = len(start.coefficients)
    parts: list[CurvePart] = []
    for curve in curves(sample):
        if family == "poisson" and _tail_growth(curve, start) >= 0.5:
            continue  # The counts of these censored rows seem to have no finite variance.
        # Where few are left at risk, the mean beyond a row is too unsteady to fit.
        kept = curve.at_risk[curve.censored_step] >= FEWEST_AT_RISK
        if kept.sum() > 1:
            steps = curve.censored_step[kept]
            share = curve.survival[steps[-1]] / curve.survival[steps]
            rows = curve.censored_rows[kept]
            parts.append(CurvePart(curve, rows, steps, steps[-1], share, terms + len(parts)))
    return parts


def _tail_growth(curve: Curve, start: OakesFit) -> float:
    """The rise in the log of the mean count over the mean excess of an exponential tail."""
    return start.coefficients[1] * curve.side * curve.working_tail()


def _count_covariance(
    part: CurvePart, start: OakesFit, linear: np.ndarray
) -> tuple[np.ndarray, CurveError]:
    """Working variances of censored rows' counts, and the error that they share through the curve.

    A count's mean grows exponentially in the unseen tail. Weights that ignore this trust the
    censored rows far too much, and can triple the error of the complete-case slope.
    """
    curve, slope = part.curve, start.coefficients[1]
    value = np.exp(linear[curve.rows[0]] + slope * (curve.time - curve.time[0]))
    growth = _tail_growth(curve, start)
    tail_mean = value[-1] / (1 - growth)
    tail_variance = (tail_mean * growth) ** 2 / (1 - 2 * growth)
    mean, spread = curve.moments(value, curve.last, tail_mean, tail_variance)
    return (mean + spread)[part.steps], curve.error(value - mean, len(part.rows))


def _evaluate_scoring(
    sample: OakesSample,
    columns: DesignMatrix,
    parts: list[CurvePart],
    coefficients: np.ndarray,
    name: str,
) -> Scoring:
    family, recorded, slope = LINKS[name], design_at_limits(sample), coefficients[1]
    linear, slots = recorded.linear_predictor(coefficients), len(recorded.values)
    mean, variance = family.mean(linear), family.variance(linear)
    gradient = columns.values.copy()  # A tail term's gradient is its share.
    gradient[:slots] *= variance
    jumps = []
    for part in parts:
        curve, rows, steps, cut, share, free = part
        time = curve.time - centre(sample)[0]
        offset = linear[rows] - slope * recorded.values[1, rows]
        if name == "poisson":  # The covariates factor out.
            nodes, node_weights = offset[:1], np.exp(offset - offset[0])[None]
        else:
            nodes, node_weights = interpolation(offset, np.pi)

        # The mean, its derivatives in the intercept and the slope, and the working variance.
        totals = np.zeros((4, len(rows)))
        for node, weight in zip(nodes, node_weights, strict=True):
            value, rate = family.mean(node + slope * time), family.variance(node + slope * time)
            whole, spread = curve.moments(value, curve.last, value[-1])
            beyond = whole if free is None else curve.moments(value, cut, coefficients[free])[0]
            totals[0] += weight * beyond[steps]
            for total, along in (totals[1], rate), (totals[2], rate * time):
                tail = along[-1] if free is None else 0.0
                total += weight * curve.moments(along, cut, tail)[0][steps]
            totals[3] += weight * whole[steps]
            if name == "poisson":
                totals[3] += weight**2 * spread[steps]
            jumps.append((part, weight, value[: cut + 1] - beyond))

        mean[rows] = totals[0]
        gradient[:slots, rows] = recorded.values[:, rows] * totals[1]
        gradient[1, rows] = totals[2]
        variance[rows] = totals[3]
        if name == "binomial":
            variance[rows] = np.maximum(totals[3] * (1 - totals[3]), share**2 / 4 + 1e-12)
    return Scoring(mean, gradient, variance, jumps)
