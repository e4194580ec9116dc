"""The family of paired tests: which pairs are in it, their p-values, and their correction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from concordwidgets.analysis.study.study import Cell, Study
from concordwidgets.engine.inference import max_t
from concordwidgets.engine.inference.multiplicity import adjust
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
            return cls(None, ~np.tri(markers, dtype=np.bool_))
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
        """Of the distinct pairs."""
        if df.shape[-2:] != (1, 1):
            return two_sided_p(self.pick(statistic), self.pick(df))
        flat = self.pick(statistic)
        for cell in np.ndindex(flat.shape[:-1]):
            flat[cell] = two_sided_p(flat[cell], df[cell].item())
        return flat


def study_influence(study: Study, cell: Cell) -> np.ndarray:
    """A cell's influences on the units of the whole study, which all cells share."""
    if isinstance(cell.units, slice):
        return cell.panel.influence
    influence = np.zeros((len(cell.panel.c), study.design.units))
    influence[:, cell.units] = cell.panel.influence
    return influence


@dataclass(frozen=True)
class Corrected:
    p: np.ndarray
    tail: float  # the area beyond each end of an interval


def correct(
    study: Study,
    p: np.ndarray,
    layout: Layout,
    root: np.ndarray | None,
    units: np.ndarray | None = None,
) -> Corrected:
    """Correct one family: `p` is cell x distinct pair, and `root` (cell, marker) x anything."""
    options = study.options
    alpha = 1 - options.level
    if root is None:
        return Corrected(adjust(p.ravel(), options.correction_name).reshape(p.shape), alpha / 2)

    markers, units = len(layout.distinct), study.units if units is None else units
    by_cell = root.reshape(-1, markers, root.shape[1])
    scale = np.empty((len(by_cell), p.shape[-1]))
    for rows, count, out in zip(by_cell, units.flat, scale, strict=True):
        columns = rows if layout.versus is None else rows[layout.versus]
        out[:] = max_t.standardising_scale(rows, columns, count)[layout.distinct]
    row, column = np.nonzero(layout.distinct)
    offset = markers * np.arange(len(by_cell))[:, None]
    first, second = (row + offset).ravel(), (layout.columns[column] + offset).ravel()
    draws = max_t.gaussian_draws(root, max_t.DRAWS, options.seed)
    adjusted, largest = max_t.step_down(p.ravel(), first, second, scale.ravel(), draws)
    tests = int(np.count_nonzero(~np.isnan(p)))
    return Corrected(
        adjusted.reshape(p.shape), float(max_t.critical_tail(largest, alpha, tests, 2))
    )


def correct_each_horizon(
    study: Study,
    p: np.ndarray,
    layout: Layout,
    influence: np.ndarray | None,
    units: np.ndarray | None = None,
) -> tuple[np.ndarray, list[float], int]:
    """Give the corrected p-values, each family's tail area, and the largest family's size."""
    adjusted, tails, size = np.empty_like(p), [], 0
    for horizon in range(p.shape[2]):
        root = None
        if study.options.correction == "maxt" and influence is not None:
            root = max_t.covariance_root(influence[:, :, horizon].reshape(-1, study.design.units))
        family = correct(study, p[:, :, horizon], layout, root, units)
        adjusted[:, :, horizon] = family.p
        tails.append(family.tail)
        size = max(size, family.p.size - int(np.count_nonzero(np.isnan(family.p))))
    return adjusted, tails, size


def family_attrs(study: Study) -> dict[str, Any]:
    attrs: dict[str, Any] = {"correction": study.options.correction_name, "intervals": "pointwise"}
    if study.options.correction == "maxt":
        attrs |= {
            "intervals": "simultaneous",
            "seed": int(study.options.seed),
            "draws": max_t.DRAWS,
        }
    return attrs
