"""One outcome's part of `combine`: its subjects, its final model, and its held-out performance."""

from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, Base
from concordwidgets.analysis.models.cells import fitted_until, make_evaluator, sample_of
from concordwidgets.analysis.models.description import describe_cohort
from concordwidgets.analysis.models.final_fit import MANY_SUBJECTS, FittedSubjects, make_final_model
from concordwidgets.analysis.models.final_model import FinalModel
from concordwidgets.analysis.models.inputs import (
    read_markers,
)
from concordwidgets.analysis.models.overlap import fingerprint, hash_subjects
from concordwidgets.analysis.models.risks import Found, Predictions, RiskChoices, risk_grid
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import Cell
from concordwidgets.analysis.time_axis import regular
from concordwidgets.data.messages import quote_all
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
    standardise,
)
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.progress import Tick
from concordwidgets.runtime.status import COMPETING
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
            subjects = FittedSubjects(
                *(self.data, self.number, self.kind, self.sample, self.follow_up),
                *(self.candidates, self.values, self.side, self.plan.transform),
                *(self.until, self.horizon),
            )
            procedure = self._procedure(subjects)
            trained = procedure.train_final()
            final, own_risks = make_final_model(subjects, trained)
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
        names = quote_all(self.candidates[k] for k in np.flatnonzero(is_rare))
        return (
            [f"Left out, since under five subjects differ from the rest: {names}."] if names else []
        )

    def _procedure(self, subjects: FittedSubjects) -> Procedure:
        plan, competing = self.plan, None
        time, status, entry = self.follow_up
        competes = (status == COMPETING) & (time <= self.until)
        if self.kind == COX and competes.any():
            competing = Cox.of(time, competes, self.weight, entry=entry)
        code_markers: Any
        if subjects.transform == "normal":
            code_markers = NormalScoreCoder(self.values, self.side)
        else:
            code_markers = partial(standardise, subjects.unranked_markers[0])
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

    def _risk_horizon(self) -> float:
        """Give the user's horizon, or else a round time that a tenth of the subjects reach."""
        estimator, used = self.cell.estimator, self.counts["horizon_used"]
        if not estimator.automatic and used == estimator.horizon < np.inf:
            return float(used)
        last = np.fmin(used, np.quantile(self.follow_up.time, 0.9))
        return float(regular(self.follow_up.start, last, self.unit)[0].max(initial=0.0) or last)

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
            found = _pool_repeats(
                list(in_threads(judge, repeats, worthwhile=len(self.rows) > MANY_SUBJECTS))
            )
            calibration = apparent.calibration(grid, level)[0]
            found |= {name: x for name, x in calibration.items() if name.startswith(APPARENT)}
            return found | repeats[0].classes(choices, self.unit, level) | {"risk_grid": grid}
        except NoFit as why:
            notes.append(f"The risks could not be judged. {why}")
            return {}


def _coding_notes(trained: Trained) -> list[str]:
    """Say where the final model could not take a covariate as it is."""
    notes = []
    if merged := [term.name for term in trained.terms if term.merged]:
        notes.append(
            f"Categories of {quote_all(merged)} with under five subjects joined the commonest."
        )
    if shrunk := dict.fromkeys(np.compress(trained.base.infinite, trained.base.names).tolist()):
        notes.append(
            f"The outcome is separated by {quote_all(shrunk)}, as when a category has no events, "
            f"so that coefficient was shrunk to a finite value."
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
