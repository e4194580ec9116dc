"""Regression on a censored predictor, for every predictor and response of a dataset."""

import json
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes import inputs
from concordwidgets.analysis.oakes.cells import Panel, Report, fit_block
from concordwidgets.analysis.oakes.inputs import Names, Predictors
from concordwidgets.analysis.oakes.options import CORRECTIONS, check, one_of, recorded
from concordwidgets.analysis.oakes.result import as_result
from concordwidgets.data.layout import validate
from concordwidgets.engine.oakes.sample import Moment, Options
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, reporting
from concordwidgets.version import __version__


def oakes(
    data: xr.Dataset,
    predictors: Names = None,
    responses: Names = None,
    covariates: Names = None,
    method: str = "auto",
    family: str = "gaussian",
    *,
    joint: bool = False,
    strata: Names = None,
    categorical: Names = None,
    independent: bool = False,
    level: float = 0.95,
    correction: str | None = "holm",
    per_subject: bool = False,
    distribution: str | Mapping[Any, str] | None = None,
    em: bool = False,
    residual_mean: Moment | Mapping[Any, Moment] | None = None,
    residual_variance: Moment | Mapping[Any, Moment] | None = None,
    rate: float | Mapping[Any, float] | None = None,
    second_moment: bool = False,
    resamples: int = 200,
    seed: int = 0,
    progress: Progress = True,
) -> xr.Dataset:
    """Regress each response on each predictor, where a predictor may be censored.

    A predictor may be under a detection limit, top-coded, or a time to an event. Each fit leaves
    out the subjects with a missing value in it. A fit that is not possible gives NaN and a `note`.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset`. If it is chunked by biomarker, the result is lazy.
    predictors : name or list of names, optional
        Biomarkers or outcomes. By default, every biomarker.
    responses : name or list of names, optional
        Uncensored outcomes or biomarkers. By default, every uncensored outcome that suits `family`.
    covariates : name or list of names, optional
        Covariates to adjust for, or uncensored biomarkers or outcomes. Text is categorical, with
        the first category in sorted order as the reference.
    method : str
        "auto" takes "tail_free" where its assumptions allow, and otherwise "complete_case". The
        others are "kaplan_meier" (Oakes's own), "known_moments", "exponential_components",
        "likelihood", "cox", and with `joint`, "kernel" and "dabrowska".
    family : {"gaussian", "binomial", "poisson"}
        Linear, logistic or Poisson regression.
    joint : bool
        Put two predictors in one model.
    strata : name or list of names, optional
        Covariates within whose groups the predictor is independent of the other covariates. The
        model adjusts for them, and "tail_free" and "kaplan_meier" give each group its own curve.
    categorical : name or list of names, optional
        Those of `covariates` whose numbers are only codes.
    independent : bool
        Declare that the predictor is independent of the covariates, so that one distribution
        serves all subjects. `strata` overrides it, and "cox" does not use it.
    level : float
        Of the intervals, which are pointwise.
    correction : {"holm", "bh", None}
        Of the slopes' p-values, over all predictors and responses.
    per_subject : bool
        Add each subject's conditional mean, weight, fitted value and residual. Plots need them.
    distribution : {"exponential", "weibull", "lognormal", "gamma", "normal"} or mapping
        The predictor's distribution, which "likelihood" needs. A mapping is by predictor.
    em : bool
        Maximise the exponential likelihood by EM.
    residual_mean, residual_variance : float, function or mapping
        For "known_moments": the mean and variance of the distance by which a censored value lies
        beyond its limit. A function takes an array of limits.
    rate : float or mapping, optional
        For "exponential_components": the predictor's rate, if it is known.
    second_moment : bool
        For "exponential_components": also combine the fourth estimate, which needs normal errors
        and a slope well away from 0.
    resamples, seed : int
        Of the bootstrap, which "cox", "kernel" and "dabrowska" use.
    progress : bool or function
        Show a bar during a long run, or call a function with the share done.

    Returns
    -------
    xarray.Dataset
        On `predictor` and `response`: `slope` with `slope_se`, `slope_low`, `slope_high`, `p` and
        `p_adjusted`; `complete_case_slope` and `complete_case_se`; `intercept`, `n`, `n_censored`;
        and the `method` that ran, the `reason` for it and any `note`. On `term` as well:
        `coefficient`, with its standard error, interval and p-value.

    See Also
    --------
    predict : The fitted mean at new values.

    References
    ----------
    D. Oakes, "Regression when the predictor may be censored".

    Examples
    --------
    >>> import concordwidgets as cw
    >>> fit = cw.oakes(cw.examples.pbc(), predictors="death", responses="albumin")
    """
    data = validate(data)
    names = inputs.labels(data, "biomarker") if predictors is None else inputs.as_list(predictors)
    given: dict[str, Any] = {
        "distribution": distribution,
        "residual_mean": residual_mean,
        "residual_variance": residual_variance,
        "rate": rate,
    }
    independent = bool(independent) and not inputs.as_list(strata)
    options = Options(
        method,
        family,
        independent,
        second_moment=bool(second_moment),
        em=bool(em),
        per_subject=bool(per_subject),
        resamples=resamples,
        seed=seed,
        **given,
    )
    ys = inputs.read_responses(data, responses, family)
    blank = np.logical_and.reduce([np.isnan(y) for y in ys.values()])
    terms = inputs.read_covariates(data, covariates, strata, categorical, blank)
    by_predictor = check(options, names, joint=joint, adjusted=bool(terms.coding))
    correction = "none" if correction is None else correction
    one_of("correction", correction, CORRECTIONS)
    if not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    subjects = data.variables["subject"].values
    if independent:
        terms = terms._replace(strata=np.zeros(len(subjects), np.int64))
    parts = inputs.read_predictors(data, names)
    panel = Panel(names, ys, terms, subjects, options, by_predictor, bool(joint))

    attrs = {"analysis": "oakes", "version": __version__, **recorded(options)}
    attrs |= {"joint": int(joint), "level": float(level), "correction": correction}
    if terms.coding:
        attrs |= {"covariates": json.dumps(list(terms.coding)), "coding": json.dumps(terms.coding)}
    if inputs.as_list(strata):
        attrs["strata"] = json.dumps(list(map(str, inputs.as_list(strata))))
    return as_result(_records(parts, panel, progress), panel, attrs)


def _records(parts: list[Predictors], panel: Panel, progress: Progress) -> Any:
    if panel.joint:
        parts = [_together(parts)]
    if isinstance(parts[0].x, np.ndarray):
        # The records and the result's variables exist together for a moment, and a fit holds
        # about ten matrices with a row for each term.
        kept = 2 * panel.blank.itemsize * len(panel.predictors) * len(panel.responses)
        check_memory(
            kept + 10 * panel.covariates.z.nbytes,
            "This regression",
            "Ask for fewer predictors or covariates, leave out per_subject=True, or pass "
            "data.chunk(biomarker=100) and write the result to zarr.",
        )
        with reporting(progress, "Regression") as report:
            blocks, done = [], 0
            for places, x, censoring in parts:
                flags = None if censoring is None else np.asarray(censoring)
                share = _share(report, done, len(places), len(panel.predictors))
                blocks.append(fit_block(x, flags, places, panel, share))
                done += len(places)
    else:
        blocks = [_lazily(part, panel) for part in parts]
    records = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)[_order(parts)]
    # Zarr needs chunks of one size, which a choice of predictors upsets.
    return records if isinstance(records, np.ndarray) else records.rechunk(records.chunksize)


def _order(parts: list[Predictors]) -> np.ndarray:
    return np.argsort(np.concatenate([part.places for part in parts]))


def _share(report: Report, done: int, count: int, total: int) -> Report:
    return lambda share: report((done + share * count) / total)


def _together(parts: list[Predictors]) -> Predictors:
    order = _order(parts)
    flags = [np.zeros(x.shape, np.int8) if each is None else each for _, x, each in parts]
    x = np.concatenate([part.x for part in parts])
    return Predictors(np.arange(2), x[order], np.concatenate(flags)[order])


def _lazily(part: Predictors, panel: Panel) -> Any:
    import dask
    import dask.array as da

    x = da.asarray(part.x).rechunk({0: -1, 1: -1} if panel.joint else {1: -1})
    flags: tuple[Any, Any] = (None, None)
    if part.censoring is not None:
        flags = (da.asarray(part.censoring).rechunk(x.chunks), "ps")
    return da.blockwise(
        fit_block,
        "pr",
        *(x, "ps"),
        *flags,
        *(da.from_array(part.places, chunks=x.chunks[:1]), "p"),
        *(dask.delayed(panel, traverse=False), None),
        new_axes={"r": len(panel.responses)},
        concatenate=True,
        meta=np.empty((0, 0), panel.blank.dtype),
    )
