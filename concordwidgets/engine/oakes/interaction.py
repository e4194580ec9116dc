"""Whether a slope differs between groups, by the test that all regressions share.

It is made on the uncensored rows. The spline is of the predictor as the model has it, and not of
its normal score, so that the line which is reported is one of the curves that the test allows.
"""

import numpy as np

from concordwidgets.engine.inference.wald import JointTest
from concordwidgets.engine.models.errors import Errors
from concordwidgets.engine.models.interaction import interaction_tests
from concordwidgets.engine.models.splines import spline
from concordwidgets.engine.models.terms import MOST_VALUES_FOR_A_LINE
from concordwidgets.engine.oakes.sample import OakesSample, Recipe
from concordwidgets.engine.oakes.shape import fit_columns, place_knots, select_errors
from concordwidgets.runtime.errors import NoFit


def shared_knots(sample: OakesSample) -> list[float]:
    """The knots of all the groups together; none if the predictor has too few values for them."""
    if len(np.unique(sample.x)) <= MOST_VALUES_FOR_A_LINE:
        return []
    try:
        return place_knots(sample)[0]
    except NoFit:
        return []


def compare_slopes(
    sample: OakesSample, group: np.ndarray, knots: list[float], recipe: Recipe
) -> list[JointTest] | None:
    """The tests, of which the largest p-value counts; None if some group cannot be fitted."""
    members = [np.flatnonzero(group == each) for each in np.unique(group)]
    try:
        errors = [_fit_group(sample.take(rows), knots, recipe) for rows in members]
    except NoFit:  # A group may hold too little of the curve to bend.
        return compare_slopes(sample, group, [], recipe) if knots else None
    sampling = sample.sampling and sample.sampling.of(np.concatenate(members))
    return interaction_tests(errors, 1 if knots else 0, sampling)


def _fit_group(sample: OakesSample, knots: list[float], recipe: Recipe) -> Errors:
    """The errors of the slope, and of the bend if there is one."""
    x = spline(sample.x[0], knots) if knots else sample.x
    return select_errors(fit_columns(sample, x, recipe).errors, len(x))
