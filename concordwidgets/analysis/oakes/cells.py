"""Fit a block of predictors to every response."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.oakes.inputs import ResponseColumn, refuse_infinite
from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.analysis.oakes.variables import blank, store_fit, store_shape, with_tests
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.data.messages import shown
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.regress import Regression, regress
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, observed
from concordwidgets.engine.oakes.shape import cut_points
from concordwidgets.runtime.status import COMPETING
from concordwidgets.runtime.threads import in_threads, serial_blas

ITSELF = Regression.impossible("The response is also a term of the model.")
TWO_SUBSAMPLES = Regression.impossible(
    "The model holds markers of different subsamples, and no weights fit both."
)


def fit_block(
    job: Regressions,
    names: list[Any],
    x: np.ndarray,
    flags: np.ndarray,
    report: Callable[[float], None] = lambda share: None,
) -> Arrays:
    """The variables on (predictor, response, ...), but for corrections, which need all fits."""
    arrays, width = blank(job, len(names)), job.width
    resampling = job.made.resamples is not None

    def report_part(first: int, fits: int, part: float) -> None:
        report((first + width * (fits + part) / len(job.responses)) / len(names))

    def fit_model(first: int) -> int:
        block = slice(first, first + width)
        model = OakesModel(job, names[block], x[block], flags[block])
        for fits, (column, sample, rows) in enumerate(model.samples()):
            recipe = model.recipe
            if resampling:
                recipe = replace(recipe, report=partial(report_part, first, fits))
            found = model.regress(sample, recipe, job.responses[column], rows.competing)
            for k, name in enumerate(model.names):
                cell = first + k, column
                arrays["n"][cell], arrays["n_censored"][cell] = rows.n, rows.n_censored[k]
                store_fit(arrays, cell, found, sample, k, model.terms, rows.places)
                if (job.groups or job.spline) and found not in (ITSELF, TWO_SUBSAMPLES):
                    placed = sample.take(observed(sample)) if model.competes[k].any() else sample
                    store_shape(arrays, cell, placed, k, model.cuts[k], name, job)
        return block.stop

    # Short fits spend their time in Python, where threads only get in each other's way.
    worthwhile = not resampling and (x.shape[1] > 20_000 or job.recipe.method == "likelihood")
    with serial_blas():
        for done in in_threads(fit_model, range(0, len(names), width), worthwhile=worthwhile):
            report(done / len(names))
    return with_tests(arrays, job.made.level)


class FittedRows(NamedTuple):
    """Who is in a sample. The counts include those whom a censored covariate keeps out of it."""

    places: np.ndarray  # Of the sample's rows among the subjects.
    n: int
    n_censored: list[int]  # For each predictor.
    competing: int


class OakesModel:
    """One predictor, or all those of a joint model, with the covariates."""

    def __init__(self, job: Regressions, names: list[Any], x: np.ndarray, flags: np.ndarray):
        self.job, self.names, self.recipe = job, names, job.recipe
        if job.by_predictor:
            own = {option: each[names[0]] for option, each in job.by_predictor.items()}
            self.recipe = replace(job.recipe, **own)

        self.x, flags = np.array(x, np.float64, order="C"), np.ascontiguousarray(flags)
        self.x[:, job.nowhere] = np.nan
        for name, values in zip(names, self.x, strict=True):
            refuse_infinite(values, f"The predictor {shown(name)}", job.subjects)
            if transform := job.made.transform_of(name):
                values[:] = transform.of(values, name, job.subjects)
        self.censoring = (flags > 0).astype(np.int8) - (flags < 0)
        self.competes = flags == COMPETING
        self.cuts = [self._cut_points(k) if job.groups else None for k in range(len(names))]

        # In a panel that is adjusted for one of its own exposures, that one's model holds it once.
        adjustment = job.adjustment
        self.z, self.terms = adjustment.z, None  # The places of its terms, if it lacks some.
        if repeated := [adjustment.markers[name] for name in names if name in adjustment.markers]:
            self.z, first = np.delete(self.z, repeated, 0), 1 + len(names)
            self.terms = np.delete(
                np.arange(first + len(adjustment.terms)), np.add(repeated, first)
            )

    def samples(self) -> Iterator[tuple[int, OakesSample, FittedRows]]:
        """Responses with the same subjects share a sample, and all that is worked out from it."""
        job, adjustment, strata = self.job, self.job.adjustment, self.job.adjustment.strata
        known, competing = ~np.isnan(self.x).any(axis=0), self.competes.any(axis=0)
        for present, columns in job.patterns:
            sampling = self._sampling(job.responses[columns[0]].name)
            fitted = counted = present & known
            if sampling is not None and sampling.weight is not None:
                fitted = counted = counted & (sampling.weight > 0)
            for name, censored in adjustment.censored.items():
                if name not in map(str, self.names):
                    fitted = fitted & ~censored
            (places,) = fitted.nonzero()
            if strata is not None and METHODS[self.recipe.method].many_strata:
                places = places[np.argsort(strata[places].astype(np.uint8), kind="stable")]
            rows = FittedRows(
                places,
                int(np.count_nonzero(counted)),
                [int(np.count_nonzero(each & counted)) for each in self.censoring != 0],
                int(np.count_nonzero(competing & counted)),
            )
            y, indicators = job.responses[columns[0]].y, adjustment.indicators
            sample = OakesSample(self.x, self.censoring, y, self.z, strata, indicators, sampling)
            whole = len(places) == len(y) and strata is None and sampling is None
            sample = sample if whole else sample.take(places)
            yield columns[0], sample, rows
            for column in columns[1:]:
                y = job.responses[column].y
                yield column, sample.with_response(y if whole else y[places]), rows

    def regress(
        self, sample: OakesSample, recipe: Recipe, response: ResponseColumn, competing: int
    ) -> Regression:
        job, name = self.job, response.name
        if (name in self.names or str(name) in job.adjustment.coding) and (
            str(name) in job.logged
            or any((term == sample.y).all() for term in (*sample.x, *sample.z))
        ):
            return ITSELF
        if len(job.own_weights(*self.names, name)) > 1:
            return TWO_SUBSAMPLES
        if not competing or recipe.method == "complete_case":
            return regress(sample, recipe)
        # After a competing event the predictor has no value, so there is none to average over.
        if recipe.method == "auto":
            found = regress(sample, replace(recipe, method="complete_case"))
            reason = "The predictor has competing events, so the fit is of those who had its event."
            return found._replace(reason=reason) if found.fit else found
        found = regress(sample, recipe)
        caution = f"Treats {competing:,} competing events as independent censoring."
        return found._replace(note=f"{found.note} {caution}".strip())

    def _sampling(self, *response: Any) -> Sampling | None:
        sampling, own = self.job.sampling, self.job.own_weights(*self.names, *response)
        return replace(sampling, weight=own[0]) if sampling is not None and own else sampling

    def _cut_points(self, k: int) -> np.ndarray:
        """From all who have the predictor and a response, so that every response has the same."""
        x, side, sampling = self.x[k], self.censoring[k], self._sampling()
        weight = np.ones(len(x)) if sampling is None else sampling.case_weights
        rows = ~np.isnan(x) & (weight > 0)
        if self.competes[k].any():  # A censored subject may never have a value, so has no group.
            rows &= side == 0
        return cut_points(x[rows], side[rows], weight[rows], self.job.groups)
