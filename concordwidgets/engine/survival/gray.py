"""Gray's test of whether groups differ in the cumulative incidence of an event.

At each time, group k has Y_k subjects at risk, d1_k events and d2_k competing events. S_k is its
chance of being free of both, and F_k its cumulative incidence. Then

    h_k = Y_k / S_k(t-)             the number who are, or would have been, still uncensored
    R_k = h_k (1 - F_k(t-))         those among them who have not had the event
    U_k = sum(d1_k - d1 R_k / R)    its observed minus expected events

where a letter without k is the sum over the groups. If the groups do not differ, their common
incidence F rises by dF = d1 / h. An event in group k moves U at once, by a_k, and again at every
later time through the estimate of R_k, by c_k:

    a_k = h_k (unit vector k - the vector of h_j / h)       c_k = sum over later times of
                                                                  a_k dF / (1 - F(t-))

The variance is the sum of the squares of those moves, over the events and the competing events.

References
----------
Gray (1988), Annals of Statistics 16, 1141-1154, equation 2.10 with rho = 0.
"""

import numpy as np

from concordwidgets.engine.survival.risk_sets import RiskSets
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT


def gray_score(
    time: np.ndarray, status: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """U and its covariance, for independent subjects who were followed from the start."""
    sets, members = RiskSets(time, status != CENSORED), group == np.unique(group)[:, None]
    # Arrays are group x time from here on. Step 0 is before every event.
    at_risk = np.array([sets.at_risk(each)[1:] for each in members])
    events = np.array([sets.leaving(each & (status == EVENT))[1:] for each in members])
    competing = np.array([sets.leaving(each & (status == COMPETING))[1:] for each in members])
    free = np.cumprod(1 - _divide(events + competing, at_risk), axis=1)
    free_before = _just_before(free, 1.0)
    uncensored = _divide(at_risk, free_before)  # h
    incidence = np.cumsum(_divide(events, uncensored), axis=1)
    without_event = uncensored * (1 - _just_before(incidence, 0.0))  # R
    all_events, all_uncensored = events.sum(axis=0), uncensored.sum(axis=0)
    score = events.sum(axis=1) - _divide(without_event, without_event.sum(axis=0)) @ all_events

    rise = all_events / all_uncensored  # dF
    spared = 1 - np.cumsum(rise)  # 1 - F
    hazard = _divide(rise, _just_before(spared, 1.0))
    covariance = np.zeros((len(members), len(members)))
    for k, unit_vector in enumerate(np.eye(len(members))):
        at_once = uncensored[k] * (unit_vector[:, None] - uncensored / all_uncensored)
        passed = np.cumsum(at_once * hazard, axis=1)
        later = passed[:, -1:] - passed
        spared_per_free = _divide(spared, free[k])

        by_event = at_once + (1 - spared_per_free) * later
        untied = 1 - _divide(all_events - 1, all_uncensored * free_before[k] - 1)
        covariance += (by_event * untied * _divide(rise, uncensored[k])) @ by_event.T

        by_competing = spared_per_free * later
        untied = 1 - _divide(competing[k] - 1, at_risk[k] - 1)
        weight = untied * _divide(competing[k], uncensored[k] ** 2)
        covariance += (by_competing * weight) @ by_competing.T
    return score, covariance


def _just_before(curve: np.ndarray, start: float) -> np.ndarray:
    return np.insert(curve[..., :-1], 0, start, axis=-1)


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The quotient, or 0 where nobody is left to divide by."""
    shape = np.broadcast_shapes(top.shape, bottom.shape)
    return np.divide(top, bottom, out=np.zeros(shape), where=bottom > 1e-12)
