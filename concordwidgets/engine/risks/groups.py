"""What was observed in groups of subjects with about the same prediction."""

import numpy as np

from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.descriptive.classes import Bounds, equal_groups
from concordwidgets.engine.descriptive.intervals import wilson
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.risks.observed import Observed
from concordwidgets.engine.survival.incidence import Incidence
from concordwidgets.runtime.status import CENSORED

FEWEST_GROUPS, MOST_GROUPS = 3, 10
EVENTS_FOR_A_GROUP = 20


def calibration_groups(predicted: np.ndarray, weight: np.ndarray, events: int) -> np.ndarray:
    """Number each subject's group, of three to ten that are about equal. Ties stay together."""
    count = int(np.clip(events // EVENTS_FOR_A_GROUP, FEWEST_GROUPS, MOST_GROUPS))
    distinct, group = np.unique(predicted, return_inverse=True)
    if len(distinct) <= count:
        return group
    return equal_groups(predicted, count, weight)


def round_cuts(risk: np.ndarray, weight: np.ndarray, count: int) -> np.ndarray:
    """Cut the risks into about equal classes, at risks that have two significant digits."""
    cuts = Bounds.of(risk).even_cuts(count, weight)
    return np.unique([float(f"{cut:.2g}") for cut in cuts])


def share_among(observed: Observed, rows: np.ndarray, level: float) -> np.ndarray:
    """Give the share of cases among `rows`, with its error and limits, from their factors."""
    factor = np.zeros(len(observed.y))
    factor[rows] = observed.factor[rows]
    if not factor.any():
        return np.full(4, np.nan)
    share = np.average(observed.y, weights=factor, keepdims=True)
    influence = observed.influence((factor * (observed.y - share) / factor.sum())[None])
    return wilson(by_group.estimates(observed.sampling, share, influence), factor, level)[:, 0]


def incidence_by(
    time: np.ndarray, status: np.ndarray, sampling: Sampling, horizon: float, level: float
) -> np.ndarray:
    """Give one group's cumulative incidence, with its error and limits, if it was followed so far.

    Wilson's limits serve a group without events too. Its size is then those who were not lost.
    """
    last = time.max()
    if last < horizon and (status[time == last] == CENSORED).any():
        return np.full(4, np.nan)
    curve = Incidence(time, status, None, sampling.case_weights)
    found = by_group.estimates(sampling, *curve.at(np.array([horizon])))
    counted = (status != CENSORED) | (time >= horizon) | (found.value > 0)
    return wilson(found, sampling.case_weights * counted, level)[:, 0]
