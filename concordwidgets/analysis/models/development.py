"""One outcome's part of `combine`: its subjects, its final model, and its held-out performance."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import methodcaller
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, Base
from concordwidgets.analysis.models.cells import fitted_until, make_evaluator, sample_of
from concordwidgets.analysis.models.description import describe_cohort
from concordwidgets.analysis.models.final_model import BASE, MODEL, FinalModel
from concordwidgets.analysis.models.inputs import (
    long_follow_up,
    outcome_grades,
    read_markers,
    record_references,
    refuse_without_logarithm,
)
from concordwidgets.analysis.models.matching import MOST_VALUES, Reference
from concordwidgets.analysis.models.overlap import fingerprint, hash_subjects
from concordwidgets.analysis.models.points import MOST_PREDICTORS, PointsTable, fit_link
from concordwidgets.analysis.models.risks import Found, Predictions, RiskChoices, risk_grid
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import Cell
from concordwidgets.analysis.time_axis import regular
from concordwidgets.data.labels import read_labels
from concordwidgets.data.layout import marker_grades
from concordwidgets.data.messages import listed, shown
from concordwidgets.data.times import time_units
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.concordance.outcome import sort_outcome
from concordwidgets.engine.concordance.pair_weights import pair_weights
from concordwidgets.engine.inference.wald import Estimate, Scale, infer
from concordwidgets.engine.models.cross_validation import Procedure, Trained
from concordwidgets.engine.models.gains import Gains, ScoreEvaluator
from concordwidgets.engine.models.marker_coding import (
    NormalScoreCoder,
    count_uncommon,
    moments,
    standardise,
)
from concordwidgets.engine.models.normal_scores import QuantileGrid
from concordwidgets.engine.models.risk import BaselineHazard
from concordwidgets.engine.models.terms import FEWEST_TO_NAME, Term
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import InputError, NoFit
from concordwidgets.runtime.progress import Tick
from concordwidgets.runtime.status import CENSORED, COMPETING
from concordwidgets.runtime.threads import in_threads

# On its own subjects a model's risks are right overall, and have a slope of 1, by construction.
APPARENT = (
    "calibration_curve",
    "calibration_error",
    "risk_share",
    "observed",
    "expected",
    "group_",
)


@dataclass(frozen=True)
class Plan:
    """What the user asked of `combine`, for every outcome."""

    options: Options
    sizes: list[int]  # of the panels to try; the last is the model's
    penalty: float | None
    folds: int
    repeats: int
    choices: RiskChoices
    transform: str | None


class Development:
    """The subjects who have one outcome and the base, and the model that is built on them."""

    def __init__(
        self, data: xr.Dataset, base: Base, candidates: list[Any], cell: Cell, plan: Plan
    ) -> None:
        self.data, self.base, self.cell, self.plan = data, base, cell, plan
        self.candidates, self.number = candidates, cell.place.outcome
        self.name, self.kind = base.outcomes[self.number], base.model(self.number)
        self.unit = time_units(data)[self.number]
        self.until = fitted_until(cell, plan.options) if self.kind == COX else np.inf
        self.sample = sample_of(base, cell, self.until)
        self.rows, self.weight = self.sample.subjects, self.sample.likelihood.weight
        self.follow_up = base.follow_up(self.number, self.rows)
        self.evaluator, self.counts = make_evaluator(cell, self.sample, timed=self.kind == COX)
        self.values, self.side = read_markers(data, candidates, self.rows)
        self.horizon = self._risk_horizon() if self.kind == COX and len(self.rows) else np.nan
        self._is_large = len(self.rows) > 20_000  # Threads then pay for steps outside the folds.

    def run(self, tick: Tick) -> tuple[FinalModel | None, dict[str, Any], Found]:
        """Give the final model if there is one, its variables, and the findings on its risks."""
        nothing = np.full(len(self.candidates), np.nan)
        found = self.counts | {"risk_horizon": np.nan, "penalty": np.nan}
        found |= {"fingerprint": "", "description": "", "filled_values": 0, "filled_subjects": 0}
        found |= {"kept": np.zeros(len(nothing), np.bool_), "kept_share": nothing}
        if self.counts["horizon_used"] != self.horizon:  # It is then one subject's own time.
            found["horizon_used"] = float(f"{self.counts['horizon_used']:.3g}")
        found["filled"] = np.isnan(self.values).sum(axis=1)
        gains = Gains(*np.full((len(Gains._fields), 1 + len(self.plan.sizes)), np.nan))
        final, risks, notes = None, {}, self._drop_rare_markers()
        try:
            procedure = self._procedure()
            trained = procedure.train_final()
            final, own_risks = self._final_model(trained)
            found |= self._describe_model(trained, final)
            notes += _coding_notes(trained)
            tick(1)
            procedure = replace(procedure, near=trained.base)
            gains, found["kept_share"], held_out, note = procedure.cross_validate(
                self._evaluator_within, tick
            )
            notes.append(NOTES[self.evaluator.pairs.note] or note)
            risks = self._judge_risks(own_risks, held_out, notes)
        except NoFit as why:
            notes.append(f"In a training fold: {why}" if final else self.cell.note or str(why))
        found["note"] = " ".join(filter(None, notes))
        return final, _gain_variables(gains, self.plan.options.level) | found, risks

    def _drop_rare_markers(self) -> list[str]:
        """Blank each marker that under five subjects carry: it would give back their outcomes."""
        carriers = count_uncommon(self.values)
        is_rare = (carriers > 0) & (carriers < FEWEST_TO_NAME)
        self.values[is_rare] = np.nan
        names = listed(self.candidates[k] for k in np.flatnonzero(is_rare))
        return (
            [f"Left out, since under five subjects differ from the rest: {names}."] if names else []
        )

    def _procedure(self) -> Procedure:
        plan, competing = self.plan, None
        time, status, entry = self.follow_up
        competes = (status == COMPETING) & (time <= self.until)
        if self.kind == COX and competes.any():
            competing = Cox.of(time, competes, self.weight, entry=entry)
        if plan.transform == "normal":
            code_markers: Any = NormalScoreCoder(self.values, self.side)
        else:
            code_markers = partial(standardise, self._as_lines[0])
        return Procedure(
            self.sample,
            code_markers,
            list(map(str, self.candidates)),
            self.cell.group.sampling.unit[self.rows],
            *(plan.sizes, plan.penalty, plan.options.seed, plan.folds, plan.repeats),
            competing=competing,
            horizon=self.counts["horizon_used"],
            risk_horizon=self.horizon,
        )

    @cached_property
    def _as_lines(self) -> tuple[np.ndarray, np.ndarray]:
        """The markers as they enter without ranks, and which of them are logarithms."""
        values, logged = self.values.copy(), np.zeros(len(self.values), np.bool_)
        subjects = self.data.isel(subject=self.rows)
        if np.isinf(values).any():
            name = self.candidates[np.isinf(values).any(axis=1).argmax()]
            raise InputError(f"{shown(name)} has infinite values, so only its ranks can be fitted.")
        for k, name in enumerate(self.candidates if self.plan.transform == "log2" else ()):
            # A yes or no, or a grade, has no doubling.
            if len(np.unique(values[k][~np.isnan(values[k])])) > 2 and name not in marker_grades(
                subjects
            ):
                refuse_without_logarithm(subjects, name, values[k])
                values[k], logged[k] = np.log2(values[k]), True
        return values, logged

    def _first_time(self) -> float:
        entry = self.follow_up.entry
        return 0.0 if entry is None else max(entry.min(), 0.0)

    def _risk_horizon(self) -> float:
        """Give the user's horizon, or else a round time that a tenth of the subjects reach."""
        estimator, used = self.cell.estimator, self.counts["horizon_used"]
        if not estimator.automatic and used == estimator.horizon < np.inf:
            return float(used)
        last = np.fmin(used, np.quantile(self.follow_up.time, 0.9))
        return float(regular(self._first_time(), last, self.unit)[0].max(initial=0.0) or last)

    def _final_model(self, trained: Trained) -> tuple[FinalModel, np.ndarray]:
        """Make the model that is stored. Also give the risks that it gives its own subjects."""
        alone, panel = trained.panels
        names = [self.candidates[k] for k in panel.markers]
        values, side = self.values[panel.markers], self.side[panel.markers]

        def make_grid(k: int) -> QuantileGrid:
            return QuantileGrid.of(values[k], side[k], self.weight)

        grids = list(in_threads(make_grid, range(len(names)), worthwhile=self._is_large))
        coefficients = np.zeros((2, *panel.coefficients.shape))
        coefficients[BASE, :, : alone.coefficients.shape[1]] = alone.coefficients
        coefficients[MODEL] = panel.coefficients
        is_small = len(names) + len(trained.terms) <= MOST_PREDICTORS
        # A large model has no points, so only its markers with few values need more than a grid.
        markers = {
            name: Reference.of_number(x, end, grid)
            if is_small or _is_coarse(grid)
            else Reference(grid)
            for name, x, end, grid in zip(names, values, side, grids, strict=True)
        }
        unit = read_labels(self.data).units.get(str(self.name), "")
        final = FinalModel(
            *(self.kind, trained.terms, dict(zip(names, grids, strict=True)), coefficients),
            baselines=[None, None],
            references=record_references(
                self.data, trained.terms, self.sample.covariates, markers, self.weight
            ),
            response=Reference(grades=outcome_grades(self.data, self.number), unit=unit),
        )
        scores = final.scores(np.concatenate([trained.base.columns, trained.x[panel.markers]]))
        if self.plan.transform != "normal":
            final = self._in_own_units(final, panel.markers)
        if isinstance(own := trained.base.likelihood, Cox):
            final = replace(
                final,
                baselines=self._baselines(own, trained.competing, scores),
                long_follow_up=long_follow_up(self.follow_up.time),
                is_cut=bool(self.until < self.follow_up.time.max()),
                has_delayed_entry=self.follow_up.entry is not None,
            )
        if is_small:  # The points are held against the risks of `predict`, which uses the grids.
            coded = np.vstack([trained.base.columns, *map(final.code_marker, names, values, side)])
            scores = final.scores(coded)
        risks = final.risks(scores, self.horizon)[MODEL]
        if final.has_competing_events:
            final = replace(final, link=fit_link(scores[MODEL], risks))
        if table := PointsTable.of(final, self.horizon):
            inputs = {x.name: (x.values[x.codes], x.side) for x in self.sample.covariates}
            inputs |= zip(names, zip(values, side, strict=True), strict=True)
            totals = np.sum([each.award(*inputs[each.name]) for each in table.scorings], axis=0)
            final = replace(final, points_error=table.largest_error(totals, risks))
        return final, risks

    def _in_own_units(self, final: FinalModel, markers: np.ndarray) -> FinalModel:
        """Turn the markers' coefficients for one SD into those for one unit, or one doubling."""
        values, logged = (each[markers] for each in self._as_lines)
        _, means, sds = moments(values, self.weight)
        coefficients = final.coefficients.copy()
        coefficients[..., -len(markers) :] /= sds
        each = zip(final.grids, means.tolist(), logged.tolist(), strict=True)
        lines = {name: Term(name, centre=mean, log2=log2) for name, mean, log2 in each}
        return replace(final, coefficients=coefficients, lines=lines)

    def _baselines(self, own: Cox, other: Cox | None, scores: np.ndarray) -> list[BaselineHazard]:
        time, status, _ = self.follow_up
        other = other or Cox.of(time, np.zeros(len(time), np.bool_))
        # The ends are round times, and so are nobody's own.
        start, end = regular(self._first_time(), time.max(), self.unit)[1][[0, -1]]
        fixed = [start, self.horizon, min(end, self.until)]
        events = time[status != CENSORED]
        return [BaselineHazard.estimate([own, other], each, events, fixed) for each in scores]

    def _describe_model(self, trained: Trained, final: FinalModel) -> dict[str, Any]:
        panel, present = trained.panels[-1], np.zeros(self.data.sizes["subject"], np.bool_)
        present[self.rows] = True
        hashes = hash_subjects(
            self.data, self.number, self.base.names, final.hashed_markers, present
        )
        missing, options = np.isnan(self.values[panel.markers]), self.plan.options
        variables = [*self.base.names, *final.grids]
        return {
            "risk_horizon": self.horizon,
            "penalty": panel.penalty,
            "kept": np.isin(np.arange(len(self.candidates)), panel.markers),
            "filled_values": np.count_nonzero(missing),
            "filled_subjects": np.count_nonzero(missing.any(axis=0)),
            "fingerprint": fingerprint(hashes),
            "description": describe_cohort(
                self.data, self.name, self.rows, variables, options, self.base.categorical
            ),
        }

    def _evaluator_within(self, fold: np.ndarray) -> ScoreEvaluator:
        """From each row's fold, give the pairs within the folds, up to the cohort's own horizon."""
        cell, base, number = self.cell, self.base, self.number
        time, stratum = np.full(len(base.response), np.nan), np.zeros(len(base.response), np.intp)
        time[self.rows], stratum[self.rows] = self.follow_up.time, fold
        status = np.ascontiguousarray(base.status[:, number])
        outcome = sort_outcome(time, status, cell.group.sampling, stratum, entry=base.entry[number])
        estimator = replace(cell.estimator, horizon=self.evaluator.pairs.horizon, automatic=False)
        return replace(self.evaluator, pairs=pair_weights(outcome, None, estimator))

    def _judge_risks(self, own: np.ndarray, held_out: np.ndarray, notes: list[str]) -> Found:
        """Judge the held-out risks of each repeat, and draw the final model's apparent curve."""
        if self.follow_up.entry is not None:  # Subjects then share no span of time.
            return {}
        choices, level = self.plan.choices, self.plan.options.level
        classes = self.base.classes[self.number]
        yes = classes[1] if classes else np.nan
        repeats = [
            Predictions(self.cell, self.rows, self.kind, self.horizon, risk, base, yes)
            for base, risk in held_out
        ]
        apparent = replace(repeats[0], risk=own, base_risk=None)
        grid = risk_grid(own, choices.asked)
        try:
            judge = methodcaller("accuracy", choices.thresholds, grid)
            found = _pool_repeats(list(in_threads(judge, repeats, worthwhile=self._is_large)))
            calibration = apparent.calibration(grid, level)[0]
            found |= {name: x for name, x in calibration.items() if name.startswith(APPARENT)}
            return found | repeats[0].classes(choices, self.unit, level) | {"risk_grid": grid}
        except NoFit as why:
            notes.append(f"The risks could not be judged. {why}")
            return {}


def _is_coarse(grid: QuantileGrid) -> bool:
    """Whether it could be that of a few values, each of which has up to four points."""
    return len(grid.value) <= 4 * MOST_VALUES


def _coding_notes(trained: Trained) -> list[str]:
    """Say where the final model could not take a covariate as it is."""
    notes = []
    if merged := [term.name for term in trained.terms if term.merged]:
        notes.append(
            f"Categories of {listed(merged)} with under five subjects joined the commonest."
        )
    if shrunk := dict.fromkeys(np.compress(trained.base.infinite, trained.base.names).tolist()):
        notes.append(
            f"The outcome is separated by {listed(shrunk)}, as when a category has no events, so "
            "that coefficient was shrunk to a finite value."
        )
    return notes


def _pool_repeats(repeats: list[Found]) -> Found:
    """Average each finding. Its variance is the mean variance plus that between the repeats."""
    pooled = {}
    for name, first in repeats[0].items():
        each = [found[name] for found in repeats]
        if not isinstance(first, Estimate):
            pooled[name] = np.mean(each, axis=0)
            continue
        values, variances = np.array([x.value for x in each]), np.array([x.variance for x in each])
        # A repeat has no variance at a threshold that nobody crossed.
        within = np.ma.masked_invalid(variances).mean(axis=0, keepdims=True).filled(np.nan)[0]
        between = values.var(axis=0, ddof=min(len(each) - 1, 1))
        df = np.fmin.reduce([np.broadcast_to(x.df, np.shape(x.value)) for x in each])
        pooled[name] = replace(first, value=values.mean(axis=0), variance=within + between, df=df)
    return pooled


def _gain_variables(gains: Gains, level: float) -> dict[str, Any]:
    """The largest panel's C and gain with their limits, and the gain of every size."""
    c = infer(Estimate(gains.c[-1], gains.c_variance[-1], gains.df[-1], Scale.LOGIT), level)
    gain = infer(Estimate(gains.gain[1:], gains.gain_variance[1:], gains.df[1:]), level)
    by_size = gain.named("gain_by_size")
    del by_size["gain_by_size_se"]
    largest = {name: values[-1] for name, values in gain.named("gain").items()}
    return {"base_c": gains.c[0], **c.named("c"), **largest, **by_size}
