"""Where each distinct pair stands in a matrix of paired tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from concordwidgets.engine.inference.student import two_sided_p
from concordwidgets.runtime.threads import in_threads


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

    def pick(self, matrices: np.ndarray) -> np.ndarray:
        """Each distinct pair once, on the last axis."""
        flat = np.empty((*matrices.shape[:-2], np.count_nonzero(self.distinct)), matrices.dtype)
        for cell in np.ndindex(flat.shape[:-1]):
            flat[cell] = matrices[cell][self.distinct]
        return flat

    def spread(self, flat: np.ndarray) -> np.ndarray:
        """The inverse of `pick` for what is symmetric, with NaN for a marker against itself."""
        matrices = np.empty((*flat.shape[:-1], *self.distinct.shape))

        def fill(cell: tuple[int, ...]) -> None:
            matrix = matrices[cell]
            matrix[self.distinct] = flat[cell]
            if self.versus is None:
                matrix.T[self.distinct] = flat[cell]
            else:
                square = matrix[self.versus]
                matrix[self.versus] = np.where(self.distinct[self.versus], square, square.T)
            matrix[self.itself] = np.nan

        list(in_threads(fill, np.ndindex(flat.shape[:-1]), worthwhile=flat.size > 50_000))
        return matrices

    def p_values(self, statistic: np.ndarray, df: np.ndarray) -> np.ndarray:
        """The two-sided p-value of each distinct pair, on the last axis."""
        if df.shape[-2:] != (1, 1):
            return two_sided_p(self.pick(statistic), self.pick(df))
        flat = self.pick(statistic)
        for cell in np.ndindex(flat.shape[:-1]):
            flat[cell] = two_sided_p(flat[cell], df[cell].item())
        return flat
