"""What each marker adds to a base model, for markers that were measured on the same subjects.

The base model is fitted once. Each marker is then fitted beside it, and its coefficient is the test
of whether it adds anything. How much it adds is the gain in C, whose interval `gains.py` explains.

With competing events each cause has its own base model and its own coefficient for the marker. The
score whose C is taken is then the cumulative incidence that the two models predict together.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.models.errors import Errors, estimate_errors, has_design
from concordwidgets.engine.models.fit import (
    ROUND_OFF,
    Fit,
    Sample,
    fit,
    fit_base,
    fit_beside,
    hold_categories,
    why_separated,
)
from concordwidgets.engine.models.gains import (
    FITTED,
    ScoreEvaluator,
    gain_interval,
    path_scores,
    region_radius,
)
from concordwidgets.engine.models.marker_columns import BaseRegression, MarkerColumns
from concordwidgets.engine.models.risk import cumulative_incidence, incidence_steps
from concordwidgets.engine.models.time_trend import TimeTrend, restrict_to_period
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit

MARKER = "the marker"
# What is left of a marker that the base explains is mostly the error of the base's own form.
MOST_EXPLAINED = 0.95
LONGEST_FIRST_STEP = 5  # in the linear predictor; a longer step of Newton's may need halving

# The estimates of a marker. Each is stored as a `Summary`.
ESTIMATES = ("coefficient", "competing", "trend", "early", "late")
GAINS = ("base_c", "c", "gain", "gain_low", "gain_high", "gain_corrected")
NUMBERS = (*GAINS, "model_se", "sandwich_se", "explained_by_base")


class Summary(NamedTuple):
    """One estimate of one marker."""

    value: float
    variance: float
    df: float


class FitRules(NamedTuple):
    """What is asked of every fit."""

    errors: str = "larger"
    level: float = 0.95
    split_time: float = np.nan  # between the early and the late period
    split_from: float = 0.0  # the size of the trend's t statistic from which both are fitted


class CauseModel:
    """The base model of one cause of failure, or of an outcome that has no causes."""

    def __init__(
        self, sample: Sample, design: Sampling | None, errors: str, similar: Fit | None = None
    ) -> None:
        """`similar` is the same model on nearly the same subjects, from which the fit can start."""
        self.design, self.errors, self.note = design, errors, ""
        self.terms, free = fit_base(sample, may_separate=True, near=similar, extra=1)
        self.fit = hold_categories(free)
        if free.infinite.any():
            why = why_separated(free.names, free.infinite)
            self.note = f"{why} The marker's effect is that among the other subjects."

    def fit_each(self, x: np.ndarray, notes: Sequence[str]) -> Iterator[Fit | str]:
        """Fit each row of `x` that has no note beside the base, or say why there is no fit."""
        starts = self.fit.score_tests(x)[1]  # which have taken Newton's first step
        is_short = np.abs(starts[:, -1]) * np.ptp(x, axis=1) < LONGEST_FIRST_STEP
        for k, note in enumerate(notes):
            try:
                yield note or fit_beside(
                    self.fit, x[k : k + 1], [MARKER], starts[k] if is_short[k] else None
                )
            except NoFit as failure:
                yield str(failure)

    def estimate_last(self, larger: Fit, count: int = 1) -> Errors:
        """Estimate the errors of the last `count` coefficients."""
        last = _pick_last(count, len(larger.columns))
        return estimate_errors(larger, last, self.design, self.errors)

    def estimate_together(self, columns: np.ndarray) -> Errors:
        """Fit several columns of one marker beside the base, and estimate their errors."""
        larger = fit_beside(self.fit, columns, [MARKER] * len(columns))
        return self.estimate_last(larger, len(columns))

    def estimate_period(self, larger: Fit, start: float, end: float) -> Errors:
        """Fit the same columns to the events of one period alone."""
        assert isinstance(larger.likelihood, Cox)
        period = restrict_to_period(larger.likelihood, start, end)
        free = fit(period, larger.columns, larger.names, larger.coefficients, may_separate=True)
        if free.infinite[-1]:
            raise NoFit(why_separated(free.names, free.infinite))
        return self.estimate_last(hold_categories(free))


class BaseModel:
    """The base model on some subjects, with all that the markers of those subjects share."""

    def __init__(
        self,
        samples: Sequence[Sample],
        evaluator: ScoreEvaluator,
        rules: FitRules,
        similar: "BaseModel | None" = None,
    ) -> None:
        """`samples` are that of the event, and then any of the competing events.

        `similar` is the same model on nearly the same subjects, from which the fit can start.
        """
        self.evaluator, self.rules = evaluator, rules
        sample, sampling = samples[0], evaluator.pairs.outcome.sampling
        design = sampling.of(sample.subjects) if has_design(sampling) else None
        start: Fit | None = similar.event.fit if similar else None
        self.event: CauseModel = CauseModel(sample, design, rules.errors, start)
        self.competing = None
        if len(samples) > 1:
            with suppress(NoFit):  # Such events are too few to change the order of the risks.
                self.competing = CauseModel(samples[1], design, rules.errors)
        self.regression = BaseRegression(sample, self.event.terms, self.event.fit.columns)
        self.base_scores = [model.fit.score() for model in self.models]
        self.c = evaluator.concordance(self._risk_score(self.base_scores)[None])
        self.trend = None
        if isinstance(sample.likelihood, Cox) and (trend := TimeTrend(sample.likelihood)).varies:
            self.trend = trend

    @property
    def models(self) -> list[CauseModel]:
        """The causes' models. A marker may have a fit for only the first of them."""
        return [self.event, self.competing] if self.competing else [self.event]

    def add_each(self, markers: MarkerColumns) -> tuple[dict[str, np.ndarray], list[str]]:
        """Give each marker's ESTIMATES (marker x 3) and NUMBERS, and its note."""
        count, rows = markers.x.shape
        found = {name: np.full(count, np.nan) for name in NUMBERS}
        found |= {name: np.full((count, 3), np.nan) for name in ESTIMATES}
        found["explained_by_base"], notes = self._screen(markers)
        # Each fitted marker has three scores: at the near limit, the estimate and the far limit.
        scores, fitted = np.empty((count, 3, rows)), list[int]()
        radius, distance = np.full((2, count), np.nan)
        for k, fits in self._fit_each(markers.x, notes):
            errors = [model.estimate_last(x) for model, x in zip(self.models, fits, strict=False)]
            estimates = [_summary(each) for each in errors]
            for name, estimate in zip(("coefficient", "competing"), estimates, strict=False):
                found[name][k] = estimate
            found["model_se"][k] = errors[0].model[0, 0] ** 0.5
            found["sandwich_se"][k] = errors[0].sandwich[0, 0] ** 0.5
            for name, numbers in self._check_hazards(fits[0]).items():
                found[name][k] = numbers
            radius[k], distance[k], scores[len(fitted)] = self._follow_path(fits, estimates)
            notes[k] = f"{NOTES[self.evaluator.pairs.note]} {self.event.note}".strip()
            fitted.append(k)
        if fitted:
            gains = self._gains(scores[: len(fitted)], radius[fitted], distance[fitted])
            for name, values in zip(GAINS, gains, strict=True):
                found[name][fitted] = values
        return found, notes

    def concordance_with(self, markers: MarkerColumns) -> tuple[Estimates | None, list[str]]:
        """Give the C of the base with each marker that can be fitted, and the others' notes."""
        notes = self._screen(markers)[1]
        scores = [
            self._risk_score([each.score() for each in fits])
            for _, fits in self._fit_each(markers.x, notes)
        ]
        return self.evaluator.concordance(np.array(scores)) if scores else None, notes

    def _screen(self, markers: MarkerColumns) -> tuple[np.ndarray, list[str]]:
        """Find how much of each marker the base explains, and set aside those that repeat it."""
        explained, notes = self.regression.explained(markers.normal_score), list(markers.notes)
        for k in np.flatnonzero(explained > MOST_EXPLAINED):
            notes[k] = notes[k] or (
                f"The base model explains {explained[k]:.0%} of the marker, as it would a copy or "
                "a formula of its terms. So the marker was not tested."
            )
        return explained, notes

    def _fit_each(self, x: np.ndarray, notes: list[str]) -> Iterator[tuple[int, list[Fit]]]:
        """Yield each marker's number and its fit for each cause. A failure goes in `notes`."""
        by_cause = [model.fit_each(x, tuple(notes)) for model in self.models]
        for k, fits in enumerate(zip(*by_cause, strict=True)):
            if isinstance(fits[0], str):
                notes[k] = fits[0]
            else:
                yield k, [each for each in fits if isinstance(each, Fit)]

    def _risk_score(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        """Turn the causes' linear predictors into one score. One that is lacking is the base's."""
        if not self.competing:
            return scores[0]
        own, other = self.event.fit.likelihood, self.competing.fit.likelihood
        assert isinstance(own, Cox) and isinstance(other, Cox)
        both = np.array([*scores, *self.base_scores[len(scores) :]])
        both -= both.mean(axis=1, keepdims=True)
        hazards = incidence_steps(own, other, both, self.evaluator.pairs.horizon)
        return cumulative_incidence(hazards, both)

    def _follow_path(
        self, fits: Sequence[Fit], estimates: Sequence[Summary]
    ) -> tuple[float, float, list[np.ndarray]]:
        """Give the three scores of a marker, with two lengths in standard errors.

        They are the radius of its coefficients' confidence region, and their distance from zero.
        """
        se = [math.sqrt(each.variance) for each in estimates]
        t = [each.value / error for each, error in zip(estimates, se, strict=True)]
        radius = region_radius(self.rules.level, estimates[0].df, len(fits))
        distance = math.hypot(*t)
        paths = []
        for model, larger, error, own_t in zip(self.models, fits, se, t, strict=False):
            # Each cause takes its share of the radius, with the sign of its own coefficient.
            reach = radius * error * (own_t / distance if distance else 1.0)
            paths.append(path_scores(model.fit, larger, error, reach))
        return radius, distance, [self._risk_score(scores) for scores in zip(*paths, strict=True)]

    def _gains(
        self, scores: np.ndarray, radius: np.ndarray, distance: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Give the GAINS from marker x 3 x row scores."""
        c = self.evaluator.concordance(scores.reshape(-1, scores.shape[-1]))
        gains = c - self.c
        value, variance, df = (x.reshape(-1, 3).T for x in (gains.value, *gains.variance_and_df()))
        on_path = Estimate(value, variance, df)
        limits = gain_interval(on_path, self.rules.level, radius, distance, len(self.models))
        return self.c.value, c.value.reshape(-1, 3)[:, FITTED], on_path.value[FITTED], *limits

    def _check_hazards(self, larger: Fit) -> dict[str, Summary]:
        """Test the marker's proportional hazards. If they look doubtful, fit two periods."""
        if self.trend is None:
            return {}
        test = self.trend.test(larger, _pick_last(1, len(larger.columns)), self.event.design)
        score, variance = test.coefficients[0], test.covariance[0, 0]
        # The variance is nil if the marker varies in the risk set of one time alone.
        if not variance * larger.inverse[-1, -1] > ROUND_OFF:
            return {}
        found, split = {"trend": Summary(score, variance, test.df)}, self.rules.split_time
        if abs(score) >= self.rules.split_from * variance**0.5 and math.isfinite(split):
            try:
                early = self.event.estimate_period(larger, -np.inf, split)
                late = self.event.estimate_period(larger, split, np.inf)
            except NoFit:
                return found
            found |= {"early": _summary(early), "late": _summary(late)}
        return found


@cache
def _pick_last(count: int, columns: int) -> np.ndarray:
    """Make the contrasts that pick the last `count` coefficients."""
    return np.eye(count, columns, columns - count)


def _summary(errors: Errors) -> Summary:
    return Summary(errors.estimate[0], errors.variance[0], errors.df[0])
