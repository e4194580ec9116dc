"""Fit a block of predictors to every response, giving one record for each cell."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.oakes.inputs import refuse_infinite
from concordwidgets.analysis.oakes.records import fill, fill_shape
from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.data.limits import refuse_reversed
from concordwidgets.data.messages import shown
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.regress import Regression, regress
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, observed
from concordwidgets.engine.oakes.shape import cut_points
from concordwidgets.runtime.status import COMPETING
from concordwidgets.runtime.threads import in_threads, serial_blas

Report = Callable[[float], None]


class FittedRows(NamedTuple):
    """The subjects of one predictor, or joint model, and some of its responses."""

    sample: OakesSample
    places: np.ndarray  # Of the sample's rows among the subjects.
    n: int  # With those whom a censored covariate keeps out of the sample.
    n_censored: np.ndarray  # The same, for each predictor.
    competing: int


def fit_block(
    x: np.ndarray,
    censoring: np.ndarray | None,
    places: np.ndarray,
    job: Regressions,
    report: Report | None = None,
) -> np.ndarray:
    """Records on (predictor, response), for the predictors at `places` among all of them."""
    records = np.full((len(x), len(job.responses)), job.blank)
    width, resampling = job.width, METHODS[job.recipe.method].bootstrapped
    models, cells = len(x) // width, records.size // width

    def fit_model(model: int) -> None:
        block = slice(model * width, (model + 1) * width)
        names = [job.predictors[place] for place in places[block]]
        flags = np.zeros(x[block].shape, np.int8) if censoring is None else censoring[block]
        recipe = job.recipe_of(names[0])
        values = _on_the_models_scale(x[block], flags, names, job)
        terms = job.fitted_terms(names)
        cuts = _cut_points(values, flags, names, job) if job.groups else [None] * width
        for done, (column, rows) in enumerate(_samples(values, flags, names, job)):
            if report is not None and resampling:
                before = model * len(job.responses) + done
                recipe = replace(recipe, report=lambda part, k=before: report((k + part) / cells))  # type: ignore[misc]
            found = _regress(rows, recipe, names, job.response_names[column], job)
            for k, name in enumerate(names):
                record = records[block.start + k, column]
                record["n"], record["n_censored"] = rows.n, rows.n_censored[k]
                places_kept = rows.places if recipe.per_subject else None
                fill(record, found, rows.sample, k, terms, places_kept)
                if (job.groups or job.spline) and found not in (ITSELF, TWO_SUBSAMPLES):
                    sample = rows.sample
                    if _competes(flags[k]):
                        sample = sample.take(observed(sample))
                    fill_shape(record, sample, k, cuts[k], name, job)

    # Short fits spend their time in Python, where threads only get in each other's way.
    worthwhile = not resampling and (x.shape[1] > 20_000 or job.recipe.method == "likelihood")
    with serial_blas():
        for done, _ in enumerate(in_threads(fit_model, range(models), worthwhile=worthwhile), 1):
            if report is not None:
                report(done / models)
    return records


def _on_the_models_scale(
    x: np.ndarray, flags: np.ndarray, names: list[Any], job: Regressions
) -> np.ndarray:
    """Logged where asked, and NaN for subjects who are in no fit."""
    if job.unchecked_limits is not None:
        refuse_reversed(x.T, flags.T, names, job.unchecked_limits)
    x = np.where(job.anywhere, x, np.nan).astype(np.float64, order="C", copy=False)
    for k, name in enumerate(names):
        refuse_infinite(x[k], f"The predictor {shown(name)}", job.subjects)
        if transform := job.made.transform_of(name):
            x[k] = transform.of(x[k], name, job.subjects)
    return x


def _sides(flags: np.ndarray) -> np.ndarray:
    return (flags > 0).astype(np.int8, order="C") - (flags < 0)


def _competes(flags: np.ndarray) -> np.bool_:
    """Then a censored subject may never have a value. So groups, like the line, leave all out."""
    return (flags == COMPETING).any()


def _cut_points(
    x: np.ndarray, flags: np.ndarray, names: list[Any], job: Regressions
) -> list[np.ndarray]:
    """From all who have the predictor and a response, so that every response has the same."""
    sampling = job.sampling_of(job.own_weights(names)[:1])
    weight = np.ones(x.shape[1]) if sampling is None or sampling.weight is None else sampling.weight
    cuts = []
    for values, side in zip(x, flags, strict=True):
        rows = np.flatnonzero(~np.isnan(values) & (weight > 0) & ((side == 0) | ~_competes(side)))
        cuts.append(cut_points(values[rows], side[rows], weight[rows], job.groups))
    return cuts


def _samples(
    x: np.ndarray, flags: np.ndarray, names: list[Any], job: Regressions
) -> Iterator[tuple[int, FittedRows]]:
    """Responses with the same subjects share a sample, and all that is worked out from it."""
    terms, known, censoring = job.adjustment, ~np.isnan(x).any(axis=0), _sides(flags)
    competing, uncensored = (flags == COMPETING).any(axis=0), job.uncensored(names)
    censored = censoring != 0
    # In a panel that is adjusted for one of its own exposures, that one's model holds it once.
    z = np.delete(terms.z, repeated, 0) if (repeated := job.repeated_terms(names)) else terms.z
    for present, columns in job.patterns:
        sampling = job.sampling_of(job.own_weights(names, job.response_names[columns[0]])[:1])
        counted = present & known
        if sampling is not None and sampling.weight is not None:
            counted &= sampling.weight > 0
        places = job.in_order(counted & uncensored)
        sample = OakesSample(x, censoring, known, z, terms.strata, terms.indicators, sampling)
        if len(places) < len(known) or terms.strata is not None or sampling is not None:
            sample = sample.take(places)
        counts = (
            int(np.count_nonzero(counted)),
            np.array([np.count_nonzero(each & counted) for each in censored]),
            int(np.count_nonzero(competing & counted)),
        )
        for column in columns:
            yield (
                column,
                FittedRows(sample.with_response(job.responses[column][places]), places, *counts),
            )


ITSELF = Regression.impossible("The response is also a term of the model.")
TWO_SUBSAMPLES = Regression.impossible(
    "The model holds markers of different subsamples, and no weights fit both."
)


def _regress(
    rows: FittedRows, recipe: Recipe, names: list[Any], response: Any, job: Regressions
) -> Regression:
    sample = rows.sample
    namesake = response in names or str(response) in job.adjustment.coding
    if namesake and (
        str(response) in job.logged
        or any((term == sample.y).all() for term in (*sample.x, *sample.z))
    ):
        return ITSELF
    if len(job.own_weights(names, response)) > 1:
        return TWO_SUBSAMPLES
    if not rows.competing or recipe.method == "complete_case":
        return regress(sample, recipe)
    # After a competing event the predictor has no value, so there is none to average over.
    if recipe.method == "auto":
        found = regress(sample, replace(recipe, method="complete_case"))
        reason = "The predictor has competing events, so the fit is of those who had its event."
        return found._replace(reason=reason) if found.fit else found
    found = regress(sample, recipe)
    caution = f"Treats {rows.competing:,} competing events as independent censoring."
    return found._replace(note=f"{found.note} {caution}".strip())
