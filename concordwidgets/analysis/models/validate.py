"""A combined score, frozen, on another cohort."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, Base
from concordwidgets.analysis.models.cells import (
    NOT_FOR_ONE_SCORE,
    counts_of,
    judge_of,
    one_score_study,
    options_without,
    refuse_subsamples,
    result_of,
    risk_times,
    sample_of,
    score_variables,
)
from concordwidgets.analysis.models.frozen import Frozen, read_markers
from concordwidgets.analysis.models.overlap import overlaps, row_hashes
from concordwidgets.analysis.models.predict import check_horizon, outcomes_of
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.study.options import takes_options
from concordwidgets.analysis.study.study import Cell
from concordwidgets.data import layout
from concordwidgets.data.messages import listed, shown
from concordwidgets.data.times import time_units
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.inference.student import critical_value, two_sided_p
from concordwidgets.engine.inference.t_tests import logit_limits, standardise
from concordwidgets.engine.models.added import Baseline
from concordwidgets.engine.models.calibration import (
    MOST_GROUPS,
    Observed,
    observed_by,
    risk_groups,
    weighted_mean,
)
from concordwidgets.engine.models.fit import Sample
from concordwidgets.engine.models.gains import paired
from concordwidgets.engine.models.likelihoods import count_events
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import InputError, NoFit, Remedy
from concordwidgets.runtime.status import COMPETING
from concordwidgets.runtime.threads import serial_blas

_ENDS = ("", "_low", "_high")
NUMBERS = (
    *("base_c", "c", "c_se", "c_low", "c_high", "gain", "gain_se", "gain_low", "gain_high", "p"),
    *(f"{name}{end}" for name in ("slope", "observed_to_expected") for end in _ENDS),
    *("observed", "expected", "brier", "brier_null", "brier_scaled", "risk_horizon"),
)
BY_RISK_GROUP = ("group_n", "group_predicted", *(f"group_observed{end}" for end in _ENDS))
# A marker whose mean normal score has moved so far was probably measured on another scale.
# So was a term of the base whose median has moved so many times the span of its knots.
FAR = 1.5


@takes_options
def validate(
    model: xr.Dataset, data: xr.Dataset, *, rescale: bool = False, **options: Any
) -> xr.Dataset:
    """Apply a combined score, frozen, to other subjects: its discrimination and calibration.

    Parameters
    ----------
    model
        From `combine`, whose `measure`, `method` and `horizon` are the defaults here.
    data
        Another cohort, with the model's outcomes, base and kept markers under the same names.
        It is an error if it holds the subjects that the model was fitted to.
    rescale
        Rank each marker within this cohort, and not against the model's, for an assay on another
        scale. That also hides any real difference between the cohorts' levels.

    Returns
    -------
    xarray.Dataset
        On `outcome`: `base_c`, `c` and `gain` with limits, and the paired test's `p`; the
        calibration `slope` and `observed_to_expected` with limits; `observed` and `expected` at
        `risk_horizon`; `brier`, `brier_null` and `brier_scaled`. On `risk_group`:
        `group_predicted` and `group_observed`, which `plots.calibration` draws.

    Notes
    -----
    Neither score was fitted to these subjects, so the ordinary paired test is valid. The slope is
    the score's coefficient when it is the only term of a model. The Brier score is the mean of
    (event - risk)^2, weighted for censoring; `brier_null` gives everyone the observed risk, and
    `brier_scaled` is 1 - brier/brier_null. For least squares these are mean squared errors.

    References
    ----------
    Royston and Altman (2013). External validation of a Cox prognostic model: principles and
    methods. BMC Medical Research Methodology 13, 33. Graf, Schmoor, Sauerbrei and Schumacher
    (1999). Assessment and comparison of prognostic classification schemes for survival data.
    Statistics in Medicine 18, 2529-2545.
    """
    parts, made = list(outcomes_of(model)), ModelProvenance.of(model)
    data = _same_outcomes([part for part, _ in parts], layout.validate(data))
    horizon = made.horizon
    if isinstance(horizon, dict):
        horizon = {name: horizon.get(str(name), "auto") for name in data.get_index("outcome")}
    defaults = {"measure": made.measure, "method": made.method, "horizon": horizon}
    chosen = options_without(NOT_FOR_ONE_SCORE, defaults | options)
    study, base = one_score_study(data, chosen), Base(data, made.base)
    kept = {name for _, frozen in parts if frozen for name in frozen.grids}
    refuse_subsamples(data, [*base.markers, *kept])

    found = {}
    with serial_blas():
        for cell, (part, frozen) in zip(study.cells, parts, strict=True):
            found[cell.place] = _outcome(data, base, cell, part, frozen, rescale, chosen.level)
    variables = {
        name: study.axes.variable(array, *["risk_group"] * (name in BY_RISK_GROUP))
        for name, array in study.axes.stack_each(found).items()
    }
    facts = study.recorded(data) | {name: getattr(made, name) for name in ("base", "forms", "keep")}
    facts |= {"direction": "fitted", "markers": len(kept), "limited_base": base.limited}
    provenance = ModelProvenance(analysis="validate", rescale=rescale, **facts)
    return result_of(study, base, provenance, variables, risk_group=np.arange(MOST_GROUPS) + 1)


def _same_outcomes(parts: list[xr.Dataset], data: xr.Dataset) -> xr.Dataset:
    names, known = [part["outcome"].item() for part in parts], data.get_index("outcome")
    if absent := [name for name in names if name not in known]:
        raise InputError(
            f"The model predicts {listed(absent)}, but these subjects have {listed(known)}.",
            Remedy("give the same outcome the same name"),
            Remedy("validate only some of the model's", "outcomes", "model.sel(outcome=...)"),
        )
    data = data.sel(outcome=names)
    for name, part, unit in zip(names, parts, time_units(data), strict=True):
        if unit and (own := time_units(part)[0]) not in ("", unit):
            raise InputError(
                f"The model of {shown(name)} counts time in {own}, and these subjects in {unit}.",
                Remedy(f"give their times in {own}"),
            )
    return data


def _outcome(
    data: xr.Dataset,
    base: Base,
    cell: Cell,
    part: xr.Dataset,
    frozen: Frozen | None,
    rescale: bool,
    level: float,
) -> dict[str, Any]:
    number, name, sample = cell.place.outcome, shown(part["outcome"].item()), sample_of(base, cell)
    rows, timed = sample.subjects, bool(base.timed[number])
    judge = judge_of(cell, sample, timed)
    found: dict[str, Any] = dict.fromkeys(NUMBERS, np.nan) | counts_of(sample, judge.pairs, timed)
    found |= {each: np.full(MOST_GROUPS, np.nan) for each in BY_RISK_GROUP}
    if frozen is None or not count_events(sample.likelihood):
        why = (
            cell.note or "There are no events."
            if frozen
            else f"There is no model. {part['note'].item()}"
        )
        return found | {"note": why}
    if base.model(number) != frozen.model:
        raise InputError(f"{name} had a {frozen.model} model, but here it is of another kind.")

    weight = np.bincount(rows, sample.likelihood.weight, len(base.response))
    columns = frozen.columns(data, weight if rescale else None).take(rows, axis=1)
    if overlaps(
        part["fingerprint"].item(), row_hashes(data, base, number, sample, list(frozen.grids))
    ):
        raise InputError(
            f"The model of {name} was fitted to these subjects, or to many of them, so they cannot "
            "validate it. Its own cross-validated results are the honest ones for them.",
            Remedy("use another cohort"),
        )
    scores = frozen.scores(columns)
    notes = [NOTES[judge.pairs.note], *_value_notes(data, frozen, rows, columns)]
    if timed and frozen.hazards[1].any() != (base.status[rows, number] == COMPETING).any():
        notes.append("Only one of the two cohorts has competing events, so their risks may differ.")
    c = judge.concordance(scores[:2])
    gain, variance, df = paired(c[:1], c[1:])
    variables = score_variables(c.value[:1], c.variance_and_df()[0][:1], gain, variance, df, level)
    found |= {name: value[0] for name, value in variables.items()} | {"base_c": c.value[1]}
    found["p"] = two_sided_p(standardise(gain, variance)["statistic"], df)[0]

    try:
        baseline = Baseline(replace(sample, covariates=[]), judge)
        if timed and base.entry[number] is not None:
            notes.append("Under delayed entry there is no risk by one horizon to calibrate.")
        else:
            observed = _observed(base, cell, sample, part, frozen, found["horizon_used"])
            predicted = frozen.predicted(scores, observed.horizon)
            found |= _calibration(observed, predicted, baseline, frozen.model, level)
        slope = baseline.coefficient(baseline.with_marker(scores[0] - scores[0].mean()))
        margin = critical_value((1 - level) / 2, slope["df"]) * slope["coefficient_se"]
        found |= _with_limits("slope", slope["coefficient"] + margin * np.array([0, -1, 1]))
    except NoFit as failure:
        notes.append(f"No calibration slope. {failure}")
    return found | {"note": " ".join(filter(None, notes))}


def _value_notes(
    data: xr.Dataset, frozen: Frozen, rows: np.ndarray, columns: np.ndarray
) -> list[str]:
    names = np.array(list(frozen.grids), object)
    measured = np.isfinite(read_markers(data, names.tolist())[0][:, rows]).sum(axis=1)
    if not measured.all():
        raise InputError(
            f"No subject has a value of {listed(names[measured == 0])}, which the model needs."
        )
    notes, shift = [], columns[len(columns) - len(names) :].sum(axis=1) / measured
    far = names[np.abs(shift) > FAR].tolist()
    for term in (term for term in frozen.terms if term.knots):
        median = np.median(columns[frozen.labels.index(term.name)])  # less the model's own
        if abs(median) > FAR * (term.knots[2] - term.knots[0]):
            far.append(term.name)
    if far:
        notes.append(f"The levels of {listed(far)} are far from the model's: check the units.")
    if filled := int((len(rows) - measured).sum()):
        notes.append(f"{filled:,} missing marker values counted as the median.")
    return notes


def _observed(
    base: Base, cell: Cell, sample: Sample, part: xr.Dataset, frozen: Frozen, used: float
) -> Observed:
    follow_up = base.follow_up(cell.place.outcome, sample.subjects)
    weight = sample.likelihood.weight
    if not isinstance(sample.likelihood, Cox):
        return Observed(sample.likelihood.y, np.ones(len(weight)), weight)
    if cell.estimator.automatic or np.isinf(cell.estimator.horizon):
        used = min(used, frozen.times[-1])
    horizon = risk_times(cell, follow_up, used, time_units(part)[0])[0]
    check_horizon(part, frozen, horizon)
    return observed_by(follow_up, weight, horizon)


def _calibration(
    observed: Observed, predicted: np.ndarray, baseline: Baseline, model: str, level: float
) -> dict[str, Any]:
    def margin(influence: np.ndarray) -> float:
        variance, df = baseline.by_design(influence)
        return float(critical_value((1 - level) / 2, df) * variance**0.5) if variance else np.nan

    mean, influence = observed.mean()
    expected, expected_influence = weighted_mean(predicted, observed.weight)
    brier, null = observed.brier(predicted), observed.brier(mean)
    found: dict[str, Any] = {
        "observed": mean,
        "expected": expected,
        "brier": brier,
        "brier_null": null,
    }
    found["brier_scaled"] = 1 - brier / null if null else np.nan
    found["risk_horizon"] = observed.horizon if model == COX else np.nan
    if model != LEAST_SQUARES and mean > 0 and expected > 0:
        on_log_scale = margin(influence / mean - expected_influence / expected)
        ratio = mean / expected * np.exp([0, -on_log_scale, on_log_scale])
        found |= _with_limits("observed_to_expected", ratio)

    groups = np.full((MOST_GROUPS, len(BY_RISK_GROUP)), np.nan)
    events = len(predicted) if model == LEAST_SQUARES else int(observed.y.sum())
    for k, rows in enumerate(risk_groups(predicted, events)):
        mean, influence = observed.mean(rows)
        reach = margin(influence)
        limits = (
            (mean - reach, mean + reach) if model == LEAST_SQUARES else logit_limits(mean, reach)
        )
        groups[k] = (
            len(rows),
            weighted_mean(predicted[rows], observed.weight[rows])[0],
            mean,
            *limits,
        )
    return found | dict(zip(BY_RISK_GROUP, groups.T, strict=True))


def _with_limits(name: str, values: np.ndarray) -> dict[str, float]:
    return {f"{name}{end}": value for end, value in zip(_ENDS, values, strict=True)}
