"""What the analyses of this family share: their options, and the base model in a study's cell."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.estimates import outcome_counts
from concordwidgets.analysis.models.base import Base
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.study.options import Options, parse_options
from concordwidgets.analysis.study.study import Cell, Study, study_of
from concordwidgets.analysis.time_axis import regular
from concordwidgets.data.messages import listed
from concordwidgets.data.survey import survey_of
from concordwidgets.engine.concordance.outcome import sort_outcome
from concordwidgets.engine.concordance.pair_weights import PairWeights, count_subjects, pair_weights
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.engine.inference.t_tests import logit_limits, standard_error
from concordwidgets.engine.models.fit import Sample
from concordwidgets.engine.models.gains import Judge
from concordwidgets.engine.models.likelihoods import Logistic, count_events
from concordwidgets.engine.models.risk import FollowUp
from concordwidgets.engine.models.terms import learn
from concordwidgets.runtime.errors import InputError, Remedy

# The options of `concordance` that have no meaning beside a fitted model, with the reason.
NOT_FOR_MODELS = {
    "direction": InputError("A model finds each marker's direction itself."),
    "adjust": InputError("The base model is the adjustment.", Remedy("name its terms", "base")),
}
_ONE_MODEL = "A combined score is one model for all subjects."
NOT_FOR_ONE_SCORE = NOT_FOR_MODELS | {
    "by": InputError(_ONE_MODEL, Remedy("select one group", "subgroup", "data.where(...)")),
    "strata": InputError(_ONE_MODEL, Remedy("make the strata a term of the base model", "base")),
    "censoring_by": InputError("A combined score is judged with one censoring curve."),
    "missing": InputError("A combined score fills in a missing marker with its median."),
}
COUNTS = {
    **dict.fromkeys(("n", "events"), np.int64),
    **dict.fromkeys(("effective_events", "horizon_used"), np.float64),
    "horizon_cut": np.bool_,
}


def options_without(refused: Mapping[str, InputError], keywords: dict[str, Any]) -> Options:
    """The options, of which those that are `refused` may only have their defaults."""
    options, defaults = parse_options(keywords), Options()
    for name, error in refused.items():
        given, default = getattr(options, name), getattr(defaults, name)
        if type(given) is not type(default) or given != default:
            raise InputError(error.problem, *error.remedies)
    return options


def sample_of(base: Base, cell: Cell) -> Sample:
    """The cell's subjects who have the base, numbered within its group."""
    outcome, stratum = cell.outcome, None
    weight = np.append(outcome.weight, 0.0)[outcome.position]  # which is -1 for the absent
    if outcome.has_strata:
        stratum = outcome.stratum[outcome.position]
    return base.sample(cell.place.outcome, weight, stratum, cell.group.subjects)


def judge_of(cell: Cell, sample: Sample, timed: bool, reweight: np.ndarray | None = None) -> Judge:
    """The comparable pairs among the subjects of `sample`, their weights times any `reweight`."""
    measured = None
    if reweight is not None or len(sample.subjects) < np.count_nonzero(cell.outcome.position >= 0):
        measured = np.zeros(len(cell.outcome.position))
        measured[sample.subjects] = 1.0 if reweight is None else reweight
    pairs = pair_weights(cell.outcome, measured, cell.estimator)
    return Judge(pairs, sample.subjects, -1 if timed else 1)


def counts_of(sample: Sample, pairs: PairWeights, timed: bool) -> dict[str, Any]:
    """`events` are those of the model, in all of follow-up, or the yeses of a yes/no outcome."""
    likelihood, counts = sample.likelihood, count_subjects(pairs)
    events = count_events(likelihood)
    if isinstance(likelihood, Logistic):
        events = int(likelihood.y.sum())
    return {
        "n": len(sample.subjects),
        "events": events,
        "effective_events": counts["effective_events"],
        "horizon_used": counts["horizon_used"] if timed else np.nan,
        "horizon_cut": bool(timed and counts["horizon_cut"]),
    }


def recorded_base(base: Base) -> dict[str, Any]:
    """The fields of a result's provenance that describe the base model."""
    forms = {}
    for each in base.covariates:
        known = each.among(np.flatnonzero(each.codes >= 0))
        curved = len(known.codes) and learn(known, np.ones(len(known.codes))).knots
        forms[each.name] = "categories" if each.categorical else "spline" if curved else "line"
    names = {"base": base.names, "categorical": base.categorical, "linear": base.linear}
    return names | {"forms": forms or None, "limited_base": base.limited, "direction": "fitted"}


def result_of(
    study: Study,
    base: Base,
    provenance: ModelProvenance,
    variables: dict[str, xr.Variable],
    **new_dims: np.ndarray,
) -> xr.Dataset:
    """The Dataset, with the kind of model that each outcome got."""
    models = np.array([base.model(outcome) for outcome in range(len(base.outcomes))], object)
    axes = replace(study.axes, added=study.axes.added | {"model": xr.Variable("outcome", models)})
    return axes.result(provenance, variables | outcome_counts(study), **new_dims)


def one_score_study(data: xr.Dataset, options: Options) -> Study:
    """The study of a combined score, which has one cell for each outcome."""
    if isinstance(options.horizon, list):
        raise InputError(
            "A combined score is judged at one horizon.", Remedy("give one", "horizon")
        )
    return study_of(data, options)


def refuse_subsamples(data: xr.Dataset, markers: list[Any]) -> None:
    survey = survey_of(data)
    if survey and (own := [name for name in markers if name in survey.marker_weights]):
        raise InputError(
            f"A combined score has one set of weights, and {listed(own)} has its own.",
            Remedy("make the subsample's weights those of the whole survey", "survey"),
        )


def judge_within(
    cell: Cell, base: Base, sample: Sample, horizon: float
) -> Callable[[np.ndarray], Judge]:
    """From each row's fold, the pairs within the folds, all up to one horizon."""
    number, subjects = cell.place.outcome, sample.subjects
    estimator = replace(cell.estimator, horizon=horizon, automatic=False)

    def judge(fold: np.ndarray) -> Judge:
        time, stratum = np.full(len(base.response), np.nan), np.zeros(len(base.response), np.intp)
        time[subjects], stratum[subjects] = base.response[subjects, number], fold
        status = np.ascontiguousarray(base.status[:, number])
        outcome = sort_outcome(time, status, cell.group.sampling, stratum, entry=base.entry[number])
        return Judge(
            pair_weights(outcome, None, estimator), subjects, -1 if base.timed[number] else 1
        )

    return judge


def risk_times(cell: Cell, follow_up: FollowUp, used: float, unit: str) -> tuple[float, np.ndarray]:
    """The time of a risk, and equal steps through follow-up that include it.

    Unless a horizon was asked for, it is a round time to which a tenth of the subjects were
    followed. So none of these times is a subject's own.
    """
    first = 0.0 if follow_up.entry is None else max(follow_up.entry.min(), 0.0)
    if cell.estimator.automatic or np.isinf(cell.estimator.horizon):
        last = min(used, np.quantile(follow_up.time, 0.9))
        used = regular(first, last, unit)[0].max(initial=0.0) or last
    return used, np.sort(np.append(regular(first, follow_up.time.max(), unit)[1], used))


def score_variables(
    c: np.ndarray,
    c_variance: np.ndarray,
    gain: np.ndarray,
    gain_variance: np.ndarray,
    df: np.ndarray,
    level: float,
) -> dict[str, np.ndarray]:
    """Scores' C, with limits on the logit scale, and their gains with the paired limits."""
    t, c_se, gain_se = (
        critical_value((1 - level) / 2, df),
        standard_error(c_variance),
        np.sqrt(gain_variance),
    )
    c_low, c_high = logit_limits(c, t * c_se)
    return {
        **{"c": c, "c_se": c_se, "c_low": c_low, "c_high": c_high},
        **{"gain": gain, "gain_se": gain_se},
        **{"gain_low": gain - t * gain_se, "gain_high": gain + t * gain_se},
    }
