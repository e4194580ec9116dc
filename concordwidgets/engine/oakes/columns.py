"""The design matrix, kept so that a hundred strata cost no more than two.

A subject has a value for few of the terms: its own stratum's indicator and tail term, and no other
stratum's. So each subject holds just a few *slots*, and its group says which term each slot is.
Without strata there is one group, and the slots are the terms.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.sample import OakesSample, centre, observed_rows, once_per_sample
from concordwidgets.runtime.compiled import summing_kernel

ONE_GROUP = np.empty(0, np.intp)


@cache
def _own_terms(size: int) -> np.ndarray:
    return np.arange(size)[None]


class DesignMatrix(NamedTuple):
    """A matrix D, with a row for each term and a column for each subject."""

    values: np.ndarray  # (slot, subject)
    group: np.ndarray  # By subject; long runs are fastest. Empty if the slots are the terms.
    term: np.ndarray  # (group, slot)
    size: int  # The number of terms.

    @classmethod
    def dense(cls, values: np.ndarray) -> "DesignMatrix":
        return cls(values, ONE_GROUP, _own_terms(len(values)), len(values))

    def with_values(self, values: np.ndarray) -> "DesignMatrix":
        """Put other values in the same slots."""
        return DesignMatrix(values, self.group, self.term, self.size)

    def times(self, factor: np.ndarray) -> "DesignMatrix":
        """Multiply each subject's column by its factor."""
        return DesignMatrix(self.values * factor, self.group, self.term, self.size)

    def take(self, rows: np.ndarray) -> "DesignMatrix":
        group = self.group[rows] if len(self.group) else ONE_GROUP
        return DesignMatrix(self.values.take(rows, axis=1), group, self.term, self.size)

    def append_terms(self, other: "DesignMatrix") -> "DesignMatrix":
        """Add the other's terms. Its groups must be the same, unless it has just one."""
        slots, values = len(self.values), np.concatenate([self.values, other.values])
        if not len(self.group) and not len(other.group):
            return DesignMatrix.dense(values)
        term = np.empty((max(len(self.term), len(other.term)), slots + len(other.values)), np.intp)
        term[:, :slots], term[:, slots:] = self.term, self.size + other.term
        group = self.group if len(self.group) else other.group
        return DesignMatrix(values, group, term, self.size + other.size)

    def linear_predictor(self, coefficients: np.ndarray) -> np.ndarray:
        """Compute coefficients @ D."""
        if not len(self.group):
            return coefficients[: self.size].dot(self.values)
        return np.einsum("ia,ai->i", coefficients[self.term][self.group], self.values)

    def total(self, factor: np.ndarray) -> np.ndarray:
        """Compute D @ factor."""
        return totals(self.values, factor, self.group, self.term, self.size)

    def cross(self, weighted: np.ndarray) -> np.ndarray:
        """A @ D.T, where A holds `weighted` in the same slots and the product is symmetric."""
        return symmetric_product(weighted, *self)

    def leverage(self, weighted: np.ndarray, inverse: np.ndarray) -> np.ndarray:
        """The diagonal of D.T @ inverse @ A."""
        return row_leverages(weighted, inverse, self.values, self.group, self.term)

    def spell_out(self) -> np.ndarray:
        """D itself, on (term, subject)."""
        if not len(self.group):
            return self.values
        subjects = np.arange(self.values.shape[1])
        return self.by_unit(subjects, len(subjects))

    def by_unit(self, unit: np.ndarray, units: int) -> np.ndarray:
        """Sum over each unit's subjects, to give (term, unit)."""
        sums = np.zeros(self.size * units)
        for values, term in zip(self.values, self.term.T, strict=True):
            place = (term[self.group] if len(self.group) else term[0]) * units + unit
            sums += np.bincount(place, values, len(sums))
        return sums.reshape(self.size, units)


def design(sample: OakesSample, x: np.ndarray, *free: np.ndarray) -> DesignMatrix:
    """Ones, `x` and `z` centred for accuracy, and then the strata's indicators.

    Any `free` columns come last, so a method that has them must have its strata spelled out.
    """
    values, means = np.concatenate([x[:1], x, sample.z, *free]), centre(sample)
    values[0] = 1.0
    values[1 : 1 + len(means)] -= means[:, None]
    columns = DesignMatrix.dense(values)
    if sample.indicators.size:
        columns = columns.append_terms(_spread_by_stratum(sample, 1.0, *sample.indicators))
    return columns


def add_own_terms(
    columns: DesignMatrix, sample: OakesSample, parts: list[np.ndarray], values: np.ndarray
) -> DesignMatrix:
    """Add a term for each part, which is `values` in the part's rows and otherwise 0.

    With strata, each part must lie in a stratum of its own, and `values` be 0 in the rest of it.
    """
    if sample.strata is None or len(parts) < 2:
        own = np.zeros((len(parts), len(values)))
        for each, rows in zip(own, parts, strict=True):
            each[rows] = values[rows]
        return columns.append_terms(DesignMatrix.dense(own))
    term = np.full((1, max(len(columns.term), sample.strata.max() + 1)), -1)
    term[0, sample.strata[[rows[0] for rows in parts]]] = np.arange(len(parts))
    return columns.append_terms(_spread_by_stratum(sample, values, term, len(parts)))


def _spread_by_stratum(
    sample: OakesSample, values: np.ndarray | float, term: np.ndarray, size: int
) -> DesignMatrix:
    """Where a stratum has no term, its slot holds 0."""
    group = np.asarray(sample.strata, np.intp)
    return DesignMatrix((term >= 0).take(group, axis=1) * values, group, term.T.clip(0), size)


@once_per_sample
def design_at_limits(sample: OakesSample) -> DesignMatrix:
    """Build the design with each censored value at its limit."""
    return design(sample, sample.x)


@once_per_sample
def observed_design(sample: OakesSample) -> DesignMatrix:
    return design_at_limits(sample).take(observed_rows(sample))


@summing_kernel
def _end_of_run(group: np.ndarray, begin: int, count: int) -> tuple[int, int]:
    """The group of subject `begin`, and the first later subject who is in another."""
    if len(group) == 0:
        return 0, count
    end = begin + 1
    while end < count and group[end] == group[begin]:
        end += 1
    return group[begin], end


@summing_kernel
def symmetric_product(
    weighted: np.ndarray, values: np.ndarray, group: np.ndarray, term: np.ndarray, size: int
) -> np.ndarray:
    slots, count = values.shape
    product, begin = np.zeros((size, size)), 0
    while begin < count:
        own, end = _end_of_run(group, begin, count)
        for a in range(slots):
            for b in range(a + 1):
                left, right, total = weighted[a, begin:end], values[b, begin:end], 0.0
                for row in range(len(left)):
                    total += left[row] * right[row]
                product[term[own, a], term[own, b]] += total
                if a != b:
                    product[term[own, b], term[own, a]] += total
        begin = end
    return product


@summing_kernel
def totals(
    values: np.ndarray, factor: np.ndarray, group: np.ndarray, term: np.ndarray, size: int
) -> np.ndarray:
    slots, count = values.shape
    sums, begin = np.zeros(size), 0
    while begin < count:
        own, end = _end_of_run(group, begin, count)
        for a in range(slots):
            left, right, total = values[a, begin:end], factor[begin:end], 0.0
            for row in range(len(left)):
                total += left[row] * right[row]
            sums[term[own, a]] += total
        begin = end
    return sums


@summing_kernel
def row_leverages(
    weighted: np.ndarray,
    inverse: np.ndarray,
    values: np.ndarray,
    group: np.ndarray,
    term: np.ndarray,
) -> np.ndarray:
    slots, count = values.shape
    leverage, begin = np.zeros(count), 0
    while begin < count:
        own, end = _end_of_run(group, begin, count)
        run = leverage[begin:end]
        for a in range(slots):
            for b in range(slots):
                left, right = values[a, begin:end], weighted[b, begin:end]
                factor = inverse[term[own, a], term[own, b]]
                for row in range(len(run)):
                    run[row] += factor * left[row] * right[row]
        begin = end
    return leverage
