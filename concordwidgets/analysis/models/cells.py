"""What the analyses with models share: their options, each cell's subjects, and their result.

A cell is one outcome, in one group of `by=`, at one horizon. Each cell has models of its own.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.estimates import outcome_counts
from concordwidgets.analysis.models.base import Base
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.study.axes import Variables
from concordwidgets.analysis.study.options import Options, parse_options
from concordwidgets.analysis.study.study import Cell, Study
from concordwidgets.engine.concordance.pair_weights import count_subjects, pair_weights
from concordwidgets.engine.models.fit import Sample
from concordwidgets.engine.models.gains import ScoreEvaluator
from concordwidgets.engine.models.likelihoods import Logistic, count_events
from concordwidgets.engine.models.terms import FULL, Rule, learn_terms
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.status import EVENT

# The options of `concordance` that have no meaning beside a fitted model, with the reason.
NOT_FOR_MODELS = {
    "direction": InputError("A model finds each marker's direction itself."),
    "adjust": InputError("The base model is the adjustment.", Remedy("name its terms", "base")),
}
PLENTY_OF_EVENTS = 10**6
NO_COUNTS = {
    "n": 0,
    "events": 0,
    "effective_events": np.nan,
    "horizon_used": np.nan,
    "horizon_cut": False,
}


def options_without(refused: Mapping[str, InputError], keywords: dict[str, Any]) -> Options:
    """Parse the options, of which those that are `refused` may only have their defaults."""
    options, defaults = parse_options(keywords), Options()
    for name, error in refused.items():
        given, default = getattr(options, name), getattr(defaults, name)
        if type(given) is not type(default) or given != default:
            raise InputError(error.problem, *error.remedies)
    return options


def fitted_until(cell: Cell, options: Options) -> float:
    """Give the time at which a fit censors follow-up: a horizon that the user gave, if any."""
    if options.follow_up == "all" or cell.estimator.automatic:
        return np.inf
    return cell.estimator.horizon


def sample_of(base: Base, cell: Cell, until: float = np.inf, cause: int = EVENT) -> Sample:
    """Select the cell's subjects who have the base, numbered within its group."""
    outcome, stratum = cell.outcome, None
    weight = np.append(outcome.weight, 0.0)[outcome.position]  # which is -1 for the absent
    if outcome.has_strata:
        stratum = outcome.stratum[outcome.position]
    return base.sample(cell.place.outcome, weight, stratum, cell.group.subjects, until, cause)


def make_evaluator(
    cell: Cell, sample: Sample, timed: bool, reweight: np.ndarray | None = None
) -> tuple[ScoreEvaluator, dict[str, Any]]:
    """Find the comparable pairs of `sample`, with weights times any `reweight`, and its counts.

    `events` are those to which the model is fitted, or the yeses of a yes/no outcome.
    """
    measured = None
    if reweight is not None or len(sample.subjects) < np.count_nonzero(cell.outcome.position >= 0):
        measured = np.zeros(len(cell.outcome.position))
        measured[sample.subjects] = 1.0 if reweight is None else reweight
    pairs = pair_weights(cell.outcome, measured, cell.estimator)
    fitted, counts = sample.likelihood, count_subjects(pairs)
    return ScoreEvaluator(pairs, sample.subjects, -1 if timed else 1), {
        "n": len(sample.subjects),
        "events": int(fitted.y.sum()) if isinstance(fitted, Logistic) else count_events(fitted),
        "effective_events": counts["effective_events"],
        "horizon_used": counts["horizon_used"] if timed else np.nan,
        "horizon_cut": bool(timed and counts["horizon_cut"]),
    }


def recorded_base(base: Base, rule: Rule = FULL) -> dict[str, Any]:
    """Give the fields of a result's provenance that describe the base model.

    A form is the one that the covariate takes where there are events enough.
    """
    forms = {}
    for each in base.covariates:
        known = each.among(np.flatnonzero(each.codes >= 0))
        if not len(known.codes):
            continue
        (term,) = learn_terms([known], np.ones(len(known.codes)), PLENTY_OF_EVENTS, rule)
        forms[each.name] = term.form
    names = {"base": base.names, "categorical": base.categorical, "linear": base.linear}
    return names | {"forms": forms or None, "limited_base": base.limited, "direction": "fitted"}


def result_of(
    study: Study,
    base: Base,
    provenance: ModelProvenance,
    variables: Variables,
    **new_dims: np.ndarray,
) -> xr.Dataset:
    """Assemble the Dataset, with the kind of model that each outcome got."""
    models = np.array([base.model(outcome) for outcome in range(len(base.outcomes))], object)
    axes = replace(study.axes, added=study.axes.added | {"model": xr.Variable("outcome", models)})
    return axes.result(provenance, variables | outcome_counts(study), **new_dims)
