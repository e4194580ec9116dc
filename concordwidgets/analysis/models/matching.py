"""Whether another cohort's values mean what they meant in the cohort of a model.

Labels are matched by their words, never by their place. Numbers are compared with the first
cohort's distribution, since a column in other units gives risks that are wrong and look right.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from concordwidgets.data.cells.words import YES_NO, key
from concordwidgets.data.messages import as_entered
from concordwidgets.engine.models.normal_scores import QuantileGrid
from concordwidgets.engine.privacy import FEWEST_TO_NAME

FEWEST_TO_COMPARE = 10
MOST_VALUES, MOST_DECIMALS = 10, 4
# Medians that differ by the first factor are refused, and by the second are pointed out.
REFUSED_FACTOR, NOTED_FACTOR = 5, 2
QUARTILES = np.array([0.25, 0.5, 0.75])
CENTRAL_98 = np.array([0.01, 0.99])


@dataclass(frozen=True)
class Reference:
    """What one variable was like in the cohort of a model. It holds no value of one subject."""

    grid: QuantileGrid | None = None  # the distribution of a number
    median: float = np.nan  # stands in for the grid of a model that kept none
    values: Sequence[float] = ()  # those of a number that had only a few
    decimals: int | None = None  # to which it was recorded
    limits: Sequence[Sequence[Any]] = ()  # the side and the value of each detection limit
    grades: Mapping[str, float] = field(default_factory=dict)  # each grade's label and number
    unit: str = ""
    is_rough: bool = False  # whether only a median, or three percentiles, are known

    @classmethod
    def of_number(cls, values: np.ndarray, side: np.ndarray | None, grid: QuantileGrid) -> Self:
        """Describe a number. Its values and limits are kept only if five subjects share each."""
        limits = []
        for end in (-1, 1) if side is not None and side.any() else ():
            distinct, counts = np.unique(values[side == end], return_counts=True)
            limits += [(end, x) for x in distinct[counts >= FEWEST_TO_NAME].tolist()]
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        is_exact = side is None or not side.any()
        if is_exact and 1 < len(distinct) <= MOST_VALUES and counts.min() >= FEWEST_TO_NAME:
            return cls(grid, values=distinct.tolist())
        # Most measurements show at once that they have more decimals than are worth keeping.
        fitting = (n for n in range(MOST_DECIMALS + 1) if (distinct.round(n) == distinct).all())
        is_rounded = (distinct[:3].round(MOST_DECIMALS) == distinct[:3]).all()
        return cls(grid, decimals=next(fitting, None) if is_rounded else None, limits=limits)

    @property
    def codes(self) -> Sequence[float]:
        """The values of a number that had just two, which are labels rather than amounts."""
        return self.values if len(self.values) == 2 else ()

    def to_dict(self, with_grid: bool = True) -> dict[str, Any]:
        """Give the fields that are set as plain values, for JSON."""
        fields = {name: getattr(self, name) for name in ("values", "limits", "grades", "unit")}
        fields["grid"] = self.grid and with_grid and [array.tolist() for array in self.grid]
        stored = {name: value for name, value in fields.items() if value}
        return stored if self.decimals is None else stored | {"decimals": self.decimals}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], grid: QuantileGrid | None = None) -> Self:
        if "grid" in stored:
            grid = QuantileGrid(*map(np.array, stored["grid"]))
        return cls(**{**stored, "grid": grid})


def find_labels(given: Sequence[Any], known: Sequence[Any]) -> np.ndarray:
    """Each given label's place among the known ones, or -1.

    Letter case, and the ways to write yes and no, are ignored where only one label then fits.
    """
    exact = {str(as_entered(label)): place for place, label in enumerate(known)}
    meanings = [_normalise_label(label) for label in known]
    loose = {x: place for place, x in enumerate(meanings) if meanings.count(x) == 1}
    places = [
        exact.get(str(as_entered(label)), loose.get(_normalise_label(label), -1)) for label in given
    ]
    return np.array(places, np.intp)


def _normalise_label(label: Any) -> str:
    word = key(as_entered(label))
    return str(as_entered(YES_NO.get(word, word)))


class Matched(NamedTuple):
    """A variable of another cohort, in the model's own numbers."""

    values: np.ndarray  # NaN if missing or unseen
    unseen: np.ndarray  # by subject: whether it has a label that the model never saw
    unseen_labels: list[Any]


def match_labels(
    values: np.ndarray, labels: Mapping[Any, Any], known: Mapping[Any, Any]
) -> Matched:
    """Recode `values`, from the `labels` of the values and the code of each `known` label."""
    distinct = np.unique(values[~np.isnan(values)])
    given = [labels.get(value, as_entered(value)) for value in distinct.tolist()]
    places = find_labels(given, list(known))
    codes = np.append(np.array([*known.values(), np.nan], np.float64)[places], np.nan)
    recoded = codes[np.searchsorted(distinct, values)]  # NaN sorts last
    unseen = [label for label, place in zip(given, places, strict=True) if place < 0]
    return Matched(recoded, np.isnan(recoded) & ~np.isnan(values), unseen)


def match_number(values: np.ndarray, grades: Mapping[str, float], reference: Reference) -> Matched:
    """Match a number that may stand for grades, or be a code, in either cohort."""
    labels = {number: label for label, number in grades.items()}
    if reference.grades:
        return match_labels(values, labels, reference.grades)
    if reference.codes:
        return match_labels(values, labels, {code: code for code in reference.codes})
    if grades and all(_is_number(label) for label in grades):
        return match_labels(values, labels, {label: float(label) for label in grades})
    return Matched(values, np.zeros(len(values), np.bool_), [])


def _is_number(label: str) -> bool:
    return label.removeprefix("-").replace(".", "", 1).isdecimal()


class Shift(NamedTuple):
    """How far a number has moved from the cohort of the model."""

    refused: bool
    old_median: float
    new_median: float
    narrower: bool = False  # the level is about the same, but the spread is halved


def measure_shift(values: np.ndarray, reference: Reference) -> Shift | None:
    """Compare a number's values, none of them missing, with the first cohort's. None if alike."""
    grid = reference.grid
    if len(values) < FEWEST_TO_COMPARE or reference.codes or reference.grades:
        return None
    noted = None
    # Zeros are left out, since a median of zero says nothing of the unit.
    old, positive = _positive_median(reference), values[values > 0]
    if old > 0 and values.min() >= 0 and len(positive) >= FEWEST_TO_COMPARE:
        new = float(np.median(positive))
        if _differ(old, new, REFUSED_FACTOR):
            return Shift(True, old, new)
        if _differ(old, new, NOTED_FACTOR):
            noted = Shift(False, old, new)
    if grid is None:
        return noted

    old_quartiles, new_quartiles = grid_quantiles(grid, QUARTILES), np.quantile(values, QUARTILES)
    old, new = float(old_quartiles[1]), float(new_quartiles[1])
    low, high = grid_quantiles(grid, CENTRAL_98)
    if np.mean((values < low) | (values > high)) > 0.5 and _differ(old, new, NOTED_FACTOR):
        return Shift(True, old, new)
    old_scores, new_scores = (
        np.interp(each, grid.value, grid.score[1]) for each in (old_quartiles, new_quartiles)
    )
    if noted or abs(new_scores[1] - old_scores[1]) > 1:
        return noted or Shift(False, old, new)
    # Where many values tie, the quartiles jump, and so say little of the spread.
    is_continuous = old_quartiles[0] < old < old_quartiles[2]
    if is_continuous and np.ptp(new_scores) < np.ptp(old_scores) / 2:
        return Shift(False, old, new, narrower=True)
    return None


def _differ(a: float, b: float, factor: float) -> bool:
    """Whether two numbers differ in sign, or by more than the factor."""
    return bool(np.sign(a) != np.sign(b) or max(abs(a), abs(b)) > factor * min(abs(a), abs(b)))


def grid_quantiles(grid: QuantileGrid, shares: np.ndarray) -> np.ndarray:
    """Read quantiles off a grid. Rounding takes a point just beside a tied value back to it."""
    values = np.interp(ndtri(shares), grid.score[1], grid.value)
    return np.array([float(f"{value:.12g}") if abs(value) > 1e-300 else 0.0 for value in values])


def _positive_median(reference: Reference) -> float:
    """The median of the first cohort's values above zero, or NaN if any were below zero."""
    if (grid := reference.grid) is None:
        return reference.median
    smallest = np.nextafter(0.0, 1.0)
    if grid.value[0] < -smallest:
        return np.nan
    zeros = (
        0.0 if grid.value[0] > smallest else ndtr(np.interp(smallest, grid.value, grid.score[1]))
    )
    return float(grid_quantiles(grid, np.array([(1 + zeros) / 2]))[0])
