"""What every estimator takes and returns. Matrices have one column for each subject."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")
Moment = float | Callable[[np.ndarray], np.ndarray]


class NoFit(Exception):
    """These rows cannot be fitted. The message says why, in a sentence for the user."""


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    family: str = "gaussian"
    independent: bool = False
    residual_mean: Moment | None = None
    residual_variance: Moment | None = None
    rate: float | None = None
    second_moment: bool = False
    distribution: str | None = None
    em: bool = False
    per_subject: bool = True
    resamples: int = 200
    seed: int = 0
    report: Callable[[float], None] | None = None  # Takes the share of a bootstrap that is done.


@dataclass(frozen=True)
class Sample:
    """The rows of one fit, with nothing missing."""

    x: np.ndarray  # (predictor, row): the value, or the limit where it is censored
    censoring: np.ndarray  # (predictor, row): -1 below x, 0 observed, +1 above
    y: np.ndarray
    z: np.ndarray  # (covariate term, row)
    strata: np.ndarray | None = None  # Codes of groups within which x does not depend on z.
    memo: dict[Callable[..., Any], Any] = field(default_factory=dict, repr=False)

    def with_response(self, y: np.ndarray) -> "Sample":
        """The same rows, keeping all that was worked out without the response."""
        return Sample(self.x, self.censoring, y, self.z, self.strata, self.memo)

    def changed(self, **fields: Any) -> "Sample":
        return replace(self, memo={}, **fields)

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(
            self.x.take(rows, axis=1),
            self.censoring.take(rows, axis=1),
            self.y[rows],
            self.z.take(rows, axis=1),
            None if self.strata is None else self.strata[rows],
        )


@dataclass
class Fit:
    """Coefficients run: intercept, predictors, covariates. Estimators centre them as `design`."""

    coefficients: np.ndarray
    covariance: np.ndarray
    fitted: np.ndarray
    weight: np.ndarray
    conditional_mean: np.ndarray
    restricted_mean: np.ndarray | None = None
    tail_share: np.ndarray | None = None
    influence: np.ndarray | None = None  # Of each row on the first slope.
    extras: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def shared(function: Callable[[Sample], Value]) -> Callable[[Sample], Value]:
    """Remember a function that never reads `y`, so that several responses pay for it once."""

    @wraps(function)
    def remembered(sample: Sample) -> Value:
        if function not in sample.memo:
            sample.memo[function] = function(sample)
        return sample.memo[function]

    return remembered


@shared
def observed(sample: Sample) -> np.ndarray:
    """Numbers of the rows in which no predictor is censored."""
    return np.flatnonzero(~sample.censoring.any(axis=0))


@shared
def sides(sample: Sample) -> list[int]:
    """The side on which each predictor is censored."""
    below, above = sample.censoring.min(axis=1) < 0, sample.censoring.max(axis=1) > 0
    if (below & above).any():
        raise NoFit("The predictor is censored both below and above.")
    return [-1 if left else 1 for left in below]


@shared
def centre(sample: Sample) -> np.ndarray:
    """Means of the predictors and covariates in the uncensored rows."""
    columns = np.concatenate([sample.x, sample.z]).take(observed(sample), axis=1)
    # Measured from the first row, so that a constant column is centred to exactly zero.
    return columns[:, 0] + (columns - columns[:, :1]).mean(axis=1)


def design(sample: Sample, x: np.ndarray, *free: np.ndarray) -> np.ndarray:
    """Ones, `x` and the covariates, centred for accuracy, and then any `free` columns."""
    matrix = np.concatenate([np.ones((1, x.shape[1])), x, sample.z, *free])
    matrix[1 : 1 + len(x) + len(sample.z)] -= centre(sample)[:, None]
    return matrix
