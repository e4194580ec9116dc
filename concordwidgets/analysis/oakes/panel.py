"""The quick path for a wide linear panel, which leaves to models.py whatever it cannot do."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.analysis.oakes.variables import store_estimate
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.oakes import choice
from concordwidgets.engine.oakes.errors import rescale_covariance
from concordwidgets.engine.oakes.guarded_panel import GuardedFits, guard_panel
from concordwidgets.engine.oakes.panel import Censoring, PanelFits, fit_panel
from concordwidgets.runtime.status import COMPETING
from concordwidgets.runtime.threads import blocks, in_threads

Arrayed = TypeVar("Arrayed", PanelFits, GuardedFits)

FEWEST_FITS = 30  # A smaller panel is quick anyway, and need not wait for these kernels to compile.
VALUES_AT_ONCE = 100_000  # So that a block of predictors stays in the cache.
REASONS = {
    Censoring.NONE: choice.NOTHING_CENSORED,
    Censoring.ONE_LIMIT: choice.explain_one_limit("gaussian"),
    Censoring.SEVERAL_LIMITS: choice.NO_COVARIATES,
    Censoring.MANY_PATTERNS: choice.MANY_PATTERNS,
}


class ResponseSet(NamedTuple):
    """Responses that the same subjects have, with the covariates of those who can be fitted."""

    columns: list[int]
    present: np.ndarray
    rows: np.ndarray  # The numbers of those present who have no censored covariate.
    y: np.ndarray
    z: np.ndarray
    references: np.ndarray
    pattern: np.ndarray

    @classmethod
    def of(cls, job: Regressions, present: np.ndarray, columns: list[int]) -> Self:
        adjustment = job.adjustment
        rows = np.flatnonzero(~np.any([~present, *adjustment.censored.values()], axis=0))
        y = np.array([job.responses[column].y[rows] for column in columns], np.float64)
        z, pattern = adjustment.z.take(rows, axis=1), np.zeros(len(rows), np.intp)
        for values in z:
            pattern = pd.factorize(pattern * len(rows) + pd.factorize(values)[0])[0]
        first = [each.values[rows] == 0 for each in adjustment.covariates if each.levels]
        references = np.array(first, np.float64).reshape(len(first), len(rows))
        return cls(columns, present, rows, y, z, references, pattern)


def _asks_for_plain_lines(job: Regressions) -> bool:
    made, recipe = job.made, job.recipe
    further = made.by or made.models or made.sensitivity or job.spline or job.exposure_groups
    return (
        len(job.predictors) * len(job.responses) >= FEWEST_FITS
        and recipe.family == "gaussian"
        and recipe.method in ("auto", "complete_case")
        and job.sampling is None
        and job.adjustment.strata is None
        and not (further or made.joint or recipe.per_subject)
        and not made.with_small_categories
        and not any(str(response.name) in made.covariates for response in job.responses)
    )


def fit_plain_lines(
    job: Regressions,
    arrays: Arrays,
    names: list[Any],
    x: np.ndarray,
    flags: np.ndarray,
    report: Callable[[int], None],
) -> np.ndarray:
    """Store the fits of the predictors that need nothing more, and say which those are.

    `report` is given the number that are done.
    """
    done = np.zeros(len(names), np.bool_)
    if not _asks_for_plain_lines(job):
        return done
    sets = [ResponseSet.of(job, *pattern) for pattern in job.patterns]
    in_model = {*job.made.covariates, *(str(response.name) for response in job.responses)}
    by_name = job.recipe.method == "complete_case"

    def fit_some(block: slice) -> None:
        values = np.array(x[block], np.float64, order="C")
        known, sides = ~np.isnan(values), np.array(flags[block], np.int8, order="C")
        sides *= known
        for row, name in zip(values, names[block], strict=True) if job.logged else ():
            if transform := job.made.transform_of(name):
                row[:] = transform.log(row) if not (row <= 0).any() else np.inf
        # The general path words the error of an infinite value, and the reason of a competing one.
        plain = ~(np.isinf(values) | (sides == COMPETING)).any(axis=1)
        plain &= [str(name) not in in_model for name in names[block]]
        fits = []
        for each in sets:
            own = _take_subjects(values, each.rows), _take_subjects(sides, each.rows)
            found = fit_panel(*own, each.y, each.z, each.references, each.pattern, by_name)
            guarded = None if by_name or len(each.z) else guard_panel(*own, each.y, found)
            plain &= found.done
            if guarded:
                plain &= guarded.done | (found.censoring != Censoring.SEVERAL_LIMITS)
            fits.append((found, guarded))
        done[block], places = plain, block.start + np.flatnonzero(plain)
        for each, (found, guarded) in zip(sets, fits, strict=True) if plain.any() else ():
            indices = places[:, None], each.columns, 0, 0
            _store_complete_case(job, arrays, indices, _select(found, plain))
            _store_counts(arrays, indices, each, known[plain], sides[plain] != 0)
            if guarded and (moved := plain & guarded.done).any():
                indices = block.start + np.flatnonzero(moved)[:, None], each.columns, 0, 0
                _store_guarded(job, arrays, indices, _select(found, moved), _select(guarded, moved))

    tasks = blocks(len(names), VALUES_AT_ONCE // max(x.shape[1], 1))
    for _ in in_threads(fit_some, tasks, worthwhile=len(tasks) > 1):
        report(int(done.sum()))
    return done


def _select(fits: Arrayed, predictors: np.ndarray) -> Arrayed:
    return type(fits)(*(array[predictors] for array in fits))


def _take_subjects(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return array if len(rows) == array.shape[1] else array.take(rows, axis=1)


def _count_each(rows: np.ndarray) -> np.ndarray:
    """Counting along an axis would be ten times as slow."""
    return np.array([np.count_nonzero(row) for row in rows])


def _store_counts(
    arrays: Arrays,
    indices: tuple[Any, ...],
    each: ResponseSet,
    known: np.ndarray,
    censored: np.ndarray,
) -> None:
    n = _count_each(known & each.present)
    arrays["n"][indices] = n[:, None]
    arrays["n_censored"][indices] = _count_each(censored & each.present)[:, None]
    if "n_covariate_censored" in arrays:
        fitted = _count_each(known[:, each.rows])
        arrays["n_covariate_censored"][indices] = (n - fitted)[:, None]


def _apply_error_rule(job: Regressions, found: PanelFits) -> np.ndarray:
    if job.recipe.errors == "model":
        return found.model
    robust = _diagonal(found.sandwich)
    return rescale_covariance(found.sandwich, np.maximum(_diagonal(found.model), robust), robust)


def _diagonal(covariance: np.ndarray) -> np.ndarray:
    return covariance.diagonal(axis1=2, axis2=3)


def _store_line(
    arrays: Arrays,
    indices: tuple[Any, ...],
    found: PanelFits,
    coefficients: np.ndarray,
    covariance: np.ndarray,
) -> None:
    """Store centred coefficients, with the intercepts taken back to the terms' own zero."""
    predictors, terms = found.means.shape
    uncentring = np.tile(np.eye(terms), (predictors, 1, 1, 1))
    uncentring[:, 0, 0, 1:] = -found.means[:, 1:]
    coefficients = (uncentring @ coefficients[..., None])[..., 0]
    arrays["covariance"][indices] = covariance = uncentring @ covariance @ uncentring.swapaxes(2, 3)
    variance, df = _diagonal(covariance), found.used[:, None] - terms
    store_estimate(arrays, indices, "slope", Estimate(coefficients[..., 1], variance[..., 1], df))
    store_estimate(arrays, indices, "coefficient", Estimate(coefficients, variance, df[..., None]))


def _store_complete_case(
    job: Regressions, arrays: Arrays, indices: tuple[Any, ...], found: PanelFits
) -> None:
    _store_line(arrays, indices, found, found.coefficients, _apply_error_rule(job, found))
    for name in "slope", "coefficient":
        arrays[f"complete_case_{name}"][indices] = arrays[name][indices]
    for part in "se", "df":
        arrays[f"complete_case_{part}"][indices] = arrays[f"slope_{part}"][indices]
    reasons = REASONS if job.recipe.method == "auto" else {Censoring.NONE: choice.NOTHING_CENSORED}
    said = [reasons.get(kind, choice.BY_NAME) for kind in found.censoring.tolist()]
    by_predictor = {
        "term_mean": np.column_stack([np.ones(len(said)), found.means[:, 1:]]),
        "n_used": found.used,
        "one_limit": found.censoring == Censoring.ONE_LIMIT,
        "reason": np.array(said, object),
    }
    for name, values in by_predictor.items():
        arrays[name][indices] = values[:, None]
    arrays["method"][indices] = "complete_case"


def _store_guarded(
    job: Regressions, arrays: Arrays, indices: tuple[Any, ...], start: PanelFits, found: GuardedFits
) -> None:
    """Put the guarded fits in the place of the complete-case fits from which they moved."""
    by_rule, robust = _diagonal(_apply_error_rule(job, start)), _diagonal(start.sandwich)
    covariance = rescale_covariance(found.covariance, by_rule, robust)
    _store_line(arrays, indices, start, found.coefficients, covariance)
    gap = Estimate(found.gap, found.gap_variance, arrays["slope_df"][indices])
    store_estimate(arrays, indices, "agreement", gap)
    arrays["guard_share"][indices], arrays["tail_coefficient"][indices] = found.share, found.tail
    arrays["method"][indices], arrays["n_used"][indices] = "guarded", arrays["n"][indices]
