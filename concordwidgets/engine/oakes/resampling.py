"""What follows from refitting everything, curves included, to other sets of the subjects."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.oakes.estimators.complete_case import complete_case
from concordwidgets.engine.oakes.fit import OakesEstimator, OakesFit, Sandwich
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, centre, observed_rows
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.threads import in_threads

LARGEST_FAILED_SHARE = 0.1


def jackknife(estimator: OakesEstimator, sample: OakesSample, recipe: Recipe) -> Sandwich:
    """The influences of any estimator, at the cost of one fit for each sampling unit.

    A unit's influence is how far the estimate without it lies under the mean of such estimates
    (Efron and Stein 1981), and its rows share that equally. All are NaN if one fit fails.
    """
    refit = _make_refit(estimator, sample, recipe)
    rows = np.arange(len(sample.y))
    units = rows if sample.sampling is None else sample.sampling.unit
    labels, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    without = np.array([refit(rows[units != label])[0] for label in labels])
    return Sandwich.dense(((without.mean(axis=0) - without).T / sizes).take(unit, axis=1))


def bootstrap(
    estimator: OakesEstimator, sample: OakesSample, recipe: Recipe, fit: OakesFit, start: OakesFit
) -> None:
    """Give `fit` its covariance over resamples (Efron 1979), and that of its gap from `start`.

    Every fit draws from the same seed.
    """
    refit, count = _make_refit(estimator, sample, recipe), len(sample.y)
    random = np.random.default_rng(recipe.seed)
    draws = (random.integers(count, size=count) for _ in range(recipe.resamples))
    found = []
    for both in in_threads(refit, draws, worthwhile=count > 1000):
        found.append(both)
        if recipe.report is not None:
            recipe.report(len(found) / recipe.resamples)

    fitted = np.array([both for both in found if not np.isnan(both[0, 0])])
    if (failed := recipe.resamples - len(fitted)) > LARGEST_FAILED_SHARE * recipe.resamples:
        fit.notes.append(f"No standard errors: {failed} of {recipe.resamples} resamples failed.")
        fitted = np.array(found)  # Its NaN reach every variance.
    slopes = slice(1, 1 + len(sample.x))
    estimates, complete = fitted.swapaxes(0, 1)
    fit.simple_covariance = np.cov(estimates, rowvar=False)
    variance = np.var(estimates - complete, axis=0, ddof=1)
    gaps = fit.coefficients - start.coefficients
    fit.departure = Estimate(gaps[slopes], variance[slopes], np.inf)


def _make_refit(
    estimator: OakesEstimator, sample: OakesSample, recipe: Recipe
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from some rows to the estimator's coefficients in them, and complete case's.

    They are centred as those of the whole sample are, and NaN if there is no fit.
    """
    origin, recipe = centre(sample), replace(recipe, per_subject=False)
    no_fit = np.full((2, 1 + len(origin) + sample.indicators.size), np.nan)

    def refit(rows: np.ndarray) -> np.ndarray:
        part = sample.take(rows)
        if not len(observed_rows(part)):
            return no_fit
        try:
            with np.errstate(all="ignore"):
                complete = complete_case(part, recipe.family)
                fits = estimator(part, complete, recipe), complete
        except NoFit:
            return no_fit
        both = np.array([each.coefficients for each in fits])
        both[:, 0] += both[:, 1 : 1 + len(origin)].dot(origin - centre(part))
        return both

    return refit
