"""The C of fitted scores, and the gain of one score over another, by the concordance sweep."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.influence import estimate
from concordwidgets.engine.concordance.markers import sort_markers
from concordwidgets.engine.concordance.pair_weights import PairWeights
from concordwidgets.engine.inference.estimates import Estimates


class Gains(NamedTuple):
    """By score: its C, and that less the C of the first score, which is the base model's."""

    c: np.ndarray
    c_variance: np.ndarray
    gain: np.ndarray
    gain_variance: np.ndarray
    df: np.ndarray


@dataclass(frozen=True)
class Judge:
    """The comparable pairs of some subjects, on which any scores of theirs can be tried."""

    pairs: PairWeights
    subjects: np.ndarray  # their numbers among all those of `pairs`
    direction: int  # -1 for a score of the hazard, which goes with a shorter time

    def concordance(self, scores: np.ndarray) -> Estimates:
        """Of each row of `scores` (score x subject), held fixed."""
        everyone = len(self.pairs.outcome.position)
        if len(self.subjects) < everyone:
            given, scores = scores, np.full((len(scores), everyone), np.nan)
            for row, score in zip(scores, given, strict=True):
                row[self.subjects] = score
        direction = np.full(len(scores), self.direction, np.int8)
        return estimate(sort_markers(scores), np.arange(len(scores)), direction, self.pairs)[0]

    def gains(self, scores: np.ndarray) -> Gains:
        c = self.concordance(scores)
        gain = c - c[:1]
        return Gains(c.value, c.variance_and_df()[0], gain.value, *gain.variance_and_df())

    def by_design(self, influence: np.ndarray) -> tuple[float, float]:
        """The variance and df of any other estimate, from these subjects' influences on it."""
        sampling = self.pairs.outcome.sampling
        by_subject = np.zeros((1, len(sampling.unit)))
        by_subject[0, self.subjects] = influence
        estimates = sampling.estimates(np.zeros(1), by_subject)
        variance, df = replace(estimates, caps_df=not sampling.is_survey).variance_and_df()
        return variance[0], df[0]


def gain_interval(
    gain: np.ndarray, margin: np.ndarray, z: np.ndarray, significant: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The limits of a marker's gain, and the gain corrected for optimism.

    `gain` and its paired `margin` have three rows: at the limit of the marker's coefficient that
    is nearer to zero, at the estimate, and at the far limit, `z` standard errors away.

        low       = near - its margin if the coefficient is significant, and otherwise 0
        high      = the larger of far + its margin and fitted + its margin
        corrected = fitted - max(0, fitted - (near + far)/2) / z^2

    Near zero the gain is quadratic in the coefficient, and the interval is the projection of the
    coefficient's; far from zero it is the paired interval. The optimism is the gain's curvature
    times the coefficient's variance, which the three points give as a second difference.
    """
    near, fitted, far = gain
    corrected = fitted - np.maximum(fitted - (near + far) / 2, 0) / z**2
    low = np.where(significant, near - margin[0], 0.0)
    high = np.maximum(far + margin[2], fitted + margin[1])
    return np.where(np.isnan(high), np.nan, np.minimum(low, corrected)), high, corrected
