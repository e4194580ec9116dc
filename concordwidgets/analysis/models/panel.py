"""Every marker added to the base in every cell of a study, a block of markers at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.models.base import as_rows
from concordwidgets.analysis.models.cells import COUNTS, counts_of, judge_of
from concordwidgets.analysis.study.axes import Arrays, Place
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.study import Cell, Study
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.models.added import NUMBERS, Baseline, Scale
from concordwidgets.engine.models.fit import Sample
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.progress import Progress, reporting
from concordwidgets.runtime.threads import blocks, in_threads, serial_blas

IN_THE_BASE = "The marker is in the base model."
TWO_SUBSAMPLES = "The markers of this model have different survey weights, so no weights fit it."
VARIABLES = {**dict.fromkeys(NUMBERS, np.float64), **COUNTS, "scale": np.int8, "note": object}
PAIR_NUMBERS = ("delta", "delta_variance", "delta_df")
PAIR_VARIABLES = {
    **dict.fromkeys(PAIR_NUMBERS, np.float64),
    "pair_n": np.int64,
    "pair_note": object,
}


@dataclass(frozen=True)
class FitPlan:
    """All but the markers, so that they can come in chunks."""

    study: Study
    samples: dict[Place, Sample]
    scale: Scale
    in_base: np.ndarray  # by marker


def add_markers(
    plan: FitPlan, markers: Markers, versus: Markers | None, progress: Progress = False
) -> Arrays:
    """The markers' VARIABLES, and their PAIR_VARIABLES against each of `versus`, stacked."""
    cells, found, done = plan.study.cells, {}, 0
    with reporting(progress, "Added value") as report, serial_blas():
        for cell in cells:
            work, parts = _CellWork(plan, cell, versus), []
            tasks = blocks(len(markers), max(50_000 // max(len(cell.outcome.position), 1), 4))
            for part in in_threads(
                work, (markers[block] for block in tasks), worthwhile=len(tasks) > 1
            ):
                parts.append(part)
                done += len(part["n"])
                report(done / (len(cells) * len(markers)))
            found[cell.place] = {
                name: np.concatenate([p[name] for p in parts]) for name in parts[0]
            }
    return plan.study.axes.stack_each(found)


def blank(variables: dict[str, Any], shape: int | tuple[int, ...]) -> Arrays:
    fill = {"f": np.nan, "O": ""}
    return {
        name: np.full(shape, fill.get(np.dtype(kind).kind, 0), kind)
        for name, kind in variables.items()
    }


class _Block(NamedTuple):
    """Some markers, on the rows of a cell's sample."""

    values: np.ndarray
    side: np.ndarray | None
    numbers: np.ndarray


class _Subjects(NamedTuple):
    """Some rows of a cell's sample, with their base model or the reason why there is none."""

    rows: np.ndarray
    counts: dict[str, Any]
    baseline: Baseline | None
    note: str = ""


class _CellWork:
    def __init__(self, plan: FitPlan, cell: Cell, versus: Markers | None) -> None:
        self.plan, self.cell, self.sample = plan, cell, plan.samples[cell.place]
        self.versus = None if versus is None else self._read(versus)
        self.everyone = self._subjects(np.arange(len(self.sample.subjects)), self.sample)

    def __call__(self, markers: Markers) -> Arrays:
        block, tail = self._read(markers), (1 - self.plan.study.options.level) / 2
        found = blank(VARIABLES, len(markers))
        for chosen, subjects in self._patterns(~np.isnan(block.values), block.numbers[:, None]):
            numbers = {**subjects.counts, "note": subjects.note}
            if subjects.baseline:
                x, scale, notes = self._columns(subjects, block, chosen)
                numbers |= subjects.baseline.add(x, notes, tail) | {"scale": scale, "note": notes}
            for name, number in numbers.items():
                found[name][chosen] = number
        if self.versus is not None:
            pairs = [self._against(block, self.versus, k) for k in range(len(self.versus.numbers))]
            found |= {name: np.column_stack([each[name] for each in pairs]) for name in pairs[0]}
        return found

    def _against(self, block: _Block, versus: _Block, other: int) -> Arrays:
        """Both models are fitted again to the subjects who have both markers."""
        found = blank(PAIR_VARIABLES, len(block.numbers))
        both = ~np.isnan(block.values) & ~np.isnan(versus.values[other])
        numbers = np.column_stack(np.broadcast_arrays(block.numbers, versus.numbers[other]))
        for chosen, subjects in self._patterns(both, numbers):
            found["pair_n"][chosen], found["pair_note"][chosen] = len(subjects.rows), subjects.note
            if not (baseline := subjects.baseline):
                continue
            rival, _, (note,) = self._columns(subjects, versus, [other])
            try:
                if note:
                    raise NoFit(note)
                theirs = baseline.concordance_with(rival[0])
            except NoFit as failure:
                found["pair_note"][chosen] = f"The other marker has no fit. {failure}"
                continue
            x, _, notes = self._columns(subjects, block, chosen)
            for name, number in zip(PAIR_NUMBERS, baseline.compare(x, notes, theirs), strict=True):
                found[name][chosen] = number
            found["pair_note"][chosen] = [
                note or NOTES[baseline.judge.pairs.note] for note in notes
            ]
        return found

    def _read(self, markers: Markers) -> _Block:
        (values, side), rows = markers.rows(self.cell.group.subjects), self.sample.subjects
        values = values.take(rows, 1).astype(np.float64, copy=False)
        return _Block(values, None if side is None else side.take(rows, 1), markers.numbers)

    def _columns(
        self, subjects: _Subjects, block: _Block, chosen: list[int]
    ) -> tuple[np.ndarray, np.ndarray, list[str]]:
        assert subjects.baseline
        values = block.values[chosen].take(subjects.rows, 1)
        side = None if block.side is None else block.side[chosen].take(subjects.rows, 1)
        x, scale, notes = subjects.baseline.columns(values, side, self.plan.scale)
        for k in np.flatnonzero(self.plan.in_base[block.numbers[chosen]]):
            notes[k] = IN_THE_BASE
        return x, scale, notes

    def _patterns(
        self, measured: np.ndarray, numbers: np.ndarray
    ) -> Iterator[tuple[list[int], _Subjects]]:
        """Models of the same subjects and weights share a base. `numbers` are their markers'."""
        members: dict[tuple[bytes, frozenset[int]], list[int]] = {}
        for model, bits in enumerate(np.packbits(measured, axis=1)):
            members.setdefault((bits.tobytes(), self._subsamples(numbers[model])), []).append(model)
        for (_, subsamples), chosen in members.items():
            rows = np.flatnonzero(measured[chosen[0]])
            if subsamples:
                yield chosen, self._in_subsample(rows, subsamples)
            elif len(rows) == len(self.everyone.rows):
                yield chosen, self.everyone
            else:
                yield chosen, self._subjects(rows, self.sample.among(rows), self.everyone.baseline)

    def _subsamples(self, numbers: np.ndarray) -> frozenset[int]:
        """The parts of a survey on which these markers and those of the base were measured."""
        if (subsamples := self.plan.study.subsamples) is None:
            return frozenset()
        return frozenset(
            [*subsamples.of_marker[numbers], *subsamples.of_marker[self.plan.in_base]]
        ) - {-1}

    def _in_subsample(self, rows: np.ndarray, subsamples: frozenset[int]) -> _Subjects:
        if len(subsamples) > 1:
            return _Subjects(rows, {"n": len(rows)}, None, TWO_SUBSAMPLES)
        assert self.plan.study.subsamples
        by_subject = self.plan.study.subsamples.reweight[min(subsamples)][self.cell.group.subjects]
        rows = rows[by_subject[self.sample.subjects[rows]] > 0]
        sample = self.sample.among(rows)
        reweight = by_subject[sample.subjects]
        likelihood = replace(sample.likelihood, weight=as_rows(sample.likelihood.weight * reweight))
        return self._subjects(rows, replace(sample, likelihood=likelihood), reweight=reweight)

    def _subjects(
        self,
        rows: np.ndarray,
        sample: Sample,
        near: Baseline | None = None,
        reweight: np.ndarray | None = None,
    ) -> _Subjects:
        timed = bool(self.plan.study.timed[self.cell.place.outcome])
        judge = judge_of(self.cell, sample, timed, reweight)
        counts = counts_of(sample, judge.pairs, timed)
        try:
            return _Subjects(rows, counts, Baseline(sample, judge, near))
        except NoFit as failure:
            return _Subjects(rows, counts, None, self.cell.note or str(failure))
