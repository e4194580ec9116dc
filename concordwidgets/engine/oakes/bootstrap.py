"""Standard errors by refitting everything, curves included, to resampled subjects."""

from collections.abc import Callable

import numpy as np

from concordwidgets.engine.oakes.estimators.complete_case import complete_case
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, centre, observed
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.threads import in_threads

LARGEST_FAILED_SHARE = 0.1


def bootstrapped(
    estimate: Callable[[OakesSample, OakesFit], OakesFit],
    sample: OakesSample,
    start: OakesFit,
    recipe: Recipe,
) -> OakesFit:
    """The estimate with its covariance (Efron 1979). Every cell draws from the same seed."""
    fit, count, origin = estimate(sample, start), len(sample.y), centre(sample)
    terms, slopes = len(fit.coefficients), slice(1, 1 + len(sample.x))

    def refit(rows: np.ndarray) -> np.ndarray | None:
        resample = sample.take(rows)
        if not len(observed(resample)):
            return None
        try:
            with np.errstate(all="ignore"):
                complete = complete_case(resample)
                coefficients = estimate(resample, complete).coefficients
        except NoFit:
            return None
        coefficients[0] += coefficients[1:] @ (origin - centre(resample))
        return np.concatenate([coefficients, (coefficients - complete.coefficients)[slopes]])

    random = np.random.default_rng(recipe.seed)
    draws = (random.integers(count, size=count) for _ in range(recipe.resamples))
    estimates = []
    for done, coefficients in enumerate(in_threads(refit, draws, worthwhile=count > 1000), 1):
        if coefficients is not None:
            estimates.append(coefficients)
        if recipe.report is not None:
            recipe.report(done / recipe.resamples)

    failed = recipe.resamples - len(estimates)
    covariance = np.full((terms + len(sample.x),) * 2, np.nan)
    if failed > LARGEST_FAILED_SHARE * recipe.resamples:
        fit.notes.append(f"No standard errors: {failed} of {recipe.resamples} resamples failed.")
    elif estimates:
        covariance = np.cov(estimates, rowvar=False)
    fit.covariance = covariance[:terms, :terms]
    gaps = (fit.coefficients - start.coefficients)[slopes]
    fit.departure = gaps, np.sqrt(covariance.diagonal()[terms:])
    return fit
