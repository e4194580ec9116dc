"""How an added marker becomes one column of a model, and how much of it the base explains."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.models.fit import Sample
from concordwidgets.engine.models.normal_scores import Ranked
from concordwidgets.engine.models.terms import MOST_VALUES_FOR_A_LINE, Form, Term, learn_term
from concordwidgets.engine.newton import cross

RIDGE = 1e-10
CONSTANT = "The marker is constant, or its limits leave no two values in order."


class Unit(StrEnum):
    """What one unit of a marker's coefficient is."""

    SD = "per SD"
    DOUBLING = "per doubling"
    UNIT = "per unit"
    CONTRAST = "higher against lower"


class MarkerColumns(NamedTuple):
    """Markers that were measured on the same subjects, ready to be fitted."""

    x: np.ndarray  # marker x row, centred
    normal_score: np.ndarray  # marker x row, whatever the unit of `x`
    unit: np.ndarray  # by marker
    notes: Sequence[str]  # by marker: why it cannot be fitted, or else empty

    def among(self, rows: slice) -> "MarkerColumns":
        x, normal_score = (np.ascontiguousarray(each[:, rows]) for each in self[:2])
        return self._replace(x=x, normal_score=normal_score)


def code_markers(
    values: np.ndarray, side: np.ndarray | None, weight: np.ndarray, unit: Unit
) -> MarkerColumns:
    """Code each row of `values` in this unit. A marker with two values gives their contrast."""
    score = Ranked.of(values, side).normal_scores(weight)
    lowest, highest = score.min(axis=1, keepdims=True), score.max(axis=1, keepdims=True)
    has_two_values = ((score == lowest) | (score == highest)).all(axis=1)
    x, notes = score.copy(), [""] * len(score)
    for k in range(len(x)):
        if lowest[k] == highest[k]:
            notes[k] = CONSTANT
        elif has_two_values[k]:
            x[k] = np.where(score[k] == highest[k], 0.5, -0.5)
        elif unit != Unit.SD:
            notes[k] = _why_only_ranks(values[k], None if side is None else side[k], unit)
            if not notes[k]:
                x[k] = np.log2(values[k]) if unit == Unit.DOUBLING else values[k]
                x[k] -= x[k].mean()
    return MarkerColumns(x, score, np.where(has_two_values, Unit.CONTRAST.value, unit.value), notes)


def _why_only_ranks(values: np.ndarray, side: np.ndarray | None, unit: Unit) -> str:
    if side is not None and side.any():
        reason = f"{np.count_nonzero(side):,} of its values are beyond a limit"
    elif np.isinf(values).any():
        reason = f"{np.isinf(values).sum():,} of its values are infinite"
    elif unit == Unit.DOUBLING and values.min() <= 0:
        reason = f"{(values <= 0).sum():,} of its values are not above zero"
    else:
        return ""
    return f"The marker can enter only by its ranks: {reason}."


class BaseRegression:
    """The weighted least squares of any marker's normal score on a base model's columns."""

    def __init__(self, sample: Sample, terms: Sequence[Term], columns: np.ndarray) -> None:
        self.weight = sample.likelihood.weight / sample.likelihood.weight.sum()
        # A copy of a skewed number is a copy, even if that number entered as a straight line.
        scores = [
            learn_term(each._replace(form=Form.NORMAL), self.weight).columns(each)
            for each, term in zip(sample.covariates, terms, strict=True)
            if not (term.levels or term.grid) and len(each.values) > MOST_VALUES_FOR_A_LINE
        ]
        stacked = np.concatenate([columns, *scores])
        self.columns = self._centre(stacked[stacked.min(axis=1) < stacked.max(axis=1)])
        # A trace of ridge leaves R^2 as it is, and lets columns repeat each other.
        self.products = cross(self.columns, self.weight) * (1 + RIDGE * np.eye(len(self.columns)))

    def explained(self, scores: np.ndarray) -> np.ndarray:
        """R^2 of each row of `scores`, which is NaN for a constant."""
        centred = self._centre(scores)
        weighted = centred * self.weight
        shared, total = weighted @ self.columns.T, np.vecdot(weighted, centred)
        total[np.ptp(scores, axis=1) == 0] = np.nan
        slopes = np.linalg.solve(self.products, shared.T)
        return np.asarray(np.minimum(np.vecdot(slopes.T, shared) / total, 1.0))

    def _centre(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x - (x @ self.weight)[:, None])
