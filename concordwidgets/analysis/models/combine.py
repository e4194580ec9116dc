"""Several markers in one score, judged on subjects that it was not fitted to."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_whole
from concordwidgets.analysis.models.base import COX, Base, Names
from concordwidgets.analysis.models.cells import options_without, recorded_base, result_of
from concordwidgets.analysis.models.cohort import (
    NOT_FOR_ONE_SCORE,
    Cohort,
    labelled,
    one_score_study,
    refuse_subsamples,
    score_variables,
)
from concordwidgets.analysis.models.frozen import Frozen, stored
from concordwidgets.analysis.models.overlap import fingerprint
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.study.directions import locate
from concordwidgets.analysis.study.options import takes_options
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.layout import validate
from concordwidgets.data.times import time_units
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.models.cross_validation import Procedure, Trained
from concordwidgets.engine.models.gains import Gains
from concordwidgets.engine.models.normal_scores import QuantileGrid, Ranked
from concordwidgets.engine.models.risk import cumulative_hazard
from concordwidgets.engine.models.terms import LEAN
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import InputError, NoFit, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Tick, ticking
from concordwidgets.runtime.status import COMPETING
from concordwidgets.runtime.threads import serial_blas, thread_count

SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
BY_SIZE = ("gain_by_size", "gain_by_size_low", "gain_by_size_high")


@takes_options
def combine(
    data: xr.Dataset,
    markers: str | Sequence[str] | None = None,
    base: Names = None,
    keep: int | None = None,
    *,
    categorical: Names = None,
    linear: Names = None,
    penalty: float | str = "auto",
    folds: int = 5,
    repeats: int = 5,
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
    penalty : "auto" or float
        The log likelihood (or half the sum of squares) loses penalty/2 times the markers' summed
        squared coefficients. "auto" chooses it by cross-validation, and 0 is no penalty.
    folds, repeats
        Of the cross-validation. Folds are balanced on events, and keep clusters whole.

    Returns
    -------
    xarray.Dataset
        On `outcome`: the cross-validated `base_c`, `c` and `gain`, with `_low` and `_high`. On
        `size`: `gain_by_size`. On `biomarker`: `kept`, and the `kept_share` of folds. The rest is
        the final model, fitted to all subjects, for `table`, `predict`, `validate` and `save`.

    Notes
    -----
    The coefficients maximise log likelihood - penalty/2 sum(markers' coefficients^2). Only pairs
    within a fold are compared, and over the repeats

        gain = mean(gains),  gain_se^2 = mean(paired variances) + variance(gains).

    Folds train on fewer subjects than the final model, so the estimate errs on the low side. `by`,
    `strata`, `censoring_by`, `missing`, `direction` and `adjust` do not apply.

    References
    ----------
    Collins, Reitsma, Altman and Moons (2015). The TRIPOD statement. Annals of Internal Medicine
    162, 55-63. Verweij and van Houwelingen (1994). Penalized likelihood in Cox regression.
    Statistics in Medicine 13, 2427-2436.

    Examples
    --------
    >>> model = cw.combine(cw.examples.pbc().sel(outcome="death"), base=["age", "sex"], keep=3)
    >>> cw.table(model, journal=True)
    """
    data, chosen = validate(data), options_without(NOT_FOR_ONE_SCORE, options)
    _check(keep, penalty, folds, repeats)
    known = Base(data, base, categorical, linear)
    candidates = _candidates(data, markers, known)
    names = data.get_index("biomarker")[candidates].tolist()
    refuse_subsamples(data, [*known.markers, *names])
    data = data.isel(biomarker=candidates)
    study = one_score_study(data, chosen)
    check_memory(
        data.variables["marker"].size * (20 + 50 * thread_count()),
        f"Combining {len(names):,} markers of {data.sizes['subject']:,} subjects",
        Remedy("choose fewer markers, without looking at the outcome", "markers"),
    )
    most = min(keep or len(names), len(names))
    sizes = [size for size in SIZES if size < most] + [most]
    given = None if penalty == "auto" else float(penalty)
    data, texts = data.compute(), list(map(str, names))

    models: list[Frozen | None] = []
    found, fits = {}, len(study.cells) * (folds * repeats + 1)
    with ticking(chosen.progress, "Cross-validation", fits) as tick, serial_blas():
        for cell in study.cells:
            cohort = Cohort(data, known, cell)
            ranked, unit = Ranked.of(*cohort.markers(names)), cell.group.sampling.unit[cohort.rows]
            procedure = Procedure(
                cohort.sample, ranked, texts, unit, sizes, given, chosen.seed, folds, repeats
            )
            model, found[cell.place] = _outcome(cohort, procedure, chosen.level, tick)
            models.append(model)

    variables = labelled(study, found, biomarker=("kept", "kept_share"), size=BY_SIZE)
    final, labels = stored(models)
    facts = study.recorded(data) | recorded_base(known, LEAN)
    facts |= {"seed": chosen.seed, "penalty": given}
    provenance = ModelProvenance(
        analysis="combine", keep=keep, folds=folds, repeats=repeats, **facts
    )
    return result_of(study, known, provenance, variables | final, size=np.array(sizes), **labels)


def _outcome(
    cohort: Cohort, procedure: Procedure, level: float, tick: Tick
) -> tuple[Frozen | None, dict[str, Any]]:
    """One outcome's final model, if it has one, and its variables."""
    found = cohort.counts | {"risk_horizon": np.nan, "penalty": np.nan, "note": ""}
    kept, share = np.zeros(len(procedure.names), np.bool_), np.full(len(procedure.names), np.nan)
    model, digest, gains = None, "", Gains(*np.full((5, 1 + len(procedure.sizes)), np.nan))
    try:
        trained = procedure.final()
        (final,), times = trained.panels, np.zeros(0)
        if cohort.model == COX:
            unit = time_units(cohort.data)[cohort.cell.place.outcome]
            found["risk_horizon"], times = cohort.risk_times(unit)
        names = cohort.data.get_index("biomarker")[final.markers].tolist()
        values, side = cohort.markers(names)
        grids = {n: QuantileGrid.of(values[k], side[k], cohort.weight) for k, n in enumerate(names)}
        coefficients, hazards = _coefficients_and_hazards(cohort, procedure, trained, times)
        model = Frozen(cohort.model, trained.terms, grids, coefficients, times, hazards)
        found["penalty"], kept[final.markers] = final.penalty, True
        digest = fingerprint(cohort.hashes(values))
        tick(1)
        gains, share, note = procedure.cross_validate(cohort.judge_within, tick)
        found["note"] = NOTES[cohort.judge.pairs.note] or note
    except NoFit as why:
        found["note"] = f"In a training fold: {why}" if model else cohort.cell.note or str(why)
    own, by_size = score_variables(gains, level)
    found |= {"fingerprint": digest, "kept": kept, "kept_share": share}
    return model, own | dict(zip(BY_SIZE, by_size, strict=True)) | found


def _coefficients_and_hazards(
    cohort: Cohort, procedure: Procedure, trained: Trained, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the final model, as `Frozen` holds them."""
    _, base, (final,), x = trained
    coefficients = np.zeros((3, len(final.coefficients)))
    coefficients[0], coefficients[1, : len(base.columns)] = final.coefficients, base.coefficients
    if not isinstance(base.likelihood, Cox):
        return coefficients, np.zeros((2, 0))

    time, status, entry = cohort.follow_up
    other = Cox.of(time, status == COMPETING, cohort.weight, entry=entry)
    if other.observed.any():
        coefficients[2] = procedure.competing(other, final)
    score, _, other_score = coefficients @ np.concatenate([base.columns, x[final.markers]])
    own = cumulative_hazard(base.likelihood, score, times)
    return coefficients, np.array([own, cumulative_hazard(other, other_score, times)])


def _candidates(data: xr.Dataset, markers: Any, base: Base) -> list[int]:
    known = data.get_index("biomarker")
    names = known.tolist() if markers is None else list(dict.fromkeys(as_list(markers)))
    if not (names := [name for name in names if name not in base.markers]):
        raise InputError(
            "There is no marker outside the base model.", Remedy("choose some", "markers")
        )
    return [locate("biomarker", name, known) for name in names]


def _check(keep: Any, penalty: Any, folds: Any, repeats: Any) -> None:
    check_whole("keep", 1 if keep is None else keep, 1)
    check_whole("folds", folds, 2)
    check_whole("repeats", repeats, 1)
    if penalty != "auto" and not (isinstance(penalty, Real) and 0 <= float(penalty) < np.inf):
        raise ValueError(f'penalty must be "auto" or a number from 0, not {penalty!r}.')
