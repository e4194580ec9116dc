"""Several markers in one score, judged on subjects that it was not fitted to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_whole
from concordwidgets.analysis.models.base import Base, Names
from concordwidgets.analysis.models.cells import (
    NOT_FOR_ONE_SCORE,
    counts_of,
    judge_of,
    judge_within,
    one_score_study,
    options_without,
    recorded_base,
    refuse_subsamples,
    result_of,
    risk_times,
    sample_of,
    score_variables,
)
from concordwidgets.analysis.models.frozen import Frozen, read_markers, stored
from concordwidgets.analysis.models.overlap import fingerprint, row_hashes
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.study.directions import locate
from concordwidgets.analysis.study.options import takes_options
from concordwidgets.analysis.study.study import Cell
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.layout import validate
from concordwidgets.data.times import time_units
from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.models.cross_validation import Procedure, cross_validate
from concordwidgets.engine.models.likelihoods import count_events
from concordwidgets.engine.models.normal_scores import QuantileGrid, Ranked
from concordwidgets.engine.models.ridge import Combined, Trained
from concordwidgets.engine.models.risk import cumulative_hazard
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import InputError, NoFit, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import reporting
from concordwidgets.runtime.status import COMPETING
from concordwidgets.runtime.threads import serial_blas, thread_count

SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)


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
    Only pairs within a fold are compared. The gain's variance is the mean of the repeats' paired
    variances plus the variance between repeats. Folds train on fewer subjects than the final model,
    so the estimate errs on the low side. `by`, `strata`, `censoring_by`, `missing`, `direction`
    and `adjust` do not apply.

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
    work = _Work(data, known, *read_markers(data, names), sizes, given, folds, repeats, chosen.seed)

    models: list[Frozen | None] = []
    found, steps = {}, folds * repeats + 1
    with reporting(chosen.progress, "Cross-validation") as report, serial_blas():
        for cell in study.cells:

            def count(done: int) -> None:
                report((len(models) + done / steps) / len(study.cells))

            model, found[cell.place] = work.outcome(cell, chosen.level, count)
            models.append(model)
        report(1.0)

    dims = {"kept": ["biomarker"], "kept_share": ["biomarker"]}
    variables = {
        name: study.axes.variable(array, *dims.get(name, ["size"] * (array.ndim > 3)))
        for name, array in study.axes.stack_each(found).items()
    }
    final, labels = stored(models)
    facts = study.recorded(data) | recorded_base(known)
    facts |= {"seed": chosen.seed, "penalty": given}
    provenance = ModelProvenance(
        analysis="combine", keep=keep, folds=folds, repeats=repeats, **facts
    )
    return result_of(study, known, provenance, variables | final, size=np.array(sizes), **labels)


@dataclass(frozen=True)
class _Work:
    data: xr.Dataset
    base: Base
    values: np.ndarray  # marker x subject
    side: np.ndarray
    sizes: list[int]
    penalty: float | None
    folds: int
    repeats: int
    seed: int

    def outcome(
        self, cell: Cell, level: float, report: Callable[[int], None]
    ) -> tuple[Frozen | None, dict[str, Any]]:
        """One outcome's final model, if it has one, and its variables."""
        number, sample = cell.place.outcome, sample_of(self.base, cell)
        timed, rows = bool(self.base.timed[number]), sample.subjects
        pairs = judge_of(cell, sample, timed).pairs
        nothing = np.full(1 + len(self.sizes), np.nan)
        found = {
            **_by_size(score_variables(nothing, nothing, nothing, nothing, nothing, level)),
            **counts_of(sample, pairs, timed),
            **{"risk_horizon": np.nan, "penalty": np.nan, "note": "", "fingerprint": ""},
            "kept": np.zeros(len(self.values), np.bool_),
            "kept_share": np.full(len(self.values), np.nan),
        }
        procedure = Procedure(
            sample,
            Ranked.of(self.values.take(rows, 1), self.side.take(rows, 1)),
            [str(name) for name in self.data.get_index("biomarker")],
            cell.group.sampling.unit[rows],
            self.sizes,
            self.penalty,
            self.seed,
        )
        model = None
        try:
            self._check_folds(procedure)
            trained, x = replace(procedure, sizes=self.sizes[-1:]).train(
                np.ones(len(rows), np.bool_)
            )
            final, times = trained.panels[0], np.zeros(0)
            if not len(final.markers):
                raise NoFit("No marker varies, other than with the base model.")
            if timed:
                follow_up, unit = self.base.follow_up(number, rows), time_units(self.data)[number]
                found["risk_horizon"], times = risk_times(
                    cell, follow_up, found["horizon_used"], unit
                )
            model = self._freeze(number, procedure, trained, x, times)
            hashes = row_hashes(self.data, self.base, number, sample, list(model.grids))
            found |= {"penalty": final.penalty, "fingerprint": fingerprint(hashes)}
            found["kept"][final.markers] = True
            report(1)
            judges = judge_within(cell, self.base, sample, pairs.horizon)
            tried = cross_validate(
                procedure, judges, self.folds, self.repeats, lambda k: report(1 + k)
            )
            found |= _by_size(score_variables(*tried[:5], level))
            found |= {"kept_share": tried.kept, "note": NOTES[pairs.note] or tried.note}
        except NoFit as failure:
            found["note"] = f"In a training fold: {failure}" if model else cell.note or str(failure)
        return model, found

    def _check_folds(self, procedure: Procedure) -> None:
        events, units = count_events(procedure.sample.likelihood), len(np.unique(procedure.unit))
        if events < 2 * self.folds:
            raise NoFit(f"Too few events: {events} for {self.folds} folds.")
        if units < self.folds:
            raise NoFit(f"Too few clusters: {units} for {self.folds} folds.")

    def _freeze(
        self, number: int, procedure: Procedure, trained: Trained, x: np.ndarray, times: np.ndarray
    ) -> Frozen:
        sample, final, model = procedure.sample, trained.panels[0], self.base.model(number)
        rows, weight = sample.subjects, sample.likelihood.weight
        names = self.data.get_index("biomarker").tolist()
        grids = {
            names[k]: QuantileGrid.of(self.values[k, rows], self.side[k, rows], weight)
            for k in final.markers
        }
        coefficients = np.zeros((3, len(final.base) + len(grids)))
        coefficients[0] = np.append(final.base, final.coefficients)
        coefficients[1, : len(final.base)] = trained.base.coefficients
        if not isinstance(sample.likelihood, Cox):
            return Frozen(model, trained.terms, grids, coefficients, times, np.zeros((2, 0)))

        follow_up = self.base.follow_up(number, rows)
        other = Cox.of(follow_up.time, follow_up.status == COMPETING, weight, entry=follow_up.entry)
        if other.observed.any():
            coefficients[2] = _competing(procedure, other, final)
        scores = coefficients @ np.concatenate([trained.base.columns, x[final.markers]])
        hazards = [
            cumulative_hazard(*each, times)
            for each in ((sample.likelihood, scores[0]), (other, scores[2]))
        ]
        return Frozen(model, trained.terms, grids, coefficients, times, np.array(hazards))


def _competing(procedure: Procedure, likelihood: Cox, final: Combined) -> np.ndarray:
    """A risk depends on the competing events too, so they get a model with the same terms."""
    coefficients, count = np.zeros(len(final.base) + len(final.markers)), len(final.base)
    same = replace(
        procedure,
        sample=replace(procedure.sample, likelihood=likelihood),
        markers=Ranked(*(each[final.markers] for each in procedure.markers)),
        sizes=[len(final.markers)],
    )
    try:
        trained, _ = same.train(np.ones(len(likelihood.weight), np.bool_), may_separate=True)
    except NoFit:  # They are too few for that, and so matter little: all get the same hazard.
        return coefficients
    (fitted,) = trained.panels
    coefficients[:count], coefficients[count + fitted.markers] = fitted.base, fitted.coefficients
    return coefficients


def _by_size(variables: dict[str, np.ndarray]) -> dict[str, Any]:
    """The largest panel is the model. The first entries are those of the base alone."""
    whole = {name: values[-1] for name, values in variables.items()}
    growing = {f"gain_by_size{end}": variables[f"gain{end}"][1:] for end in ("", "_low", "_high")}
    return {"base_c": variables["c"][0], **whole, **growing}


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
