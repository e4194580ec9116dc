"""The accuracy of tests that are positive from a cut-off up, for several markers at once.

Every measure follows from the four cells of a test's 2 x 2 table, which are sums of the subjects'
factors: their weights over the chance that their status is known. So its influences follow from
those on the cells. Markers come turned so that cases tend to be higher.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from concordwidgets.engine.concordance.censoring import (
    CensoringCurves,
    censoring_curves,
    factor_influence,
)
from concordwidgets.engine.concordance.estimands.auc import censoring_factors, event_free_at
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.descriptive.classes import Bounds
from concordwidgets.engine.descriptive.intervals import as_rows, share_estimate
from concordwidgets.engine.descriptive.quantiles import ROUND_OFF
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.pooling import pool
from concordwidgets.engine.inference.wald import Estimate, Scale
from concordwidgets.runtime.status import COMPETING, EVENT

CELLS = ("true_positives", "false_positives", "false_negatives", "true_negatives")
MEASURES = ("sensitivity", "specificity", "ppv", "npv")
RATIOS = ("positive_likelihood_ratio", "negative_likelihood_ratio")
SENSITIVITY, SPECIFICITY = 0, 1
# Measure x cell: each measure is the sum of its TOP cells over the sum of its BOTTOM cells.
TOP = np.array([[1.0, 0, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 1]])
BOTTOM = np.array([[1.0, 0, 1, 0], [0, 1, 0, 1], [1, 1, 0, 0], [0, 0, 1, 1]])


Stated = tuple[int, np.ndarray]  # the measure for which cut-offs were found, and each one's value


class Accuracy(NamedTuple):
    """The arrays are flat, by marker and then by measure."""

    shares: Estimate  # the MEASURES
    ratios: Estimate  # the RATIOS; NaN if a cell that they need is empty
    slope: np.ndarray  # marker x measure: that of each other measure in the stated one


@dataclass(frozen=True)
class DiagnosticTests:
    """Markers as tests for being a case. Arrays are marker x position of the outcome."""

    markers: Bounds
    case: np.ndarray
    control: np.ndarray
    outcome: SortedOutcome
    curves: list[CensoringCurves]  # by marker; none for a yes/no outcome

    @classmethod
    def of(
        cls, markers: Bounds, weight: np.ndarray, outcome: SortedOutcome, horizon: float | None
    ) -> Self:
        """Weigh each marker's own subjects as its AUC does. A yes/no outcome has no `horizon`."""
        time, status = outcome.time, outcome.status
        if horizon is None:
            is_case = time == time.max()
            return cls(markers, weight * is_case, weight * ~is_case, outcome, [])
        is_control = event_free_at(time, status, horizon) | (status == COMPETING)
        curves, factor = [], np.empty(weight.shape)
        changes = np.append(True, (weight[1:] != weight[:-1]).any(axis=1))
        for m, has_other_subjects in enumerate(changes):
            if has_other_subjects:
                own = censoring_curves(outcome, weight[m], horizon)
                own_factor = censoring_factors(outcome, weight[m], own.uncensored)
            curves.append(own)
            factor[m] = own_factor
        is_case = (status == EVENT) & (time <= horizon)
        return cls(markers, factor * is_case, factor * is_control, outcome, curves)

    @classmethod
    def stack(cls, tests: Sequence[Self]) -> Self:
        """Make one sample of all imputations, which gives their curve and cut-offs but no error."""
        if len(tests) == 1:
            return tests[0]
        arrays = ((each.markers.low, each.markers.high, each.case, each.control) for each in tests)
        low, high, case, control = map(np.hstack, zip(*arrays, strict=True))
        markers = tests[0].markers._replace(low=low, high=high)
        return replace(tests[0], markers=markers, case=case, control=control)

    def __getitem__(self, rows: np.ndarray) -> Self:
        if np.array_equal(rows, np.arange(len(self.case))):
            return self
        low, high, precision = self.markers
        curves = [self.curves[m] for m in rows] if self.curves else []
        markers, case, control = Bounds(low[rows], high[rows], precision), self.case, self.control
        return replace(self, markers=markers, case=case[rows], control=control[rows], curves=curves)

    def positive(self, cutoff: np.ndarray) -> np.ndarray:
        """Score 1 or 0, and like a tie 1/2 for a value whose limit leaves it open."""
        low, high, _ = self.markers
        return 0.5 * np.add(low >= cutoff[:, None], high >= cutoff[:, None], dtype=np.int8)

    def gap_for(self, measure: int, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the values between which a cut-off first reaches this sensitivity or specificity.

        One of them is NaN if nothing reaches it, short of giving everyone the same result.
        """
        known, (low, high, _) = self.case + self.control > 0, self.markers
        if measure == SPECIFICITY:
            return _gap_above(low, high, self.control, known, share)
        below, above = _gap_above(-high, -low, self.case, known, share)
        return -above, -below

    def measures_for(self, measure: int, share: np.ndarray) -> np.ndarray:
        """Give marker x MEASURES at the cut-offs for a share. One over 1 lies beyond all values."""
        below, above = self.gap_for(measure, share)
        cutoff = np.where(np.isnan(below), -np.inf, np.where(np.isnan(above), np.inf, above))
        cutoff[share > 1] = np.inf if measure == SPECIFICITY else -np.inf
        with np.errstate(invalid="ignore", divide="ignore"):
            return _measures(_cells(self.case, self.control, self.positive(cutoff)).sum(axis=2))

    def counts(self, positive: np.ndarray) -> np.ndarray:
        """Count the subjects in each cell, unweighted, as marker x cell."""
        return _cells(self.case > 0, self.control > 0, positive).sum(axis=2)

    def accuracy(self, cutoff: np.ndarray, level: float, stated: Stated | None = None) -> Accuracy:
        """Estimate the measures at each marker's cut-off.

        A share Q = top / bottom has the derivative (TOP - Q BOTTOM) / bottom in the cells.
        """
        cells = _cells(self.case, self.control, self.positive(cutoff))
        totals, influence, among = cells.sum(axis=2), self._influence(cells), BOTTOM @ cells
        with np.errstate(invalid="ignore", divide="ignore"):
            value = _measures(totals)
            gradient = (TOP - value[:, :, None] * BOTTOM) / (totals @ BOTTOM.T)[:, :, None]

        def shares(gradient: np.ndarray, which: slice | list[int]) -> Estimate:
            found = self._estimates(value[:, which], gradient[:, which] @ influence)
            return share_estimate(found, among[:, which].reshape(len(found.value), -1))

        slope, moving = np.zeros(value.shape), gradient
        if stated is not None:
            measure, share = stated
            ends = np.array(shares(gradient, [measure]).limits(level)) + share - value[:, measure]
            slope = self._slopes(measure, ends, value)
            moving = gradient - slope[:, :, None] * gradient[:, [measure]]
        ratios = self._likelihood_ratios(value, gradient, influence)
        return Accuracy(shares(moving, slice(None)), ratios, slope)

    def _slopes(self, measure: int, ends: np.ndarray, value: np.ndarray) -> np.ndarray:
        """A cut-off that was found for a stated measure S errs as S does.

        Each other measure Q then has the influence I_Q - (dQ / dS) I_S. The slope is taken across
        the `ends` of S's own interval, as Woodruff (1952) does for a quantile.
        """
        lower, upper = (self.measures_for(measure, end.clip(max=1)) for end in np.nan_to_num(ends))
        change = np.nan_to_num(np.where(np.isnan(upper), value, upper) - lower)
        step = change[:, [measure]]
        slope = np.divide(change, step, out=np.zeros(change.shape), where=step > 0)
        slope[:, measure] = 0.0
        return slope

    def _likelihood_ratios(
        self, value: np.ndarray, gradient: np.ndarray, influence: np.ndarray
    ) -> Estimate:
        """Estimate them for the cut-offs as they stand, on the log scale (Simel et al. 1991)."""
        top, bottom = _ratio_parts(value[:, SENSITIVITY], value[:, SPECIFICITY])
        bottom = np.where((top > 0) & (bottom > 0), bottom, np.nan)
        ratio = top / bottom
        through = gradient[:, [SENSITIVITY]] + ratio[:, :, None] * gradient[:, [SPECIFICITY]]
        derivative = through * ([1, -1] / bottom)[:, :, None]
        return self._estimates(ratio, derivative @ influence).summary(Scale.LOG)

    def _influence(self, cells: np.ndarray) -> np.ndarray:
        """Add to each subject's part of the cells what it does through the censoring curves."""
        if not self.curves:
            return cells
        if all(each is self.curves[0] for each in self.curves):
            flat = factor_influence(self.curves[0], cells.reshape(-1, cells.shape[2]))
            return flat.reshape(cells.shape)
        return np.array(list(map(factor_influence, self.curves, cells)))

    def _estimates(self, value: np.ndarray, influence: np.ndarray) -> Estimates:
        """From marker x measure, in one flat list. Clusters are those that the markers have."""
        sampling, subjects = self.outcome.sampling, self.outcome.subject
        influence = influence.reshape(value.size, -1)
        if sampling.clustered:
            used = self.curves[0].weight > 0 if self.curves else self.case[0] + self.control[0] > 0
            subjects, influence = subjects[used], influence[:, used]
        return by_group.estimates(sampling.of(subjects), value.ravel(), influence)


def pool_accuracy(
    tests: Sequence[DiagnosticTests], cutoff: np.ndarray, level: float, stated: Stated | None
) -> np.ndarray:
    """Give (estimate, error, lower and upper limit) x marker x (MEASURES, then RATIOS).

    There is a test for each imputation, or just one. For a stated measure, each imputation's other
    measures move along their slopes to its common value.
    """
    found = [test.accuracy(cutoff, level, stated) for test in tests]
    shares = [each.shares for each in found]
    if stated is not None:
        own = np.array([each.value[stated[0] :: len(MEASURES)] for each in shares])
        slope = np.mean([each.slope for each in found], axis=0)
        moves = ((own.mean(axis=0) - own)[:, :, None] * slope).reshape(len(own), -1)
        shares = [replace(x, value=x.value + move) for x, move in zip(shares, moves, strict=True)]
    rows, ratios = (
        as_rows(pool(each), level).reshape(4, len(cutoff), -1)
        for each in (shares, [each.ratios for each in found])
    )
    if stated is not None:
        _widen_for_few(rows, tests, cutoff, level, stated)

    # An empty cell leaves a ratio no error. Its limits are then the ratios at the shares' limits.
    top, bottom = _ratio_parts(rows[:, :, SENSITIVITY], rows[:, :, SPECIFICITY])
    with np.errstate(invalid="ignore", divide="ignore"):
        rough = top / bottom
    rough[1], rough[2:] = np.nan, np.sort(rough[2:], axis=0)
    rough[2:, np.isnan(rough[0])] = np.nan
    return np.concatenate([rows, np.where(np.isnan(ratios[0]), rough, ratios)], axis=2)


def _widen_for_few(
    rows: np.ndarray,
    tests: Sequence[DiagnosticTests],
    cutoff: np.ndarray,
    level: float,
    stated: Stated,
) -> None:
    """Widen the limits in `rows` where a cut-off was found in the rarer class, usually the cases.

    It then rests on a few values in a tail, and its error is too skewed for a slope. So read each
    measure Q at the two ends of the cut-off's own interval. On each side, Q's distance to there
    and that to its limit at a fixed cut-off add in squares (Zou and Donner 2008).
    """
    (measure, share), together = stated, DiagnosticTests.stack(tests)
    sizes = [np.count_nonzero(each, axis=1) for each in (together.case, together.control)]
    if not len(few := np.flatnonzero(sizes[measure] < sizes[1 - measure])):
        return
    fixed = pool([test[few].accuracy(cutoff[few], level).shares for test in tests])
    size, df = (each[measure :: len(MEASURES)] for each in (fixed.size, fixed.df))
    ends = Estimate(share[few], share[few] * (1 - share[few]) / size, df).limits(level)
    value, (low, high) = rows[0, few], np.reshape(fixed.limits(level), (2, len(few), -1))
    moved = np.array([together[few].measures_for(measure, np.nan_to_num(end)) for end in ends])
    moved = np.nan_to_num(moved - value)
    moved[:, :, measure] = 0.0
    down, up = (
        np.hypot(moved.min(axis=0).clip(max=0), value - low),
        np.hypot(moved.max(axis=0).clip(min=0), high - value),
    )
    rows[2, few] = np.minimum(rows[2, few], value - down).clip(min=0)
    rows[3, few] = np.maximum(rows[3, few], value + up).clip(max=1)


def _ratio_parts(sensitivity: np.ndarray, specificity: np.ndarray) -> np.ndarray:
    """LR+ = sensitivity / (1 - specificity), and LR- = (1 - sensitivity) / specificity."""
    top = np.stack([sensitivity, 1 - sensitivity], axis=-1)
    bottom = np.stack([1 - specificity, specificity], axis=-1)
    parts = np.array([top, bottom])
    return np.where(parts < ROUND_OFF, 0.0, parts)


def _cells(case: np.ndarray, control: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Give each subject's part of the CELLS, as marker x cell x position."""
    found, false = case * positive, control * positive
    return np.stack([found, false, case - found, control - false], axis=1)


def _measures(totals: np.ndarray) -> np.ndarray:
    return np.asarray((totals @ TOP.T) / (totals @ BOTTOM.T))


def _gap_above(
    low: np.ndarray, high: np.ndarray, weight: np.ndarray, known: np.ndarray, share: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the least value at or under which a `share` of the weight is certain to lie.

    Also give the next value of any `known` subject that is certain to be above it, or NaN.
    """
    order = np.argsort(high, axis=1)
    reached = np.take_along_axis(weight, order, axis=1).cumsum(axis=1)
    needed = np.clip(share - ROUND_OFF, ROUND_OFF, 1 - ROUND_OFF) * reached[:, -1]
    rows = np.arange(len(low))
    below = high[rows, order[rows, (reached >= needed[:, None]).argmax(axis=1)]]
    return below, np.fmin.reduce(np.where(known & (low > below[:, None]), low, np.nan), axis=1)
