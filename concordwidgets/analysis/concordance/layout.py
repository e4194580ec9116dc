"""Where each distinct pair stands in a matrix of paired tests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from concordwidgets.engine.inference.student import two_sided_p
from concordwidgets.runtime.threads import blocks, in_threads

VALUES_IN_A_BLOCK = 100_000


@dataclass(frozen=True)
class Layout:
    """The distinct pairs in a marker x versus matrix, where some stand twice."""

    versus: np.ndarray | None  # the columns' marker numbers, if they are not all the markers
    distinct: np.ndarray

    @classmethod
    def of(cls, markers: int, versus: np.ndarray | None) -> "Layout":
        if versus is None:
            return cls(None, np.arange(markers)[:, None] < np.arange(markers))
        distinct = np.ones((markers, len(versus)), np.bool_)
        distinct[versus] = ~np.tri(len(versus), dtype=np.bool_)
        return cls(versus, distinct)

    @property
    def columns(self) -> np.ndarray:
        return np.arange(len(self.distinct)) if self.versus is None else self.versus

    @property
    def itself(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """The index of each marker against itself."""
        return ..., self.columns, np.arange(self.distinct.shape[1])

    def _each_block(
        self, shape: tuple[int, ...], work: Callable[[Any, slice, slice], None]
    ) -> None:
        """Call `work` with each matrix, some of its rows, and their pairs' places among all.

        A block of rows stays in the cache, and a wide panel's blocks are shared among threads.
        """
        ends = np.append(0, np.count_nonzero(self.distinct, axis=1).cumsum())
        tasks = [
            (matrix, rows, slice(ends[rows.start], ends[rows.stop]))
            for matrix in np.ndindex(shape)
            for rows in blocks(len(self.distinct), VALUES_IN_A_BLOCK // self.distinct.shape[1])
        ]
        worthwhile = ends[-1] * np.prod(shape) > VALUES_IN_A_BLOCK
        list(in_threads(lambda task: work(*task), tasks, worthwhile=worthwhile))

    def pick(self, matrices: np.ndarray) -> np.ndarray:
        """Each distinct pair once, on the last axis."""
        return matrices[..., self.distinct]

    def spread(self, flat: np.ndarray) -> np.ndarray:
        """Make symmetric matrices of the distinct pairs, with NaN for a marker against itself."""
        matrices = np.empty((*flat.shape[:-1], *self.distinct.shape))

        def fill(matrix: Any, rows: slice, pairs: slice) -> None:
            matrices[matrix][rows][self.distinct[rows]] = flat[matrix][pairs]
            if self.versus is None:
                later = slice(rows.start, None)
                upper, is_pair = matrices[matrix][rows, later], self.distinct[rows, later]
                np.copyto(matrices[matrix][later, rows], upper.T, where=is_pair.T)

        self._each_block(flat.shape[:-1], fill)
        if self.versus is not None:
            square = matrices[..., self.versus, :]
            mirrored = np.swapaxes(square, -1, -2)
            matrices[..., self.versus, :] = np.where(self.distinct[self.versus], square, mirrored)
        matrices[self.itself] = np.nan
        return matrices

    def p_values(self, statistic: np.ndarray, df: np.ndarray) -> np.ndarray:
        """The two-sided p-value of each distinct pair, on the last axis."""
        flat = np.empty((*statistic.shape[:-2], np.count_nonzero(self.distinct)))

        def fill(matrix: Any, rows: slice, pairs: slice) -> None:
            chosen, own_df = self.distinct[rows], df[matrix]
            own_df = own_df.item() if own_df.size == 1 else own_df[rows][chosen]
            flat[matrix][pairs] = two_sided_p(statistic[matrix][rows][chosen], own_df)

        self._each_block(flat.shape[:-1], fill)
        return flat
