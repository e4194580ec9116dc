"""The Kaplan-Meier curve, for censoring times and for censored predictors alike."""

import numpy as np

from concordwidgets.runtime import lanes
from concordwidgets.runtime.compiled import kernel


def reverse_kaplan_meier(
    time: np.ndarray, censored: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct times, and the chance G of being followed beyond each.

    At a tied time events leave before censorings, so they have a step of their own.
    """
    times, step = np.unique(time, return_inverse=True)
    followed = kaplan_meier(2 * step + censored, censored, weight)[2]
    return times, np.append(followed, followed[-1:])[1::2]


@kernel
def kaplan_meier(
    step: np.ndarray, failed: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weight at risk at each step, the hazard there, and the survival just after it.

    `step` numbers the distinct times from 0, and a row is at risk up to and including its own
    step. To make some rows leave first at a tied time, give them an earlier step of their own.
    """
    steps = 0
    for row in range(len(step)):
        steps = max(steps, step[row] + 1)
    at_risk, hazard, survival = np.empty(steps), np.empty(steps), np.empty(steps)
    for k in range(steps):
        at_risk[k] = hazard[k] = 0.0
    for row in range(len(step)):
        at_risk[step[row]] += weight[row]
        hazard[step[row]] += weight[row] * failed[row]
    product_limit(at_risk, hazard, survival)
    return at_risk, hazard, survival


@kernel
def product_limit(at_risk: np.ndarray, hazard: np.ndarray, survival: np.ndarray) -> None:
    """S_k = product of (1 - d_l / R_l) over the steps l <= k (Kaplan and Meier 1958).

    `at_risk` comes in as the weight that leaves at each step, and `hazard` as d, the weight that
    fails there. They go out as R and d / R.
    """
    remaining = 0.0
    for k in range(len(at_risk) - 1, -1, -1):
        remaining += at_risk[np.uint64(k)]
        at_risk[np.uint64(k)] = remaining
    for k in range(len(at_risk)):
        hazard[k] = lanes.if_positive(at_risk[k], hazard[k] / at_risk[k], 0.0)
    surviving = 1.0
    for k in range(len(at_risk)):
        surviving *= 1.0 - hazard[k]
        survival[k] = surviving
