"""A final model as points that a reader can add up by hand.

One point is 0.1 of the score. A number is cut into ranges where its points change, and the cuts are
moved a little so that they are round. The total of the points then gives the risk.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, LOGISTIC
from concordwidgets.analysis.models.final_model import MODEL, FinalModel
from concordwidgets.engine.models.terms import Covariate

POINT = 0.1  # of a log hazard or log odds
POINTS_OF_A_MEASUREMENT = 60  # about so many span the predictions of a measured outcome
MOST_PREDICTORS = 30  # A longer table would help nobody.
LEEWAY = 0.15  # of a point: how far a cut may move to become a round number
TRIED_VALUES = 2000
BEYOND_RANGE = 0.3  # how much further from its median than the stored range a line is followed


class Scoring(NamedTuple):
    """One predictor's rows of the table."""

    name: Any
    values: list[Any]  # its categories or its few values; otherwise empty
    cuts: np.ndarray  # otherwise: the values at which its second and later ranges start
    points: np.ndarray  # for each value or range
    beyond_limits: dict[tuple[int, float], int]  # the points on a side of a detection limit
    missing: int | None  # the points of a missing marker
    zero: float  # the part of the score that its 0 points stand for
    error: float  # the most by which its points are off, as part of the score

    def award(self, values: np.ndarray, side: np.ndarray | None) -> np.ndarray:
        """Give subjects their points, as a reader would."""
        if self.values:  # A category of under five has joined the first.
            places = [self.values.index(x) if x in self.values else 0 for x in values.tolist()]
            points = self.points[places]
        else:
            points = self.points[np.searchsorted(self.cuts, values, "right")]
        for (end, limit), own in self.beyond_limits.items():
            points[(side == end) & (values == limit)] = own
        if self.missing is not None:
            points[np.isnan(values)] = self.missing
        return points


@dataclass(frozen=True)
class PointsTable:
    kind: str
    scorings: list[Scoring]
    point: float  # the score that one point stands for
    zero: float  # the score at 0 points, on the scale of the link; NaN if it gives no risk

    @classmethod
    def of(cls, final: FinalModel, horizon: float) -> Self | None:
        """Make the table, unless the model is too large or lacks what it needs."""
        # A model of format 1 did not keep the range of its base.
        if any(each.is_rough for each in final.references.values()):
            return None
        if len(final.references) > MOST_PREDICTORS or not (link := _link(final, horizon)):
            return None
        coefficients = np.array(link[1:]) @ final.coefficients[MODEL]
        effects = {
            name: _Effect(final, name, coefficients[columns])
            for name, columns in final.places.items()
            if len(coefficients[columns])
        }
        point = POINT
        if final.kind == LEAST_SQUARES:
            span = sum(np.ptp(each.at(each.tried)) for each in effects.values())
            point = _roundest(span / POINTS_OF_A_MEASUREMENT / 2, span / POINTS_OF_A_MEASUREMENT)
        scorings = [each.round_to_points(point) for each in effects.values()]
        intercept = link[0] if final.kind == COX else coefficients[0]
        return cls(final.kind, scorings, point, intercept + sum(each.zero for each in scorings))

    @property
    def totals(self) -> np.ndarray:
        """Every total from the lowest to the highest."""
        all_points = [[*each.points, *each.beyond_limits.values()] for each in self.scorings]
        return np.arange(sum(map(min, all_points)), sum(map(max, all_points)) + 1)

    def predict(self, totals: np.ndarray) -> np.ndarray:
        """Give the risk, or the mean, at these totals."""
        score = self.zero + self.point * totals
        if self.kind == COX:
            return -np.expm1(-np.exp(np.minimum(score, 10.0)))
        return expit(score) if self.kind == LOGISTIC else score

    def largest_error(self, totals: np.ndarray, exact: np.ndarray) -> float:
        """How far the table is from the `exact` predictions of subjects with these totals."""
        return float(np.abs(self.predict(totals) - exact).max())

    @property
    def worst_error(self) -> float:
        """The error if every predictor's rounding went the same way, at the worst total."""
        totals, worst = self.totals, sum(each.error for each in self.scorings) / self.point
        return max(self.largest_error(totals, self.predict(totals + x)) for x in (-worst, worst))


def fit_link(scores: np.ndarray, risks: np.ndarray) -> list[float]:
    """Find a, b and c such that log(-log(1 - risk)) is nearly a + b score + c competing score.

    A cumulative incidence depends on two scores, and points can follow only one sum of them.
    """
    hazard = -np.log1p(-risks.clip(1e-12, 1 - 1e-12))
    slope = hazard * (1 - risks)  # of the risk in that sum, so that errors count as errors in risk
    columns = np.vstack([np.ones(len(risks)), scores]) * slope
    return np.linalg.lstsq(columns.T, np.log(hazard) * slope)[0].tolist()


def _link(final: FinalModel, horizon: float) -> list[float]:
    """The a, b and c of `fit_link`, which are exact where nothing competes."""
    if final.kind != COX:
        return [0.0, 1.0, 0.0]
    if final.has_delayed_entry:
        return [np.nan, 1.0, 0.0]
    if final.has_competing_events:
        return list(final.link)  # It is empty in a model of format 1.
    hazard = final.baseline.at(np.array([horizon]))[0, 0]
    return [math.log(hazard), 1.0, 0.0] if hazard > 0 else []


class _Effect:
    """One predictor's part of the score, as a function of its value."""

    def __init__(self, final: FinalModel, name: Any, coefficients: np.ndarray) -> None:
        self.final, self.name, self.coefficients = final, name, coefficients
        self.reference = final.references[name]
        levels = next((term.levels for term in final.terms if term.name == name), ())
        self.values = list(levels or self.reference.values)
        self.tried = np.array(self.values) if self.values else self._spread_over_range()

    def at(self, values: Any, side: int = 0) -> np.ndarray:
        values = np.asarray(values)
        sides = np.full(len(values), side, np.int8)
        if self.name in self.final.grids:
            return self.coefficients[0] * self.final.code_marker(self.name, values, sides)
        (term,) = (term for term in self.final.terms if term.name == self.name)
        covariate = Covariate(self.name, values, np.arange(len(values)), side=sides)
        return self.coefficients @ term.columns(covariate)

    def round_to_points(self, point: float) -> Scoring:
        score = self.at(self.tried)
        limits = {(side, x): self.at([x], side)[0] for side, x in self.reference.limits}
        zero = min(score.min(), *limits.values(), np.inf)
        exact = (score - zero) / point
        cuts, points, awarded = np.zeros(0), np.rint(exact), np.rint(exact)
        if not self.values:
            cuts, points = _cut_into_ranges(self.tried, exact)
            awarded = points[np.searchsorted(cuts, self.tried, "right")]
        others = [*limits.values(), *(self.at([np.nan]) if self.name in self.final.grids else [])]
        others = [(each - zero) / point for each in others]
        errors = np.append(awarded - exact, np.rint(others) - others) * point
        return Scoring(
            *(self.name, self.values, cuts, points.astype(np.int64)),
            beyond_limits={limit: round(x) for limit, x in zip(limits, others, strict=False)},
            missing=round(others[-1]) if self.name in self.final.grids else None,
            zero=zero - (errors.min() + errors.max()) / 2,  # so that it errs equally both ways
            error=np.ptp(errors) / 2,
        )

    def _is_line(self) -> bool:
        lines = (term.name for term in self.final.terms if not term.grid and not term.knots)
        return self.name in self.final.lines or self.name in lines

    def _spread_over_range(self) -> np.ndarray:
        """Many values, as close together as the subjects were, and no finer than the data."""
        reference = self.reference
        assert reference.grid is not None
        if self._is_line():  # It goes on rising past the means of the five furthest values.
            low, high = (inner := reference.grid.value)[[0, -1]]
            ends = np.array([low, high]) + BEYOND_RANGE * (np.array([low, high]) - np.median(inner))
            if low >= 0:
                ends[0] = max(ends[0], low * (1 - BEYOND_RANGE))
            known = np.union1d(inner, ends)
        else:
            known = reference.grid.value
        lower, upper = ([x for side, x in reference.limits if side == end] for end in (-1, 1))
        known = np.unique(known.clip(min(lower, default=-np.inf), max(upper, default=np.inf)))
        steps = np.linspace(0, len(known) - 1, TRIED_VALUES)
        values = np.union1d(np.interp(steps, np.arange(len(known)), known), known)
        values = np.union1d(values, np.linspace(known[0], known[-1], TRIED_VALUES))
        if reference.decimals is None:
            return values
        rounded = np.unique(values.round(reference.decimals)) + 0.0  # which turns -0 into 0
        return rounded[rounded > 0] if known[0] > 0.1**reference.decimals / 2 else rounded


def _cut_into_ranges(values: np.ndarray, exact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the cuts and each range's points, from the `exact` points at sorted values."""
    points = np.rint(exact)
    changes = np.flatnonzero(np.diff(points)) + 1
    cuts: list[float] = []
    for number, change in enumerate(changes):
        # The cut may move among the values that are close to half-way between the two points.
        near = np.abs(exact - (points[change - 1] + points[change]) / 2) <= LEEWAY
        first = last = change
        start = np.searchsorted(values, cuts[-1], "right") if cuts else 1
        end = changes[number + 1] - 1 if number + 1 < len(changes) else len(values) - 1
        while first > start and near[first - 1]:
            first -= 1
        while last < end and near[last]:
            last += 1
        cuts.append(_roundest(max([values[first - 1], *cuts[-1:]]), values[last]))
    return np.array(cuts), points[[0, *changes]]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high or not low < high:
        return 0.0 if low < high else high or 1.0
    coarsest = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(coarsest, coarsest - 15, -1):
        for step in (10.0**power, 10.0**power / 2):
            candidate = float(f"{math.floor(high / step + 1e-9) * step:.14g}")
            if low < candidate <= high:
                return candidate
    return high
