"""The tail-free fit with a Cox model for the predictor, whose curve may depend on covariates.

A subject's curve is exp{-exp(b'z) H(t)}, with the baseline hazard H of Breslow (1974). The tail
term is linear in the covariates.
"""

import numpy as np

from concordwidgets.engine.newton import maximise
from concordwidgets.engine.oakes.bootstrap import bootstrapped
from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.curve import Curve, conditional_moments
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.interpolation import interpolation
from concordwidgets.engine.oakes.linear import reweighted
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, centre, sides
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.errors import NoFit


def cox(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    return bootstrapped(_estimate, sample, start, recipe)


def _estimate(sample: OakesSample, start: OakesFit) -> OakesFit:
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
    solution = reweighted(sample, columns, spread, start)
    fit = solution.as_fit(mean, None)
    fit.tail_share = share
    fit.tail_shift = (solution.coefficients[terms:] @ columns.values[terms:])[None]
    return fit


def proportional_hazards(curve: Curve, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cox's coefficients with Breslow's ties, and the baseline hazard at each step."""
    z, model = z.take(curve.rows, axis=1), Cox.of(curve.step, curve.failed, efron=False)
    found = maximise(model, z)
    if not found.converged:
        raise NoFit("The Cox model for the predictor did not converge.")
    baseline = np.zeros(curve.last + 1)
    baseline[model.slot_time[1:].astype(int)] = model.baseline_hazard(found.coefficients @ z)[1:]
    return found.coefficients, baseline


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
