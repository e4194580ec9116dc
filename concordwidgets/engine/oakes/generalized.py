"""Logistic and Poisson regression, averaging a censored row's mean along the predictor's curve."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.curve import Curve, curves
from concordwidgets.engine.oakes.estimators.kaplan_meier import with_leftover
from concordwidgets.engine.oakes.families import FAMILIES
from concordwidgets.engine.oakes.interpolation import interpolation
from concordwidgets.engine.oakes.linear import (
    MOST_ITERATIONS,
    NO_CONVERGENCE,
    SINGULAR,
    CurveError,
    Solution,
    as_fit,
    cross,
    invert,
    joined,
    remove_curve_error,
    sandwich,
)
from concordwidgets.engine.oakes.sample import Fit, NoFit, Options, Sample, centre, design

FEWEST_AT_RISK = 10
TINY = 1e-300


class Part(NamedTuple):
    """The censored rows of one curve that enter the fit."""

    curve: Curve
    rows: np.ndarray
    steps: np.ndarray
    cut: int
    share: np.ndarray  # Beyond the cut.
    free: int | None  # The coefficient that is the mean response beyond the cut, if there is one.


class State(NamedTuple):
    mean: np.ndarray
    gradient: np.ndarray
    variance: np.ndarray
    jumps: list[tuple[Part, np.ndarray, np.ndarray]]  # With each node's weights and jumps.


def generalized(sample: Sample, start: Fit, options: Options) -> Fit:
    terms, family = len(start.coefficients), FAMILIES[options.family]
    tail_free = options.method == "tail_free"
    parts = (
        _free_parts(sample, start, options.family)
        if tail_free
        else list(map(_whole, curves(sample)))
    )
    columns = design(sample, sample.x)
    used = sample.censoring[0] == 0
    for part in parts:
        used[part.rows] = True
    tails = [
        family.mean(start.coefficients @ columns[:, part.rows[-1]]) for part in parts if tail_free
    ]
    coefficients = np.concatenate([start.coefficients, tails])

    counts = parts if tail_free and options.family == "poisson" else []
    working = [_count_covariance(sample, part, start) for part in counts]
    error = joined([each for _, each in working])

    damping, previous = 1.0, np.zeros(len(sample.y))
    for _ in range(MOST_ITERATIONS):
        state = _state(sample, columns, parts, coefficients, options.family)
        for variance, (rows, *_) in working:
            state.variance[rows] = variance
        weight = np.where(used, 1 / np.maximum(state.variance, TINY), 0.0)
        gradient = np.where(used, state.gradient, 0.0)
        weighted, residual = gradient * weight, np.where(used, sample.y - state.mean, 0.0)
        remove_curve_error(weighted, weight, 1.0, *error)
        inverse = invert(cross(weighted, gradient))
        if not inverse.diagonal().all():
            raise NoFit(SINGULAR)
        step = inverse @ (weighted @ residual)
        if (np.abs(step) <= 1e-8 * np.sqrt(inverse.diagonal())).all():
            break
        change = step[:terms] @ columns
        if change @ previous < -0.5 * (previous @ previous):  # Overshooting back and forth.
            damping /= 2
        coefficients = coefficients + step * min(damping, 0.5 / np.sqrt(np.mean(change**2)))
        previous = change
    else:
        raise NoFit(NO_CONVERGENCE)

    effect, influence = sandwich(gradient, weighted, inverse, residual)
    for part, node_weight, jump in state.jumps:
        at_node = np.zeros_like(effect)
        at_node[:, part.rows] = effect[:, part.rows] * node_weight
        part.curve.add_influence(influence, at_node, jump)
    mean, share = np.where(used, sample.x, np.nan), np.zeros(sample.x.shape)
    for curve, rows, steps, cut, beyond, _ in parts:
        mean[0, rows] = curve.moments(curve.time, cut, curve.time[cut])[0][steps]
        share[0, rows] = beyond
    fitted = np.where(used, state.mean, np.nan)
    fit = as_fit(Solution(coefficients, weight, weighted, inverse, fitted), terms, mean, influence)
    if not tail_free:
        return with_leftover(fit, sample)
    fit.restricted_mean, fit.tail_share = mean, share
    fit.conditional_mean = np.where(share > 0, np.nan, mean)
    return fit


def _whole(curve: Curve) -> Part:
    rows = curve.censored_rows
    return Part(curve, rows, curve.censored_step, curve.last, np.zeros(len(rows)), None)


def _free_parts(sample: Sample, start: Fit, family: str) -> list[Part]:
    terms = len(start.coefficients)
    parts: list[Part] = []
    for curve in curves(sample):
        if np.ptp(sample.z[:, curve.rows], axis=1).any():
            raise NoFit(
                "The tail-free logistic and Poisson fits need covariates that are constant along"
                " each curve: at most 10 patterns, or strata, and not independent=True."
            )
        if family == "poisson" and _tail_growth(curve, start) >= 0.5:
            continue  # The counts of these censored rows seem to have no finite variance.
        # Where few are left at risk, the mean beyond a row is too unsteady to fit.
        kept = curve.at_risk[curve.censored_step] >= FEWEST_AT_RISK
        if kept.sum() > 1:
            steps = curve.censored_step[kept]
            share = curve.survival[steps[-1]] / curve.survival[steps]
            rows = curve.censored_rows[kept]
            parts.append(Part(curve, rows, steps, steps[-1], share, terms + len(parts)))
    return parts


def _tail_growth(curve: Curve, start: Fit) -> float:
    """The rise in the log of the mean count over the mean excess of an exponential tail."""
    return start.coefficients[1] * curve.side * curve.working_tail()


def _count_covariance(sample: Sample, part: Part, start: Fit) -> tuple[np.ndarray, CurveError]:
    """Working variances of censored rows' counts, and the error that they share through the curve.

    A count's mean grows exponentially in the unseen tail. Weights that ignore this trust the
    censored rows far too much, and can triple the error of the complete-case slope.
    """
    curve, slope = part.curve, start.coefficients[1]
    at_first = start.coefficients @ design(sample, sample.x)[:, curve.rows[0]]
    value = np.exp(at_first + slope * (curve.time - curve.time[0]))
    growth = _tail_growth(curve, start)
    tail_mean = value[-1] / (1 - growth)
    tail_variance = (tail_mean * growth) ** 2 / (1 - 2 * growth)
    mean, spread = curve.moments(value, curve.last, tail_mean, tail_variance)
    return (mean + spread)[part.steps], curve.error(value - mean, len(part.rows))


def _state(
    sample: Sample, columns: np.ndarray, parts: list[Part], coefficients: np.ndarray, name: str
) -> State:
    family, terms, slope = FAMILIES[name], len(columns), coefficients[1]
    linear = coefficients[:terms] @ columns
    mean, variance = family.mean(linear), family.variance(linear)
    gradient = np.zeros((len(coefficients), len(linear)))
    gradient[:terms] = columns * variance
    jumps = []
    for part in parts:
        curve, rows, steps, cut, share, free = part
        time = curve.time - centre(sample)[0]
        offset = coefficients[0] + coefficients[2:terms] @ columns[2:, rows]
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
        gradient[:terms, rows] = columns[:, rows] * totals[1]
        gradient[1, rows] = totals[2]
        if free is not None:
            gradient[free, rows] = share
        variance[rows] = totals[3]
        if name == "binomial":
            variance[rows] = np.maximum(totals[3] * (1 - totals[3]), share**2 / 4 + 1e-12)
    return State(mean, gradient, variance, jumps)
