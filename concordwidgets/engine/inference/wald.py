"""The one step from estimates to limits, p-values and corrections.

An analysis gives each estimate with its variance, df and scale. On the scale g, with slope g',

    limits = inverse of g(value) -+ t se g'(value)
    statistic = g(value) / {se g'(value)}

where t is Student's quantile. So the null value is the zero of the scale: 0 for a coefficient,
1 on the log scale, and one half on the logit scale.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from concordwidgets.engine.inference.multiplicity import adjust
from concordwidgets.engine.inference.student import critical_value, two_sided_p

SINGULAR = 1e-9  # a direction with this share of the largest variance has none


class Scale(StrEnum):
    """Where an estimate is nearly normal, and so where it is tested and pooled."""

    IDENTITY = "identity"
    DIFFERENCE = "difference"  # of two shares, so its limits stay between -1 and 1
    LOG = "log"
    LOGIT = "logit"
    LOG_LOG = "log(-log)"  # for a probability of survival
    WILSON = "wilson"  # for a share, which may be 0 or 1


class Transformation(NamedTuple):
    forward: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    step: Callable[[Any], Any]  # 1 / g': how far the value moves for one unit of the scale


# All of them rise with the value. The other scales leave it as it is.
TRANSFORMATIONS = {
    Scale.LOG: Transformation(np.log, np.exp, lambda x: x),
    Scale.LOGIT: Transformation(special.logit, special.expit, lambda p: p * (1 - p)),
    Scale.LOG_LOG: Transformation(
        lambda s: -np.log(-np.log(s)), lambda x: np.exp(-np.exp(-x)), lambda s: -s * np.log(s)
    ),
}


@dataclass(frozen=True)
class Estimate:
    """One number or an array of them. The fields broadcast against `value`."""

    value: Any
    variance: Any  # of the value as it is reported, whatever the scale; NaN if there is none
    df: Any  # infinite for a normal reference
    scale: Scale = Scale.IDENTITY
    size: Any = None  # on Wilson's scale, the effective number of subjects
    fmi: Any = None  # the fraction of missing information, once imputations are pooled

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(self.variance)

    def limits(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper confidence limits."""
        t = critical_value((1 - level) / 2, self.df)
        if self.scale == Scale.WILSON:
            return _wilson_limits(self.value, self.size, t)
        if self.scale not in TRANSFORMATIONS:
            margin = t * self.se
            low, high = self.value - margin, self.value + margin
            if self.scale == Scale.DIFFERENCE:
                return np.maximum(low, -1.0), np.minimum(high, 1.0)
            return low, high
        inverse = TRANSFORMATIONS[self.scale].inverse
        with np.errstate(invalid="ignore", over="ignore"):
            centre, se = self._on_its_scale()
            return inverse(centre - t * se), inverse(centre + t * se)

    def statistic(self) -> np.ndarray:
        """Student's t against the zero of the scale."""
        centre, se = self._on_its_scale()
        with np.errstate(invalid="ignore"):
            return np.asarray(centre / se)

    def p_value(self) -> np.ndarray:
        """The two-sided p-value, which is NaN where the variance is zero."""
        return two_sided_p(self.statistic(), self.df)

    def _on_its_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """A variance of zero says that the data cannot show the error, not that there is none."""
        se = np.where(self.variance > 0, self.se, np.nan)
        if self.scale not in TRANSFORMATIONS:
            return self.value, se
        forward, _, step = TRANSFORMATIONS[self.scale]
        with np.errstate(divide="ignore", invalid="ignore"):
            return forward(self.value), se / step(self.value)


def _wilson_limits(p: Any, n: Any, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's (1927) limits: {p + t^2/2n -+ t sqrt(p (1 - p)/n + t^2/4n^2)} / (1 + t^2/n)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        pull = t**2 / n
        margin = np.sqrt(pull * (p * (1 - p) + pull / 4))
        low, high = ((p + pull / 2 + end) / (1 + pull) for end in (-margin, margin))
    return np.clip(low, 0, 1), np.clip(high, 0, 1)


class Inference(NamedTuple):
    """All that is reported of an estimate."""

    value: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray
    df: np.ndarray
    p: np.ndarray
    p_adjusted: np.ndarray
    fmi: np.ndarray | None

    def named(self, name: str) -> dict[str, np.ndarray]:
        """The estimate with its error and limits, under the names that a result gives them."""
        parts = {"": self.value, "_se": self.se, "_low": self.low, "_high": self.high}
        if self.fmi is not None:
            parts["_fmi"] = self.fmi
        return {name + suffix: part for suffix, part in parts.items()}

    def ratios(self, name: str) -> dict[str, np.ndarray]:
        """The ratio and its limits, where the estimate is the logarithm of a ratio."""
        parts = {"": self.value, "_low": self.low, "_high": self.high}
        with np.errstate(over="ignore"):
            return {name + suffix: np.exp(part) for suffix, part in parts.items()}


def infer(estimate: Estimate, level: float, correction: str = "none") -> Inference:
    """Give the limits and tests. All the elements of `estimate` are corrected as one family."""
    p = estimate.p_value()
    adjusted = adjust(p.ravel(), correction).reshape(p.shape)
    low, high = estimate.limits(level)
    return Inference(estimate.value, estimate.se, low, high, estimate.df, p, adjusted, estimate.fmi)


@dataclass(frozen=True)
class JointTest:
    """The test that several coefficients, or several scores, are all zero."""

    coefficients: np.ndarray
    covariance: np.ndarray
    df: float
    hotelling: bool = False  # a design's covariance of k estimates leaves df - k + 1

    def wald(self) -> tuple[float, int]:
        """Wald's statistic, and the number of coefficients that the others do not determine."""
        if not (np.isfinite(self.coefficients).all() and np.isfinite(self.covariance).all()):
            return np.nan, 0
        inverse, rank = generalised_inverse(self.covariance)
        return float(self.coefficients @ inverse @ self.coefficients), rank

    def p_value(self) -> float:
        """From the F distribution, or from chi-square if the df are infinite."""
        statistic, rank = self.wald()
        if not rank:
            return np.nan
        if self.df == np.inf:
            return float(special.chdtrc(rank, statistic))
        df = self.df - rank + 1 if self.hotelling else self.df
        if not df > 0:
            return np.nan
        return float(special.fdtrc(rank, df, statistic / rank * df / self.df))


def largest_p(tests: Iterable[JointTest]) -> float:
    """Give the most cautious p-value of one hypothesis, tested with several covariances."""
    return float(np.max([test.p_value() for test in tests]))


def generalised_inverse(covariance: np.ndarray) -> tuple[np.ndarray, int]:
    """The inverse and the rank, found from the correlations so that units do not matter."""
    sd = np.sqrt(np.maximum(np.diag(covariance), 0))
    scale = np.divide(1, sd, out=np.zeros(len(sd)), where=sd > 0)
    values, vectors = np.linalg.eigh(covariance * np.outer(scale, scale))
    kept = values > SINGULAR * values.max(initial=0)
    root = scale[:, None] * vectors[:, kept] / np.sqrt(values[kept])
    return root @ root.T, int(kept.sum())


@dataclass(frozen=True)
class Interval:
    """An estimate whose limits do not follow from a variance, such as the gain in C."""

    value: Any
    low: Any
    high: Any
    level: float
