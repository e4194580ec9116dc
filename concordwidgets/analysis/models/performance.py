"""How well one model, or one column of risks, did on one outcome in one group."""

from dataclasses import dataclass

import numpy as np

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, Base
from concordwidgets.analysis.models.cells import (
    NO_COUNTS,
    fitted_until,
    make_evaluator,
    sample_of,
)
from concordwidgets.analysis.models.given_risks import GivenRisks
from concordwidgets.analysis.models.risk_variables import (
    ACCURACY,
    CALIBRATION,
    CLASSES,
    with_base,
    with_dims,
    with_errors,
)
from concordwidgets.analysis.models.risks import Found, Predictions, RiskChoices, risk_grid
from concordwidgets.analysis.models.scoring import ScoredOutcome
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import Cell
from concordwidgets.analysis.time_axis import regular
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.inference.t_tests import ROUND_OFF
from concordwidgets.engine.inference.wald import Estimate, Scale
from concordwidgets.engine.models.errors import estimate_errors
from concordwidgets.engine.models.fit import fit_base, fit_beside
from concordwidgets.engine.models.likelihoods import count_events
from concordwidgets.runtime.errors import NoFit

VARIABLES = with_dims((), *with_errors("base_c", "c", "gain", "slope"), "p", "risk_horizon")
VARIABLES |= CALIBRATION | ACCURACY | CLASSES
# The scale on which each estimate's limits are formed.
SCALES = {
    **dict.fromkeys(with_base("c", "calibration_curve"), Scale.LOGIT),
    **dict.fromkeys(with_base("brier", "observed_to_expected"), Scale.LOG),
    **dict.fromkeys(["slope", *with_base("risk_slope", "net_benefit")], Scale.IDENTITY),
    **dict.fromkeys(["brier_gain", "net_benefit_gain", "gain_over_all"], Scale.IDENTITY),
    "gain": Scale.DIFFERENCE,
}

Source = ScoredOutcome | GivenRisks

STILL_FOLLOWED = 0.1  # of the subjects, at the default time of a risk
REVERSED = (
    "Higher risks went with fewer events. If they are chances of staying free of the event, give "
    "1 minus each."
)


def choose_risk_horizon(cell: Cell, unit: str, latest: float) -> float:
    """Choose the time of the risks: the horizon that was asked for, or else a round time.

    That one is no later than `latest`, and a tenth of the subjects were followed to it.
    """
    if not cell.estimator.automatic and np.isfinite(cell.estimator.horizon):
        return cell.estimator.horizon
    time = cell.outcome.time[cell.outcome.weight > 0]
    if not len(time):
        return np.nan
    last = min(cell.estimator.horizon, latest, np.quantile(time, 1 - STILL_FOLLOWED))
    return regular(0.0, last, unit)[0].max(initial=0.0) or last


@dataclass(frozen=True)
class Performance:
    """One model, judged on one outcome in one group at one horizon."""

    cell: Cell
    base: Base  # with no covariates; it reads the outcome
    source: Source
    options: Options
    choices: RiskChoices
    unit: str

    def estimate(self) -> Found:
        """Give the counts, the note, and those of the VARIABLES that can be had."""
        cell, source = self.cell, self.source
        if not source.fitted:
            return NO_COUNTS | {"note": " ".join(source.notes)}
        sample = sample_of(self.base, cell)
        evaluator, found = make_evaluator(cell, sample, timed=source.kind == COX)
        if not count_events(sample.likelihood):
            lacking = "There are no events." if source.kind == COX else "The outcome has one value."
            return found | {"note": cell.note or lacking}

        subjects = np.arange(len(self.base.response))[cell.group.subjects][sample.subjects]
        c = evaluator.concordance(source.ranking(found["horizon_used"])[:, subjects])
        gain = (c[1:] - c[:1]).summary(Scale.DIFFERENCE)
        found |= {"base_c": c[:1].summary(Scale.LOGIT), "c": c[1:].summary(Scale.LOGIT)}
        alike = gain.variance == 0 and abs(gain.value) < ROUND_OFF
        found |= {"gain": gain, "p": 1.0 if alike else gain.p_value()}
        notes = [NOTES[evaluator.pairs.note], *source.notes]
        if self.options.by and source.notes:
            notes.insert(1, "Over all groups:")
        if isinstance(source, GivenRisks) and found["c"].limits(self.options.level)[1] < 0.5:
            notes.append(REVERSED)
        if isinstance(source, ScoredOutcome):
            try:
                found["slope"] = self._slope(source.scores[1, subjects])
            except NoFit as failure:
                notes.append(f"No slope of the score. {failure}")
        try:
            notes += self._judge_risks(sample.subjects, subjects, found)
        except NoFit as failure:
            notes.append(str(failure))
        return found | {"note": " ".join(filter(None, notes))}

    def _slope(self, score: np.ndarray) -> Estimate:
        """Estimate the score's coefficient, as the only term of the outcome's own model."""
        sample = sample_of(self.base, self.cell, fitted_until(self.cell, self.options))
        if len(sample.subjects) < len(score):
            raise NoFit("Some subjects do not count in a model of this outcome.")
        fitted = fit_beside(fit_base(sample)[1], (score - score.mean())[None], ["the score"])
        contrast = np.eye(len(fitted.columns))[-1:]
        sampling = self.cell.group.sampling.of(sample.subjects)
        return estimate_errors(fitted, contrast, sampling).summary()

    def _judge_risks(self, rows: np.ndarray, subjects: np.ndarray, found: Found) -> list[str]:
        """Add the measures of risk to `found`, and give any notes."""
        cell, source, level, horizon = self.cell, self.source, self.options.level, np.nan
        if source.kind == COX:
            if self.base.entry[cell.place.outcome] is not None:
                raise NoFit("Under delayed entry there is no risk by one horizon to calibrate.")
            found["risk_horizon"] = horizon = choose_risk_horizon(cell, self.unit, source.last_time)
        base_risk, risk = source.risks(horizon)[:, subjects]
        if np.isnan(risk).any():
            raise NoFit("The model's risks run from a delayed entry, which these subjects lack.")
        yes = (self.base.classes[cell.place.outcome] or (np.nan, np.nan))[1]
        known_base = None if np.isnan(base_risk).any() else base_risk
        predictions = Predictions(cell, rows, source.kind, horizon, risk, known_base, yes)
        grid = risk_grid(risk, self.choices.asked)
        calibration, notes = predictions.calibration(grid, level)
        found |= calibration | predictions.accuracy(self.choices.thresholds, grid)
        found |= predictions.classes(self.choices, self.unit, level)
        if source.kind != LEAST_SQUARES:
            found["risk_grid"] = grid
        return notes
