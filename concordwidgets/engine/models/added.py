"""What each marker adds to a base model, for markers that were measured on the same subjects."""

from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache

import numpy as np

from concordwidgets.engine.concordance.notes import NOTES, Note
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.engine.models.errors import design_covariance, estimate_errors, has_design
from concordwidgets.engine.models.fit import (
    Fit,
    Sample,
    fit_base,
    fit_beside,
    hold_categories,
    linear_predictor,
    why_separated,
)
from concordwidgets.engine.models.gains import Judge, gain_interval
from concordwidgets.engine.models.normal_scores import Ranked
from concordwidgets.engine.models.proportional import TimeTrend
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit

MARKER = "the marker"
_GAINS = ("base_c", "c", "gain", "gain_low", "gain_high", "gain_corrected")
_ERRORS = ("coefficient_se", "model_se", "sandwich_se")
NUMBERS = ("coefficient", *_ERRORS, "df", "trend", "trend_df", *_GAINS)

_critical_value = lru_cache(critical_value)  # Most markers share their df.


class Scale(StrEnum):
    """What one unit of a marker's coefficient is."""

    SD = "per SD"
    DOUBLING = "per doubling"
    UNIT = "per unit"
    CONTRAST = "higher against lower"


class Baseline:
    """The base model on some subjects, with all that the markers of those subjects share."""

    def __init__(
        self, sample: Sample, judge: Judge, errors: str = "larger", near: Fit | None = None
    ) -> None:
        """`near` is the same model on nearly the same subjects, from which the fit can start."""
        self.judge, self.errors = judge, errors
        sampling = judge.pairs.outcome.sampling
        self.design = sampling.of(sample.subjects) if has_design(sampling) else None
        self.terms, free = fit_base(sample, may_separate=True, near=near, extra=1)
        self.fit, self.note = hold_categories(free), ""
        if free.infinite.any():
            why = why_separated(free.names, free.infinite)
            self.note = f"{why} The marker's effect is that among the other subjects."
        self.c = judge.concordance(self.fit.score()[None])
        self.trend = None
        if isinstance(sample.likelihood, Cox) and judge.direction < 0:  # and not matched sets
            self.trend = TimeTrend(sample.likelihood)

    def columns(
        self, values: np.ndarray, side: np.ndarray | None, scale: Scale
    ) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Markers (marker x row) as centred columns, with the scale of each, or why it has none."""
        x = Ranked.of(values, side).normal_scores(self.fit.likelihood.weight)
        lowest, highest = x.min(axis=1, keepdims=True), x.max(axis=1, keepdims=True)
        two_values = ((x == lowest) | (x == highest)).all(axis=1)
        notes = [""] * len(x)
        for k in range(len(x)):
            if lowest[k] == highest[k]:
                notes[k] = "The marker is constant, or its limits leave no two values in order."
            elif two_values[k]:
                x[k] = (x[k] == highest[k]) - 0.5
            elif scale != Scale.SD:
                notes[k] = _why_only_ranks(values[k], None if side is None else side[k], scale)
                if not notes[k]:
                    x[k] = np.log2(values[k]) if scale == Scale.DOUBLING else values[k]
                    x[k] -= x[k].mean()
        return x, np.where(two_values, Scale.CONTRAST.value, scale.value), notes

    def with_marker(self, x: np.ndarray, start: np.ndarray | None = None) -> Fit:
        return fit_beside(self.fit, x[None], [MARKER], start)

    def add(self, x: np.ndarray, notes: list[str], tail: float) -> dict[str, np.ndarray]:
        """The NUMBERS of each row of `x` that has no note. A fit that fails writes its own."""
        found = {name: np.full(len(x), np.nan) for name in NUMBERS}
        scores, z = np.empty((len(x), 3, x.shape[1])), np.full(len(x), np.nan)
        fitted: list[int] = []
        for k, larger in self._fits(x, notes):
            numbers = self.coefficient(larger) | self._time_trend(larger)
            for name, number in numbers.items():
                found[name][k] = number
            z[k] = _critical_value(tail, numbers["df"])
            scores[len(fitted)] = self._path(larger, numbers["coefficient_se"], z[k])
            notes[k] = f"{NOTES[self.judge.pairs.note]} {self.note}".strip()
            fitted.append(k)
        if not fitted:
            return found

        c = self.judge.concordance(scores[: len(fitted)].reshape(-1, x.shape[1]))
        gains = c - self.c
        variance, df = gains.variance_and_df()
        # Three rows, for the near limit, the estimate and the far limit.
        gain = gains.value.reshape(-1, 3).T
        margin = (critical_value(tail, df) * np.sqrt(variance)).reshape(-1, 3).T
        significant = np.abs(found["coefficient"]) > z * found["coefficient_se"]
        limits = gain_interval(gain, margin, z[fitted], significant[fitted])
        results = (self.c.value, c.value[1::3], gain[1], *limits)
        for name, values in zip(_GAINS, results, strict=True):
            found[name][fitted] = values
        if self.judge.pairs.note == Note.FEW_CLUSTERS:
            for name in ("coefficient_se", "sandwich_se", "trend", "gain_corrected"):
                found[name][:] = np.nan
        return found

    def concordance_with(self, x: np.ndarray, notes: list[str]) -> Estimates | None:
        """Of the base with each row of `x` that has no note. A fit that fails writes its own."""
        scores = [larger.score() for _, larger in self._fits(x, notes)]
        return self.judge.concordance(np.array(scores)) if scores else None

    def _fits(self, x: np.ndarray, notes: list[str]) -> Iterator[tuple[int, Fit]]:
        starts = self.fit.score_tests(x)[1]  # which have taken Newton's first step
        short = np.abs(starts[:, -1]) * np.ptp(x, axis=1) < 5  # A longer step may need halving.
        for k in range(len(x)):
            try:
                if not notes[k]:
                    yield k, self.with_marker(x[k], starts[k] if short[k] else None)
            except NoFit as failure:
                notes[k] = str(failure)

    def coefficient(self, larger: Fit) -> dict[str, float]:
        """The marker's coefficient with its error."""
        found = estimate_errors(larger, np.eye(len(larger.columns))[-1:], self.design, self.errors)
        return {
            "coefficient": larger.coefficients[-1],
            "coefficient_se": found.se[0],
            "model_se": found.model[0, 0] ** 0.5,
            "sandwich_se": found.sandwich[0, 0] ** 0.5,
            "df": found.df[0],
        }

    def _time_trend(self, larger: Fit) -> dict[str, float]:
        if self.trend is None:
            return {}
        (score, variance, explained), df = self.trend.test(larger), np.inf
        if variance < 1e-9 / larger.inverse[-1, -1]:  # All the events are at one time.
            return {}
        if self.design:
            residuals = self.trend.residuals(larger, explained)[None]
            ((variance,),), (df,) = design_covariance(residuals, self.design, self.design.df)
        return {"trend": score / variance**0.5, "trend_df": df}

    def _path(self, larger: Fit, se: float, z: float) -> list[np.ndarray]:
        """The scores with the marker's coefficient at its near limit, estimate and far limit.

        The other coefficients follow the line from the base model's through the larger model's:
        at a coefficient g they are base + g direction, with direction = (larger - base)/estimate.
        """
        base, coefficient = np.append(self.fit.coefficients, 0.0), larger.coefficients[-1]
        if abs(coefficient) <= se / 20:  # The two fits are too close to give a direction.
            direction = larger.inverse[-1] / larger.inverse[-1, -1]
        else:
            direction = (larger.coefficients - base) / coefficient
        reach = np.copysign(z * se, coefficient)
        near, far = (base + (coefficient + change) * direction for change in (-reach, reach))
        return [linear_predictor(b, larger.columns) for b in (near, larger.coefficients, far)]


def _why_only_ranks(values: np.ndarray, side: np.ndarray | None, scale: Scale) -> str:
    if side is not None and side.any():
        reason = f"{np.count_nonzero(side):,} of its values are beyond a limit"
    elif np.isinf(values).any():
        reason = f"{np.isinf(values).sum():,} of its values are infinite"
    elif scale == Scale.DOUBLING and values.min() <= 0:
        reason = f"{(values <= 0).sum():,} of its values are not above zero"
    else:
        return ""
    return f"The marker can enter only by its ranks: {reason}."
