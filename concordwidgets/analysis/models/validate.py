"""A combined score, frozen, on another cohort."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, Base
from concordwidgets.analysis.models.cells import options_without, result_of
from concordwidgets.analysis.models.cohort import (
    Cohort,
    labelled,
    one_score_study,
    score_variables,
)
from concordwidgets.analysis.models.combine import NOT_FOR_ONE_SCORE
from concordwidgets.analysis.models.inputs import refuse_subsamples
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.models.scoring import ScoredOutcome, score_cohort
from concordwidgets.analysis.study.options import takes_options
from concordwidgets.data.times import time_units
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.inference.student import critical_value, two_sided_p
from concordwidgets.engine.inference.t_tests import logit_limits, standardise
from concordwidgets.engine.models.added import CauseModel
from concordwidgets.engine.models.calibration import (
    MOST_GROUPS,
    Observed,
    observed_by,
    risk_groups,
    weighted_mean,
)
from concordwidgets.engine.models.likelihoods import count_events
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.threads import serial_blas

_ENDS = ("", "_low", "_high")
NUMBERS = (
    *("base_c", "c", "c_se", "c_low", "c_high", "gain", "gain_se", "gain_low", "gain_high", "p"),
    *(f"{name}{end}" for name in ("slope", "observed_to_expected") for end in _ENDS),
    *("observed", "expected", "brier", "brier_null", "brier_scaled", "risk_horizon"),
)
BY_RISK_GROUP = ("group_n", "group_predicted", *(f"group_observed{end}" for end in _ENDS))


@takes_options
def validate(
    model: xr.Dataset,
    data: xr.Dataset,
    *,
    rescale: bool = False,
    accept: Any = None,
    **options: Any,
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
    accept
        The predictors whose levels may be far from those of the model's cohort.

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
    data, scored = score_cohort(model, data, rescale, accept, options.get("weights"))
    made = ModelProvenance.of(model)
    horizon = made.horizon
    if isinstance(horizon, dict):
        horizon = {name: horizon.get(str(name), "auto") for name in data.get_index("outcome")}
    defaults = {"measure": made.measure, "method": made.method, "horizon": horizon}
    chosen = options_without(NOT_FOR_ONE_SCORE, defaults | options)
    study, base = one_score_study(data, chosen), Base(data, made.base)
    kept = {name for each in scored for name in each.markers}
    refuse_subsamples(data, [*base.markers, *kept])

    found = {}
    with serial_blas():
        for cell, each in zip(study.cells, scored, strict=True):
            cohort = Cohort(data, base, cell)
            found[cell.place] = dict.fromkeys(NUMBERS, np.nan) | cohort.counts
            found[cell.place] |= dict.fromkeys(BY_RISK_GROUP, np.full(MOST_GROUPS, np.nan))
            found[cell.place] |= _outcome(cohort, each, chosen.level)
    variables = labelled(study, found, risk_group=BY_RISK_GROUP)
    facts = study.recorded(data) | {name: getattr(made, name) for name in ("base", "forms", "keep")}
    facts |= {"direction": "fitted", "markers": len(kept), "limited_base": base.limited}
    provenance = ModelProvenance(analysis="validate", rescale=rescale, **facts)
    return result_of(study, base, provenance, variables, risk_group=np.arange(MOST_GROUPS) + 1)


def _outcome(cohort: Cohort, scored: ScoredOutcome, level: float) -> dict[str, Any]:
    """The variables that can be had for one outcome."""
    if not scored.fitted:
        return {"note": scored.notes[0]}
    if not count_events(cohort.sample.likelihood):
        return {"note": cohort.cell.note or "There are no events."}
    judge, timed = cohort.judge, scored.kind == COX
    notes, scores = [NOTES[judge.pairs.note], *scored.notes], scored.scores[::-1, cohort.rows]
    gains = judge.gains(scored.ranking(cohort.counts["horizon_used"])[:, cohort.rows])
    found: dict[str, Any] = score_variables(gains, level)[0]
    found["p"] = two_sided_p(standardise(gains.gain, gains.gain_variance)["statistic"], gains.df)[1]

    try:
        sampling = judge.pairs.outcome.sampling.of(cohort.rows)
        baseline = CauseModel(replace(cohort.sample, covariates=[]), sampling, "larger")
        if timed and cohort.follow_up.entry is not None:
            notes.append("Under delayed entry there is no risk by one horizon to calibrate.")
        else:
            found |= _calibration(cohort, scored, level)
        slope = baseline.estimate_together((scores[0] - scores[0].mean())[None]).summary()
        found |= _with_limits("slope", np.concatenate([slope.value, *slope.limits(level)]))
    except NoFit as failure:
        notes.append(f"No calibration slope. {failure}")
    return found | {"note": " ".join(filter(None, notes))}


def _calibration(cohort: Cohort, scored: ScoredOutcome, level: float) -> dict[str, Any]:
    """Observed (O) against expected (E), overall and in groups of predicted value.

    The influence on log(O/E) is that on O over O, less that on E over E.
    """

    def margin(influence: np.ndarray) -> float:
        variance, df = cohort.judge.by_design(influence)
        return float(critical_value((1 - level) / 2, df) * variance**0.5) if variance else np.nan

    likelihood, weight = cohort.sample.likelihood, cohort.weight
    is_risk = scored.kind != LEAST_SQUARES
    if isinstance(likelihood, Cox):
        unit = time_units(cohort.data)[cohort.cell.place.outcome]
        horizon = cohort.risk_times(unit, latest=scored.last_time)[0]
        observed = observed_by(cohort.follow_up, weight, horizon)
    else:
        observed = Observed(likelihood.y, np.ones(len(weight)), weight)
    predicted = scored.risks(observed.horizon)[1, cohort.rows]
    mean, influence = observed.mean()
    expected, expected_influence = weighted_mean(predicted, weight)
    brier, null = observed.brier(predicted), observed.brier(mean)
    found = {"observed": mean, "expected": expected, "risk_horizon": observed.horizon}
    found |= {"brier": brier, "brier_null": null}
    found["brier_scaled"] = 1 - brier / null if null else np.nan
    if is_risk and mean > 0 and expected > 0:
        on_log_scale = margin(influence / mean - expected_influence / expected)
        ratio = mean / expected * np.exp([0, -on_log_scale, on_log_scale])
        found |= _with_limits("observed_to_expected", ratio)

    groups = np.full((MOST_GROUPS, len(BY_RISK_GROUP)), np.nan)
    events = int(observed.y.sum()) if is_risk else len(predicted)
    for k, rows in enumerate(risk_groups(predicted, events)):
        mean, influence = observed.mean(rows)
        reach = margin(influence)
        limits = logit_limits(mean, reach) if is_risk else (mean - reach, mean + reach)
        groups[k] = len(rows), np.average(predicted[rows], weights=weight[rows]), mean, *limits
    return found | dict(zip(BY_RISK_GROUP, groups.T, strict=True))


def _with_limits(name: str, values: np.ndarray) -> dict[str, float]:
    return {f"{name}{end}": value for end, value in zip(_ENDS, values, strict=True)}
