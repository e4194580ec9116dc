"""Lazy results for datasets that are chunked by biomarker, computed by the eager code in pieces.

A tile of pairs needs two chunks of markers. The correction needs every p-value, so one task
gathers these and returns a table from p to corrected p, in which each tile looks up its own.
"""

from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import xarray as xr

from concordwidgets.analysis.chunks import over_all, whole
from concordwidgets.analysis.concordance.estimates import (
    MARKER_VARIABLES,
    estimate_markers,
    infer_concordance,
)
from concordwidgets.analysis.concordance.family import (
    GaussianTests,
    correct,
    correct_markers,
    intervals,
    screening_fields,
)
from concordwidgets.analysis.concordance.joint import (
    Joint,
    block_influence,
    independent_blocks,
)
from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.concordance.paired import (
    PAIR_VARIABLES,
    drawn_pairs,
    estimate_pairs,
    infer_pairs,
)
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.analysis.study.chunked import ChunkedMarkers, Piece
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.study import Study
from concordwidgets.engine.inference.max_t import cholesky_root, is_wide


class Lookup(NamedTuple):
    """One family's correction."""

    p: np.ndarray
    adjusted: np.ndarray
    tail: float


class Chunks(ChunkedMarkers):
    def __init__(self, study: Study, data: xr.Dataset, versus: np.ndarray | None = None) -> None:
        super().__init__(study, data)
        self._versus = versus
        self._against = None if versus is None else self.some(versus)
        against = self._against and self._against.markers
        self._own = [
            dask.delayed(_first_pass, nout=3)(self.shared_study, p.markers, against)
            for p in self.pieces
        ]
        self._roots = self._covariance_roots() if study.options.correction == "maxt" else []

    def recorded(self, data: xr.Dataset) -> dict[str, Any]:
        return super().recorded(data) | screening_fields(self.study.options)

    def estimate_markers(self) -> dict[str, Any]:
        shape = (*self.study.axes.shape, 0)
        blank = {name: np.empty(shape, dtype) for name, dtype in MARKER_VARIABLES.items()}
        arrays = self.joined([arrays for arrays, _, _ in self._own], blank)
        tests = arrays["c_p"], arrays["c_se"]
        return arrays | {"c_p_adjusted": over_all(_screen, *tests, self.shared_study, self._roots)}

    def compare_markers(self) -> dict[str, Any]:
        versus, columns = self._versus, [self._against] if self._against else self.pieces

        def tile(row: Piece, column: Piece, after: Any = None) -> Any:
            return dask.delayed(_tile)(self.shared_study, row.markers, column.markers, after)

        first = {
            (i, j): tile(row, column) if versus is None else self._own[i][2]
            for i, row in enumerate(self.pieces)
            for j, column in enumerate(columns)
            if versus is not None or i <= j
        }
        lookups = None
        if self.study.options.correction != "none":
            edges = [
                np.cumsum([0] + [len(piece.numbers) for piece in pieces])
                for pieces in (self.pieces, columns)
            ]
            p = {(edges[0][i], edges[1][j]): task["p"] for (i, j), task in first.items()}
            lookups = dask.delayed(_lookups)(
                self.shared_study, list(p), list(p.values()), versus, self._roots
            )

        grid: dict[str, list[list[da.Array]]] = {name: [] for name in PAIR_VARIABLES}
        for i, row in enumerate(self.pieces):
            for blocks in grid.values():
                blocks.append([])
            for j, column in enumerate(columns):
                # All pairs are computed again rather than held while the correction waits.
                raw = first[i, j] if versus is not None else tile(row, column, lookups)
                task = dask.delayed(_finish)(self.shared_study, raw, lookups)
                shape = (*self.study.axes.shape, len(row.numbers), len(column.numbers))
                for name, dtype in PAIR_VARIABLES.items():
                    grid[name][-1].append(da.from_delayed(task[name], shape, dtype))
        return {name: da.block(blocks) for name, blocks in grid.items()}

    def _covariance_roots(self) -> list[Any]:
        """For each horizon, the `Joint.roots` of the whole dataset."""
        study, shape = self.study, self.study.axes.shape
        tasks = [influences for _, influences, _ in self._own]

        def root(block: list[int], horizon: int) -> Any:
            sampling = study.sampling if len(block) > 1 else study.groups[block[0]].sampling
            parts = [
                da.from_delayed(
                    dask.delayed(block_influence)(self.shared_study, task, block, horizon),
                    (shape.outcome, len(block), len(piece.numbers), sampling.units),
                    np.float64,
                )
                for task, piece in zip(tasks, self.pieces, strict=True)
            ]
            influence = da.nan_to_num(da.concatenate(parts, axis=2))
            rows = da.concatenate([influence[cell] for cell in np.ndindex(influence.shape[:2])])
            if is_wide(rows.shape):
                return whole(rows).reshape(influence.shape)
            covariance = da.block([[_products(a, b) for b in rows.blocks] for a in rows.blocks])
            return dask.delayed(cholesky_root)(whole(covariance)).reshape(*influence.shape[:3], -1)

        blocks = independent_blocks(study)
        return [[root(block, horizon) for block in blocks] for horizon in range(shape.horizon)]


def _products(left: da.Array, right: da.Array) -> da.Array:
    return da.blockwise(np.inner, "ij", left, "ik", right, "jk", dtype=float, concatenate=True)


def _first_pass(study: Study, markers: Markers, against: Markers | None) -> tuple[Any, ...]:
    """All that needs this chunk alone, in one task: two would hold it while a correction waits."""
    own, influences = estimate_markers(study, markers)
    tile = None if against is None else _tile(study, markers, against, None)
    return infer_concordance(study, own), influences, tile


def _screen(p: np.ndarray, se: np.ndarray, study: Study, roots: list[Any]) -> np.ndarray:
    own, seed = {"c_p": p, "c_se": se}, study.options.seed
    arrays, _ = correct_markers(study, own, lambda horizon: Joint.of(roots[horizon], seed))
    return arrays["c_p_adjusted"]


def _tile(study: Study, rows: Markers, columns: Markers, after: object) -> Arrays:
    """The uncorrected tests of `rows` against `columns`. `after` only orders the tasks."""
    both = rows.beside(columns[~np.isin(columns.numbers, rows.numbers)])
    place = {number: k for k, number in enumerate(both.numbers)}
    versus = np.array([place[number] for number in columns.numbers])
    square = np.array_equal(versus, np.arange(len(both)))
    layout = Layout.of(len(both), None if square else versus)
    pairs = infer_pairs(study, estimate_pairs(study, both, layout).pairs, layout)[0]
    return {name: array[..., : len(rows), :].copy() for name, array in pairs.items()}


def _lookups(
    study: Study,
    corners: list[tuple[int, int]],
    tiles: list[np.ndarray],
    versus: np.ndarray | None,
    roots: list[Any],
) -> list[Lookup]:
    layout = Layout.of(len(study.biomarkers), versus)
    lookups = []

    def drawn(horizon: int) -> GaussianTests:
        return drawn_pairs(study, layout, Joint.of(roots[horizon], study.options.seed))

    for horizon in range(study.axes.shape.horizon):
        p = np.empty((*study.axes.shape[:2], np.count_nonzero(layout.distinct)))
        matrix = np.empty(layout.distinct.shape)
        for cell in np.ndindex(p.shape[:2]):
            for (row, column), tile in zip(corners, tiles, strict=True):
                height, width = tile.shape[3:]
                matrix[row : row + height, column : column + width] = tile[cell][horizon]
            p[cell] = matrix[layout.distinct]
        del matrix
        family = correct(study.options, p, partial(drawn, horizon))
        # Corrected p rises with p, so of those that reach 1 only the first is needed.
        below = family.p < 1
        first_one = np.fmin.reduce(p, axis=None, where=~below, initial=1.0)
        table = np.r_[np.sort(p[below]), first_one, 1.0], np.r_[np.sort(family.p[below]), 1.0, 1.0]
        lookups.append(Lookup(*table, family.tail))
    return lookups


def _finish(study: Study, tile: Arrays, lookups: list[Lookup] | None) -> Arrays:
    p = tile["p"]
    adjusted, tails = p, [(1 - study.options.level) / 2] * study.axes.shape.horizon
    if lookups is not None:
        # Interpolated, since a second computation may move a p in its last digits.
        adjusted = np.stack(
            [np.interp(p[:, :, k], table.p, table.adjusted) for k, table in enumerate(lookups)],
            axis=2,
        )
        tails = [table.tail for table in lookups]
    arrays = tile | intervals(tile, tails) | {"p_adjusted": adjusted}
    return {name: np.broadcast_to(array, p.shape) for name, array in arrays.items()}
