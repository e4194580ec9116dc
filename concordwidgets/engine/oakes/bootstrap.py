"""Standard errors by refitting everything, curves included, to resampled subjects."""

from collections.abc import Callable

import numpy as np

from concordwidgets.engine.oakes.estimators.complete_case import complete_case
from concordwidgets.engine.oakes.sample import Fit, NoFit, Options, Sample, centre, observed
from concordwidgets.runtime.threads import in_threads

LARGEST_FAILED_SHARE = 0.1


def bootstrapped(
    fit: Fit, estimate: Callable[[Sample, Fit], Fit], sample: Sample, options: Options
) -> Fit:
    """Fill in the covariance of `fit`. Every cell draws from the same seed."""
    count, origin = len(sample.y), centre(sample)

    def refit(rows: np.ndarray) -> np.ndarray | None:
        resample = sample.take(rows)
        if not len(observed(resample)):
            return None
        try:
            with np.errstate(all="ignore"):
                coefficients = estimate(resample, complete_case(resample)).coefficients
        except NoFit:
            return None
        coefficients[0] += coefficients[1:] @ (origin - centre(resample))
        return coefficients

    random = np.random.default_rng(options.seed)
    draws = (random.integers(count, size=count) for _ in range(options.resamples))
    estimates = []
    for done, coefficients in enumerate(in_threads(refit, draws, worthwhile=count > 1000), 1):
        if coefficients is not None:
            estimates.append(coefficients)
        if options.report is not None:
            options.report(done / options.resamples)

    failed = options.resamples - len(estimates)
    if failed > LARGEST_FAILED_SHARE * options.resamples:
        fit.notes.append(f"No standard errors: {failed} of {options.resamples} resamples failed.")
    elif estimates:
        fit.covariance = np.cov(estimates, rowvar=False)
    return fit
