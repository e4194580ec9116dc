"""What every estimator takes. Matrices have one column for each subject."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.models.likelihoods import case_weights
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.errors import NoFit

Value = TypeVar("Value")
Moment = float | Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Recipe:
    """The method, the family, and the options that some methods have."""

    method: str = "auto"
    family: str = "gaussian"
    independent: bool = False
    errors: str = "larger"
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


class Indicators(NamedTuple):
    """The strata's own terms. Each is 0 or 1, so a row need only say which of them are 1."""

    term: np.ndarray  # (stratifying covariate, stratum): the term's number, or -1 for none
    size: int

    def by_stratum(self) -> np.ndarray:
        """Whether each term is 1, on (term, stratum)."""
        return (self.term[..., None] == np.arange(self.size)).any(axis=0).T


NO_INDICATORS = Indicators(np.empty((0, 1), np.intp), 0)


@dataclass(frozen=True)
class OakesSample:
    """The rows of one fit, with nothing missing."""

    x: np.ndarray  # (predictor, row): the value, or the limit where it is censored
    censoring: np.ndarray  # (predictor, row): -1 below x, 0 observed, +1 above
    y: np.ndarray
    z: np.ndarray  # (covariate term, row)
    strata: np.ndarray | None = None  # Codes of groups within which x does not depend on z.
    indicators: Indicators = NO_INDICATORS
    sampling: Sampling | None = None  # These rows' design. None is a simple random sample.
    memo: dict[Callable[..., Any], Any] = field(default_factory=dict, repr=False)

    def with_response(self, y: np.ndarray) -> "OakesSample":
        """Give these rows another response, and keep all that was worked out without one."""
        rest = self.z, self.strata, self.indicators, self.sampling, self.memo
        return OakesSample(self.x, self.censoring, y, *rest)

    def with_fields(self, **fields: Any) -> "OakesSample":
        return replace(self, memo={}, **fields)

    def take(self, rows: np.ndarray) -> "OakesSample":
        return OakesSample(
            self.x.take(rows, axis=1),
            self.censoring.take(rows, axis=1),
            self.y[rows],
            self.z.take(rows, axis=1),
            None if self.strata is None else self.strata[rows],
            self.indicators,
            None if self.sampling is None else self.sampling.of(rows),
        )

    @property
    def adjusted(self) -> bool:
        return bool(len(self.z) or self.indicators.size)


def once_per_sample(function: Callable[[OakesSample], Value]) -> Callable[[OakesSample], Value]:
    """Remember a function that never reads `y`, so that several responses pay for it once."""

    @wraps(function)
    def remembered(sample: OakesSample) -> Value:
        if function not in sample.memo:
            sample.memo[function] = function(sample)
        return sample.memo[function]

    return remembered


def isolate_predictor(sample: OakesSample, predictor: int) -> OakesSample:
    """Keep one predictor, and make the others covariates in the rows where they are known."""
    if len(sample.x) == 1:
        return sample
    known = np.flatnonzero(~np.delete(sample.censoring, predictor, 0).any(axis=0))
    z = np.concatenate([np.delete(sample.x, predictor, 0), sample.z])
    x, censoring = sample.x[[predictor]], sample.censoring[[predictor]]
    return sample.with_fields(x=x, censoring=censoring, z=z).take(known)


@once_per_sample
def row_counts(sample: OakesSample) -> np.ndarray:
    """The number of subjects that each row stands for. The lightest stands for at least one."""
    if sample.sampling is None or sample.sampling.weight is None:
        return np.ones(len(sample.y))
    weight = case_weights(sample.sampling.weight)
    return weight / min(weight.min(), 1.0)


class Uncensored(NamedTuple):
    """The rows in which no predictor is censored, as factors that are 0 in the others."""

    one: np.ndarray
    weight: np.ndarray
    total: float


@once_per_sample
def uncensored_weights(sample: OakesSample) -> Uncensored:
    one = np.asarray(~sample.censoring.any(axis=0), np.float64)
    weight = one if sample.sampling is None else one * row_counts(sample)
    return Uncensored(one, weight, weight.sum())


@once_per_sample
def observed_rows(sample: OakesSample) -> np.ndarray:
    """Numbers of the rows in which no predictor is censored."""
    return np.nonzero(~sample.censoring.any(axis=0))[0]


@once_per_sample
def sides(sample: OakesSample) -> list[int]:
    """The side on which each predictor is censored."""
    below, above = sample.censoring.min(axis=1) < 0, sample.censoring.max(axis=1) > 0
    if (below & above).any():
        raise NoFit("The predictor is censored both below and above.")
    return [-1 if left else 1 for left in below]


@once_per_sample
def one_limit(sample: OakesSample) -> list[bool]:
    """For each predictor, whether it has censored values and they all lie beyond one limit."""
    return [has_one_limit(sample.x[k], sample.censoring[k]) for k in range(len(sample.x))]


@kernel
def has_one_limit(x: np.ndarray, censoring: np.ndarray) -> bool:
    first = -1
    for row in range(len(x)):
        if censoring[row] and first < 0:
            first = row
        elif censoring[row] and (x[row] != x[first] or censoring[row] != censoring[first]):
            return False
    return first >= 0


@kernel
def singles_out(values: np.ndarray) -> bool:
    """Whether most of the values are equal, and one to four are not.

    The coefficient of such a column gives back the responses of those few subjects.
    """
    for common in values[:FEWEST_TO_NAME]:  # One of any five must be the common value.
        others = 0
        for value in values:
            others += value != common
            if others == FEWEST_TO_NAME:
                break
        if 0 < others < min(FEWEST_TO_NAME, len(values) / 2):
            return True
    return False


@once_per_sample
def centre(sample: OakesSample) -> np.ndarray:
    """Means of the predictors and of `z` in the uncensored rows."""
    columns, (_, weight, total) = np.concatenate([sample.x, sample.z]), uncensored_weights(sample)
    first = columns[
        :, observed_rows(sample)[0]
    ]  # So that a constant column is centred to exactly zero.
    return first + (columns - first[:, None]).dot(weight) / total


@once_per_sample
def term_means(sample: OakesSample) -> np.ndarray:
    """The mean of every term in the uncensored rows, from the intercept on."""
    means = np.zeros(sample.indicators.size)
    if sample.strata is not None and len(means):
        by_stratum, (_, weight, total) = sample.indicators.by_stratum(), uncensored_weights(sample)
        means = by_stratum @ np.bincount(sample.strata, weight, by_stratum.shape[1]) / total
    return np.concatenate([[1.0], centre(sample), means])


@once_per_sample
def spell_out_strata(sample: OakesSample) -> OakesSample:
    """Make the strata's indicators ordinary covariates."""
    z = np.concatenate([sample.z, sample.indicators.by_stratum()[:, sample.strata]])
    return sample.with_fields(z=z, indicators=NO_INDICATORS)
