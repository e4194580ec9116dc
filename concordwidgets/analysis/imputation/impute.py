"""`impute`: several completed copies of a dataset, which analyses then pool."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_whole
from concordwidgets.analysis.design import classes
from concordwidgets.analysis.imputation.model import FEWER_COVARIATES, GroupModel, build_model
from concordwidgets.analysis.models.base import read_covariate
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.imputed import attach_imputations, is_imputed, stored_names
from concordwidgets.data.layout import TIME_TO_EVENT, covariate_names, validate
from concordwidgets.data.messages import unknown
from concordwidgets.data.survey import survey_of
from concordwidgets.engine.imputation.chain import CYCLES, NEAREST, Chain
from concordwidgets.engine.models.terms import MOST_VALUES_FOR_A_LINE, Covariate, Form
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, track_steps
from concordwidgets.runtime.threads import in_threads, serial_blas, thread_count

MOST_VARIABLES = 100
MOST_IMPUTATIONS = 500

Names = str | Sequence[str] | None


def impute(
    data: xr.Dataset,
    m: int = 20,
    *,
    seed: int = 0,
    by: Names = None,
    covariates: Names = None,
    categorical: Names = None,
    progress: Progress = True,
) -> xr.Dataset:
    """Fill in missing markers and covariates several times, so that every subject can be analysed.

    Pass the result to an analysis in place of the data. The analysis is run on each imputation and
    pooled by Rubin's rules, so its intervals allow for the values that are not known. This assumes
    that values are missing at random: whether one is missing may depend on the outcomes and on
    other variables, but not on the value itself.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset`, with at most 100 markers and covariates. Select the markers first.
    m : int
        The number of imputations. A result says if it needs more.
    seed : int
        The same seed gives the same imputations.
    by : covariate or list
        Impute within each group. An analysis with `by=` needs this.
    covariates : list, optional
        The covariates to impute, and to impute from. The default is all. Include every one that
        an analysis will use.
    categorical : covariate or list
        Numbers that are codes of more than five categories, such as centres.
    progress : bool or function
        True shows a bar on long runs. A function is given the share done, and may raise to cancel.

    Returns
    -------
    xarray.Dataset
        The data, with `marker` and each incomplete covariate on a new dimension, `imputation`.
        `marker_imputed` and `covariate_imputed` say which values were filled in. Outcomes are
        never filled in, and nor is a value beyond a detection limit.

    Notes
    -----
    The method is predictive mean matching in chained equations, with ten cycles. Each variable is
    predicted from the outcomes, the covariates, any survey design, and the other markers. A missing
    value is copied from one of the five subjects of a bootstrap sample who are predicted most
    alike, so it is always a value that occurs.

    References
    ----------
    Rubin (1987), Multiple Imputation for Nonresponse in Surveys, Wiley. White and Royston (2009),
    Statistics in Medicine 28, 1982-1998. van Buuren (2018), Flexible Imputation of Missing Data.

    Examples
    --------
    >>> imputed = cw.impute(cw.examples.pbc())
    >>> cw.table(cw.added_value(imputed, ["age", "copper"]), journal=True)
    """
    if is_imputed(data):
        raise InputError("These data are imputed already.", Remedy("impute the observed data"))
    data, groups = validate(data), as_list(by)
    m, seed = check_whole("m", m, 2, MOST_IMPUTATIONS), check_whole("seed", seed, least=0)
    names = _choose_covariates(data, covariates, as_list(categorical), groups)
    _check_size(data, len(names), m)
    data = data.compute()
    forms = dict.fromkeys(as_list(categorical), Form.CATEGORIES)
    read = [read_covariate(data, name, forms.get(name, Form.AUTO)) for name in names]
    models = _build_models(data, read, groups)
    sources = _draw_sources(
        models, data.sizes["subject"], data.sizes["biomarker"] + len(read), m, seed, progress
    )

    record = {
        "seed": seed,
        "by": groups,
        "cycles": CYCLES if any(len(each.predictors) > 1 for each in models) else 1,
        "donors": NEAREST,
        "markers": [str(name) for name in data["biomarker"].values],
        "covariates": names,
        "outcomes": [str(name) for name in data["outcome"].values],
        "timed": bool((data["kind"] == TIME_TO_EVENT).any()),
        "survey": survey_of(data) is not None,
        "unused": [name for name in covariate_names(data) if name not in (*names, *groups)],
        "splines": [each.name for each in read if _is_spline(each)],
        "left_out": _left_out(models),
    }
    return attach_imputations(data, _copy_values(data, names, sources), record)


def _choose_covariates(
    data: xr.Dataset, asked: Names, categorical: list[str], groups: list[str]
) -> list[str]:
    available = covariate_names(data)
    names = available if asked is None else list(dict.fromkeys([*as_list(asked), *categorical]))
    for name in (*names, *categorical):
        if name not in available:
            raise unknown("covariate", name, available)
    return [name for name in names if name not in groups]


def _check_size(data: xr.Dataset, covariates: int, m: int) -> None:
    markers, subjects = data.sizes["biomarker"], data.sizes["subject"]
    fewer_markers = Remedy("choose the markers first", "biomarkers", "data.sel(biomarker=[...])")
    if markers + covariates > MOST_VARIABLES:
        raise InputError(
            f"Imputation takes at most {MOST_VARIABLES} variables, and there are {markers:,} "
            f"markers and {covariates:,} covariates.",
            *([fewer_markers] if markers >= covariates else [FEWER_COVARIATES]),
        )
    needed = subjects * (markers + covariates) * (24 * m + 100 * thread_count())
    request = f"Imputing {subjects:,} subjects {m} times"
    check_memory(needed, request, Remedy("ask for fewer imputations", "m"), fewer_markers)


def _build_models(data: xr.Dataset, covariates: list[Covariate], by: list[str]) -> list[GroupModel]:
    """One model for each group. Those outside a survey's sample, or with no value, are in none."""
    values = (data.variables[name].values for name in ("marker", "response"))
    sampled = ~np.isnan(np.hstack(list(values))).all(axis=1)  # as `where` leaves the others
    if survey := survey_of(data):
        sampled &= survey.weight > 0
    if not by:
        return [build_model(data, covariates, np.flatnonzero(sampled))]
    group, labels = classes(data, sampled, "by", by, named=True)
    return [
        build_model(data, covariates, np.flatnonzero(sampled & (group == k)), f" where {label}")
        for k, label in enumerate(labels)
    ]


def _draw_sources(
    models: list[GroupModel], subjects: int, variables: int, m: int, seed: int, progress: Progress
) -> np.ndarray:
    """Imputation x subject x variable: the subject whose value is taken."""
    sources = np.empty((m, subjects, variables), np.intp)
    sources[:] = np.arange(subjects)[:, None]

    # An imputation has its own stream, so more imputations leave the first ones as they were.
    def start(imputation: int, group: int) -> Chain:
        random = np.random.default_rng([seed, imputation, group])
        return Chain(models[group].variables, models[group].predictors, random)

    tasks = list(product(range(m), range(len(models))))
    with track_steps(progress, "Imputation", len(tasks) * CYCLES) as tick, serial_blas():
        # Chains advance together, a cycle at a time, so that a long one can be cancelled.
        for first in range(0, len(tasks), at_once := 2 * thread_count()):
            batch = tasks[first : first + at_once]
            chains = [start(*task) for task in batch]
            for _ in range(CYCLES):
                for _ in in_threads(Chain.cycle, chains, worthwhile=subjects * variables > 10_000):
                    tick(1)
            for (imputation, group), chain in zip(batch, chains, strict=True):
                rows = models[group].subjects
                for k in range(variables):
                    sources[imputation, rows, k] = rows[chain.sources(k)]
    return sources


def _copy_values(data: xr.Dataset, covariates: list[str], sources: np.ndarray) -> dict[Any, Any]:
    """The completed values of each variable, by its stored name, with the imputations first."""
    markers = data.sizes["biomarker"]
    if survey := survey_of(data):  # A marker of a subsample is not missing outside it.
        for marker, weight in survey.marker_weights.items():
            outside = np.flatnonzero(~(weight > 0))
            sources[:, outside, data.get_index("biomarker").get_loc(marker)] = outside
    completed: dict[Any, Any] = {
        name: data.variables[name].values[sources[:, :, :markers], np.arange(markers)]
        for name in ("marker", "marker_censoring")
        if name in data.variables
    }
    for k, name in enumerate(covariates, start=markers):
        if (sources[0, :, k] != np.arange(sources.shape[1])).any():
            [stored] = stored_names(data, [name])
            completed[stored] = np.asarray(data.variables[stored].values)[sources[:, :, k]]
    return completed


def _is_spline(covariate: Covariate) -> bool:
    return not covariate.categorical and len(covariate.values) > MOST_VALUES_FOR_A_LINE


def _left_out(models: list[GroupModel]) -> dict[str, list[str]]:
    """For each imputed variable, the markers that did not predict it, in any group."""
    found: dict[str, dict[str, None]] = {}
    for model in models:
        for k, predictors in model.predictors.items():
            if predictors.left_out:
                own = found.setdefault(model.variables[k].name, {})
                own |= dict.fromkeys(predictors.left_out)
    return {name: list(markers) for name, markers in found.items()}
