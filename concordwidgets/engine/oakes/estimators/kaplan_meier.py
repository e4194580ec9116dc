"""Oakes's estimator: weighted least squares on Kaplan-Meier means, with jackknife errors."""

import numpy as np

from concordwidgets.engine.oakes.curve import curves
from concordwidgets.engine.oakes.linear import as_fit, reweighted, sandwich
from concordwidgets.engine.oakes.sample import Fit, Options, Sample, design


def kaplan_meier(sample: Sample, start: Fit, options: Options) -> Fit:
    mean, spread = sample.x.copy(), np.zeros(len(sample.y))
    jumps = []
    for curve in curves(sample):
        # Whatever mass the curve leaves over sits on the most extreme value seen.
        means, variances = curve.moments(curve.time, curve.last, curve.time[-1])
        mean[0, curve.censored_rows] = means[curve.censored_step]
        spread[curve.censored_rows] = variances[curve.censored_step]
        jumps.append(curve.time - means)

    columns = design(sample, mean)
    solution = reweighted(columns, sample.y, spread, start)
    residual = sample.y - solution.fitted
    effect, influence = sandwich(columns, solution.weighted, solution.inverse, residual)
    for curve, jump in zip(curves(sample), jumps, strict=True):
        curve.add_influence(influence, effect, solution.coefficients[1] * jump)
    fit = as_fit(solution, len(columns), mean, influence)
    fit.extras["naive_se"] = solution.inverse[1, 1] ** 0.5
    return with_leftover(fit, sample)


def with_leftover(fit: Fit, sample: Sample) -> Fit:
    leftover = fit.extras["leftover"] = max(curve.survival[-1] for curve in curves(sample))
    fit.notes.append(
        "Biased unless censoring leaves the predictor's tail visible, which a fixed limit or"
        f" bounded follow-up does not. The curve leaves a mass of {leftover:.3g} unplaced; a small"
        " mass is no safeguard."
    )
    return fit
