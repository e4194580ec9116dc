"""The C of fitted scores, the gain of one score over another, and the limits of a marker's gain.

The paired interval of two nested models' C is too narrow, because it ignores the error of the
marker's coefficient. So the gain is followed along a path of models: those in which that
coefficient is at its confidence limit nearer to zero, at its estimate, and at its far limit.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.influence import estimate
from concordwidgets.engine.concordance.markers import sort_markers
from concordwidgets.engine.concordance.pair_weights import PairWeights
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.models.fit import Fit, linear_predictor

NEAR, FITTED, FAR = 0, 1, 2  # the three models on a marker's path
# With a coefficient under so many standard errors, two fits are too close to give a direction.
LEAST_T_FOR_A_DIRECTION = 0.05


class Gains(NamedTuple):
    """Each score's C, and its gain over the first score, which is the base model's."""

    c: np.ndarray
    c_variance: np.ndarray
    gain: np.ndarray
    gain_variance: np.ndarray
    df: np.ndarray


@dataclass(frozen=True)
class ScoreEvaluator:
    """The comparable pairs of some subjects, on which any scores of theirs can be tried."""

    pairs: PairWeights
    subjects: np.ndarray  # their numbers among all those of `pairs`
    direction: int  # -1 for a score of the hazard, which goes with a shorter time

    def concordance(self, scores: np.ndarray) -> Estimates:
        """Estimate the C of each row of `scores` (score x subject), taken as fixed."""
        everyone = len(self.pairs.outcome.position)
        if len(self.subjects) < everyone:
            given, scores = scores, np.full((len(scores), everyone), np.nan)
            for row, score in zip(scores, given, strict=True):
                row[self.subjects] = score
        direction = np.full(len(scores), self.direction, np.int8)
        return estimate(sort_markers(scores), np.arange(len(scores)), direction, self.pairs)[0]

    def gains(self, scores: np.ndarray) -> Gains:
        """Compare each row of `scores` with the first."""
        c = self.concordance(scores)
        gain = c - c[:1]
        return Gains(c.value, c.variance_and_df()[0], gain.value, *gain.variance_and_df())


@lru_cache  # Most markers share their df.
def region_radius(level: float, df: float, coefficients: int) -> float:
    """The radius, in standard errors, of the confidence region of one coefficient or two.

    For two it is the root of the quantile of chi-square on 2 df: 2.448 at 95%.
    """
    if coefficients == 1:
        return float(critical_value((1 - level) / 2, df))
    return float(np.sqrt(-2 * np.log(1 - level)))


def path_scores(base: Fit, larger: Fit, se: float, reach: float) -> list[np.ndarray]:
    """Give the NEAR, FITTED and FAR scores, whose last coefficient is its estimate -+ `reach`.

    `reach` has the sign of the estimate, so that subtracting it moves toward zero. The other
    coefficients follow the line from the base model's through the larger model's, in the direction
    (larger - base)/estimate.
    """
    fitted, estimate = larger.score(), larger.coefficients[-1]
    if math.isnan(reach):  # Without an error, there is still the gain itself.
        return [fitted] * 3
    if abs(estimate) <= LEAST_T_FOR_A_DIRECTION * se:
        direction = larger.inverse[-1] / larger.inverse[-1, -1]
    else:
        direction = larger.coefficients / estimate
        direction[:-1] -= base.coefficients / estimate
    step = linear_predictor(reach * direction, larger.columns)
    return [fitted - step, fitted, fitted + step]


def gain_interval(
    gains: Estimate, level: float, radius: np.ndarray, distance: np.ndarray, causes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the limits of each marker's gain, and the gain corrected for optimism.

    `gains` have the rows NEAR, FITTED and FAR, and the paired variances, which give each a margin
    of error. The near and far models are `radius` standard errors from the fitted one, which is
    `distance` from the base.

        low       = near - its margin if distance > radius, and otherwise 0; at most corrected
        high      = the larger of far + its margin and fitted + its margin
        corrected = fitted - max(0, fitted - (near + far)/2) / radius^2

    Near zero the gain is quadratic in the coefficient, and the interval is the projection of the
    coefficient's; far from zero it is the paired interval. The optimism is the gain's curvature
    times the coefficient's variance, which the three points give as a second difference. With two
    causes the path is one of many through the region, so `low` also allows for the fitted margin.
    """
    near, fitted, far = gains.value
    paired_low, paired_high = gains.limits(level)
    corrected = fitted - np.maximum(fitted - (near + far) / 2, 0) / radius**2
    low = paired_low[NEAR]
    if causes > 1:
        low = np.minimum(low, paired_low[FITTED])
    low = np.minimum(np.where(distance > radius, low, 0.0), corrected)
    high = np.maximum(paired_high[FAR], paired_high[FITTED])
    has_error = np.isfinite(distance + high)
    low, high, corrected = np.where(has_error, [low, high, corrected], np.nan)
    return low, high, corrected
