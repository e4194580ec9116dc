"""What each marker adds to what is known already."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_choice
from concordwidgets.analysis.chunks import over_all, share_between_tasks
from concordwidgets.analysis.concordance.imputed import datasets_for
from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.imputation.completed import pool_over, recorded_imputation
from concordwidgets.analysis.imputation.unimputed import keeps_unimputed
from concordwidgets.analysis.models.base import Base, Names
from concordwidgets.analysis.models.cells import (
    NOT_FOR_MODELS,
    fitted_until,
    options_without,
    recorded_base,
    result_of,
    sample_of,
)
from concordwidgets.analysis.models.panel import FitPlan, PanelFits, fit_panel
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.models.variables import (
    clear_trend_p,
    collect_estimates,
    correct_interactions,
    correct_markers,
    correct_pairs,
    infer_variables,
)
from concordwidgets.analysis.study.axes import Arrays, Variables
from concordwidgets.analysis.study.directions import locate
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.options import Options, takes_options_but
from concordwidgets.analysis.study.study import Study, study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.analysis.time_axis import regular
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.times import time_units
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.engine.inference.wald import Scale
from concordwidgets.engine.models.added import FitRules
from concordwidgets.engine.models.errors import ERRORS
from concordwidgets.engine.models.fit import Sample
from concordwidgets.engine.models.marker_columns import Unit
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress

TRANSFORMS = {"normal": Unit.SD, "log2": Unit.DOUBLING, None: Unit.UNIT}
# An early and a late ratio cost two more fits, which a screen does without.
MOST_MARKERS_WITH_PERIODS = 50


@records_subjects("base")
@keeps_unimputed
@takes_options_but(*NOT_FOR_MODELS, "seed")
def added_value(
    data: xr.Dataset,
    base: Names = None,
    *,
    categorical: Names = None,
    linear: Names = None,
    transform: str | None = "normal",
    versus: str | Sequence[str] | None = None,
    errors: str = "larger",
    **options: Any,
) -> xr.Dataset:
    """Add each marker in turn to a base model: its adjusted effect, and the gain in C.

    The model is Cox's for a time to event, logistic for an outcome with two values, and least
    squares otherwise. Both models of a marker are fitted to the subjects who have the outcome, the
    base and that marker. A `horizon` that you give cuts the fit too, unless `follow_up="all"`.
    With competing events each cause has a model, and C is that of their cumulative incidence.

    Parameters
    ----------
    data
        From `dataset` or `impute`. If it is chunked by biomarker, the result is lazy.
    base
        The covariates or markers that are known already. Text enters as categories, and a number
        with more than five values as a curve: a spline of its normal score, plus its plain value.
        None gives unadjusted effects.
    categorical, linear
        Those of `base` that are numeric codes, and those that enter as a straight line.
    transform : "normal", "log2" or None
        The effect is per SD of the marker's normal score, per doubling, or per unit. Only the
        first can use values beyond a limit. A marker with two values gives their contrast.
    versus
        Markers whose gain every other is tested against, on the subjects who have both.
    errors : "larger" or "model"
        The larger of the model's error and the sandwich's, with Student's t; or the textbook Wald
        test, as R gives it. Under weights, clusters or a survey the error is the design's.
    correction : "holm", "bh" or None
        The markers of all outcomes and groups are one family of tests. Their interactions are a
        second, and their comparisons with `versus` a third.

    Returns
    -------
    xarray.Dataset
        On `biomarker` and `outcome`: `coefficient` with `_se`, `_low` and `_high`, per `scale`;
        the hazard or odds `ratio` with its limits; `p` and `p_adjusted`; `base_c`, `c`, and `gain`
        with its limits; `gain_corrected` for optimism; `explained_by_base`; `n`, `events` and a
        `note`.

        For a time to event: `proportional_p`, and where that is clearly small `early_ratio` and
        `late_ratio`, before and after `split_time` (for up to 50 markers). With competing events:
        `competing_coefficient`, `competing_ratio` and `competing_p`. With `by`: `interaction_p`
        and `interaction_p_adjusted`, which test whether the effect differs between the groups.
        On `versus`: `delta` with `_se`, `_low`, `_high`, `_p` and `_p_adjusted`.

    Notes
    -----
    Whether a marker adds anything is tested by `coefficient` / `coefficient_se`, since the paired
    test of two nested models' C is not valid. A marker is not tested if the base explains over 95%
    of its normal score.

    Let D(g) be the gain when the marker's coefficient is g, and m(g) its paired margin of error.
    With `near` and `far` the coefficient's limits, nearer to and further from zero,

        gain_low  = D(near) - m(near), or 0 if the limits hold zero; at most `gain_corrected`
        gain_high = the larger of D + m at `far` and at the estimate

    References
    ----------
    Demler, Pencina and D'Agostino (2012). Misuse of DeLong test to compare AUCs for nested models.
    Statistics in Medicine 31, 2577-2587. Grambsch and Therneau (1994). Proportional hazards tests
    and diagnostics based on weighted residuals. Biometrika 81, 515-526.

    Examples
    --------
    >>> result = cw.added_value(cw.examples.pbc(), ["age", "sex", "edema"], categorical="edema")
    >>> cw.table(result.sel(outcome="death"), journal=True)
    """
    chosen = options_without(NOT_FOR_MODELS, options)
    _check(transform, versus, errors, chosen)
    datasets = datasets_for(data, chosen, as_list(base))
    first, is_imputed = datasets[0], len(datasets) > 1
    bases = [Base(each, base, categorical, linear) for each in datasets]
    study = study_of(first, chosen)
    pairs = _pairs(study, versus)

    def plan_for(base: Base) -> FitPlan:
        unit = TRANSFORMS[transform]
        return _plan_fits(study, base, time_units(first), unit, errors, pairs, is_imputed)

    plan = plan_for(bases[0])

    if first.variables["marker"].chunks is None:

        def estimate(k: int, progress: Progress) -> dict[str, Any]:
            """Fit every marker in the k-th imputation, or in the only dataset."""
            its_plan = plan_for(bases[k]) if k else plan
            markers = Markers.of(datasets[k], study)
            rivals = markers[pairs.columns] if pairs else None
            return collect_estimates(its_plan, fit_panel(its_plan, markers, rivals, progress))

        estimates = pool_over(range(len(datasets)), estimate, chosen.progress)
        arrays = infer_variables(plan, estimates, np.arange(len(study.biomarkers)))
        facts = study.recorded(first, Markers.of(first, study).complete)
        facts |= _family_sizes(arrays, pairs)
    else:
        arrays, facts = _analyse_chunks(plan, first)

    provenance = ModelProvenance(
        analysis="added_value",
        transform=transform or "none",
        errors=errors,
        scales={"coefficient": Scale.IDENTITY} | ({"delta": Scale.DIFFERENCE} if pairs else {}),
        imputation=recorded_imputation(data),
        correction=chosen.correction,
        intervals="pointwise",
        **facts | recorded_base(bases[0]),
    )
    variables = _label_variables(study, arrays | _correct_tests(study.options, arrays, pairs))
    labels = {"versus": study.biomarkers.values[pairs.columns]} if pairs else {}
    return result_of(study, bases[0], provenance, variables, **labels)


def _pairs(study: Study, versus: Any) -> Layout | None:
    """Lay out every marker against each of `versus`."""
    if versus is None:
        return None
    columns = [locate("biomarker", name, study.biomarkers) for name in as_list(versus)]
    return Layout.of(len(study.biomarkers), np.array(list(dict.fromkeys(columns))))


def _plan_fits(
    study: Study,
    base: Base,
    outcome_units: Sequence[str],
    unit: Unit,
    errors: str,
    pairs: Layout | None,
    is_imputed: bool,
) -> FitPlan:
    """Select each cell's subjects, and settle the rules of its fits."""
    markers = len(study.biomarkers)
    # An early and a late ratio are fitted where the trend's t statistic is at least `split_from`.
    if markers > MOST_MARKERS_WITH_PERIODS:
        split_from = np.inf
    elif is_imputed:  # One imputation cannot tell whether the pooled trend will be clear.
        split_from = 0.0
    else:
        split_from = float(critical_value(clear_trend_p(markers) / 2, np.inf))
    samples, rules = {}, {}
    for cell in study.cells:
        outcome, until = cell.place.outcome, fitted_until(cell, study.options)
        causes = base.causes(outcome)
        samples[cell.place] = [sample_of(base, cell, until, cause) for cause in causes]
        split = _split_time(samples[cell.place][0], outcome_units[outcome])
        rules[cell.place] = FitRules(errors, study.options.level, split, split_from)
    return FitPlan(study, samples, rules, unit, study.biomarkers.isin(base.markers), pairs)


def _split_time(sample: Sample, unit: str) -> float:
    """Choose a round time that has about half of the events before it."""
    cox = sample.likelihood
    if not isinstance(cox, Cox) or not len(times := cox.slot_time[cox.draws.slot]):
        return np.nan
    first, middle = times.min(), np.median(times)
    ticks = regular(first, 2 * middle - first, unit)[0]
    return float(min(ticks, key=lambda tick: abs(tick - middle), default=np.nan))


def _analyse_chunks(plan: FitPlan, data: xr.Dataset) -> tuple[Arrays, dict[str, Any]]:
    """Give lazy variables, and what can be recorded before any marker is read."""
    from concordwidgets.analysis.study.chunked import ChunkedMarkers  # which needs dask

    chunks, shared_plan = ChunkedMarkers(plan.study, data), share_between_tasks(plan)
    rivals = chunks.some(plan.pairs.columns).markers if plan.pairs else None
    tasks = [
        share_between_tasks(_analyse_chunk)(shared_plan, x.markers, rivals) for x in chunks.pieces
    ]
    blank = collect_estimates(plan, PanelFits.blank(plan, 1))
    arrays = chunks.joined(tasks, infer_variables(plan, blank, np.zeros(1, np.intp)))
    return arrays, chunks.recorded(data)


def _analyse_chunk(plan: FitPlan, markers: Markers, rivals: Markers | None) -> Arrays:
    estimates = collect_estimates(plan, fit_panel(plan, markers, rivals))
    return infer_variables(plan, estimates, markers.numbers)


def _correct_tests(options: Options, arrays: Arrays, pairs: Layout | None) -> Arrays:
    """Correct the markers, their interactions and their pairs, as three families of tests."""
    families = {"p": partial(correct_markers, options)}
    if options.by:
        families["interaction_p"] = partial(correct_interactions, options)
    if pairs:
        families["delta_p"] = partial(correct_pairs, options, pairs)
    return {f"{name}_adjusted": over_all(how, arrays[name]) for name, how in families.items()}


def _family_sizes(arrays: Arrays, pairs: Layout | None) -> dict[str, int]:
    """Count each family's tests, at the horizon that has the most."""
    families = {"family_size": arrays["p"]}
    if "interaction_p" in arrays:
        families["interaction_family_size"] = arrays["interaction_p"][:, :1]
    if pairs:
        families["pair_family_size"] = pairs.pick(arrays["delta_p"])
    return {name: int(np.isfinite(p).sum(axis=(0, 1, 3)).max()) for name, p in families.items()}


def _label_variables(study: Study, arrays: Arrays) -> Variables:
    variables: Variables = {}
    for name, array in arrays.items():
        dims = ("biomarker", "versus") if name.startswith(("delta", "pair_")) else ("biomarker",)
        variables[name] = labelled = study.axes.variable(array, *dims)
        if name.startswith("interaction_"):
            variables[name] = xr.Variable(labelled.dims, labelled.data).isel(group=0)
    return variables


def _check(transform: Any, versus: Any, errors: Any, options: Options) -> None:
    check_choice("errors", errors, ERRORS)
    if transform not in list(TRANSFORMS):
        raise ValueError(f'transform must be "normal", "log2" or None, not {transform!r}.')
    if options.correction == "maxt":
        raise InputError(
            "The max-T correction is not available for added value.",
            Remedy("use Holm's", "correction", 'correction="holm"', "holm"),
        )
    if versus is not None and not as_list(versus):
        raise ValueError("versus names no marker. Leave it out to test each against the base.")
    if versus is not None and options.missing == "available":
        raise InputError(
            "Two markers' gains can be compared only on the subjects who have both.",
            Remedy("compare each pair on its own", "missing", 'missing="pairwise"', "pairwise"),
        )
