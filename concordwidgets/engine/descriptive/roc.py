"""The ROC curve, and the accuracy of a test that is positive from a cut-off up.

Each subject has a factor: its weight over the chance that its status is known. It is zero for one
who is neither a case nor a control. Markers come turned so that cases tend to be higher.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from concordwidgets.engine.concordance.censoring import add_curves_influence
from concordwidgets.engine.concordance.pair_weights import PairWeights
from concordwidgets.engine.concordance.terms import EARLIER
from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.descriptive.classes import Bounds
from concordwidgets.engine.descriptive.intervals import share_estimate
from concordwidgets.engine.descriptive.quantiles import ROUND_OFF
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.pooling import pool
from concordwidgets.engine.inference.wald import Estimate

MEASURES = ("sensitivity", "specificity", "ppv", "npv")
SPECIFICITY = MEASURES.index("specificity")


def roc_curve(marker: Bounds, case: np.ndarray, control: np.ndarray) -> np.ndarray:
    """The corners of the curve, as a row of false and a row of true positive rates.

    Let a be the share of the controls that are certainly above a case, and b the share that may be
    at or above it. The case's weight is added evenly between the false positive rates a and b. So
    ties make the usual diagonal, and the area is the AUC even where several limits leave the
    subjects in no single order.
    """
    cases, controls = case > 0, control > 0
    low, high, weight = marker.low[cases], marker.high[cases], case[cases] / case.sum()
    above, surely = _share_from(marker.low[controls], control[controls], np.nextafter(high, np.inf))
    maybe_above, maybe = _share_from(marker.high[controls], control[controls], low)
    above[high == np.inf], surely[high == np.inf] = 0.0, 0
    tied = maybe > surely
    ends = np.concatenate([above, np.where(tied, maybe_above, above), [0.0, 1.0]])
    rate, place = np.unique(ends.round(13), return_inverse=True)
    start, stop = place[:-2].reshape(2, -1)

    ramp = stop > start
    steepness = np.divide(weight, rate[stop] - rate[start], out=np.zeros(len(ramp)), where=ramp)
    slope = np.cumsum(
        np.bincount(start, steepness, len(rate)) - np.bincount(stop, steepness, len(rate))
    )
    rises = np.column_stack(
        [np.append(0, slope[:-1] * np.diff(rate)), np.bincount(start, weight * ~ramp, len(rate))]
    )
    corners = np.array([np.repeat(rate, 2), np.cumsum(rises).clip(0, 1)])
    return corners[:, np.append(True, np.diff(corners).any(axis=0))]


def _share_from(
    values: np.ndarray, weight: np.ndarray, least: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The share of the weight, and the number, of the values that are `least` or more."""
    order = np.argsort(-values)
    count = np.searchsorted(-values[order], -least, side="right")
    reached = np.append(0.0, np.cumsum(weight[order]))
    return reached[count] / reached[-1], count


@dataclass(frozen=True)
class DiagnosticTest:
    """A marker as a test for being a case."""

    marker: Bounds
    case: np.ndarray
    control: np.ndarray
    pairs: PairWeights  # of the AUC, by whose positions all arrays run

    @classmethod
    def of(cls, marker: Bounds, pairs: PairWeights, timed: bool) -> Self:
        """Cases are the earlier members of a time's pairs, and the later ones of a yes/no's."""
        earlier, later = (pairs.terms.factor * (pairs.comparable > 0)).max(axis=0).T
        return cls(marker, *((earlier, later) if timed else (later, earlier)), pairs)

    @classmethod
    def stack(cls, tests: Sequence[Self]) -> Self:
        """All imputations as one sample, which gives their curve and cut-offs but no error."""
        if len(tests) == 1:
            return tests[0]
        arrays = ((each.marker.low, each.marker.high, each.case, each.control) for each in tests)
        low, high, case, control = map(np.concatenate, zip(*arrays, strict=True))
        return cls(tests[0].marker._replace(low=low, high=high), case, control, tests[0].pairs)

    def estimates(self, value: np.ndarray, derivative: np.ndarray) -> Estimates:
        """From the derivatives in each subject's log factor, which the curves G divide."""
        outcome = self.pairs.outcome
        influence = np.zeros((len(value), len(outcome.position)))
        for row, own in zip(influence, derivative, strict=True):
            residual, whole = np.zeros((1, len(own), 2)), own.copy()
            residual[0, :, EARLIER] = own
            add_curves_influence(self.pairs.curves, residual, 0, whole)
            row[outcome.subject] = whole
        used = outcome.subject[self.pairs.weight > 0]
        used.sort()
        return by_group.estimates(outcome.sampling.of(used), value, influence[:, used])

    def positive(self, cutoff: float) -> np.ndarray:
        """1 or 0, and like a tie 1/2 for a value whose limit leaves it open."""
        held = self.marker.held(cutoff)
        return 0.5 * (self.marker.low >= held) + 0.5 * (self.marker.high >= held)

    def cutoff_for(self, specificity: float) -> float:
        """The lowest cut-off with at least this specificity; infinite if no value has it."""
        controls = np.flatnonzero(self.control)
        order = controls[np.argsort(self.marker.high[controls])]
        reached = np.cumsum(self.control[order]) / self.control.sum()
        last = min(int(np.searchsorted(reached, specificity - ROUND_OFF)), len(order) - 1)
        negative = self.marker.high[order[last]]
        beyond = self.marker.low[(self.marker.low > negative) & (self.case + self.control > 0)]
        return self.marker.cut_between(negative, beyond.min()) if len(beyond) else np.inf

    def _ratios(self, cutoff: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A measure Q = sum(top) / sum(bottom) has derivatives (top - Q bottom) / sum(bottom)."""
        positive, known = self.positive(cutoff), self.case + self.control
        hit, cleared = self.case * positive, self.control * (1 - positive)
        top = np.array([hit, cleared, hit, cleared])
        bottom = np.array([self.case, self.control, known * positive, known * (1 - positive)])
        with np.errstate(invalid="ignore", divide="ignore"):
            total = bottom.sum(axis=1)
            value = top.sum(axis=1) / total
            return value, (top - value[:, None] * bottom) / total[:, None], bottom

    def accuracy(self, cutoff: float, level: float, stated: float) -> tuple[Estimate, np.ndarray]:
        """The MEASURES at a cut-off, and the slope of each other one in the specificity.

        A cut-off that was found for a `stated` specificity errs as the specificity does. Each other
        measure Q then has the influence I_Q - (dQ / d specificity) I_specificity, with the slope
        taken across the specificity's own interval, as Woodruff (1952) does for a quantile.
        `stated` is NaN for a cut-off that was given, and the slopes are then 0.
        """
        value, derivative, among = self._ratios(cutoff)
        found, slope = (
            share_estimate(self.estimates(value, derivative), among),
            np.zeros(len(value)),
        )
        ends = np.array(found.limits(level))[:, SPECIFICITY] + stated - value[SPECIFICITY]
        if np.isnan(ends).any():
            return found, slope
        lower, upper = (self._ratios(self.cutoff_for(end))[0] for end in ends)
        change = np.nan_to_num(np.where(np.isnan(upper), value, upper) - lower)
        if change[SPECIFICITY] > 0:
            slope = change / change[SPECIFICITY]
            slope[SPECIFICITY] = 0.0
        derivative = derivative - slope[:, None] * derivative[SPECIFICITY]
        return share_estimate(self.estimates(value, derivative), among), slope


def pool_accuracy(
    tests: Sequence[DiagnosticTest], cutoff: float, level: float, stated: float
) -> Estimate:
    """The MEASURES over all imputations, or of the one test of data that were not imputed.

    For a stated specificity, each imputation's measures move along their slopes to the common one.
    """
    found, slopes = zip(*(test.accuracy(cutoff, level, stated) for test in tests), strict=True)
    specificity = np.array([each.value[SPECIFICITY] for each in found])
    moves = np.outer(specificity.mean() - specificity, np.mean(slopes, axis=0))
    pooled: Estimate = pool(
        [replace(each, value=each.value + move) for each, move in zip(found, moves, strict=True)]
    )
    return pooled
