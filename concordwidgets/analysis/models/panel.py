"""Every marker added to the base in every cell of a study, a block of markers at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.models.cells import NO_COUNTS, judged
from concordwidgets.analysis.study.axes import Arrays, Place
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.study import Cell, Study
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.models.added import NUMBERS, Baseline, Scale
from concordwidgets.engine.models.fit import Fit, Sample
from concordwidgets.engine.models.likelihoods import case_weights
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.progress import Progress, ticking
from concordwidgets.runtime.threads import blocks, in_threads, serial_blas

IN_THE_BASE = "The marker is in the base model."
TWO_SUBSAMPLES = "The markers of this model have different survey weights, so no weights fit it."
# Each variable with its value where there is no fit, which also gives its type.
_NO_TEXT = np.array("", object)
VARIABLES = {**dict.fromkeys(NUMBERS, np.nan), **NO_COUNTS, "scale": _NO_TEXT, "note": _NO_TEXT}
PAIR_NUMBERS = ("delta", "delta_variance", "delta_df")
PAIR_VARIABLES = {**dict.fromkeys(PAIR_NUMBERS, np.nan), "pair_n": 0, "pair_note": _NO_TEXT}


@dataclass(frozen=True)
class FitPlan:
    """All but the markers, so that they can come in chunks."""

    study: Study
    samples: dict[Place, Sample]
    scale: Scale
    errors: str
    in_base: np.ndarray  # by marker
    pairs: Layout | None  # of the markers against those of `versus`

    def blank(self, markers: int) -> Arrays:
        """The stacked VARIABLES of so many markers, and any PAIR_VARIABLES, before any fit."""
        shape = (*self.study.axes.shape, markers)
        found = {name: np.full(shape, blank) for name, blank in VARIABLES.items()}
        if self.pairs:
            wide = (*shape, len(self.pairs.columns))
            found |= {name: np.full(wide, blank) for name, blank in PAIR_VARIABLES.items()}
        return found


def add_markers(
    plan: FitPlan, markers: Markers, versus: Markers | None, progress: Progress = False
) -> Arrays:
    """The markers' VARIABLES, and their PAIR_VARIABLES against each of `versus`, stacked."""
    cells, found = plan.study.cells, plan.blank(len(markers))
    with ticking(progress, "Added value", len(cells) * len(markers)) as tick, serial_blas():
        for cell in cells:
            work = _CellWork(plan, cell, markers, versus, found)
            tasks = blocks(len(markers), max(50_000 // max(len(cell.outcome.position), 1), 4))
            for count in in_threads(work, tasks, worthwhile=len(tasks) > 1):
                tick(count)
    return found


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
    """Writes one cell's part of `found`."""

    def __init__(
        self, plan: FitPlan, cell: Cell, markers: Markers, versus: Markers | None, found: Arrays
    ) -> None:
        self.plan, self.cell, self.sample = plan, cell, plan.samples[cell.place]
        self.markers, self.found = markers, found
        self.rivals = [self._read(versus[[k]]) for k in range(len(versus))] if versus else []
        self.everyone = self._subjects(np.arange(len(self.sample.subjects)), self.sample)

    def __call__(self, part: slice) -> int:
        """Fit these markers, and say how many they were."""
        block = self._read(self.markers[part])
        found = {name: array[self.cell.place][part] for name, array in self.found.items()}
        for chosen, subjects in self._patterns(block):
            for name, value in self._added(subjects, block, chosen).items():
                found[name][chosen] = value
        for k, rival in enumerate(self.rivals):
            for chosen, subjects in self._patterns(block, rival):
                found["pair_n"][chosen, k] = len(subjects.rows)
                for name, value in self._against(subjects, block, chosen, rival).items():
                    found[name][chosen, k] = value
        return len(block.numbers)

    def _added(self, subjects: _Subjects, block: _Block, chosen: list[int]) -> dict[str, Any]:
        if not subjects.baseline:
            return subjects.counts | {"note": subjects.note}
        x, scale, notes = self._columns(subjects, block, chosen)
        numbers = subjects.baseline.add(x, notes, (1 - self.plan.study.options.level) / 2)
        scale[np.isnan(numbers["coefficient"])] = ""
        return subjects.counts | numbers | {"scale": scale, "note": notes}

    def _against(
        self, subjects: _Subjects, block: _Block, chosen: list[int], rival: _Block
    ) -> dict[str, Any]:
        """Both models are fitted again to the subjects who have both markers."""
        if not (baseline := subjects.baseline):
            return {"pair_note": subjects.note}
        x, _, notes = self._columns(subjects, rival, [0])
        if not (theirs := baseline.concordance_with(x, notes)):
            return {"pair_note": f"The other marker has no fit. {notes[0]}"}
        x, _, notes = self._columns(subjects, block, chosen)
        numbers = np.full((len(PAIR_NUMBERS), len(x)), np.nan)
        if ours := baseline.concordance_with(x, notes):
            delta = ours - theirs
            numbers[:, [not note for note in notes]] = delta.value, *delta.variance_and_df()
        notes = [note or NOTES[baseline.judge.pairs.note] for note in notes]
        return dict(zip(PAIR_NUMBERS, numbers, strict=True)) | {"pair_note": notes}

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
        self, block: _Block, rival: _Block | None = None
    ) -> Iterator[tuple[list[int], _Subjects]]:
        """Markers with the same subjects and weights share a base model, also beside a rival."""
        measured, beside = ~np.isnan(block.values), []
        if rival:
            measured, beside = measured & ~np.isnan(rival.values), rival.numbers.tolist()
        members: dict[tuple[bytes, frozenset[int]], list[int]] = {}
        for k, bits in enumerate(np.packbits(measured, axis=1)):
            subsamples = self._subsamples([block.numbers[k], *beside])
            members.setdefault((bits.tobytes(), subsamples), []).append(k)
        for (_, subsamples), chosen in members.items():
            rows = np.flatnonzero(measured[chosen[0]])
            if subsamples:
                yield chosen, self._in_subsample(rows, subsamples)
            elif len(rows) == len(self.everyone.rows):
                yield chosen, self.everyone
            else:
                near = self.everyone.baseline.fit if self.everyone.baseline else None
                yield chosen, self._subjects(rows, self.sample.among(rows), near)

    def _subsamples(self, numbers: list[int]) -> frozenset[int]:
        """The parts of a survey on which these markers and those of the base were measured."""
        if (parts := self.plan.study.subsamples) is None:
            return frozenset()
        return frozenset([*parts.of_marker[numbers], *parts.of_marker[self.plan.in_base]]) - {-1}

    def _in_subsample(self, rows: np.ndarray, subsamples: frozenset[int]) -> _Subjects:
        if len(subsamples) > 1:
            return _Subjects(rows, {"n": len(rows)}, None, TWO_SUBSAMPLES)
        assert self.plan.study.subsamples
        by_subject = self.plan.study.subsamples.reweight[min(subsamples)][self.cell.group.subjects]
        rows = rows[by_subject[self.sample.subjects[rows]] > 0]
        sample = self.sample.among(rows)
        reweight = by_subject[sample.subjects]
        likelihood = replace(
            sample.likelihood, weight=case_weights(sample.likelihood.weight * reweight)
        )
        return self._subjects(rows, replace(sample, likelihood=likelihood), reweight=reweight)

    def _subjects(
        self,
        rows: np.ndarray,
        sample: Sample,
        near: Fit | None = None,
        reweight: np.ndarray | None = None,
    ) -> _Subjects:
        timed = bool(self.plan.study.timed[self.cell.place.outcome])
        judge, counts = judged(self.cell, sample, timed, reweight)
        try:
            return _Subjects(rows, counts, Baseline(sample, judge, self.plan.errors, near))
        except NoFit as failure:
            return _Subjects(rows, counts, None, self.cell.note or str(failure))
