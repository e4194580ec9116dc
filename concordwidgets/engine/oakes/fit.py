"""What every estimator returns: coefficients, and each subject's influence on all of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.models.errors import Errors
from concordwidgets.engine.models.fit import Fit
from concordwidgets.engine.oakes.columns import DesignMatrix
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, row_counts
from concordwidgets.runtime.compiled import kernel

LARGEST_LEVERAGE = 0.9  # In weighted fits a row's leverage can pass 1.


class Sandwich(NamedTuple):
    """The subjects' influences as the product bread @ scores, on (coefficient, subject).

    They are kept as two factors because with many strata the product would be large.
    """

    bread: np.ndarray
    scores: DesignMatrix
    # What to add to the influence on the first slope, had each weight been that many rows.
    as_copies: np.ndarray | float = 0.0

    @classmethod
    def dense(cls, influence: np.ndarray) -> "Sandwich":
        return cls(np.eye(len(influence)), DesignMatrix.dense(influence))

    def on(self, term: int) -> np.ndarray:
        """Each subject's influence on one coefficient."""
        return self.scores.linear_predictor(self.bread[term])

    def covariance(self, sample: OakesSample) -> np.ndarray:
        """The design's covariance. Where each subject is its own unit, it is a sum of squares."""
        sampling = sample.sampling
        if sampling is None or not sampling.clustered:
            return self.bread.dot(self.scores.cross(self.scores.values)).dot(self.bread.T)
        totals = self.bread @ self.scores.by_unit(sampling.unit, sampling.units)
        return sampling.from_totals(np.zeros(len(totals)), totals).covariance()


@dataclass
class OakesFit:
    """Coefficients run: intercept, predictors, covariates. Estimators centre them as `design`."""

    coefficients: np.ndarray
    given_influence: Sandwich | Callable[[], Sandwich]  # A function, if it is costly.
    fitted: np.ndarray  # This and `mean` may hold anything where a censored row is left out.
    weight: np.ndarray  # One over the response's variance; 0 for a row that is left out.
    mean: np.ndarray  # (predictor, row): the conditional mean, restricted to the cut if any.
    tail_share: np.ndarray | None = None  # The chance of lying beyond the cut.
    tail_shift: np.ndarray | None = None  # The part of the response that is put down to that.
    # In a simple random sample a method may take this from its model, or from a bootstrap.
    simple_covariance: np.ndarray | None = None
    departure: Estimate | None = None  # From complete case, if not that of the influences.
    extras: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    model: Fit | None = None  # The logistic or Poisson fit to the complete cases.

    # These are set once the method has been chosen.
    covariance: np.ndarray = field(init=False)
    df: np.ndarray = field(init=False)  # By coefficient.
    errors: Errors = field(init=False)  # For complete case alone, with its terms still centred.

    @property
    def influence(self) -> Sandwich:
        if not isinstance(self.given_influence, Sandwich):
            self.given_influence = self.given_influence()
        return self.given_influence

    def estimate(self, terms: int | slice | np.ndarray) -> Estimate:
        """Some of the coefficients, ready for pooling, limits and tests."""
        variance = self.covariance.diagonal()[terms]
        return Estimate(self.coefficients[terms].copy(), variance.copy(), self.df[terms])

    def covariance_in(self, sample: OakesSample) -> np.ndarray:
        if sample.sampling is None and self.simple_covariance is not None:
            return self.simple_covariance
        return self.influence.covariance(sample)

    def by_subject(self, sample: OakesSample, k: int) -> dict[str, np.ndarray]:
        """Each row's part in the fit, for the k-th predictor. A row that is left out has NaN.

        The conditional mean is the restricted mean, completed by the part of the response that was
        put down to the tail. That part over the slope is a distance along the predictor, but only
        if the slope is clearly not zero. Otherwise the data say nothing of the tail.
        """
        side, left_out, slope = sample.censoring[k], self.weight == 0, self.coefficients[k + 1]
        fitted = np.where(left_out, np.nan, self.fitted)
        restricted = np.where(left_out & (side != 0), np.nan, self.mean[k])
        share = np.zeros(len(side)) if self.tail_share is None else self.tail_share[k]
        if self.tail_shift is not None and abs(slope) > 2 * self.covariance[k + 1, k + 1] ** 0.5:
            mean = restricted + side * np.maximum(self.tail_shift[k] * side / slope, 0)
        else:
            mean = np.where(share > 0, np.nan, restricted)
        return {
            "conditional_mean": mean,
            "restricted_mean": restricted,
            "tail_share": np.where(left_out, np.nan, share),
            "fitted": fitted,
            "residual": sample.y - fitted,
            "weight": self.weight,
        }


OakesEstimator = Callable[[OakesSample, OakesFit, Recipe], OakesFit]  # It is given complete case.


def sandwich(
    sample: OakesSample,
    weighted: DesignMatrix,
    bread: np.ndarray,
    residual: np.ndarray,
    leverage: np.ndarray,
    largest: float = LARGEST_LEVERAGE,
) -> Sandwich:
    """For a fit that solves sum(A_i r_i) = 0, row i's influence is (A'D)^-1 A_i r_i / (1 - l_i).

    Dividing by one minus the leverage makes this HC3 (MacKinnon and White 1985). A survey's
    variance takes the plain derivative, as the `survey` package of R does.
    """
    sampling = sample.sampling
    plain = sampling is not None and sampling.is_survey
    scores = scale_scores(weighted.values, residual, leverage, 0.0 if plain else largest)
    if sampling is None:
        return Sandwich(bread, weighted.with_values(scores))
    repeated = scale_scores(weighted.values, residual, leverage / row_counts(sample), largest)
    as_copies = weighted.with_values(repeated - scores).linear_predictor(bread[1])
    return Sandwich(bread, weighted.with_values(scores), as_copies)


@kernel
def scale_scores(
    weighted: np.ndarray, residual: np.ndarray, leverage: np.ndarray, largest: float
) -> np.ndarray:
    scores, factor = np.empty(weighted.shape), np.empty(len(residual))
    for row in range(len(residual)):
        factor[row] = residual[row] / (1 - min(max(leverage[row], 0.0), largest))
    for a in range(len(weighted)):
        for row in range(len(residual)):
            scores[a, row] = weighted[a, row] * factor[row]
    return scores


def departure(sample: OakesSample, fit: OakesFit, complete: OakesFit) -> Estimate:
    """Each slope less that of complete case, with the variance of that difference.

    It is the variance of the difference of the influences, so neither fit need be efficient, as
    one must be in the test of Hausman (1978).
    """
    if fit.departure is not None:
        return fit.departure
    slopes = range(1, 1 + len(sample.x))
    gaps = (fit.coefficients - complete.coefficients)[slopes]
    apart = np.array([fit.influence.on(k) - complete.influence.on(k) for k in slopes])
    return (sample.sampling or Sampling.simple(len(sample.y))).estimates(gaps, apart).summary()
