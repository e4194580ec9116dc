"""Rubin's rules: one set of estimates from those of m imputations, before any inference.

With Q the mean of the estimates, U the mean of their variances and B their own variance,

    total variance  T = U + (1 + 1/m) B
    missing share   lambda = (1 + 1/m) B / T
    df              1 / {lambda^2 / (m - 1) + (v + 3) / (v (v + 1) (1 - lambda))}

where v is the df that complete data would have (Barnard and Rubin 1999).
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.engine.inference.wald import (
    TRANSFORMATIONS,
    Estimate,
    Interval,
    JointTest,
    Scale,
    generalised_inverse,
)

# The mean of these is no p-value and no limit. They are made after pooling.
_INFERRED = ("_p", "_p_adjusted", "_low", "_high")


def pool(found: Sequence[Any], name: str = "") -> Any:
    """Pool what each imputation gave: estimates, tests and plain values, in dicts and lists.

    A number that any imputation lacks is lacking, and a note that any imputation has is kept.
    """
    first = found[0]
    if len(found) == 1:
        return first
    if any(each is None for each in found):
        return None
    if isinstance(first, Estimate):
        return pool_estimates(found)
    if isinstance(first, Estimates):
        return pool_influences(found)
    if isinstance(first, JointTest):
        return pool_joint_tests(found)
    if isinstance(first, Interval):
        return pool_intervals(found)
    if isinstance(first, Mapping):
        return _pool_mappings(found)
    if isinstance(first, list | tuple):
        parts = [pool(each, name) for each in zip(*found, strict=True)]
        return first._make(parts) if hasattr(first, "_make") else type(first)(parts)
    return _pool_plain(found, name)


def pool_estimates(found: Sequence[Estimate]) -> Estimate:
    """Rubin's rules on the estimates' scale. What no imputation changes is left as it is."""
    scale = found[0].scale
    both = _stack([each.value for each in found] + [each.variance for each in found])
    value, variance = np.split(both, 2)
    mean, within, between = _moments(value, variance)
    if scale in TRANSFORMATIONS:
        forward, inverse, step = TRANSFORMATIONS[scale]
        with np.errstate(divide="ignore", invalid="ignore"):
            centre, inner, outer = _moments(forward(value), variance / step(value) ** 2)
            back = step(inverse(centre)) ** 2
        # A share of 0 or 1 has no place on such a scale, so it is pooled as it stands.
        inside = np.isfinite(centre)
        mean = np.where(inside, inverse(centre), mean)
        within = np.where(inside, inner * back, within)
        between = np.where(inside, outer * back, between)
    same = (value == value[0]).all(axis=0)
    mean, between = np.where(same, value[0], mean), np.where(same, 0.0, between)
    total = within + between

    size = None
    if scale == Scale.WILSON:
        # The imputations' variance lowers the effective size (after Lott and Reiter 2020).
        size = 1 / np.mean(1 / _stack([each.size for each in found]), axis=0)
        size = size / (1 + _ratio(size * between, mean * (1 - mean)))
    share = _ratio(between, total)
    complete_df = _stack([each.df for each in found]).mean(axis=0)
    df = np.where(same, complete_df, barnard_rubin_df(share, len(found), complete_df))
    fmi = np.where(same, 0.0, share + (1 - share) * 2 / (df + 3))
    return Estimate(mean, total, df, scale, size, np.where(np.isnan(total), np.nan, fmi))


def pool_influences(found: Sequence[Estimates]) -> Estimates:
    """Influences whose row products are the total covariance, for tests of many estimates at once.

    Each imputation gives its units' columns over sqrt(m), and one more for its distance from Q.
    """
    m, pooled = len(found), pool_estimates([each.summary() for each in found])
    distances = np.column_stack([each.value - pooled.value for each in found])
    columns = [each.influence / np.sqrt(m) for each in found]
    influence = np.hstack([*columns, distances * np.sqrt((1 + 1 / m) / (m - 1))])
    round_off = max(each.round_off for each in found)
    return Estimates(pooled.value, influence, pooled.df, round_off=round_off)


def barnard_rubin_df(share: Any, m: int, complete_df: Any) -> np.ndarray:
    """The df of an estimate, of whose variance this `share` lies between m imputations."""
    with np.errstate(divide="ignore", invalid="ignore"):
        observed = _observed_df(complete_df) * (1 - share)
        return np.asarray(1 / (share**2 / (m - 1) + 1 / observed))


def pool_covariance(coefficients: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """The total covariance, from imputation x ... x term and imputation x ... x term x term."""
    return np.asarray(covariances.mean(axis=0) + _covariance_between(coefficients))


def pool_joint_tests(found: Sequence[JointTest]) -> JointTest:
    """The test D1 of Li, Raghunathan and Rubin (1991), with df that allow for a small sample.

    The k coefficients' covariance is (1 + r) U, where r = (1 + 1/m) trace(B / U) / k.
    """
    coefficients = np.array([each.coefficients for each in found])
    within = np.mean([each.covariance for each in found], axis=0)
    pooled = replace(found[0], coefficients=coefficients.mean(axis=0), covariance=within)
    if (coefficients == coefficients[0]).all() or not (k := pooled.wald()[1]):
        return pooled
    r = np.trace(_covariance_between(coefficients) @ generalised_inverse(within)[0]) / k
    t = k * (len(found) - 1)
    with np.errstate(divide="ignore", over="ignore"):
        if t > 4:
            large_sample_df = 4 + (t - 4) * (1 + (1 - 2 / t) / r) ** 2
        else:
            large_sample_df = t * (1 + 1 / k) * (1 + 1 / r) ** 2 / 2
        complete_df = np.mean([each.df for each in found])
        df = 1 / (1 / large_sample_df + (1 + r) / _observed_df(complete_df))
    return replace(pooled, covariance=(1 + r) * within, df=float(df))


def pool_intervals(found: Sequence[Interval]) -> Interval:
    """Move each mean limit to the distance sqrt{(limit - Q)^2 + t^2 (1 + 1/m) B} from Q."""
    level = found[0].level
    value, _, between = _moments(_stack([each.value for each in found]), np.zeros(1))
    spread = critical_value((1 - level) / 2, len(found) - 1) * np.sqrt(between)
    low = _stack([each.low for each in found]).mean(axis=0)
    high = _stack([each.high for each in found]).mean(axis=0)
    below, above = np.hypot(low - value, spread), np.hypot(high - value, spread)
    return Interval(value, value - below, value + above, level)


def _moments(value: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, ...]:
    """Q, U and (1 + 1/m) B."""
    between = (1 + 1 / len(value)) * value.var(axis=0, ddof=1)
    return value.mean(axis=0), variance.mean(axis=0), between


def _covariance_between(coefficients: np.ndarray) -> np.ndarray:
    """The matrix (1 + 1/m) B."""
    m, centred = len(coefficients), coefficients - coefficients.mean(axis=0)
    return np.asarray((1 + 1 / m) / (m - 1) * np.einsum("m...i,m...j->...ij", centred, centred))


def _observed_df(complete_df: Any) -> Any:
    """v (v + 1) / (v + 3), written so that an infinite v stays infinite."""
    return complete_df * (1 - 2 / (complete_df + 3))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The quotient, taken as 0 where `top` is."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(top == 0, 0.0, top / bottom)


def _stack(values: Sequence[Any]) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*values))


def _pool_mappings(found: Sequence[Mapping[Any, Any]]) -> dict[Any, Any]:
    pooled = {}
    for key in dict.fromkeys(key for each in found for key in each):
        values = [each[key] for each in found if key in each]
        if len(values) == len(found) or isinstance(values[0], str):
            pooled[key] = pool(values, str(key))
    return pooled


def _pool_plain(found: Sequence[Any], name: str) -> Any:
    """Numbers are averaged and counts rounded. A flag or a text counts if any imputation has it."""
    values = _stack(found)
    if values.dtype.kind in "OUT":
        pooled = values[0].copy() if values.ndim > 1 else values[:1].reshape(())
        for place in map(tuple, np.argwhere((values != values[0]).any(axis=0))):
            pooled[place] = Counter(filter(None, values[:, *place])).most_common(1)[0][0]
        return pooled if pooled.ndim else pooled.item()
    if np.array_equal(values[1:], values[:-1], equal_nan=True):
        return found[0] if np.shape(found[0]) == values.shape[1:] else values[0]
    if f"_{name}".endswith(_INFERRED):
        raise TypeError(f"{name!r} cannot be averaged. Pool its Estimate, and infer it afterwards.")
    if values.dtype.kind == "b":
        return values.any(axis=0)
    mean = values.mean(axis=0)
    return mean if values.dtype.kind == "f" else mean.round().astype(values.dtype)
