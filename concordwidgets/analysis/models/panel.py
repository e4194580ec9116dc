"""Every marker added to the base for every outcome, group and horizon of a study.

The groups of one outcome and horizon are worked together. They share each marker's normal scores,
so that an SD means the same in all of them, and their effects are tested against each other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.models.cells import NO_COUNTS, make_evaluator
from concordwidgets.analysis.study.axes import Arrays, Place
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.study import Cell, Study
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.inference.wald import JointTest
from concordwidgets.engine.models.added import ESTIMATES, NUMBERS, BaseModel, FitRules
from concordwidgets.engine.models.fit import Sample
from concordwidgets.engine.models.interaction import interaction_tests, learn_interaction_term
from concordwidgets.engine.models.likelihoods import case_weights
from concordwidgets.engine.models.marker_columns import MarkerColumns, Unit, code_markers
from concordwidgets.engine.models.terms import Covariate
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.progress import Progress, track_steps
from concordwidgets.runtime.threads import blocks, in_threads, serial_blas

IN_THE_BASE = "The marker is in the base model."
TWO_SUBSAMPLES = "The markers of this model have different survey weights, so no weights fit it."
VALUES_IN_A_BLOCK, FEWEST_IN_A_BLOCK = 50_000, 4
_NO_TEXT = np.array("", object)


@dataclass(frozen=True)
class FitPlan:
    """All that the fits need apart from the markers, which can then come in chunks."""

    study: Study
    samples: dict[Place, list[Sample]]  # of the event, and then of any competing events
    rules: dict[Place, FitRules]
    unit: Unit
    in_base: np.ndarray  # by marker
    pairs: Layout | None  # of the markers against those of `versus`


class Interaction(NamedTuple):
    """Where a test of interaction stands. Imputations pool only those of the same groups."""

    outcome: int
    horizon: int
    marker: int
    groups: tuple[int, ...]


class PanelFits(NamedTuple):
    """What the fits of some markers found, before any test or limit."""

    arrays: Arrays  # stacked; an estimate has its value, variance and df on a last axis
    interactions: dict[Interaction, list[JointTest]]

    @classmethod
    def blank(cls, plan: FitPlan, markers: int) -> "PanelFits":
        """Fill each array with its value for a marker that has no fit."""
        shape = (*plan.study.axes.shape, markers)
        blanks = dict.fromkeys(NUMBERS, np.nan) | NO_COUNTS | {"scale": _NO_TEXT, "note": _NO_TEXT}
        arrays = {name: np.full(shape, blank) for name, blank in blanks.items()}
        arrays |= {name: np.full((*shape, 3), np.nan) for name in ESTIMATES}
        if plan.pairs:
            wide = (*shape, len(plan.pairs.columns))
            arrays["delta"] = np.full((*wide, 3), np.nan)
            arrays |= {"pair_n": np.full(wide, 0), "pair_note": np.full(wide, _NO_TEXT)}
        return cls(arrays, {})


def fit_panel(
    plan: FitPlan, markers: Markers, rivals: Markers | None, progress: Progress = False
) -> PanelFits:
    """Add each of `markers` to the base, and compare its gain with that of each of `rivals`."""
    found = PanelFits.blank(plan, len(markers))
    by_setting: dict[tuple[int, int], list[Cell]] = {}
    for cell in plan.study.cells:
        by_setting.setdefault((cell.place.outcome, cell.place.horizon), []).append(cell)
    with (
        track_steps(progress, "Added value", len(by_setting) * len(markers)) as tick,
        serial_blas(),
    ):
        for cells in by_setting.values():
            fitter = _OutcomeFitter(plan, cells, markers, rivals, found)
            group_size = max(len(fitter.subjects) // len(cells), 1)
            tasks = blocks(len(markers), max(VALUES_IN_A_BLOCK // group_size, FEWEST_IN_A_BLOCK))
            for count in in_threads(fitter.fit_block, tasks, worthwhile=len(tasks) > 1):
                tick(count)
    return found


class _Block(NamedTuple):
    """Some markers, on the subjects who have the outcome and the base."""

    values: np.ndarray  # marker x row
    side: np.ndarray | None  # marker x row: -1 if under its value (a limit), +1 if over
    numbers: np.ndarray  # where the markers stand in the dataset


class _GroupBase(NamedTuple):
    """The base model of one group's measured subjects, or the reason why there is none."""

    place: Place
    rows: slice  # where those subjects stand among the measured of all groups
    counts: dict[str, Any]
    model: BaseModel | None
    note: str = ""


class _Pattern(NamedTuple):
    """Markers that have the same subjects and weights, and so share their base models."""

    members: np.ndarray  # their places in the block
    rows: np.ndarray
    weight: np.ndarray
    bases: list[_GroupBase]


class _OutcomeFitter:
    """The fits of one outcome and horizon. Its rows are the groups' samples, one after another."""

    def __init__(
        self,
        plan: FitPlan,
        cells: Sequence[Cell],
        markers: Markers,
        rivals: Markers | None,
        found: PanelFits,
    ) -> None:
        self.plan, self.cells, self.markers, self.found = plan, cells, markers, found
        everyone = np.arange(len(plan.study.present))
        by_group = [everyone[x.group.subjects][plan.samples[x.place][0].subjects] for x in cells]
        self.subjects = np.concatenate(by_group)
        self.weight = plan.study.sampling.case_weights[self.subjects]
        self.starts = [0, *accumulate(map(len, by_group))]
        self.rivals = [self._read(rivals[[k]]) for k in range(len(rivals))] if rivals else []
        # Each group's base model on all of its subjects, which serves every marker without gaps.
        self.whole = [self._fit_base(cell, plan.samples[cell.place]) for cell in cells]

    def fit_block(self, part: slice) -> int:
        """Fit these markers, and say how many they were."""
        block, places = self._read(self.markers[part]), np.arange(len(self.markers))[part]
        for pattern in self._patterns(block):
            self._add(block, pattern, places[pattern.members])
        for column, rival in enumerate(self.rivals):
            for pattern in self._patterns(block, rival):
                self._compare(block, rival, pattern, (places[pattern.members], column))
        return len(places)

    def _add(self, block: _Block, pattern: _Pattern, places: np.ndarray) -> None:
        """Add a pattern's markers to each group's base. `places` are theirs in the results."""
        columns = self._code(block, pattern.members, pattern)
        for base in pattern.bases:
            found = base.counts | {"note": base.note}
            if base.model and columns:
                numbers, notes = base.model.add_each(columns.among(base.rows))
                scale = np.where(np.isnan(numbers["coefficient"][:, 0]), "", columns.unit)
                found |= numbers | {"scale": scale, "note": notes}
            self._write(base.place, places, found)
        if columns and len(pattern.bases) > 1:
            for k, place in enumerate(places.tolist()):
                self._test_interaction(block, pattern, columns, k, place)

    def _compare(self, block: _Block, rival: _Block, pattern: _Pattern, places: Any) -> None:
        """Fit both markers' models again to the subjects who have both, and subtract their C."""
        ours, theirs = self._code(block, pattern.members, pattern), self._code(rival, [0], pattern)
        for base in pattern.bases:
            found = {"pair_n": base.counts["n"], "pair_note": base.note}
            if base.model and ours and theirs:
                found |= _subtract_gains(base.model, ours.among(base.rows), theirs.among(base.rows))
            self._write(base.place, places, found)

    def _test_interaction(
        self, block: _Block, pattern: _Pattern, columns: MarkerColumns, k: int, place: int
    ) -> None:
        """Compare the effects of a pattern's k-th marker between the groups that have one."""
        coefficients = self.found.arrays["coefficient"]
        bases = [x for x in pattern.bases if np.isfinite(coefficients[*x.place, place, 0])]
        if len(bases) < 2:
            return
        values = block.values[pattern.members[k], pattern.rows]
        if block.side is not None or np.isinf(values).any():
            values = columns.normal_score[k]
        marker = Covariate.of("marker", values)
        curve = learn_interaction_term(marker, pattern.weight).columns(marker)
        for width in range(len(curve), 0, -1):  # A small group may be unable to fit the bend.
            try:
                groups = [
                    x.model.event.estimate_together(curve[:width, x.rows]) for x in bases if x.model
                ]
            except NoFit:
                continue
            subjects = np.concatenate([self.subjects[pattern.rows[x.rows]] for x in bases])
            sampling = self.plan.study.sampling
            design = sampling.of(subjects) if sampling.clustered else None
            (outcome, _, horizon), compared = bases[0].place, tuple(x.place.group for x in bases)
            key = Interaction(outcome, horizon, place, compared)
            self.found.interactions[key] = interaction_tests(groups, width - 1, design)
            return

    def _write(self, cell: Place, places: Any, found: dict[str, Any]) -> None:
        for name, value in found.items():
            self.found.arrays[name][cell][places] = value

    def _read(self, markers: Markers) -> _Block:
        values, side = markers.rows(self.subjects)
        return _Block(np.ascontiguousarray(values, np.float64), side, markers.numbers)

    def _code(self, block: _Block, members: Any, pattern: _Pattern) -> MarkerColumns | None:
        """Code some markers of a block, unless there is no base model to add them to."""
        if not any(base.model for base in pattern.bases):
            return None
        values = block.values[members].take(pattern.rows, axis=1)
        side = None if block.side is None else block.side[members].take(pattern.rows, axis=1)
        columns = code_markers(values, side, pattern.weight, self.plan.unit)
        notes = np.where(self.plan.in_base[block.numbers[members]], IN_THE_BASE, columns.notes)
        return columns._replace(notes=notes.tolist())

    def _patterns(self, block: _Block, rival: _Block | None = None) -> Iterator[_Pattern]:
        """Sort a block's markers by the subjects who have them, and any rival too."""
        measured, rival_numbers = ~np.isnan(block.values), []
        if rival:
            measured, rival_numbers = measured & ~np.isnan(rival.values), rival.numbers.tolist()
        alike: dict[tuple[bytes, frozenset[int]], list[int]] = {}
        for k, bits in enumerate(np.packbits(measured, axis=1)):
            subsamples = self._subsamples([block.numbers[k], *rival_numbers])
            alike.setdefault((bits.tobytes(), subsamples), []).append(k)
        for (_, subsamples), members in alike.items():
            yield self._pattern(np.array(members), np.flatnonzero(measured[members[0]]), subsamples)

    def _subsamples(self, numbers: list[int]) -> frozenset[int]:
        """Find the parts of a survey on which these markers and the base's were measured."""
        if (parts := self.plan.study.subsamples) is None:
            return frozenset()
        return frozenset([*parts.of_marker[numbers], *parts.of_marker[self.plan.in_base]]) - {-1}

    def _pattern(
        self, members: np.ndarray, rows: np.ndarray, subsamples: frozenset[int]
    ) -> _Pattern:
        """Fit each group's base model to these rows, with the weights of any subsample."""
        study, weight, reweight = self.plan.study, self.weight, None
        if len(subsamples) == 1 and study.subsamples:
            reweight = study.subsamples.reweight[min(subsamples)][self.subjects]
            rows = rows[reweight[rows] > 0]
            weight = weight * reweight
        bases, spans = [], pairwise(rows.searchsorted(self.starts).tolist())
        for cell, whole, first, (start, end) in zip(
            self.cells, self.whole, self.starts, spans, strict=False
        ):
            own = rows[start:end]
            if len(subsamples) > 1:
                base = whole._replace(counts={"n": len(own)}, model=None, note=TWO_SUBSAMPLES)
            elif reweight is None and len(own) == whole.counts["n"]:
                base = whole
            else:
                samples = [sample.among(own - first) for sample in self.plan.samples[cell.place]]
                factor = None if reweight is None else reweight[own]
                base = self._fit_base(cell, samples, whole.model, factor)
            bases.append(base._replace(rows=slice(start, end)))
        return _Pattern(members, rows, weight[rows], bases)

    def _fit_base(
        self,
        cell: Cell,
        samples: list[Sample],
        similar: BaseModel | None = None,
        reweight: np.ndarray | None = None,
    ) -> _GroupBase:
        """Fit one group's base model, with each weight times any `reweight` of a subsample."""
        if reweight is not None:
            weight = case_weights(samples[0].likelihood.weight * reweight)
            samples = [replace(x, likelihood=replace(x.likelihood, weight=weight)) for x in samples]
        timed = bool(self.plan.study.timed[cell.place.outcome])
        evaluator, counts = make_evaluator(cell, samples[0], timed, reweight)
        try:
            model = BaseModel(samples, evaluator, self.plan.rules[cell.place], similar)
        except NoFit as failure:
            return _GroupBase(cell.place, slice(None), counts, None, cell.note or str(failure))
        return _GroupBase(cell.place, slice(None), counts, model)


def _subtract_gains(model: BaseModel, ours: MarkerColumns, rival: MarkerColumns) -> dict[str, Any]:
    """Subtract the C with the rival from that with each of our markers."""
    theirs, (why,) = model.concordance_with(rival)
    if not theirs:
        return {"pair_note": f"The other marker has no fit. {why}"}
    c, notes = model.concordance_with(ours)
    numbers = np.full((len(notes), 3), np.nan)
    if c:
        delta = c - theirs
        numbers[[not note for note in notes]] = np.column_stack(
            [delta.value, *delta.variance_and_df()]
        )
    return {
        "delta": numbers,
        "pair_note": [note or NOTES[model.evaluator.pairs.note] for note in notes],
    }
