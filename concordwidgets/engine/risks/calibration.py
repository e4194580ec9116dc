"""Calibration: whether, of the subjects with a predicted risk of 20%, a fifth had the event.

One logistic model serves every outcome: of case against control, each weighted by its factor. On
the logit of the risk it gives the slope, and on a spline of that logit the smooth curve. Cox's
slope would assume proportional hazards, and is not 1 for calibrated risks if they are not.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.descriptive.quantiles import quantiles
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.wald import Estimate, Scale
from concordwidgets.engine.models.errors import LEAST_RESIDUAL_SHARE, Errors, estimate_errors
from concordwidgets.engine.models.fit import fit
from concordwidgets.engine.models.likelihoods import Logistic
from concordwidgets.engine.models.splines import spline
from concordwidgets.engine.risks.observed import Observed, cap_df
from concordwidgets.runtime.errors import NoFit

FEWEST_CASES = 10  # and as many controls, for a fit
FEWEST_RISKS = 5  # distinct ones, for a slope or a curve
KNOTS = (0.1, 0.5, 0.9)
DRAWN = (0.01, 0.99)  # the curve is given between these quantiles of the risks
MEAN_DISTANCE = np.sqrt(2 / np.pi)  # of a standard normal variable from zero
# The plain estimate of the observed risk is given up if its bias both matters and is real: if it
# is over so many standard errors of the risk, and so many of its own.
BIAS_THAT_MATTERS, BIAS_BEYOND_CHANCE = 0.5, 2.0


class SmoothCurve(NamedTuple):
    observed: Estimate  # the risk at each point of the grid; NaN where few predictions lie
    error: float  # the mean distance of the predictions from the curve
    chance_error: float  # the mean distance that perfect predictions would show


def observed_risk(observed: Observed, plain: Observed) -> tuple[Estimates, bool]:
    """Estimate the share with the event, and say whether censoring followed the risks.

    `plain` has one censoring curve, and gives Kaplan and Meier's or Aalen and Johansen's estimate.
    Readers expect that, and it is the same for every model. But it is biased if censoring follows
    the risks, and then the curves of `observed`, within their fifths, are used.
    """
    own, usual = (each.means(each.y[None]) for each in (observed, plain))
    bias = (usual - own).summary()
    least = max(BIAS_THAT_MATTERS * own.summary().se, BIAS_BEYOND_CHANCE * bias.se)
    if abs(bias.value) > least > 0:
        return own, True
    return usual, False


def observed_to_expected(observed: Observed, share: Estimates, risk: np.ndarray) -> Estimate:
    """Divide the observed `share` O by the mean risk E. Its influence is (I_O - I_E O/E) / E."""
    expected = observed.complete_means(risk[None])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(expected.value > 0, share.value / expected.value, np.nan)
        influence = (share.influence - ratio * expected.influence) / expected.value
    found = replace(share, value=ratio, influence=influence)
    return cap_df(found, observed.sampling).summary(Scale.LOG)


def risk_slope(observed: Observed, risk: np.ndarray) -> Estimate:
    """Estimate the calibration slope, which is under 1 if the risks are too extreme."""
    x = _logit(risk)
    fitted = _fit(observed, np.array([np.ones(len(x)), x - x.mean()]))
    return Estimate(fitted.estimate[1], fitted.variance[1], fitted.df[1])


def smooth_curve(observed: Observed, risk: np.ndarray, grid: np.ndarray) -> SmoothCurve:
    """Estimate the observed risk at each predicted risk of `grid`."""
    x = _logit(risk)
    first, *knots, last = quantiles(x, [DRAWN[0], *KNOTS, DRAWN[1]], observed.sampling.weight)

    def columns(values: np.ndarray) -> np.ndarray:
        curved = knots[0] < knots[1] < knots[2]
        return np.vstack([np.ones(len(values)), spline(values, knots) if curved else values])

    def curve_at(values: np.ndarray) -> Estimate:
        at = columns(values)
        share = expit(fitted.estimate @ at)
        variance = np.max([(each @ at * at).sum(axis=0) for each in fitted.covariances], axis=0)
        return Estimate(share, variance * (share * (1 - share)) ** 2, fitted.df.min(), Scale.LOGIT)

    fitted = _fit(observed, columns(x))
    own, drawn = curve_at(x), curve_at(logit(grid))
    within = (first <= logit(grid)) & (logit(grid) <= last)
    return SmoothCurve(
        replace(drawn, value=np.where(within, drawn.value, np.nan)),
        float(np.average(np.abs(risk - own.value), weights=observed.weight)),
        float(MEAN_DISTANCE * np.average(own.se, weights=observed.weight)),
    )


def _logit(risk: np.ndarray) -> np.ndarray:
    """A risk of 0 counts as half of the smallest positive one, and likewise a risk of 1."""
    x = logit(risk)
    inside = risk[np.isfinite(x)]
    lowest, highest = (inside.min(), inside.max()) if len(inside) else (0.5, 0.5)
    return np.nan_to_num(x, neginf=logit(lowest / 2), posinf=-logit((1 - highest) / 2))


def _fit(observed: Observed, columns: np.ndarray) -> Errors:
    """Fit the logistic model. Under censoring its errors are a sandwich that allows for G."""
    rarer = min(np.count_nonzero(observed.case), np.count_nonzero(observed.control))
    if rarer < FEWEST_CASES:
        raise NoFit(
            f"A fit needs {FEWEST_CASES} subjects with the event and {FEWEST_CASES} without."
        )
    if len(np.unique(columns[1])) < FEWEST_RISKS:
        raise NoFit(f"There are fewer than {FEWEST_RISKS} different risks.")
    names = ["", *["the risk"] * (len(columns) - 1)]
    fitted = fit(Logistic(observed.y, observed.factor), columns, names)
    if observed.curves is None:
        return estimate_errors(fitted, np.eye(len(columns)), observed.sampling)
    residual = fitted.point.residual / np.maximum(1 - fitted.leverage(), LEAST_RESIDUAL_SHARE)
    influence = observed.influence(fitted.inverse @ columns * residual)
    found = by_group.estimates(observed.sampling, fitted.coefficients, influence)
    sandwich, df = found.covariance(), np.minimum(found.variance_and_df()[1], rarer - len(columns))
    return Errors(found.value, np.full(sandwich.shape, np.nan), sandwich, df)
