"""`validate`: a frozen model, or risks from elsewhere, judged in a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, Base, Names
from concordwidgets.analysis.models.cells import (
    NO_COUNTS,
    NOT_FOR_MODELS,
    fitted_until,
    make_evaluator,
    options_without,
    result_of,
    sample_of,
)
from concordwidgets.analysis.models.description import describe_cohorts
from concordwidgets.analysis.models.given_risks import GivenRisks, read_given_risks
from concordwidgets.analysis.models.inputs import refuse_subsamples
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.models.risk_variables import (
    ACCURACY,
    CALIBRATION,
    CLASSES,
    label_findings,
    on,
    with_errors,
)
from concordwidgets.analysis.models.risks import Found, Predictions, RiskChoices, risk_grid
from concordwidgets.analysis.models.scoring import ScoredOutcome, score_cohort
from concordwidgets.analysis.provenance import as_json
from concordwidgets.analysis.study.options import Options, takes_options
from concordwidgets.analysis.study.study import Cell, study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.analysis.time_axis import regular
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.times import time_units
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.inference.t_tests import ROUND_OFF
from concordwidgets.engine.inference.wald import Estimate, Scale
from concordwidgets.engine.models.errors import estimate_errors
from concordwidgets.engine.models.fit import fit_base, fit_beside
from concordwidgets.engine.models.likelihoods import count_events
from concordwidgets.runtime.errors import InputError, NoFit, Remedy
from concordwidgets.runtime.threads import serial_blas

NOT_FOR_VALIDATION = NOT_FOR_MODELS | {
    "missing": InputError("A model fills in a missing marker with its median."),
}
DISCRIMINATION = on((), *with_errors("base_c", "c", "gain"), "p")
VARIABLES = DISCRIMINATION | on((), *with_errors("slope"), "risk_horizon")
VARIABLES |= CALIBRATION | ACCURACY | CLASSES
STILL_FOLLOWED = 0.1  # of the subjects, at the default time of a risk
REVERSED = (
    "Higher risks went with fewer events. If they are chances of staying free of the event, give "
    "1 minus each."
)


@dataclass(frozen=True, kw_only=True)
class ValidationProvenance(ModelProvenance):
    risks: Sequence[str] = as_json()  # the columns of given risks; `base` has those of `versus`
    cohort: str | None = None
    development: str | None = None
    external: bool | None = None
    accept: Sequence[str] = as_json()


@records_subjects("base", "risks", each_marker=False)
@takes_options
def validate(
    model: xr.Dataset | str | Sequence[str],
    data: xr.Dataset,
    *,
    versus: Names = None,
    thresholds: float | Sequence[float] | None = None,
    groups: int = 3,
    cuts: Sequence[float] | None = None,
    rescale: bool = False,
    accept: Names = None,
    cohort: str | None = None,
    development: str | None = None,
    external: bool = False,
    **options: Any,
) -> xr.Dataset:
    """Judge a model in other subjects: its discrimination, its calibration, and its decisions.

    Parameters
    ----------
    model
        A result of `combine`, whose `measure`, `method` and `horizon` are the defaults here. Or the
        name of a column of risks from 0 to 1, such as those of a published score. For a time to
        event that needs its `horizon`; a list of horizons takes a list of columns.
    data
        A cohort with the model's outcomes and predictors under the same names. It is an error if
        it holds the subjects that the model was fitted to.
    versus
        The column of risks with which to compare a column. A model is compared with its own base.
    thresholds
        The risks from which you would treat, such as [0.1, 0.2]. The finding then counts patients.
    groups, cuts
        The classes of risk that get a survival curve: how many, or the risks that part them.
    rescale
        Rank each marker within this cohort, and not against the model's, for an assay on another
        scale. That also hides any real difference between the cohorts' levels.
    accept
        Predictors whose levels truly are far from those of the model's cohort.
    cohort, development
        The names of this cohort and of the model's, for tables and reports.
    external
        Whether this cohort is from another place or study. Only then is it called external.

    Returns
    -------
    xarray.Dataset
        On `outcome`, and any `group` and `horizon`: `c`, `base_c`, `gain` and its `p`;
        `observed_to_expected`, `risk_slope` and `calibration_error`; `brier`, `base_brier` and
        `brier_null`. On `threshold` too: `net_benefit`, `base_net_benefit` and `net_benefit_gain`.
        The rest is what `plots.calibration`, `decision_curve` and `risk_classes` draw.

    Notes
    -----
    Nothing was fitted to these subjects, so ordinary paired tests are valid. With competing events,
    C ranks the subjects by their predicted cumulative incidence. The measures of risk weigh cases
    and controls as the AUC does, with a censoring curve in each fifth of the risks.

    References
    ----------
    Royston and Altman (2013). External validation of a Cox prognostic model: principles and
    methods. BMC Medical Research Methodology 13, 33. Graf et al. (1999), Statistics in Medicine 18,
    2529-2545. Vickers and Elkin (2006), Medical Decision Making 26, 565-574.
    """
    choices = RiskChoices.of(thresholds, groups, cuts)
    sources: Sequence[ScoredOutcome | GivenRisks]
    if isinstance(model, xr.Dataset):
        if versus is not None:
            raise InputError(
                "A model is compared with its own base.",
                Remedy("put both models' risks in the data, and name those two columns"),
            )
        made = ModelProvenance.of(model)
        chosen = options_without(NOT_FOR_VALIDATION, _defaults_from(model) | options)
        data, sources = score_cohort(model, data, rescale, accept, chosen.weights)
        kept = list(dict.fromkeys(name for source in sources for name in source.markers))
        facts = {name: getattr(made, name) for name in ("base", "forms", "keep", "limited_base")}
        facts |= {"markers": len(kept), "rescale": rescale, "accept": as_list(accept)}
        predictors = [[*made.base, *source.markers] for source in sources]
    else:
        names, others = _column_names(model), as_list(versus)
        if rescale or accept:
            raise InputError("Given risks are taken as they are, with no markers to rescale.")
        chosen = options_without(NOT_FOR_VALIDATION, options)
        data, sources = read_given_risks(data, names, others, chosen.horizon)
        facts = {"risks": names, "base": others, "markers": len(names)}
        predictors = [[*names, *others]]
    refuse_subsamples(data, [name for each in predictors for name in each])

    if chosen.by:
        chosen = _with_shared_horizons(data, chosen, sources)
    study, base, found = study_of(data, chosen), Base(data, None), {}
    with serial_blas():
        for cell in study.cells:
            source = sources[cell.place.horizon if "risks" in facts else cell.place.outcome]
            unit = time_units(data)[cell.place.outcome]
            found[cell.place] = _Validation(cell, base, source, chosen, choices, unit).run()

    axes = study.axes
    variables, labels = label_findings(axes, found, VARIABLES, choices.thresholds, chosen.level)
    counts = {
        place: {name: each[name] for name in [*NO_COUNTS, "note"]} for place, each in found.items()
    }
    if "risks" in facts:
        for place, each in counts.items():
            each["risk_column"] = str(names[place.horizon])
            each["base_risk_column"] = str(others[place.horizon]) if others else ""
    variables |= axes.variables(axes.stack_each(counts))
    trained = model if isinstance(model, xr.Dataset) else None
    variables |= describe_cohorts(data, study, predictors, trained)
    facts = study.recorded(data) | facts | {"direction": "fitted"}
    provenance = ValidationProvenance(
        analysis="validate",
        thresholds=choices.asked,
        cohort=cohort and str(cohort),
        development=development and str(development),
        external=bool(external),
        **facts,
    )
    return result_of(study, base, provenance, variables, **labels)


def _column_names(given: Any) -> list[str]:
    names = as_list(given) if isinstance(given, str | list | tuple) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError("This takes the result of cw.combine, or the name of a column of risks.")
    return names


def _defaults_from(model: xr.Dataset) -> dict[str, Any]:
    """The options that the model was judged with in its own cohort."""
    made = ModelProvenance.of(model)
    horizon = made.horizon
    if isinstance(horizon, Mapping):
        outcomes = np.atleast_1d(model["outcome"].values).tolist()
        horizon = {name: horizon.get(str(name), "auto") for name in outcomes}
    follow_up = model.attrs.get("follow_up", "all")  # Version 0.1.0 fitted all follow-up.
    return {
        "measure": made.measure,
        "method": made.method,
        "horizon": horizon,
        "follow_up": follow_up,
    }


def _risk_horizon(cell: Cell, unit: str, latest: float) -> float:
    """The time of the risks: the horizon that was asked for, or else a round time.

    That one is no later than `latest`, and a tenth of the subjects were followed to it.
    """
    if not cell.estimator.automatic and np.isfinite(cell.estimator.horizon):
        return cell.estimator.horizon
    time = cell.outcome.time[cell.outcome.weight > 0]
    if not len(time):
        return np.nan
    last = min(cell.estimator.horizon, latest, np.quantile(time, 1 - STILL_FOLLOWED))
    return regular(0.0, last, unit)[0].max(initial=0.0) or last


def _with_shared_horizons(
    data: xr.Dataset, options: Options, sources: Sequence[ScoredOutcome | GivenRisks]
) -> Options:
    """Fix each time that was left open on all subjects together, so that groups can be compared."""
    if isinstance(options.horizon, list):
        return options
    study, horizons = study_of(data, replace(options, by=())), {}
    for cell, unit in zip(study.cells, time_units(data), strict=True):
        number = cell.place.outcome
        if study.timed[number] and not cell.outcome.has_entry and sources[number].fitted:
            horizons[study.outcomes[number]] = _risk_horizon(cell, unit, sources[number].last_time)
    is_open = isinstance(options.horizon, dict) or options.horizon in ("auto", None)
    return replace(options, horizon=horizons) if horizons and is_open else options


@dataclass(frozen=True)
class _Validation:
    """One model, judged on one outcome in one group at one horizon."""

    cell: Cell
    base: Base  # with no covariates; it reads the outcome
    source: ScoredOutcome | GivenRisks
    options: Options
    choices: RiskChoices
    unit: str

    def run(self) -> Found:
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
        """The coefficient of the linear predictor, as the only term of the outcome's own model."""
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
            found["risk_horizon"] = horizon = _risk_horizon(cell, self.unit, source.last_time)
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
