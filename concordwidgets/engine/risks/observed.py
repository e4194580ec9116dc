"""What is known of each subject's outcome, and the means that are estimated from it.

Cases and controls are those of the AUC. Each has the factor f = w / G: its weight over its chance
of being uncensored. One who was censored before the horizon has a factor of 0. So any mean is

    M = sum(f v) / sum(w),

on which a subject has the influence (f v - w M + its effect through G) / sum(w).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from concordwidgets.engine.concordance.censoring import (
    CensoringCurves,
    censoring_curves,
    factor_influence,
)
from concordwidgets.engine.concordance.estimands.auc import censoring_factors, event_free_at
from concordwidgets.engine.concordance.notes import FEWEST_AT_RISK
from concordwidgets.engine.concordance.outcome import sort_outcome
from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.descriptive.quantiles import quantiles
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.status import CENSORED, EVENT

FIFTHS = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Observed:
    """The outcomes of some subjects, who all have a weight above zero."""

    y: np.ndarray  # 1 for a case and otherwise 0; or the value of a measured outcome
    factor: np.ndarray
    sampling: Sampling
    curves: CensoringCurves | None = None  # None where every outcome is known
    order: np.ndarray | None = None  # the subject at each position of the curves

    @classmethod
    def uncensored(cls, y: np.ndarray, sampling: Sampling) -> Self:
        return cls(y, sampling.case_weights, sampling)

    @classmethod
    def by_horizon(
        cls,
        time: np.ndarray,
        status: np.ndarray,
        sampling: Sampling,
        horizon: float,
        risk: np.ndarray | None = None,
        censoring_group: np.ndarray | None = None,
    ) -> Self:
        """Say who had the event by the horizon, or raise NoFit if follow-up is too short.

        Each censoring group has its own curves G. If a `risk` is given, so has each fifth of it,
        because patients at high risk are often lost, or kept, more than the others.
        """
        y = ((status == EVENT) & (time <= horizon)).astype(np.float64)
        reached = event_free_at(time, status, horizon)
        lost = (status == CENSORED) & ~reached
        if not lost.any():
            return cls.uncensored(y, sampling)

        group = np.zeros(len(y), np.intp) if censoring_group is None else censoring_group
        fifth = np.zeros(len(y), np.intp)
        if risk is not None:
            fifth = np.searchsorted(quantiles(risk, FIFTHS, sampling.weight), risk, side="right")
        curve = np.empty(len(y), np.intp)
        for number in np.unique(group):
            own = group == number
            if lost[own].any() and np.count_nonzero(reached[own]) < FEWEST_AT_RISK:
                among = "" if own.all() else " of one group"
                raise NoFit(
                    f"Fewer than {FEWEST_AT_RISK} subjects{among} were followed as far as the "
                    "horizon, so risks cannot be judged there."
                )
            counts = np.bincount(fifth[own], reached[own], len(FIFTHS) + 1)
            curve[own] = len(counts) * number + merge_fifths(counts)[fifth[own]]

        outcome = sort_outcome(time, np.ascontiguousarray(status), sampling, strata=curve)
        curves = censoring_curves(outcome, outcome.weight, horizon)
        factor = censoring_factors(outcome, outcome.weight, curves.uncensored)[outcome.position]
        return cls(y, np.where(lost, 0.0, factor), sampling, curves, outcome.subject)

    @property
    def weight(self) -> np.ndarray:
        return self.sampling.case_weights

    @property
    def case(self) -> np.ndarray:
        return self.factor * self.y

    @property
    def control(self) -> np.ndarray:
        return self.factor * (1 - self.y)

    def influence(self, derivative: np.ndarray) -> np.ndarray:
        """Turn derivatives in each subject's log factor (estimate x subject) into influences."""
        if self.curves is None or self.order is None:
            return derivative
        influence = np.empty(derivative.shape)
        influence[:, self.order] = factor_influence(self.curves, derivative[:, self.order])
        return influence

    def means(self, values: np.ndarray) -> Estimates:
        """Estimate the mean of each row of `values`, which are known of cases and controls only."""
        total, parts = self.weight.sum(), values * self.factor
        mean = parts.sum(axis=1) / total
        influence = (self.influence(parts) - mean[:, None] * self.weight) / total
        return by_group.estimates(self.sampling, mean, influence)

    def complete_means(self, values: np.ndarray) -> Estimates:
        """Estimate the mean of each row of `values`, which are known of everyone."""
        return Observed.uncensored(self.y, self.sampling).means(values)


def merge_fifths(reached: np.ndarray) -> np.ndarray:
    """Number the fifths so that each number has enough subjects who `reached` the horizon.

    Few reach it in the highest fifth, so that one joins the next below, and so on down.
    """
    merged, number, total = np.zeros(len(reached), np.intp), 0, 0.0
    for fifth in reversed(range(len(reached))):
        if total >= FEWEST_AT_RISK and reached[: fifth + 1].sum() >= FEWEST_AT_RISK:
            number, total = number + 1, 0.0
        merged[fifth] = number
        total += reached[fifth]
    return merged


def cap_df(estimates: Estimates, sampling: Sampling) -> Estimates:
    """Let the few cases of a rare outcome lower the df, as they do for C."""
    return replace(estimates, caps_df=not sampling.is_survey)
