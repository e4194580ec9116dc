"""What each marker adds to what is known already."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_choice
from concordwidgets.analysis.chunks import over_all, shared
from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.models.base import Base, Names
from concordwidgets.analysis.models.cells import (
    NOT_FOR_MODELS,
    fitted_until,
    options_without,
    recorded_base,
    result_of,
    sample_of,
)
from concordwidgets.analysis.models.panel import FitPlan, add_markers
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.models.variables import corrected, finished
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.analysis.study.directions import locate
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.options import takes_options
from concordwidgets.analysis.study.study import study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.layout import validate
from concordwidgets.engine.models.added import Scale
from concordwidgets.engine.models.errors import ERRORS
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress

TRANSFORMS = {"normal": Scale.SD, "log2": Scale.DOUBLING, None: Scale.UNIT}


@records_subjects("base")
@takes_options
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

    The model is Cox's for a time to event (cause-specific, with Efron's ties), logistic for an
    outcome with two values, and least squares otherwise. Both models of a marker are fitted to the
    subjects who have the outcome, the base and that marker. A `horizon` cuts C, not the fit.

    Parameters
    ----------
    data
        From `dataset`. If it is chunked by biomarker, the result is lazy.
    base
        The covariates or markers that are known already. Text enters as categories, and a number
        with more than five values as a spline with three knots. None gives unadjusted effects.
    categorical, linear
        Those of `base` that are numeric codes, and those that enter as a straight line.
    transform : "normal", "log2" or None
        The effect is per SD of the marker's normal score, per doubling, or per unit. Only the
        first can use values beyond a limit. A marker with two values gives their contrast.
    versus
        Markers whose gain every other is tested against, on the subjects who have both.

    Returns
    -------
    xarray.Dataset
        On `biomarker` and `outcome`: `coefficient` with `_se`, `_low` and `_high`, per `scale`;
        the hazard or odds `ratio` with its limits; `p` and `p_adjusted`; `base_c`, `c`, `gain`
        with its limits, and `gain_corrected` for optimism; `proportional_p`; `n`, `events` and a
        `note`. Also on `versus`: `delta` with `_se`, `_low`, `_high`, `_p` and `_p_adjusted`.

    Notes
    -----
    Whether a marker adds anything is tested by `coefficient` / `coefficient_se`, since the paired
    test of two nested models' C is not valid. The error is the larger of the model's and the
    sandwich's, or the design's, with Student's t on (events - coefficients) df.

    Let D(g) be the gain when the marker's coefficient is g, and m(g) its paired margin of error.
    With `near` and `far` the coefficient's limits, nearer to and further from zero,

        gain_low  = D(near) - m(near), or 0 if the limits hold zero
        gain_high = the larger of D + m at `far` and at the estimate

    `direction` and `adjust` do not apply, nor does the max-T correction.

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
    data, chosen = validate(data), options_without(NOT_FOR_MODELS, options)
    check_choice("errors", errors, ERRORS)
    _check(transform, versus, chosen.correction, chosen.missing)
    known, study = Base(data, base, categorical, linear), study_of(data, chosen)
    pairs = None
    if versus is not None:
        columns = [locate("biomarker", name, study.biomarkers) for name in as_list(versus)]
        pairs = Layout.of(len(study.biomarkers), np.array(list(dict.fromkeys(columns))))
    samples = {
        cell.place: sample_of(known, cell, fitted_until(cell, chosen)) for cell in study.cells
    }
    in_base = study.biomarkers.isin(known.markers)
    plan = FitPlan(study, samples, TRANSFORMS[transform], errors, in_base, pairs)

    if data.variables["marker"].chunks is None:
        markers = Markers.of(data, study)
        rivals = markers[pairs.columns] if pairs else None
        arrays = _fitted(plan, markers, rivals, chosen.progress)
        facts = study.recorded(data, markers.complete)
        facts["family_size"] = _tests(arrays["p"])
        facts["pair_family_size"] = _tests(pairs.pick(arrays["delta_p"])) if pairs else None
    else:
        from concordwidgets.analysis.study.chunked import ChunkedMarkers

        chunks, held = ChunkedMarkers(study, data), shared(plan)
        rivals = chunks.some(pairs.columns).markers if pairs else None
        tasks = [shared(_fitted)(held, piece.markers, rivals) for piece in chunks.pieces]
        arrays = chunks.joined(tasks, finished(plan, plan.blank(1), np.zeros(1, np.intp)))
        facts = chunks.recorded(data)
    arrays["p_adjusted"] = over_all(partial(corrected, study.options, None), arrays["p"])
    if pairs:
        correct = partial(corrected, study.options, pairs)
        arrays["delta_p_adjusted"] = over_all(correct, arrays["delta_p"])

    variables = {
        name: study.axes.variable(array, *("biomarker", "versus")[: array.ndim - 3])
        for name, array in arrays.items()
    }
    facts |= recorded_base(known) | {"correction": chosen.correction, "intervals": "pointwise"}
    provenance = ModelProvenance(
        analysis="added_value", transform=transform or "none", errors=errors, **facts
    )
    labels = {"versus": study.biomarkers.values[pairs.columns]} if pairs else {}
    return result_of(study, known, provenance, variables, **labels)


def _fitted(
    plan: FitPlan, markers: Markers, versus: Markers | None, progress: Progress = False
) -> Arrays:
    return finished(plan, add_markers(plan, markers, versus, progress), markers.numbers)


def _tests(p: np.ndarray) -> int:
    """The most that any horizon has."""
    return int(np.isfinite(p).sum(axis=(0, 1, 3)).max())


def _check(transform: Any, versus: Any, correction: str | None, missing: str) -> None:
    if transform not in list(TRANSFORMS):
        raise ValueError(f'transform must be "normal", "log2" or None, not {transform!r}.')
    if correction == "maxt":
        raise InputError(
            "The max-T correction is not available for added value.",
            Remedy("use Holm's", "correction", 'correction="holm"', "holm"),
        )
    if versus is not None and not as_list(versus):
        raise ValueError("versus names no marker. Leave it out to test each against the base.")
    if versus is not None and missing == "available":
        raise InputError(
            "Two markers' gains can be compared only on the subjects who have both.",
            Remedy("compare each pair on its own", "missing", 'missing="pairwise"', "pairwise"),
        )
