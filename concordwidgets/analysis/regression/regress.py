"""`regress`: Cox, logistic and linear models with every term shown."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_choice
from concordwidgets.analysis.imputation.completed import (
    completed_datasets,
    observed_data,
    pool_over,
    recorded_imputation,
)
from concordwidgets.analysis.imputation.unimputed import PREFIX
from concordwidgets.analysis.models.base import Names
from concordwidgets.analysis.provenance import add_stamp
from concordwidgets.analysis.regression.fits import fit_dataset
from concordwidgets.analysis.regression.plan import make_plan
from concordwidgets.analysis.regression.result import (
    RegressionProvenance,
    correct_interactions,
    infer_all,
    label_dimensions,
)
from concordwidgets.analysis.regression.specification import Specification, specify
from concordwidgets.analysis.regression.subgroups import read_factors
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data import layout
from concordwidgets.data.messages import quote_all
from concordwidgets.engine.inference.wald import Scale
from concordwidgets.engine.models.errors import ERRORS
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress


@records_subjects("terms", each_marker=False)
def regress(
    data: xr.Dataset,
    terms: str | Sequence[str] | Mapping[str, Sequence[str]],
    *,
    linear: Names = None,
    categorical: Names = None,
    spline: Names = None,
    transform: str | Mapping[str, str | None] | None = "normal",
    per: Mapping[str, float] | None = None,
    reference: Mapping[str, Any] | None = None,
    periods: Any = None,
    subgroups: str | Sequence[str] | Mapping[str, Sequence[float] | None] | None = None,
    by: Names = None,
    horizon: Any = None,
    follow_up: str = "horizon",
    errors: str = "larger",
    strata: Names = None,
    weights: str | None = None,
    cluster: Names = None,
    censoring_by: Names = None,
    correction: str | None = "holm",
    level: float = 0.95,
    progress: Progress = True,
) -> xr.Dataset:
    """Fit regression models to every outcome, and give each term's effect with its interval.

    The model is Cox's for a time to event, logistic for an outcome with two values, and least
    squares otherwise. With competing events there is a Cox model for each cause, and Fine and
    Gray's beside them. All the fits of an outcome use the subjects who have every term.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset` or `impute`.
    terms : list, or mapping from each model's name to its list
        Covariates and markers. A list gives the fits "univariable" and "multivariable". Text enters
        as categories. A marker enters as `transform` says. Any other number with more than five
        values enters as a spline, and is shown as its upper quartile against its lower.
    linear, categorical, spline : name or list
        The terms that enter as a straight line, as categories, and as a spline.
    transform : "normal", "log2", "log" or None, or a mapping by term
        A marker's effect is per SD of its normal score, per doubling, per unit of its natural
        logarithm, or per unit. A mapping may name covariates too.
    per : mapping by term
        Such as ``{"age": 10}`` for a straight line per 10 years. For a logarithm it is a factor.
    reference : mapping by term
        The category with which the others are compared. By default it is the first.
    periods : list of times, or mapping by outcome
        Also fit each period between these times on its own, such as ``["5 years"]``.
    subgroups : list, or mapping from each factor to its cuts
        Also give the first term's effect within the classes of each of these columns, with a test
        of interaction for each. A number without cuts is cut into halves.
    by : covariate or list
        Fit each group on its own, and test whether each term's effect differs between them.
    horizon : number, text such as "5 years", or mapping by outcome
        Follow-up is censored here, unless `follow_up` is "all".
    follow_up : "horizon" or "all"
    errors : "larger" or "model"
        The larger of the model's and the sandwich's standard errors with Student's t, or the
        textbook Wald test, as R gives it. Weights, clusters or a survey bring their own.
    strata : covariate or list
        Each stratum gets its own baseline hazard or intercept.
    censoring_by : covariate or list
        In Fine and Gray's model, each group gets its own censoring curve.
    correction : "holm", "bh" or None
        For the tests of interaction within each fit. No other p-value is corrected.
    weights, cluster, level, progress
        As in `compare`. A survey's design is used without being named.

    Returns
    -------
    xarray.Dataset
        On `term`, `fit` and `outcome`: `coefficient` with `_se`, `_low` and `_high`; the hazard or
        odds `ratio` with its limits; `p` and a `note`. Each variable has `joint_p`, for a spline
        `curvature_p` and its `curve`, and in a Cox model `proportional_p` and its `trend` in time.
        A term has its variable's name, or for a category a label such as "sex=m".

        `by` adds the dimension `group`, and it or `subgroups` gives `interaction_p`. The names of
        the other fits begin with `period_` and `subgroup_`. With competing events, everything is
        repeated under names that begin with `competing_` and `fine_gray_`.

    Notes
    -----
    Terms are coded, and errors formed, as in `added_value`. A test of interaction compares separate
    fits, in which a number is a spline whose bend is held equal. Fine and Gray's model is left out,
    with a note, if a term predicts censoring strongly enough to bias it.

    References
    ----------
    Cox (1972), JRSS B 34, 187-220. Fine and Gray (1999), JASA 94, 496-509. Grambsch and Therneau
    (1994), Biometrika 81, 515-526.

    Examples
    --------
    >>> result = cw.regress(cw.examples.pbc(), ["age", "sex", "bili"], per={"age": 10})
    >>> cw.table(result.sel(outcome="death"), journal=True)
    """
    check_choice("errors", errors, ERRORS)
    check_choice("correction", correction, ["holm", "bh", None, "none"])
    shared: dict[str, Any] = {"by": by, "strata": strata, "weights": weights, "cluster": cluster}
    shared |= {"censoring_by": censoring_by, "horizon": horizon, "follow_up": follow_up}
    options, factors = (
        Options(correction=correction, level=level, **shared),
        read_factors(subgroups),
    )
    observed = layout.validate(observed_data(data))
    asked = specify(observed, terms, linear, categorical, spline, transform, per, reference)
    _check_options(options, asked, factors)
    datasets = completed_datasets(
        data,
        by=options.by,
        subgroups=list(factors),
        design=options.weights,
        classes=[*options.strata, *options.cluster, *options.censoring_by],
        adjusted_for=asked.names,
        markers=[],
    )

    plan = make_plan(datasets[0], asked, options, factors, periods, errors)
    result = xr.Dataset(coords=label_dimensions(datasets[0], plan))
    found = pool_over(datasets, partial(fit_dataset, plan), progress)
    arrays = infer_all(found, result.sizes, plan, level)
    _refuse_if_nothing_fits(arrays["coefficient"][1], arrays["note"][1])
    tests = correct_interactions(arrays, plan, str(options.correction))
    if len(datasets) > 1:  # The complete cases are given beside them, for the same comparisons.
        plain = infer_all(
            fit_dataset(replace(plan, codings={}), observed), result.sizes, plan, level
        )
        kept = ("coefficient", "coefficient_low", "coefficient_high", "n")
        arrays |= {PREFIX + name: plain[name] for name in kept}

    models = {fit: held[0] for fit, held in asked.fits.items()}
    made = RegressionProvenance(
        analysis="regress",
        level=level,
        terms=asked.names,
        models=models if isinstance(terms, Mapping) else None,
        errors=errors,
        horizon=options.recorded()["horizon"] if np.isfinite(plan.until).any() else None,
        by=options.by,
        strata=options.strata,
        censoring_by=options.censoring_by,
        correction=options.correction if tests else None,
        family_size=tests or None,
        scales={"coefficient": Scale.IDENTITY},
        imputation=recorded_imputation(data),
        **plan.recorded,
    )
    return add_stamp(result.assign(arrays).assign_attrs(made.attrs()), like="note")


def _check_options(options: Options, asked: Specification, factors: Mapping[str, Any]) -> None:
    if isinstance(options.horizon, list):
        raise InputError(
            "A regression has one horizon for each outcome.",
            Remedy("fit each period between those times", "periods"),
        )
    if options.by and factors:
        raise InputError(
            "Groups and subgroups are two ways to split the subjects, and a regression takes one.",
            Remedy("name no groups", "by", "by=None"),
            Remedy("name no subgroups", "subgroups", "subgroups=None"),
        )
    for option, role in {"by": "groups", "strata": "strata"}.items():
        if both := [name for name in getattr(options, option) if name in asked.names]:
            raise InputError(
                f"{quote_all(both)} forms the {role}, so it has no effect within them.",
                Remedy("take it out of the model", "terms"),
            )


def _refuse_if_nothing_fits(coefficients: np.ndarray, notes: np.ndarray) -> None:
    if np.isnan(coefficients).all():
        reasons = list(dict.fromkeys(filter(None, notes.ravel())))
        raise InputError(f"No term could be estimated. {' '.join(reasons[:3])}")
