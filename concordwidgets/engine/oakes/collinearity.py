"""Terms that the rows of one cell cannot tell apart, such as a category that none of them is in."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.estimators.complete_case import observed_design
from concordwidgets.engine.oakes.linear import cross, invert
from concordwidgets.engine.oakes.sample import NoFit, Sample, centre, design, shared

NEGLIGIBLE = 1e-6


class Reduced(NamedTuple):
    sample: Sample | None  # Without the redundant covariate terms, if there are any.
    kept: np.ndarray
    unknown: np.ndarray  # Terms whose coefficients depend on which ones were left out.
    holds_if_censored: bool


@shared
def reduced(sample: Sample) -> Reduced:
    columns, first = observed_design(sample), 1 + len(sample.x)
    products = cross(columns, columns)
    inverse = invert(products)
    kept = inverse.diagonal() > 0
    if kept.all():
        return Reduced(None, kept, ~kept, True)
    if not products.diagonal()[:first].all():
        raise NoFit("The predictor is constant in the uncensored rows.")

    relations = (np.eye(len(kept)) - inverse @ products)[:, ~kept]
    unknown = involved(sample, relations) | ~kept
    if unknown[1:first].any():
        raise NoFit("The predictor is collinear with other terms in the uncensored rows.")
    everyone = design(sample, sample.x)
    size = (np.abs(relations.T) @ np.abs(everyone)).max(axis=1, keepdims=True)
    holds = (np.abs(relations.T @ everyone) <= 1e-4 * size).all()
    return Reduced(sample.changed(z=sample.z[kept[first:]]), kept, unknown, bool(holds))


def involved(sample: Sample, directions: np.ndarray) -> np.ndarray:
    """The terms that move, once uncentred, with any column of changes to centred coefficients."""
    scale = np.sqrt((observed_design(sample) ** 2).mean(axis=1, keepdims=True))
    sizes = np.abs(directions) * np.where(scale > 0, scale, 1)
    least = NEGLIGIBLE * sizes.max(axis=0)
    moves = sizes > least
    moves[0] = np.abs(directions[0] - centre(sample) @ (directions * moves)[1:]) > least
    return moves.any(axis=1)
