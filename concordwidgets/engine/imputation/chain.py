"""One imputation: predictive mean matching in chained equations.

Each visit to a variable resamples its observed subjects, so that the model is as uncertain as the
data leave it. It regresses the variable on the others, and gives each subject who lacks it the
value of one of the five resampled donors with the nearest prediction.

A number is matched on two predictions: of its normal score, and of that score's spline term. The
first alone cannot tell the two ends of a U-shaped effect from its middle.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from concordwidgets.engine.imputation.variables import Predictors, Variable, column_ranges
from concordwidgets.runtime.compiled import kernel

CYCLES = 10
NEAREST = 5
RIDGE = 0.1  # on standardised columns; it holds those that a resample leaves constant
DIGITS = 9  # Predictions that agree to so many decimals are tied.


class Chain:
    """The columns of all variables, with each missing value borrowed from a donor."""

    def __init__(
        self,
        variables: Sequence[Variable],
        predictors: Mapping[int, Predictors],
        random: np.random.Generator,
    ) -> None:
        self.variables, self.predictors, self.random = variables, predictors, random
        self.places = [slice(own.start, own.stop) for own in column_ranges(variables)]
        self.holders = [np.flatnonzero(each.observed) for each in variables]
        self.recipients = [np.flatnonzero(~each.observed) for each in variables]
        self.columns = np.ones((len(variables[0].observed), self.places[-1].stop))
        # By variable and recipient: the donor's place among the variable's holders.
        self.donors: dict[int, np.ndarray] = {}
        self.cycles = 0
        for k, variable in enumerate(variables):
            self.columns[self.holders[k], self.places[k]] = variable.columns
        for k in predictors:
            self._borrow(k, random.integers(len(self.holders[k]), size=len(self.recipients[k])))

    def cycle(self) -> None:
        """Visit the incomplete variables, from the least to the most incomplete."""
        if self.cycles and len(self.predictors) == 1:  # Nothing that predicts it can change.
            return
        self.cycles += 1
        for k in sorted(self.predictors, key=lambda k: len(self.recipients[k])):
            self._borrow(k, self._draw_donors(k))

    def sources(self, k: int) -> np.ndarray:
        """For every subject, whose value of variable k it has: its own, or a donor's."""
        sources = np.arange(len(self.columns))
        if k in self.donors:
            sources[self.recipients[k]] = self.holders[k][self.donors[k]]
        return sources

    def _borrow(self, k: int, donors: np.ndarray) -> None:
        self.donors[k] = donors
        self.columns[self.recipients[k], self.places[k]] = self.variables[k].columns[donors]

    def _draw_donors(self, k: int) -> np.ndarray:
        variable, size = self.variables[k], len(self.holders[k])
        copies = np.bincount(self.random.integers(size, size=size), minlength=size)
        pool, recipients = np.flatnonzero(copies), self.recipients[k]
        if variable.levels is None:
            return self._match(k, pool, copies, variable.targets[pool], recipients)

        # Categories: the commonest or not, then the next among the rest, and so on. That next one
        # is the second prediction, which tells a middle grade from those on either side.
        donors, waiting = np.empty(len(recipients), np.intp), np.arange(len(recipients))
        commonest_first = np.argsort(-np.bincount(variable.levels), kind="stable")
        for level, following in pairwise([*commonest_first, -1]):
            if len(waiting):
                has_it = variable.levels[pool] == level
                targets = np.column_stack([has_it, variable.levels[pool] == following])
                donors[waiting] = self._match(k, pool, copies, targets, recipients[waiting])
                waiting = waiting[variable.levels[donors[waiting]] != level]
                pool = pool[~has_it]
        return donors

    def _match(
        self,
        k: int,
        pool: np.ndarray,
        copies: np.ndarray,
        targets: np.ndarray,
        recipients: np.ndarray,
    ) -> np.ndarray:
        """Give each recipient a donor from the `pool`, whose members count `copies` times."""
        used, copies = self.predictors[k].columns, copies[pool]
        root = np.sqrt(copies)
        x = _weighted_rows(self.columns, self.holders[k][pool], used, root)
        products = x.T @ x
        np.einsum("ii->i", products)[1:] += RIDGE
        coefficients = np.linalg.solve(products, x.T @ (targets * root[:, None]))

        offered = np.round(x @ coefficients / root[:, None], DIGITS)
        wanted = self.columns[recipients][:, used] @ coefficients
        order = np.argsort(offered[:, 0])
        uniform = self.random.random((len(recipients), 2))
        return np.asarray(pool[nearest_donors(offered, order, copies, wanted, uniform)])


@kernel
def _weighted_rows(
    matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    chosen = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        source, target, factor = matrix[rows[i]], chosen[i], weight[i]
        for j in range(len(columns)):
            target[j] = source[np.uintp(columns[j])] * factor
    return chosen


@kernel
def nearest_donors(
    offered: np.ndarray,
    order: np.ndarray,
    copies: np.ndarray,
    wanted: np.ndarray,
    uniform: np.ndarray,
) -> np.ndarray:
    """For each `wanted` point, draw one of the five nearest `offered` points, counting copies.

    `order` sorts the offered points by their first coordinate. Donors at one point form a tie,
    which is broken afresh for each recipient. `uniform` has two random numbers for each.
    """
    first, second, starts, members = _find_ties(offered, order, copies)
    donors = np.empty(len(wanted), np.intp)
    distance, nearest = np.empty(NEAREST), np.empty(NEAREST, np.intp)
    for recipient in range(len(wanted)):
        # Draw a rank, and find the donors up to that rank, outwards along the first coordinate.
        rank = int(uniform[recipient, 0] * min(NEAREST, len(members)))
        a, b = wanted[recipient, 0], wanted[recipient, 1]
        distance[:] = furthest = np.inf
        middle = np.searchsorted(first, a)
        for side in (range(middle, len(first), 1), range(middle - 1, -1, -1)):
            for tie in side:
                along = (first[tie] - a) ** 2
                if along >= furthest:
                    break
                gap = along + (second[tie] - b) ** 2
                if gap < furthest:
                    for _ in range(min(starts[tie + 1] - starts[tie], rank + 1)):
                        _insert(gap, tie, distance, nearest, rank)
                    furthest = distance[rank]
        start, stop = starts[nearest[rank]], starts[nearest[rank] + 1]
        donors[recipient] = members[start + int(uniform[recipient, 1] * (stop - start))]
    return donors


@kernel
def _insert(gap: float, tie: int, distance: np.ndarray, nearest: np.ndarray, last: int) -> None:
    """Keep the distances up to place `last` in rising order, and their ties beside them."""
    place = last
    while place >= 0 and distance[place] > gap:
        if place < last:
            distance[place + 1], nearest[place + 1] = distance[place], nearest[place]
        distance[place], nearest[place] = gap, tie
        place -= 1


@kernel
def _find_ties(
    offered: np.ndarray, order: np.ndarray, copies: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct points' two coordinates, where each point's donors start, and those donors.

    A donor stands once for each copy. Tied donors are put in their own order, whatever the sort.
    """
    first, second = np.empty(len(order)), np.empty(len(order))
    starts, members = np.empty(len(order) + 1, np.intp), np.empty(copies.sum(), np.intp)
    ties = filled = 0
    for donor in order:
        a, b = offered[donor, 0], offered[donor, 1]
        if ties == 0 or a != first[ties - 1] or b != second[ties - 1]:
            first[ties], second[ties], starts[ties] = a, b, filled
            ties += 1
        for _ in range(copies[donor]):
            members[filled] = donor
            filled += 1
    starts[ties] = filled
    if ties < len(order):
        for tie in range(ties):
            members[starts[tie] : starts[tie + 1]].sort()
    return first[:ties], second[:ties], starts[: ties + 1], members
