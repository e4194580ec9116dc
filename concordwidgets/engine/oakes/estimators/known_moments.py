"""Weighted least squares when the mean and variance of the excess beyond a limit are known.

Oakes, section 3. With e(x) and v(x) those moments, and delta 1 if x is observed and otherwise 0,

    E(Y | x, delta)   = intercept + slope x + slope (1 - delta) e(x)
    var(Y | x, delta) = sigma^2 + (1 - delta) slope^2 v(x)
"""

import numpy as np

from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.linear import solve_reweighted
from concordwidgets.engine.oakes.sample import Moment, OakesSample, Recipe
from concordwidgets.runtime.errors import InputError, Remedy


def known_moments(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    mean = sample.x + sample.censoring * _at_limits(sample, recipe.residual_mean, "mean")
    spread = _at_limits(sample, recipe.residual_variance, "variance")
    solution = solve_reweighted(sample, design(sample, mean), spread, start)
    return solution.as_fit(mean, solution.influence(sample))


def _at_limits(sample: OakesSample, moment: Moment | None, name: str) -> np.ndarray:
    censored = sample.censoring[0] != 0
    values = np.zeros(len(censored))
    values[censored] = moment(sample.x[0, censored]) if callable(moment) else moment
    if not (valid := np.isfinite(values) & (values >= 0)).all():
        row = valid.argmin()
        raise InputError(
            f"The {name} beyond a limit must be finite and not negative, but is {values[row]:g} "
            f"at a limit of {sample.x[0, row]:g}.",
            Remedy("give another", f"residual_{name}"),
        )
    return values
