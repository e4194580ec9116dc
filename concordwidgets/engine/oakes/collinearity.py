"""Terms that the rows of one fit cannot tell apart, such as a category that none of them is in."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.columns import design_at_limits, observed_design
from concordwidgets.engine.oakes.estimators.complete_case import least_squares
from concordwidgets.engine.oakes.sample import Indicators, OakesSample, centre, once_per_sample
from concordwidgets.runtime.errors import NoFit

NEGLIGIBLE = 1e-6
COLLINEAR = "The predictor is collinear with other terms in the uncensored rows."


class ReducedSample(NamedTuple):
    sample: OakesSample | None  # Without the redundant covariate terms, if there are any.
    kept: np.ndarray
    unknown: np.ndarray  # Terms whose coefficients depend on which ones were left out.
    holds_if_censored: bool


@once_per_sample
def drop_collinear(sample: OakesSample) -> ReducedSample:
    first, (_, products, inverse, *_) = 1 + len(sample.x), least_squares(sample)
    kept = inverse.diagonal() > 0
    if kept.all():
        return ReducedSample(None, kept, ~kept, True)
    if not products.diagonal()[:first].all():
        raise NoFit("The predictor is constant in the uncensored rows.")

    relations = (np.eye(len(kept)) - inverse @ products)[:, ~kept]
    unknown = find_moved_terms(sample, relations) | ~kept
    if unknown[1:first].any():
        raise NoFit(COLLINEAR)
    everyone = design_at_limits(sample)
    sizes = everyone.with_values(np.abs(everyone.values))
    holds = all(
        np.abs(everyone.linear_predictor(each)).max()
        <= 1e-4 * sizes.linear_predictor(np.abs(each)).max()
        for each in relations.T
    )
    covariates, strata = np.split(kept[first:], [len(sample.z)])
    number = np.append(np.where(strata, np.cumsum(strata) - 1, -1), -1)
    indicators = Indicators(number[sample.indicators.term], int(strata.sum()))
    smaller = sample.with_fields(z=sample.z[covariates], indicators=indicators)
    return ReducedSample(smaller, kept, unknown, holds)


def find_moved_terms(sample: OakesSample, directions: np.ndarray) -> np.ndarray:
    """The terms that move, once uncentred, with any column of changes to centred coefficients."""
    columns, means = observed_design(sample), centre(sample)
    scale = np.sqrt(columns.cross(columns.values).diagonal() / columns.values.shape[1])[:, None]
    sizes = np.abs(directions) * np.where(scale > 0, scale, 1)
    least = NEGLIGIBLE * sizes.max(axis=0)
    moves = sizes > least
    moves[0] = np.abs(directions[0] - means @ (directions * moves)[1 : 1 + len(means)]) > least
    return moves.any(axis=1)
