"""Fit a block of predictors to every response, in every group and under every adjustment."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.oakes import further_fits, variables
from concordwidgets.analysis.oakes.inputs import ResponseColumn, refuse_infinite
from concordwidgets.analysis.oakes.panel import fit_plain_lines
from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.analysis.oakes.terms import ModelTerms
from concordwidgets.analysis.oakes.variables import FitIndex, Fits
from concordwidgets.data.messages import quote
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.models.terms import EVENTS_FOR_A_SPLINE
from concordwidgets.engine.oakes.collinearity import COLLINEAR
from concordwidgets.engine.oakes.families import count_family_events
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.regression import TERMS_DROPPED, Regression, fit_regression
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, observed_rows
from concordwidgets.runtime.status import COMPETING
from concordwidgets.runtime.threads import in_threads, serial_blas

ITSELF = Regression.impossible("The response is also a term of the model.")
TWO_SUBSAMPLES = Regression.impossible(
    "The model holds markers of different subsamples, and no weights fit both."
)
STRAIGHTENED = "This fit could not bear curves, so its covariates are lines in their normal scores."
# With fewer subjects a fit spends its time in Python, where threads get in each other's way.
SUBJECTS_FOR_THREADS = 20_000


def fit_block(
    job: Regressions,
    names: list[Any],
    x: np.ndarray,
    flags: np.ndarray,
    report: Callable[[float], None] = lambda share: None,
) -> Fits:
    """The estimates of these predictors, before any pooling, limits or tests."""
    fits, width = Fits(variables.allocate(job, len(names)), {}), job.width
    resampling = job.made.resamples is not None

    def report_part(done: int, share: float) -> None:
        report((done + width * share) / len(names))

    def fit_model(first: int) -> None:
        block = slice(first, first + width)
        model = OakesModel(job, names[block], x[block], flags[block])
        model.fit_all(fits, first, partial(report_part, first) if resampling else None)

    slow = x.shape[1] > SUBJECTS_FOR_THREADS or job.recipe.method == "likelihood"
    with serial_blas():
        plain = fit_plain_lines(job, fits.arrays, names, x, flags, partial(report_part, share=0))
        firsts, done = np.flatnonzero(~plain)[::width].tolist(), int(plain.sum())
        for _ in in_threads(fit_model, firsts, worthwhile=slow and not resampling):
            done += width
            report(done / len(names))
    return fits


def _report_step(report: Callable[[float], None], done: int, total: int, part: float) -> None:
    report((done + part) / total)


class FittedRows(NamedTuple):
    """Who is in a sample. The counts include those whom a censored covariate keeps out of it."""

    sample: OakesSample
    places: np.ndarray  # The numbers of the sample's rows among the subjects.
    n: int
    n_censored: list[int]  # For each predictor.
    competing: int
    private: list[int]  # The terms that rest on too few of these subjects to be stored.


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
            refuse_infinite(values, f"The predictor {quote(name)}", job.subjects)
            if transform := job.made.transform_of(name):
                values[:] = transform.of(values, name, job.subjects)
        self.censoring = np.sign(flags).astype(np.int8)
        self.competes = flags == COMPETING
        self.cuts = [self._cut_predictor(k) for k in range(len(names)) if job.exposure_groups]
        repeated = [name for name in names if name in job.adjustment.markers]
        self.models = job.models_without(repeated) if repeated else job.models

    def fit_all(self, fits: Fits, first: int, report: Callable[[float], None] | None) -> None:
        """Store every fit. `first` is the place of this model's first predictor in its block."""
        job, recipe = self.job, self.recipe
        total = len(job.responses) * len(job.group_labels) * len(self.models)
        for done, (index, terms, rows) in enumerate(self._each_sample(first)):
            if report:
                recipe = replace(recipe, report=partial(_report_step, report, done, total))
            rows, found = self._fit_or_straighten(
                rows, terms, recipe, job.responses[index.response]
            )
            for k in range(len(self.names)):
                own = index._replace(predictor=first + k) if k else index
                variables.store_counts(
                    fits.arrays, own, rows.n, rows.n_censored[k], len(rows.places)
                )
                variables.store_fit(fits.arrays, own, found, rows.sample, k, terms, rows.private)
                if recipe.per_subject:
                    variables.store_subjects(fits.arrays, own, found, rows.sample, k, rows.places)
                if found is not ITSELF and found is not TWO_SUBSAMPLES:
                    self._check_fit(fits, own, rows, k, found)
        if job.group is not None:
            self._test_interactions(fits, first)

    def _each_sample(self, first: int) -> Iterator[tuple[FitIndex, ModelTerms, FittedRows]]:
        """Responses with the same subjects share a sample, and all that is worked out from it."""
        job = self.job
        for fit, terms in enumerate(self.models):
            for group in range(len(job.group_labels)):
                for present, columns in job.patterns:
                    members = present if job.group is None else present & (job.group == group)
                    rows = self.select_rows(terms, members, columns[0])
                    yield FitIndex(first, columns[0], group, fit), terms, rows
                    for column in columns[1:]:
                        sample = rows.sample.with_response(job.responses[column].y[rows.places])
                        yield (
                            FitIndex(first, column, group, fit),
                            terms,
                            rows._replace(sample=sample),
                        )

    def select_rows(self, terms: ModelTerms, members: np.ndarray, column: int) -> FittedRows:
        """The sample of those `members` who have the predictors, for the response `column`."""
        adjustment, response = self.job.adjustment, self.job.responses[column]
        sampling, strata = self._sampling(response.name), adjustment.strata
        counted = members & ~np.isnan(self.x).any(axis=0)
        if sampling is not None and sampling.weight is not None:
            counted &= sampling.weight > 0
        fitted = counted
        for name, censored in adjustment.censored.items():
            if name not in map(str, self.names):
                fitted = fitted & ~censored
        (places,) = fitted.nonzero()
        if strata is not None and METHODS[self.recipe.method].many_strata:
            places = places[np.argsort(strata[places].astype(np.uint8), kind="stable")]
        sample = OakesSample(
            self.x, self.censoring, response.y, terms.z, strata, adjustment.indicators, sampling
        )
        if len(places) < len(members) or strata is not None or sampling is not None:
            sample = sample.take(places)
        return FittedRows(
            sample,
            places,
            int(np.count_nonzero(counted)),
            [int(np.count_nonzero(each & counted)) for each in self.censoring != 0],
            int(np.count_nonzero(self.competes.any(axis=0) & counted)),
            terms.find_private(places[observed_rows(sample)]) if terms.covariates else [],
        )

    def _fit_or_straighten(
        self, rows: FittedRows, terms: ModelTerms, recipe: Recipe, response: ResponseColumn
    ) -> tuple[FittedRows, Regression]:
        """The covariates lose their bends where there are too few events, or the fit diverges."""
        if not any(each.curve for each in terms.covariates):
            return rows, self._fit(rows, terms, recipe, response)
        sample, first = rows.sample, 1 + len(self.names)
        events = count_family_events(sample.y[observed_rows(sample)], recipe.family)
        if terms.bends and events >= EVENTS_FOR_A_SPLINE * (
            len(self.names) + len(sample.z) + sample.indicators.size
        ):
            found = self._fit(rows, terms, recipe, response)
            if found.complete is not None or recipe.family == "gaussian" or found.note == COLLINEAR:
                return rows, found
        if terms.copies_a_curve(sample.x, rows.places):  # A normal score would not reveal that.
            return rows, Regression.impossible(COLLINEAR)
        z = sample.z.copy()
        z[np.array(terms.bends, np.intp) - first] = 0.0
        rows = rows._replace(sample=sample.with_fields(z=z))
        found = self._fit(rows, terms, recipe, response)
        return rows, found._replace(note=found.note.replace(TERMS_DROPPED, STRAIGHTENED))

    def _fit(
        self, rows: FittedRows, terms: ModelTerms, recipe: Recipe, response: ResponseColumn
    ) -> Regression:
        job, name, sample = self.job, response.name, rows.sample
        if (name in self.names or any(each.name == str(name) for each in terms.covariates)) and (
            str(name) in job.logged
            or any((term == sample.y).all() for term in sample.x)
            or any((each.values[rows.places] == sample.y).all() for each in terms.covariates)
        ):
            return ITSELF
        if len(job.own_weights(*self.names, name)) > 1:
            return TWO_SUBSAMPLES
        # After a competing event the predictor has no value, so there is none to average over.
        if rows.competing and recipe.method == "auto":
            found = fit_regression(sample, replace(recipe, method="complete_case"))
            reason = "The predictor has competing events, so the fit is of those who had its event."
            found = found._replace(reason=reason) if found.fit else found
        else:
            found = fit_regression(sample, recipe)
            if rows.competing and recipe.method != "complete_case":
                caution = f"Treats {rows.competing:,} competing events as independent censoring."
                found = found.with_note(caution)
        if recipe.family == "gaussian" or not (found.separated or found.complete is None):
            return found
        used = observed_rows(sample)
        if not (names := terms.name_separated(rows.places[used], sample.y[used], recipe.family)):
            return found
        effect = "so the slope is that among the other subjects"
        if found.fit is None:
            effect = "so try the model without it"
        return found.with_note(f"The response has one value in {names}, {effect}.")

    def _check_fit(
        self, fits: Fits, index: FitIndex, rows: FittedRows, k: int, found: Regression
    ) -> None:
        """Store the groups of exposure, the spline and the sensitivity, as far as asked for."""
        job, name, sample = self.job, self.names[k], rows.sample
        if job.exposure_groups or job.spline:
            placed = sample.take(observed_rows(sample)) if self.competes[k].any() else sample
            cuts = self.cuts[k] if self.cuts else None
            further_fits.store_shapes(fits.arrays, index, job, placed, k, name, cuts)
        if job.made.sensitivity:
            others = further_fits.fit_other_approaches(
                job, self.recipe, sample, self.names, bool(rows.competing)
            )
            further_fits.store_sensitivity(fits.arrays, index, k, [found, *others])

    def _test_interactions(self, fits: Fits, first: int) -> None:
        job = self.job
        assert job.group is not None
        for fit, terms in enumerate(self.models):
            for present, columns in job.patterns:
                for column in columns:
                    rows = self.select_rows(terms, present, column)
                    for k, name in enumerate(self.names):
                        fitted = np.isfinite(fits.arrays["slope_se"][first + k, column, :, fit])
                        group = np.where(fitted[job.group], job.group, -1)[rows.places]
                        tests = further_fits.compare_slopes(
                            job, rows.sample, k, group, (name, column)
                        )
                        fits.interactions[first + k, column, fit] = tests

    def _sampling(self, *response: Any) -> Sampling | None:
        sampling, own = self.job.sampling, self.job.own_weights(*self.names, *response)
        return replace(sampling, weight=own[0]) if sampling is not None and own else sampling

    def _cut_predictor(self, k: int) -> further_fits.Cuts:
        """The cuts come from all who have the predictor, so that every response has the same."""
        x, side, sampling = self.x[k], self.censoring[k], self._sampling()
        weight = np.ones(len(x)) if sampling is None else sampling.case_weights
        rows = ~np.isnan(x) & (weight > 0)
        if self.competes[k].any():  # A censored subject may never have a value, so has no group.
            rows &= side == 0
        job, name = self.job, self.names[k]
        cut = partial(further_fits.cut_predictor, job, name, x[rows], side[rows], weight[rows])
        return job.learn_once(("cuts", name), cut)
