"""Several markers in one score, judged on subjects that it was not fitted to."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_choice, check_whole
from concordwidgets.analysis.models.base import Base, Names
from concordwidgets.analysis.models.cells import (
    NOT_FOR_MODELS,
    options_without,
    recorded_base,
    result_of,
)
from concordwidgets.analysis.models.development import APPARENT, Development, Plan
from concordwidgets.analysis.models.final_model import store_models
from concordwidgets.analysis.models.inputs import refuse_subsamples
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.models.risk_variables import (
    ACCURACY,
    CALIBRATION,
    CLASSES,
    label_findings,
)
from concordwidgets.analysis.models.risks import RiskChoices
from concordwidgets.analysis.study.directions import locate
from concordwidgets.analysis.study.options import takes_options_but
from concordwidgets.analysis.study.study import study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.imputed import OUTCOME_LEAKS, refuse_imputed
from concordwidgets.data.layout import validate
from concordwidgets.engine.models.terms import LEAN
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import track_steps
from concordwidgets.runtime.threads import serial_blas, thread_count

SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
_ONE_MODEL = "A combined score is one model for all subjects."
# The options of `concordance` that are refused here, with the reason.
NOT_FOR_ONE_SCORE = NOT_FOR_MODELS | {
    "by": InputError(_ONE_MODEL, Remedy("select one group", "subgroup", "data.where(...)")),
    "strata": InputError(_ONE_MODEL, Remedy("make the strata a term of the base model", "base")),
    "censoring_by": InputError("A combined score is judged with one censoring curve."),
    "missing": InputError("A combined score fills in a missing marker with its median."),
}
# The variables that have a dimension beside the outcome.
_DIMS = {
    **dict.fromkeys(("kept", "kept_share", "filled"), ("biomarker",)),
    **dict.fromkeys(("gain_by_size", "gain_by_size_low", "gain_by_size_high"), ("size",)),
}
_RISK_DIMS = ACCURACY | {x: CALIBRATION[x] for x in CALIBRATION if x.startswith(APPARENT)} | CLASSES


@records_subjects("base", each_marker=False)
@takes_options_but(*NOT_FOR_ONE_SCORE, "correction")  # It makes no family of tests.
def combine(
    data: xr.Dataset,
    markers: str | Sequence[str] | None = None,
    base: Names = None,
    keep: int | None = None,
    *,
    categorical: Names = None,
    linear: Names = None,
    transform: str | None = "normal",
    penalty: float | str = "auto",
    folds: int = 5,
    repeats: int = 5,
    thresholds: float | Sequence[float] | None = None,
    groups: int = 3,
    cuts: float | Sequence[float] | None = None,
    **options: Any,
) -> xr.Dataset:
    """Combine markers and a base model into one score for each outcome, and cross-validate it.

    The model is that of `added_value`, with the normal scores of several markers under a ridge
    penalty. A missing marker counts as its median. Ranks, knots, the choice of markers and the
    penalty are all learned again inside each training fold.

    Parameters
    ----------
    data
        From `dataset`.
    markers
        The candidates; by default all that are not in the base.
    base, categorical, linear
        As for `added_value`. The base is not penalised.
    keep
        Keep only so many markers: those with the largest score tests beside the base.
    transform : "normal", "log2" or None
        A marker enters as its normal score, which no unit or outlier can change, as its logarithm,
        or as measured. The last two give a model that can be printed as an equation.
    penalty : "auto" or float
        The log likelihood (or half the sum of squares) loses penalty/2 times the markers' summed
        squared coefficients, each for one SD. "auto" chooses it by cross-validation, and 0 is no
        penalty.
    folds, repeats
        Of the cross-validation. Folds are balanced on events, and keep clusters whole.
    thresholds
        The risks at which one would act, such as `[0.1, 0.2]`, for the table of net benefit.
    groups, cuts
        The number of risk groups, or the risks at which they are cut.

    Returns
    -------
    xarray.Dataset
        On `outcome`: the cross-validated `base_c`, `c`, `gain`, `base_brier` and `brier`, with
        `_low` and `_high`, and the `filled_values` that were missing in `filled_subjects`. On
        `size`: `gain_by_size`. On `biomarker`: `kept`, and the `kept_share` of folds. On
        `threshold`: the cross-validated `net_benefit`, as in `validate`. The rest are curves, and
        the final model, fitted to all subjects, for `table`, `predict`, `validate` and `save`.

    Notes
    -----
    The coefficients maximise log likelihood - penalty/2 sum(markers' coefficients^2). Only pairs
    within a fold are compared, and over the repeats

        gain = mean(gains),  gain_se^2 = mean(paired variances) + variance(gains).

    Folds train on fewer subjects than the final model, so the estimate errs on the low side. With
    competing events, C ranks the subjects by their predicted cumulative incidence.

    References
    ----------
    Collins, Moons, Dhiman and others (2024). The TRIPOD+AI statement. BMJ 385, e078378.
    Verweij and van Houwelingen (1994). Penalized likelihood in Cox regression.
    Statistics in Medicine 13, 2427-2436.

    Examples
    --------
    >>> model = cw.combine(cw.examples.pbc().sel(outcome="death"), base=["age", "sex"], keep=3)
    >>> cw.table(model, journal=True)
    """
    refuse_imputed(data, OUTCOME_LEAKS)
    data, chosen = validate(data), options_without(NOT_FOR_ONE_SCORE, options)
    _check(keep, penalty, folds, repeats)
    check_choice("transform", transform, ["normal", "log2", None])
    choices = RiskChoices.of(thresholds, groups, cuts)
    if isinstance(chosen.horizon, list):
        raise InputError("A combined score has one horizon.", Remedy("give one", "horizon"))
    known = Base(data, base, categorical, linear)
    names = _candidates(data, markers, known)
    refuse_subsamples(data, [*known.markers, *names])
    data = data.sel(biomarker=[*names, *known.markers])
    candidates = data.isel(biomarker=slice(len(names)))
    study = study_of(candidates, chosen)
    check_memory(
        data.variables["marker"].size * (30 + 50 * thread_count()),
        f"Combining {len(names):,} markers of {data.sizes['subject']:,} subjects",
        Remedy("choose fewer markers, without looking at the outcome", "markers"),
    )
    most = min(keep or len(names), len(names))
    sizes = [size for size in SIZES if size < most] + [most]
    given = None if penalty == "auto" else float(penalty)
    plan = Plan(chosen, sizes, given, folds, repeats, choices, transform)

    data, models, found, risks = data.compute(), [], {}, {}
    fits = len(study.cells) * (folds * repeats + 1)
    with track_steps(chosen.progress, "Cross-validation", fits) as tick, serial_blas():
        for cell in study.cells:
            development = Development(data, known, names, cell, plan)
            model, found[cell.place], risks[cell.place] = development.run(tick)
            models.append(model)

    variables = {
        name: study.axes.variable(array, *_DIMS.get(name, ()))
        for name, array in study.axes.stack_each(found).items()
    }
    levels = choices.thresholds.tolist()
    of_risks, risk_labels = label_findings(study.axes, risks, _RISK_DIMS, levels, chosen.level)
    of_models, model_labels = store_models(models)
    facts = study.recorded(candidates) | recorded_base(known, LEAN)
    facts |= {
        "seed": chosen.seed,
        "penalty": given,
        "thresholds": choices.asked,
    }
    provenance = ModelProvenance(
        analysis="combine",
        transform=transform or "none",
        keep=keep,
        folds=folds,
        repeats=repeats,
        **facts,
    )
    labels = {"size": np.array(sizes), **risk_labels, **model_labels}
    return result_of(study, known, provenance, variables | of_risks | of_models, **labels)


def _candidates(data: xr.Dataset, markers: Any, base: Base) -> list[Any]:
    known = data.get_index("biomarker")
    names = known.tolist() if markers is None else list(dict.fromkeys(as_list(markers)))
    if not (names := [name for name in names if name not in base.markers]):
        raise InputError(
            "There is no marker outside the base model.", Remedy("choose some", "markers")
        )
    if markers is None:
        return names
    return known[[locate("biomarker", name, known) for name in names]].tolist()


def _check(keep: Any, penalty: Any, folds: Any, repeats: Any) -> None:
    check_whole("keep", 1 if keep is None else keep, 1)
    check_whole("folds", folds, 2)
    check_whole("repeats", repeats, 1)
    if penalty != "auto" and not (isinstance(penalty, Real) and 0 <= float(penalty) < np.inf):
        raise ValueError(f'penalty must be "auto" or a number from 0, not {penalty!r}.')
