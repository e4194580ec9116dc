"""The covariance and df of each method's fit, and of its distance from complete case."""

import numpy as np

from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.models.errors import Errors
from concordwidgets.engine.oakes.estimators.complete_case import at_means
from concordwidgets.engine.oakes.fit import OakesFit, departure
from concordwidgets.engine.oakes.sample import OakesSample

SAME = 1e-6  # Two slopes that differ by this many standard errors are one by construction.


def combine_covariances(errors: Errors) -> np.ndarray:
    """One matrix, with the variances that the rule chose and the sandwich's correlations."""
    if errors.rule == "model":
        return errors.covariances[0].copy()
    return rescale_covariance(errors.sandwich, errors.variance, errors.sandwich.diagonal())


def rescale_covariance(covariance: np.ndarray, new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Multiply each variance by new/old, and keep the correlations."""
    factor = np.sqrt(np.divide(new, old, out=np.ones(old.shape), where=old > 0))
    return covariance * factor[..., :, None] * factor[..., None, :]


def set_errors(fit: OakesFit, complete: OakesFit, sample: OakesSample, method: str) -> None:
    """The guarded fit is complete case moved a little, so the same rule widens its errors."""
    fit.covariance, fit.df = at_means(fit.covariance_in(sample), sample), complete.df
    if method == "guarded":
        plain = complete.errors.sandwich
        if sample.sampling is not None:
            plain = at_means(complete.influence.covariance(sample), sample)
        fit.covariance = rescale_covariance(
            fit.covariance, complete.covariance.diagonal(), plain.diagonal()
        )
    elif sample.sampling is None or not sample.sampling.clustered:
        fit.df = np.full(len(fit.coefficients), np.inf)


def measure_departure(sample: OakesSample, fit: OakesFit, complete: OakesFit) -> Estimate:
    """Its variance is NaN where the two slopes are the same by construction."""
    gap, slopes = departure(sample, fit, complete), slice(1, 1 + len(sample.x))
    differs = gap.variance > SAME**2 * complete.covariance.diagonal()[slopes]
    return Estimate(gap.value, np.where(differs, gap.variance, np.nan), fit.df[slopes])
