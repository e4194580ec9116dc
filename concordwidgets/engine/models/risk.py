"""A subject's chance of the event by a time, from Cox models' scores and baseline hazards."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.survival.cox import Cox


class FollowUp(NamedTuple):
    time: np.ndarray
    status: np.ndarray
    entry: np.ndarray | None


def cumulative_hazard(cox: Cox, score: np.ndarray, times: np.ndarray) -> np.ndarray:
    """H(t) = sum of v / S over the draws up to t, at a score of 0. It starts from 0."""
    passed = np.searchsorted(cox.slot_time, times, "right") - 1
    total = np.cumsum(cox.baseline_hazard(score))[passed]
    total[0] = 0.0
    return total


def risk_by(
    horizon: float,
    times: np.ndarray,
    hazards: np.ndarray,
    scores: np.ndarray,
    entry: np.ndarray | float,
) -> np.ndarray:
    """The chance of the event between entry and the horizon, if `times` cover that.

    `hazards` (cause x time) and `scores` (cause x subject) are those of the event, and then of
    what competes with it. Within a step of `times` the causes' hazards a and b are constant, so
    those who are still free have the event with chance a/(a + b) (1 - exp(-a - b)). With b = 0
    the steps add up to 1 - exp(-H(horizon) exp(score)).
    """
    relative = np.exp(scores)
    risk, free = np.zeros(scores.shape[1]), np.ones(scores.shape[1])
    for start, end, step in zip(times[:-1], times[1:], np.diff(hazards).T, strict=True):
        if start <= horizon and step.any():
            lived = np.maximum(min(end, horizon) - np.maximum(start, entry), 0)
            own, other = step[:, None] * relative * (lived / (end - start) if end > start else 1)
            leaving = -np.expm1(-own - other) * free
            risk += leaving * own / np.maximum(own + other, np.finfo(float).tiny)
            free -= leaving
    return np.where((times[0] <= entry) & (entry <= horizon), risk, np.nan)
