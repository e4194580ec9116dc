"""The tail-free fit with a Cox model for the predictor, whose curve may depend on covariates."""

import numpy as np

from concordwidgets.engine.oakes.bootstrap import bootstrapped
from concordwidgets.engine.oakes.curve import Curve, conditional_moments
from concordwidgets.engine.oakes.estimators.tail_free import with_tail
from concordwidgets.engine.oakes.interpolation import interpolation
from concordwidgets.engine.oakes.linear import as_fit, invert, reweighted
from concordwidgets.engine.oakes.sample import Fit, NoFit, Options, Sample, centre, design, sides
from concordwidgets.runtime.compiled import kernel


def cox(sample: Sample, start: Fit, options: Options) -> Fit:
    fit = bootstrapped(_estimate(sample, start), _estimate, sample, options)
    return with_tail(fit, sample, *fit.extras.pop("tail"))


def _estimate(sample: Sample, start: Fit) -> Fit:
    count, terms = len(sample.y), len(start.coefficients)
    curve = Curve(sample.x[0], sample.censoring[0], sides(sample)[0], np.arange(count))
    mean, share, spread = sample.x.copy(), np.zeros((1, count)), np.zeros(count)
    z = sample.z - centre(sample)[1:, None]
    if len(rows := curve.censored_rows):
        coefficients, baseline = proportional_hazards(curve, z)
        nodes, weights = interpolation(coefficients @ z[:, rows], np.pi / 2)
        cut = curve.time[curve.censored_step[-1]]
        first, second, beyond = _breslow_moments(
            baseline, curve.time - cut, curve.censored_step, np.exp(nodes), weights
        )
        mean[0, rows], share[0, rows] = cut + first, beyond
        spread[rows] = np.maximum(second - first**2, 0) + (beyond * curve.working_tail()) ** 2
    columns = design(sample, mean, share, share * z)
    solution = reweighted(columns, sample.y, spread, start)
    fit = as_fit(solution, terms, mean, None)
    fit.extras["tail"] = share, (solution.coefficients[terms:] @ columns[terms:])[None]
    return fit


def proportional_hazards(curve: Curve, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cox's coefficients with Breslow's ties, and the baseline hazard at each step."""
    z = np.ascontiguousarray(z[:, curve.rows].T)
    coefficients = step = np.zeros(z.shape[1])
    best = -np.inf
    for _ in range(50):
        value, score, information, baseline = _partial_likelihood(
            z, z @ coefficients, curve.step, curve.failed
        )
        if not value >= best - 1e-9 * abs(best):
            step = step / 2
            coefficients = coefficients - step
            continue
        best, step = value, invert(information) @ score
        if step @ score < 1e-14:
            return coefficients, baseline
        coefficients = coefficients + step
    raise NoFit("The Cox model for the predictor did not converge.")


@kernel
def _partial_likelihood(
    z: np.ndarray, linear: np.ndarray, step: np.ndarray, failed: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    count, terms = z.shape
    score, information = np.zeros(terms), np.zeros((terms, terms))
    first, second = np.zeros(terms), np.zeros((terms, terms))
    baseline = np.zeros(step[-1] + 1)
    value = at_risk = events = 0.0
    for row in range(count - 1, -1, -1):
        risk = np.exp(linear[row])
        at_risk += risk
        events += failed[row]
        value += failed[row] * linear[row]
        for a in range(terms):
            score[a] += failed[row] * z[row, a]
            first[a] += risk * z[row, a]
            for b in range(terms):
                second[a, b] += risk * z[row, a] * z[row, b]
        if events and (row == 0 or step[row - 1] != step[row]):
            hazard = baseline[step[row]] = events / at_risk
            value -= events * np.log(at_risk)
            for a in range(terms):
                score[a] -= hazard * first[a]
                for b in range(terms):
                    information[a, b] += hazard * (second[a, b] - first[a] * first[b] / at_risk)
            events = 0.0
    return value, score, information, baseline


@kernel
def _breslow_moments(
    baseline: np.ndarray,
    time: np.ndarray,
    steps: np.ndarray,
    risks: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two moments of min(time, 0) beyond each of `steps`, and the chance of passing the last."""
    cut = steps[-1]
    first, second, share = np.zeros(len(steps)), np.zeros(len(steps)), np.zeros(len(steps))
    hazard, passing = np.empty(cut + 1), np.empty(cut + 1)
    for node in range(len(risks)):
        surviving = 1.0
        for k in range(cut, -1, -1):
            hazard[k] = 1 - np.exp(-risks[node] * baseline[k]) if baseline[k] else 0.0
            passing[k] = surviving
            surviving *= 1 - hazard[k]
        means, variances = conditional_moments(hazard, time, cut, 0.0, 0.0)
        for row in range(len(steps)):
            k, weight = steps[row], weights[node, row]
            first[row] += weight * means[k]
            second[row] += weight * (variances[k] + means[k] ** 2)
            share[row] += weight * passing[k]
    return first, second, share
