"""What is estimated in one group of subjects, under any design."""

from dataclasses import replace

import numpy as np

from concordwidgets.engine.descriptive.intervals import share_estimate
from concordwidgets.engine.descriptive.quantiles import quantiles
from concordwidgets.engine.inference.estimates import Estimates, capped_df
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import Estimate, Scale
from concordwidgets.engine.survival.incidence import Incidence
from concordwidgets.runtime.status import CENSORED, EVENT

SPREAD = {"p10": 0.1, "q1": 0.25, "median": 0.5, "q3": 0.75, "p90": 0.9}
NO_VARIANCE = 1e-24  # Less is round-off.
FEW_EVENTS = 10  # With fewer, a curve's degrees of freedom are those that so many would give.
ENOUGH_FOR_TENTHS = 20  # with fewer, the outer ones are close to the least and the greatest value


def estimates(sampling: Sampling, value: np.ndarray, influence: np.ndarray) -> Estimates:
    """Take the subjects' influences to those of the design's units."""
    if not sampling.has_variance():
        return Estimates(value, np.full((len(value), 1), np.nan), np.full(len(value), np.nan))
    return _with_df_rule(sampling, sampling.estimates(value, influence))


def _with_df_rule(sampling: Sampling, found: Estimates) -> Estimates:
    """Outside a survey, a few heavy subjects or large clusters lower the df, as they do for C."""
    uneven = sampling.weight is not None or sampling.clustered
    return replace(found, caps_df=uneven and not sampling.is_survey, round_off=NO_VARIANCE)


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


def estimate_mean(values: np.ndarray, sampling: Sampling) -> Estimate:
    """For independent, unweighted subjects this gives Student's interval."""
    found = replace(_means(values[None], sampling), round_off=0.0)
    variance, df = found.variance_and_df()
    if not sampling.clustered:
        variance, df = variance * len(values) / (len(values) - 1), np.minimum(df, len(values) - 1)
    return Estimate(found.value[0], variance[0], df[0])


def estimate_shares(is_in: np.ndarray, sampling: Sampling) -> Estimate:
    """Each category's share, from whether each subject is in it (category x subject)."""
    return share_estimate(_means(is_in.astype(float), sampling), sampling.case_weights)


def estimate_event_free(
    time: np.ndarray,
    status: np.ndarray,
    entry: np.ndarray | None,
    sampling: Sampling,
    times: np.ndarray,
) -> Estimate:
    """One minus the cumulative incidence at `times`; NaN once follow-up has run out."""
    curve = Incidence(time, status, entry, sampling.case_weights)
    # Clusters are centred before they are squared, so their influences are needed whole.
    f, variance, fourth, by_unit = curve.read(
        times, sampling.unit, sampling.units, sampling.clustered
    )
    variance[variance <= NO_VARIANCE] = 0.0
    df = design_df = np.full(len(times), np.inf)
    if not sampling.has_variance():
        variance[:] = df[:] = np.nan
    elif sampling.clustered:
        found = _with_df_rule(sampling, sampling.from_totals(f, by_unit))
        (variance, df), design_df = found.variance_and_df(), found.df
    elif sampling.weight is not None:
        df = capped_df(df, variance, fourth)
    # After d events the cap is about d even with equal weights, and one degree of freedom would
    # stretch the interval from 0 to 1. The log(-log) scale already allows for few events.
    events = np.sort(time[status == EVENT]).searchsorted(times, side="right")
    df = np.minimum(design_df, df * np.maximum(FEW_EVENTS / np.maximum(events, 1), 1))
    last = time.max()
    if (late := times > last).any() and (status[time == last] == CENSORED).any():
        f[late] = variance[late] = np.nan
    return Estimate(1 - f, variance, df, Scale.LOG_LOG)
