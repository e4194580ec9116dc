"""What a regression settles before any fit, and keeps the same in every imputation."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis import time_axis
from concordwidgets.analysis.descriptive.sample import Described
from concordwidgets.analysis.models.base import Base
from concordwidgets.analysis.regression.rows import Variable, find_complete, lay_out_rows
from concordwidgets.analysis.regression.specification import Specification
from concordwidgets.analysis.regression.subgroups import Subgroups, form_subgroups
from concordwidgets.analysis.study.comparisons import comparisons_of
from concordwidgets.analysis.study.horizons import horizon_times
from concordwidgets.analysis.study.options import Options
from concordwidgets.data.messages import quote, quote_all
from concordwidgets.data.survey import survey_of
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.models.terms import Covariate, Term
from concordwidgets.runtime.errors import InputError, Remedy

MOST_PERIODS = 10


@dataclass(frozen=True)
class Plan:
    """The rows, the design and the parts to fit. Arrays run over all the dataset's subjects."""

    asked: Specification
    variables: Mapping[str, Variable]
    rule: str  # for errors
    sampling: Sampling
    stratum: np.ndarray | None
    censoring_group: np.ndarray | None
    groups: Mapping[Any, np.ndarray] | None  # each one's subjects, by its label
    subgroups: Subgroups
    models: Sequence[str]  # by outcome: its kind of model
    until: Sequence[float]  # by outcome: where follow-up is censored
    periods: Sequence[Sequence[float]]  # by outcome: the times between periods
    recorded: Mapping[str, Any]  # what the result's provenance says of the subjects
    # Terms are learned in the first imputation, so that a column means the same in all.
    codings: dict[Hashable, list[Term]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return list(self.variables.values())[-1].rows.stop


def make_plan(
    data: xr.Dataset,
    asked: Specification,
    options: Options,
    factors: Mapping[str, Any],
    periods: Any,
    errors: str,
) -> Plan:
    """Lay out a validated dataset, or refuse what cannot be fitted to it."""
    has_outcome = ~np.isnan(data.variables["response"].values).all(axis=1)
    subjects = Described(data, has_outcome, options.weights, options.cluster)
    sampling = _choose_sampling(data, subjects, asked.names)
    comparisons = comparisons_of(data, subjects.present, options)
    base = Base(data, asked.names, setting="terms", forms=asked.forms)
    complete = find_complete(base.covariates, subjects.present * sampling.case_weights)
    covariates = [each.among(complete) for each in base.covariates]
    variables = lay_out_rows(covariates, asked, sampling.case_weights[complete])
    groups = None
    if (labels := comparisons.group_labels) is not None:
        groups = {label: np.flatnonzero(comparisons.group == k) for k, label in enumerate(labels)}
    until = _fitted_until(data, options, base.timed)
    return Plan(
        asked=asked,
        variables={each.name: each for each in variables},
        rule=errors,
        sampling=sampling,
        stratum=comparisons.stratum,
        censoring_group=comparisons.censoring_group,
        groups=groups,
        subgroups=form_subgroups(data, factors, asked.names[0], subjects),
        models=[base.model(outcome) for outcome in range(len(until))],
        until=until,
        periods=_read_periods(data, periods, until),
        recorded=_record_subjects(subjects, base, covariates, variables),
    )


def _record_subjects(
    subjects: Described, base: Base, covariates: list[Covariate], variables: list[Variable]
) -> dict[str, Any]:
    """Give what a result's provenance says of the design, and of the analysed subjects' values."""
    recorded = dict(subjects.recorded)
    if survey := recorded.get("survey"):  # Another marker's subsample has no part in the model.
        own = {name: x for name, x in survey["marker_weights"].items() if name in base.names}
        recorded["survey"] = survey | {"marker_weights": own}
    limited = {x.name: np.count_nonzero(x.side) for x in covariates if x.side is not None}
    entries = zip(base.outcomes, base.entry, strict=True)
    return recorded | {
        "delayed_entry": [str(name) for name, entry in entries if entry is not None],
        "limited": {name: int(count) for name, count in limited.items() if count} or None,
        "with_rare": [
            variable.name
            for variable, each in zip(variables, covariates, strict=True)
            if 0 < len(variable.levels) < len(np.unique(each.codes))
        ],
    }


def _choose_sampling(data: xr.Dataset, subjects: Described, names: Sequence[str]) -> Sampling:
    """Take the weights of a survey's subsample, if one of the terms was measured only there."""
    survey = survey_of(data)
    columns = survey.columns["marker_weights"] if survey else {}
    own = {columns[name]: name for name in names if name in columns}
    if len(own) > 1:
        raise InputError(
            f"{quote_all(own.values())} have different survey weights, so no weights fit them all.",
            Remedy("fit them apart", "terms"),
        )
    return subjects.sampling(next(iter(own.values()), None))


def _fitted_until(data: xr.Dataset, options: Options, timed: np.ndarray) -> list[float]:
    """Give the time at which each outcome's follow-up is censored."""
    times = horizon_times(options.horizon, data)[0][:, 0]
    return list(np.where(timed & (options.follow_up == "horizon"), times, np.inf).tolist())


def _read_periods(data: xr.Dataset, periods: Any, until: Sequence[float]) -> list[list[float]]:
    """Give the times between each outcome's periods."""
    cuts: list[list[float]] = [
        [] if x is None else x.tolist() for x in time_axis.asked_times(periods, data)
    ]
    if periods is not None and not any(cuts):
        raise InputError(
            "Periods need a time to event.", Remedy("name none", "periods", "periods=None")
        )
    for name, own, end in zip(data["outcome"].values, cuts, until, strict=True):
        if len(own) >= MOST_PERIODS:
            raise InputError(f"There can be at most {MOST_PERIODS} periods, not {len(own) + 1}.")
        if own and not (own[0] > 0 and own[-1] < end):
            raise InputError(
                f"The periods of {quote(name)} must be divided between time 0 and the horizon.",
                Remedy("choose other times", "periods"),
            )
    return cuts
