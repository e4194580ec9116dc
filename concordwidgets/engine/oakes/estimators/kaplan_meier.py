"""Oakes's estimator: weighted least squares on Kaplan-Meier means (his section 6).

With M the mean beyond its limit along the curve of Kaplan and Meier (1958), a censored row has

    m = M[t],     v = M[t^2] - m^2,     weight = 1 / (sigma^2 + slope^2 v)

The paper misprints v, with e(x)^2 for m^2. Its curve's influence, which it leaves out, is included.
"""

import numpy as np

from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.curve import curves
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.linear import solve_reweighted
from concordwidgets.engine.oakes.sample import OakesSample, Recipe


def kaplan_meier_means(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    mean, spread = sample.x.copy(), np.zeros(len(sample.y))
    jumps = []
    for curve in curves(sample):
        # Whatever mass the curve leaves over sits on the most extreme value seen.
        means, variances = curve.moments(curve.time, curve.last, curve.time[-1])
        mean[0, curve.censored_rows] = means[curve.censored_step]
        spread[curve.censored_rows] = variances[curve.censored_step]
        jumps.append(curve.time - means)

    solution = solve_reweighted(sample, design(sample, mean), spread, start)
    influence, slope = solution.influence(sample), solution.coefficients[1]
    for curve, jump in zip(curves(sample), jumps, strict=True):
        curve.add_influence(influence.scores.values, solution.weighted.values, slope * jump)
    fit = solution.as_fit(mean, influence)
    fit.extras["naive_se"] = solution.inverse[1, 1] ** 0.5
    return note_leftover(fit, sample)


def note_leftover(fit: OakesFit, sample: OakesSample) -> OakesFit:
    leftover = fit.extras["leftover"] = max(curve.survival[-1] for curve in curves(sample))
    fit.notes.append(
        "Biased unless censoring leaves the predictor's tail visible, which a fixed limit or"
        f" bounded follow-up does not. The curve leaves a mass of {leftover:.3g} unplaced; a small"
        " mass is no safeguard."
    )
    return fit
