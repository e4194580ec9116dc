"""What is estimated in one group of subjects, under any design.

Each estimate comes as four rows: its value, standard error, and lower and upper limit.
"""

from dataclasses import replace

import numpy as np

from concordwidgets.engine.descriptive.intervals import as_rows, wilson
from concordwidgets.engine.descriptive.quantiles import quantiles
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import Estimate, Scale
from concordwidgets.engine.survival.incidence import Incidence
from concordwidgets.runtime.status import CENSORED
from concordwidgets.runtime.threads import blocks

SPREAD = {"p10": 0.1, "q1": 0.25, "median": 0.5, "q3": 0.75, "p90": 0.9}
ENOUGH_FOR_TENTHS = 20  # with fewer, the outer ones are close to the least and the greatest value


def estimates(sampling: Sampling, value: np.ndarray, influence: np.ndarray) -> Estimates:
    """Outside a survey, a few heavy subjects or large clusters lower the df, as they do for C."""
    if not sampling.has_variance():
        return Estimates(value, np.full((len(value), 1), np.nan), np.full(len(value), np.nan))
    found = sampling.estimates(value, influence)
    uneven = sampling.weight is not None or sampling.clustered
    return replace(found, caps_df=uneven and not sampling.is_survey, round_off=1e-24)


def _means(rows: np.ndarray, sampling: Sampling) -> Estimates:
    """m = sum(w y) / sum(w), on which a subject has the influence w (y - m) / sum(w)."""
    share = sampling.case_weights / sampling.case_weights.sum()
    value = rows @ share
    return estimates(sampling, value, (rows - value[:, None]) * share)


def spread(values: np.ndarray, sampling: Sampling) -> dict[str, float]:
    found = quantiles(values, list(SPREAD.values()), sampling.weight)
    if len(values) < ENOUGH_FOR_TENTHS:
        found[[0, -1]] = np.nan
    return dict(zip(SPREAD, found, strict=True))


def mean(values: np.ndarray, sampling: Sampling, level: float) -> np.ndarray:
    """For independent, unweighted subjects this is Student's interval."""
    found = replace(_means(values[None], sampling), round_off=0.0)
    variance, df = found.variance_and_df()
    if not sampling.clustered:
        variance, df = variance * len(values) / (len(values) - 1), np.minimum(df, len(values) - 1)
    return as_rows(Estimate(found.value, variance, df), level)[:, 0]


def shares(is_in: np.ndarray, sampling: Sampling, level: float) -> np.ndarray:
    """Each category's share, from whether each subject is in it (category x subject)."""
    return wilson(_means(is_in.astype(float), sampling), sampling.case_weights, level)


def event_free(
    time: np.ndarray,
    status: np.ndarray,
    entry: np.ndarray,
    sampling: Sampling,
    times: np.ndarray,
    level: float,
) -> np.ndarray:
    """One minus the cumulative incidence at `times`; NaN once follow-up has run out."""
    curve = Incidence(time, status, entry, sampling.case_weights)
    # The curve is flat between events, so each of its steps is worked out once.
    steps, place = np.unique(curve.sets.steps(times), return_inverse=True)
    free, variance, df = np.empty((3, len(steps)))
    for block in blocks(len(steps), 2**17 // max(len(time), sampling.units)):
        found = estimates(sampling, *curve.at(curve.sets.times[steps[block]]))
        free[block], (variance[block], df[block]) = 1 - found.value, found.variance_and_df()
    rows = as_rows(Estimate(free, variance, df, Scale.LOG_LOG), level)[:, place]
    if (status[time == time.max()] == CENSORED).any():
        rows[:, times > time.max()] = np.nan
    return rows
