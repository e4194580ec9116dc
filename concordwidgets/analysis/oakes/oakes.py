"""Regression on a censored predictor, for every predictor and response of a dataset."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_choice, check_level, check_whole
from concordwidgets.analysis.design import recorded_design, sampling_of
from concordwidgets.analysis.imputation.completed import (
    completed_datasets,
    observed_data,
    recorded_imputation,
)
from concordwidgets.analysis.imputation.unimputed import keeps_unimputed
from concordwidgets.analysis.oakes import inputs, options
from concordwidgets.analysis.oakes.adjustment import Adjustment, dates_among, read_adjustment
from concordwidgets.analysis.oakes.inputs import Names, list_names
from concordwidgets.analysis.oakes.provenance import OakesProvenance, as_attr
from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.analysis.oakes.result import fit_in_chunks, fit_in_memory, label_result
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data.layout import validate
from concordwidgets.data.survey import survey_of
from concordwidgets.engine.inference.wald import Scale
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.sample import Moment, Recipe
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress

MOST_GROUPS = 20


@records_subjects("covariates", "predictors")
@keeps_unimputed
def oakes(
    data: xr.Dataset,
    predictors: Names = None,
    responses: Names = None,
    covariates: Names | Mapping[str, Names] = None,
    method: str = "auto",
    family: str = "gaussian",
    *,
    transform: str | Mapping[Any, str | None] | None = None,
    event: Any = None,
    groups: int | None = None,
    spline: bool = False,
    sensitivity: bool = False,
    by: Names = None,
    weights: str | None = None,
    cluster: Names = None,
    joint: bool = False,
    strata: Names = None,
    categorical: Names = None,
    linear: bool | Names = None,
    independent: bool = False,
    errors: str = "larger",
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
        From `dataset`, with any survey design. If it is chunked by biomarker, the result is lazy.
        If it is from `impute`, the result is pooled.
    predictors : name or list of names, optional
        Biomarkers or outcomes. By default, every biomarker.
    responses : name or list of names, optional
        Uncensored outcomes or biomarkers. By default, every uncensored outcome that suits `family`.
    covariates : name, list of names, or mapping, optional
        Covariates, biomarkers or outcomes to adjust for. Text is categorical, with the first
        category as the reference. Where one of them is censored, the subject is not fitted.
        A mapping such as ``{"Model 1": [], "Model 2": ["age", "sex"]}`` fits each of these
        adjustment sets to the same subjects, along the dimension `fit`.
    method : str
        "auto" takes "guarded" where its assumptions allow, and otherwise "complete_case". The
        others are "tail_free", "kaplan_meier" (Oakes's own), "known_moments",
        "exponential_components", "likelihood", "cox", and with `joint`, "kernel" and "dabrowska".
    family : {"gaussian", "binomial", "poisson"}
        Linear, logistic or Poisson regression.
    transform : {"log", "log2", "log10"} or mapping, optional
        Fit the logarithm of each predictor and of its limits. With "log2" a slope is per doubling.
        A mapping is by predictor, and may name covariates too.
    event : value or mapping by response, optional
        For "binomial": the value whose odds are modelled. By default 1, or the second grade.
    groups : int, optional
        Also compare so many groups of each predictor with the lowest, which holds the values under
        the limit, and test their trend.
    spline : bool
        Also fit a restricted cubic spline to the measured values, and test it against the line.
    sensitivity : bool
        Also give the slope by the likelihood, and with limit/√2 in place of each value under a
        limit. That last one is biased, and is for comparison with other studies.
    by : name or list of names, optional
        Fit each group of these covariates on its own, and test that the groups have one slope.
    weights : name, optional
        Sampling weights. Like `cluster` and a survey, they need "auto", "complete_case", "guarded",
        "likelihood" or "cox".
    cluster : name or list of names, optional
        Covariates that name groups of subjects who are not independent.
    joint : bool
        Put all the predictors in one model.
    strata : name or list of names, optional
        Covariates within whose groups the predictor is independent of the other covariates. The
        model adjusts for them, and the methods with a Kaplan-Meier curve give each its own.
    categorical : name or list of names, optional
        Those of `covariates` whose numbers are only codes.
    linear : bool, or name or list of names, optional
        Those of `covariates` that enter as straight lines, or True for all. Otherwise a number with
        over five values is a curve, as in a base model, and its coefficient is the mean slope
        between its quartiles.
    independent : bool
        Declare that the predictor is independent of the covariates, so that one distribution
        serves all subjects. `strata` overrides it, and "cox" does not use it.
    errors : {"larger", "model"}
        The larger of the model's and the sandwich's standard error, or the textbook one. It applies
        to complete case and the guarded fit. Under a design the errors are the design's.
    level : float
        Of the intervals, which are pointwise.
    correction : {"holm", "bh", None}
        Of the slopes' p-values, over all predictors, responses and groups. The interactions are
        another family, and so is each adjustment set.
    per_subject : bool
        Add each subject's conditional mean, weight, fitted value and residual. Plots need them.
    distribution : {"exponential", "weibull", "lognormal", "gamma", "normal"} or mapping
        The predictor's distribution, for "likelihood"; "normal" by default if it is logged.
        A mapping is by predictor.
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
        Of the bootstrap, which "cox", "kernel" and "dabrowska" use in a simple random sample.
    progress : bool or function
        Show a bar during a long run, or call a function with the share done.

    Returns
    -------
    xarray.Dataset
        On `predictor` and `response`: `slope` with `slope_se`, `slope_low`, `slope_high`, `p` and
        `p_adjusted`; `complete_case_slope` and `complete_case_se`; `agreement_p`; `intercept`;
        `n`, `n_censored` and `n_used`; and the `method` that ran, the `reason` for it and any
        `note`. On `term` as well: `coefficient`, with its standard error, interval and p-value.
        With `by` these lie on `group` too, and `interaction_p` compares the groups.

    See Also
    --------
    predict : The fitted mean at new values.

    Notes
    -----
    The model is E(Y | T, z) = G(a + b T + c'z), where T is seen only as far as its limit. Complete
    case fits the uncensored rows, and needs only that censoring not depend on Y given T and z. The
    other methods replace G at a censored row by its mean beyond the limit, which needs censoring to
    be independent of T. The default moves from the first toward the second only as far as that
    lowers the variance and the two agree. The manual gives each method's assumptions.

    References
    ----------
    Oakes D. Regression when the predictor may be censored.

    MacKinnon JG, White H (1985). Journal of Econometrics 29, 305-325: the HC3 standard errors.

    Kaplan EL, Meier P (1958). JASA 53, 457-481; Breslow N (1974). Biometrics 30, 89-99; Dabrowska
    DM (1988). Annals of Statistics 16, 1475-1489: the predictor's curves.

    Binder DA (1983). International Statistical Review 51, 279-292: the variance in a survey.

    Examples
    --------
    >>> import concordwidgets as cw
    >>> fit = cw.oakes(cw.examples.pbc(), predictors="death", responses="albumin")
    """
    names, by = [] if predictors is None else list_names(predictors), list_names(by)
    asked = options.read_models(covariates, [])[0]
    beside = [*asked, *list_names(strata), *list_names(responses), *(names if joint else [])]
    datasets = completed_datasets(
        data, by=by, design=weights, classes=cluster, adjusted_for=beside, markers=names or None
    )
    imputation, observed = recorded_imputation(data), None
    if imputation:
        observed = validate(observed_data(data))
    data = datasets[0]
    if predictors is None:
        names = inputs.labels(data, "biomarker")
    # A joint model holds each predictor once, and `by` is constant within each of its groups.
    covariates, models = options.read_models(covariates, [*by, *names] if joint else by)
    strata, categorical = (
        [x for x in list_names(each) if x not in by] for each in (strata, categorical)
    )
    logged = options.read_transforms(transform, names, asked)
    own: dict[str, Any] = {
        "distribution": distribution,
        "em": bool(em),
        "residual_mean": residual_mean,
        "residual_variance": residual_variance,
        "rate": rate,
        "second_moment": bool(second_moment),
    }
    independent = bool(independent) and not list_names(strata)
    recipe = Recipe(
        method,
        family,
        independent,
        errors,
        per_subject=bool(per_subject),
        resamples=resamples,
        seed=seed,
        **own,
    )
    options.check_recipe(recipe)
    recipe = options.fill_distributions(recipe, names, logged)
    check_choice("correction", correction, ("holm", "bh", "none", None))
    check_level(level)
    if groups is not None:
        check_whole("groups", groups, 2, MOST_GROUPS)
    if event is not None and family != "binomial":
        raise ValueError(f"`event` belongs to family='binomial', not {family!r}.")
    if per_subject and imputation:
        raise InputError(
            "A subject has other values in each imputation, so there are none to give.",
            Remedy("leave them out", "per_subject", "per_subject=False"),
        )

    ys = inputs.read_responses(data, responses, family, event)
    answered = np.any([~np.isnan(each.y) for each in ys], axis=0)
    sampling, survey = sampling_of(data, answered, weights, cluster), survey_of(data)
    designed = sampling.clustered or sampling.weight is not None
    blank = ~answered if sampling.weight is None else sampling.weight == 0
    group, group_labels = inputs.read_groups(data, ~blank, by)
    in_small_groups = np.zeros_like(blank) if group is None else ~blank & (group < 0)
    by_name = logged if isinstance(transform, Mapping) else {}

    curves = options.read_curves(linear, asked, ys, family, sampling, group)

    def adjust(completed: xr.Dataset) -> Adjustment:
        absent = blank | in_small_groups
        found = read_adjustment(
            completed, covariates, strata, categorical, by_name, absent, observed, curves
        )
        return found._replace(strata=np.zeros(len(blank), np.intp)) if independent else found

    terms = adjust(data)
    options.check_method(
        recipe, len(names), joint=joint, adjusted=bool(terms.covariates), designed=designed
    )
    x, flags = inputs.read_predictors(data, names)

    bootstrapped = METHODS[method].bootstrapped and not designed
    made = OakesProvenance(
        analysis="oakes",
        method=method,
        family=family,
        joint=bool(joint),
        predictors=list(map(str, names)) if joint else (),
        assumptions=f"It assumes that {'; that '.join(METHODS[method].assumptions)}.",
        errors=errors,
        sensitivity=bool(sensitivity) or None,
        by=list(map(str, by)),
        in_small_groups=int(in_small_groups.sum()) or None,
        level=float(level),
        correction=correction or "none",
        family_size=1 if len(names) * len(ys) * len(group_labels) == 1 else None,
        covariates=list(terms.coding),
        coding=terms.coding or None,
        models=models or None,
        with_small_categories=[x.name for x in terms.covariates if x.has_small_categories],
        curves={x.name: x.curve.tabulate() for x in terms.covariates if x.curve} or None,
        in_days=dates_among(data, terms.coding),
        censored_covariates=list(terms.censored),
        strata=list(map(str, strata)),
        independent=independent or None,
        transform=transform if isinstance(transform, str) else None,
        transforms=by_name or None,
        resamples=int(resamples) if bootstrapped else None,
        seed=int(seed) if bootstrapped else None,
        **{name: as_attr(getattr(recipe, name)) for name in own},
        weights=list_names(weights),
        cluster=list_names(cluster),
        scales=dict.fromkeys(("slope", "coefficient"), Scale.IDENTITY),
        imputation=imputation,
        **recorded_design(data, sampling, terms.present),
    )
    job = Regressions(
        made,
        recipe,
        options.by_predictor(recipe, names, joint),
        predictors=names,
        time_units=inputs.time_units_of(data, names),
        responses=ys,
        adjustment=terms,
        logged=logged,
        subjects=data.variables["subject"].values,
        sampling=sampling if designed else None,
        marker_weights=survey.marker_weights if survey else {},
        group=group,
        group_labels=group_labels,
        exposure_groups=groups or 0,
        spline=bool(spline),
        learned={} if imputation else None,
    )
    if not isinstance(x, np.ndarray):
        limit_attrs = data["marker_censoring"].attrs if "marker_censoring" in data else {}
        return label_result(job, fit_in_chunks(job, x, flags, limit_attrs))
    runs = [(job, x, flags)]
    for completed in datasets[1:]:
        responses = [each.name for each in ys]
        imputed = inputs.read_responses(completed, responses, family, event)
        other = replace(job, adjustment=adjust(completed), responses=imputed)
        runs.append((other, *inputs.read_predictors(completed, names)))
    return label_result(job, fit_in_memory(runs, progress))
