"""`validate`: a frozen model, or risks from elsewhere, judged in a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import Base, Names
from concordwidgets.analysis.models.cells import (
    NO_COUNTS,
    NOT_FOR_MODELS,
    options_without,
    result_of,
)
from concordwidgets.analysis.models.description import describe_cohorts
from concordwidgets.analysis.models.given_risks import GivenRisks, read_given_risks
from concordwidgets.analysis.models.inputs import refuse_subsamples
from concordwidgets.analysis.models.performance import (
    SCALES,
    VARIABLES,
    Performance,
    Source,
    choose_risk_horizon,
)
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.models.risk_variables import (
    label_findings,
)
from concordwidgets.analysis.models.risks import RiskChoices
from concordwidgets.analysis.models.scoring import score_cohort
from concordwidgets.analysis.provenance import as_json, made_by
from concordwidgets.analysis.study.options import Options, takes_options_but
from concordwidgets.analysis.study.study import study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.labels import Labels, merge_labels, read_labels
from concordwidgets.data.layout import covariate_names
from concordwidgets.data.times import time_units
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.threads import serial_blas

NOT_FOR_VALIDATION = NOT_FOR_MODELS | {
    "missing": InputError("A model fills in a missing marker with its median."),
}
WITHOUT_EFFECT = ("categorical", "linear", "correction", "seed", "progress")


@dataclass(frozen=True, kw_only=True)
class ValidationProvenance(ModelProvenance):
    risks: Sequence[str] = as_json()  # the columns of given risks; `base` has those of `versus`
    cohort: str | None = None
    development: str | None = None
    external: bool | None = None
    accept: Sequence[str] = as_json()


@records_subjects("base", "risks", each_marker=False)
@takes_options_but(*NOT_FOR_VALIDATION, *WITHOUT_EFFECT)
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
    if isinstance(model, xr.Dataset) and made_by(model) == "combine":
        applied = _apply_model(model, data, versus, rescale, accept, options)
    elif rescale or accept:
        raise InputError("Given risks are taken as they are, with no markers to rescale.")
    else:
        applied = _read_risks(model, data, versus, options)
    data, chosen = applied.data, applied.options
    refuse_subsamples(data, [name for each in applied.predictors for name in each])
    if chosen.by:
        chosen = _with_shared_horizons(data, chosen, applied.sources)

    study, base, units = study_of(data, chosen), Base(data, None), time_units(data)
    found, plain = {}, {}
    with serial_blas():
        for cell in study.cells:
            place = cell.place
            source = applied.sources[place.horizon if applied.model is None else place.outcome]
            performance = Performance(cell, base, source, chosen, choices, units[place.outcome])
            found[place] = performance.estimate()
            plain[place] = {name: found[place][name] for name in (*NO_COUNTS, "note")}
            if isinstance(source, GivenRisks):
                plain[place] |= {"risk_column": source.name, "base_risk_column": source.versus}

    axes = study.axes
    variables, labels = label_findings(axes, found, VARIABLES, choices.thresholds, chosen.level)
    variables |= axes.variables(axes.stack_each(plain))
    variables |= describe_cohorts(data, study, applied.predictors, applied.model)
    facts: dict[str, Any] = study.recorded(data) | applied.facts | {"direction": "fitted"}
    provenance = ValidationProvenance(
        analysis="validate",
        thresholds=choices.asked,
        cohort=None if cohort is None else str(cohort),
        development=None if development is None else str(development),
        external=bool(external),
        scales=SCALES,
        **facts,
    )
    result = result_of(study, base, provenance, variables, **labels)
    return result.assign_attrs(_complete_labels(applied, rescale).as_attrs())


class _Applied(NamedTuple):
    """A model's risks for a cohort, or the given ones."""

    data: xr.Dataset  # blank for the subjects who have no risk
    options: Options
    sources: Sequence[Source]  # by outcome for a model, and by horizon for given risks
    predictors: list[list[Any]]  # by outcome
    facts: dict[str, Any]  # for the provenance
    model: xr.Dataset | None = None


def _complete_labels(applied: _Applied, rescale: bool) -> Labels:
    """Give the cohort's labels and units, and the model's for its variables that have none."""
    data, own = applied.data, read_labels(applied.data)
    if applied.model is None:
        return own
    known = read_labels(applied.model)
    outcomes, markers = (set(map(str, data.get_index(dim))) for dim in ("outcome", "biomarker"))
    used = outcomes | {str(name) for each in applied.predictors for name in each}
    same_scale = used - markers if rescale else used  # A rescaled assay may have any unit.
    labels = {name: x for name, x in known.labels.items() if name in used} | dict(own.labels)
    units = {name: x for name, x in known.units.items() if name in same_scale} | dict(own.units)
    names = {*outcomes, *markers, *covariate_names(data)}
    return merge_labels(names, Labels(labels, units), None, None)


def _apply_model(
    model: xr.Dataset,
    data: xr.Dataset,
    versus: Names,
    rescale: bool,
    accept: Names,
    options: dict[str, Any],
) -> _Applied:
    if versus is not None:
        raise InputError(
            "A model is compared with its own base.",
            Remedy("put both models' risks in the data, and name those two columns"),
        )
    made = ModelProvenance.of(model)
    chosen = options_without(NOT_FOR_VALIDATION, _defaults_from(model) | options)
    data, sources = score_cohort(model, data, rescale, accept, chosen.weights)
    markers = {name for source in sources for name in source.markers}
    facts = {name: getattr(made, name) for name in ("base", "forms", "keep", "limited_base")}
    facts |= {"markers": len(markers), "rescale": rescale, "accept": as_list(accept)}
    predictors = [[*made.base, *source.markers] for source in sources]
    return _Applied(data, chosen, sources, predictors, facts, model)


def _read_risks(given: Any, data: xr.Dataset, versus: Names, options: dict[str, Any]) -> _Applied:
    names = as_list(given) if isinstance(given, str | list | tuple) else []
    others = as_list(versus)
    if not names or not all(isinstance(name, str) for name in (*names, *others)):
        raise TypeError(
            "This takes the result of cw.combine, or the name of a column of risks, and then a "
            "dataset."
        )
    chosen = options_without(NOT_FOR_VALIDATION, options)
    data, sources = read_given_risks(data, names, others, chosen.horizon)
    facts = {"risks": names, "base": others, "markers": len(names)}
    return _Applied(data, chosen, sources, [[*names, *others]], facts)


def _defaults_from(model: xr.Dataset) -> dict[str, Any]:
    """Give the options that the model was judged with in its own cohort."""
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


def _with_shared_horizons(data: xr.Dataset, options: Options, sources: Sequence[Source]) -> Options:
    """Fix each time that was left open on all subjects together, so that groups can be compared."""
    if isinstance(options.horizon, list):
        return options
    study, horizons = study_of(data, replace(options, by=())), {}
    for cell, unit in zip(study.cells, time_units(data), strict=True):
        number = cell.place.outcome
        if study.timed[number] and not cell.outcome.has_entry and sources[number].fitted:
            horizons[study.outcomes[number]] = choose_risk_horizon(
                cell, unit, sources[number].last_time
            )
    is_open = isinstance(options.horizon, dict) or options.horizon in ("auto", None)
    return replace(options, horizon=horizons) if horizons and is_open else options
