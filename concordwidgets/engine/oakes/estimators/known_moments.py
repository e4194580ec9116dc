"""Weighted least squares when the mean and variance of the excess beyond a limit are known."""

import numpy as np

from concordwidgets.engine.oakes.linear import as_fit, reweighted, sandwich
from concordwidgets.engine.oakes.sample import Fit, Moment, Options, Sample, design


def known_moments(sample: Sample, start: Fit, options: Options) -> Fit:
    mean = sample.x + sample.censoring * _at_limits(sample, options.residual_mean, "residual_mean")
    spread = _at_limits(sample, options.residual_variance, "residual_variance")
    columns = design(sample, mean)
    solution = reweighted(columns, sample.y, spread, start)
    residual = sample.y - solution.fitted
    _, influence = sandwich(columns, solution.weighted, solution.inverse, residual)
    return as_fit(solution, len(columns), mean, influence)


def _at_limits(sample: Sample, moment: Moment | None, name: str) -> np.ndarray:
    censored = sample.censoring[0] != 0
    values = np.zeros(len(censored))
    values[censored] = moment(sample.x[0, censored]) if callable(moment) else moment
    if not (valid := np.isfinite(values) & (values >= 0)).all():
        row = valid.argmin()
        raise ValueError(
            f"{name} must be finite and not negative, but is {values[row]:g} "
            f"at a limit of {sample.x[0, row]:g}."
        )
    return values
