"""Predicted risks set against what happened, as the variables of `validate` and `combine`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from concordwidgets.analysis.checks import check_numbers, check_whole
from concordwidgets.analysis.descriptive.classes import FEWEST_DESCRIBED, MOST_CLASSES
from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, LOGISTIC
from concordwidgets.analysis.study.study import Cell
from concordwidgets.analysis.time_axis import regular
from concordwidgets.data.messages import quote_all
from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.descriptive.intervals import as_rows
from concordwidgets.engine.descriptive.quantiles import quantiles
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.risks import calibration, groups
from concordwidgets.engine.risks.brier import brier_scores
from concordwidgets.engine.risks.net_benefit import net_benefit, net_benefit_gain, treated_shares
from concordwidgets.engine.risks.observed import Observed
from concordwidgets.runtime.errors import InputError, NoFit, Remedy

Found = dict[str, Any]  # by variable: an Estimate, a number or an array

USUAL_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)
MOST_THRESHOLDS = 100
GRID_POINTS = 100
GRID_ENDS = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1])
TREAT_NONE, TREAT_ALL = 0.0, 1.0  # as a risk that everyone is given
CENSORING_FOLLOWS_RISK = (
    "Censoring varied with the predicted risk, so the observed risk is the mean over its fifths."
)


@dataclass(frozen=True)
class RiskChoices:
    """The thresholds of a decision and the classes of risk, checked."""

    thresholds: np.ndarray
    groups: int
    cuts: np.ndarray | None
    asked: tuple[float, ...] = ()  # the thresholds, if the user gave them

    @classmethod
    def of(cls, thresholds: Any = None, groups: Any = 3, cuts: Any = None) -> Self:
        risks = _check_risks("thresholds", USUAL_THRESHOLDS if thresholds is None else thresholds)
        return cls(
            risks,
            check_whole("groups", groups, 2, MOST_CLASSES),
            None if cuts is None else _check_risks("cuts", cuts, MOST_CLASSES - 1),
            () if thresholds is None else tuple(risks.tolist()),
        )


def _check_risks(option: str, given: Any, most: int = MOST_THRESHOLDS) -> np.ndarray:
    risks = check_numbers(option, given)
    if len(outside := risks[(risks <= 0) | (risks >= 1)]):
        raise InputError(
            f"The {option} are risks between 0 and 1, not {quote_all(outside)}.",
            Remedy("write 10% as 0.1", option, f"{option}=[0.1]"),
        )
    if len(risks) > most:
        raise InputError(f"There can be {most} {option} at most, not {len(risks):,}.")
    return risks


def risk_grid(risks: np.ndarray, thresholds: Any = ()) -> np.ndarray:
    """Give the middles of equal bins from 0 to a round risk, past nearly all of these."""
    highest = min(max(quantiles(risks.ravel(), [0.99])[0], *thresholds, 0.0), 1.0)
    end = GRID_ENDS[np.searchsorted(GRID_ENDS, highest)]
    return end * (np.arange(GRID_POINTS) + 0.5) / GRID_POINTS


@dataclass(frozen=True)
class Predictions:
    """The predictions for some subjects of one cell, beside their outcomes.

    Its methods raise NoFit, with a note, if follow-up does not reach the horizon.
    """

    cell: Cell
    rows: np.ndarray  # the subjects, numbered within the cell's group
    kind: str  # of model, as in `Base.model`
    horizon: float  # of the risks; it applies only to a time to event
    risk: np.ndarray  # by row; for a measured outcome, the predicted value
    base_risk: np.ndarray | None = None
    yes: float = np.nan  # of a yes/no outcome, the value that is the event

    @cached_property
    def observed(self) -> Observed:
        """Weigh the outcomes, with a censoring curve in each fifth of the risks."""
        return self._observe(self.risk)

    def accuracy(self, thresholds: np.ndarray, grid: np.ndarray) -> Found:
        """Estimate the Brier scores, and the net benefits at the thresholds and along the grid."""
        observed, risk, base = self.observed, self.risk, self.base_risk
        found: Found = dict(brier_scores(observed, risk, base))
        if self.kind == LEAST_SQUARES:
            return found
        everyone = np.full(len(risk), TREAT_ALL)
        found["treat_all"] = net_benefit(observed, thresholds, everyone)
        found["treat_all_curve"] = net_benefit(observed, grid, everyone)
        found["gain_over_all"] = net_benefit_gain(observed, thresholds, risk, TREAT_ALL)
        for prefix, own in self._each_model().items():
            cases, controls = treated_shares(observed, thresholds, own)
            found[f"{prefix}cases_treated"], found[f"{prefix}controls_treated"] = cases, controls
            found[f"{prefix}net_benefit"] = net_benefit_gain(observed, thresholds, own, TREAT_NONE)
            found[f"{prefix}decision_curve"] = net_benefit(observed, grid, own)
        if base is not None:
            found["net_benefit_gain"] = net_benefit_gain(observed, thresholds, risk, base)
            found["decision_gain"] = net_benefit_gain(observed, grid, risk, base)
        return found

    def calibration(self, grid: np.ndarray, level: float) -> tuple[Found, list[str]]:
        """Estimate calibration overall, as a curve and in groups. Also give any notes."""
        observed = self.observed
        share, uneven = calibration.observed_risk(observed, self._observe(None))
        found: Found = {"observed": share.value} | self._calibration_groups(level)
        if self.kind != LEAST_SQUARES:
            found["cases"] = observed.y.sum()
        notes = [CENSORING_FOLLOWS_RISK] if uneven else []
        for prefix, own in self._each_model().items():
            found[f"{prefix}expected"] = np.average(own, weights=observed.weight)
            if self.kind == LEAST_SQUARES:
                continue
            ratio = calibration.observed_to_expected(observed, share, own)
            found[f"{prefix}observed_to_expected"] = ratio
            try:
                found[f"{prefix}risk_slope"] = calibration.risk_slope(observed, own)
                curve = calibration.smooth_curve(observed, own, grid)
            except NoFit as failure:
                if not prefix:
                    lacking = "curve" if "risk_slope" in found else "slope or curve of the risks"
                    notes.append(f"No calibration {lacking}. {failure}")
                continue
            found[f"{prefix}calibration_curve"] = curve.observed
            found[f"{prefix}calibration_error"] = curve.error
            found[f"{prefix}chance_calibration_error"] = curve.chance_error
        if self.kind != LEAST_SQUARES:
            edges = np.append(grid - grid[0], grid[-1] + grid[0])
            totals = np.histogram(self.risk, edges.round(12), weights=observed.weight)[0]
            found["risk_share"] = totals / observed.weight.sum()
        return found, notes

    def classes(self, choices: RiskChoices, unit: str, level: float) -> Found:
        """Describe the outcome in classes of the risk: at the horizon, and as curves over time."""
        if self.kind == LEAST_SQUARES:
            return {}
        cuts = choices.cuts
        if cuts is None:
            cuts = groups.round_cuts(self.risk, self.observed.weight, choices.groups)
        number = np.searchsorted(cuts, self.risk, side="right")
        members = [np.flatnonzero(number == k) for k in range(len(cuts) + 1)]
        found = self._describe("class", members, level)
        found["class_from"], found["class_to"] = np.append(0.0, cuts), np.append(cuts, 1.0)
        if self.kind == COX:
            found |= self._curves(members, unit, level)
        return found

    @cached_property
    def _sampling(self) -> Sampling:
        return self.cell.group.sampling.of(self.rows)

    @cached_property
    def _follow_up(self) -> tuple[np.ndarray, np.ndarray]:
        outcome = self.cell.outcome
        position = outcome.position[self.rows]
        return outcome.time[position], outcome.status[position]

    def _observe(self, risk: np.ndarray | None) -> Observed:
        outcome, (response, status) = self.cell.outcome, self._follow_up
        if self.kind == LOGISTIC:
            return Observed.uncensored((response == self.yes).astype(np.float64), self._sampling)
        if self.kind == LEAST_SQUARES:
            return Observed.uncensored(response, self._sampling)
        group = (outcome.stratum * outcome.groups + outcome.group)[outcome.position[self.rows]]
        return Observed.by_horizon(response, status, self._sampling, self.horizon, risk, group)

    def _each_model(self) -> dict[str, np.ndarray]:
        """Give the risks, by the prefix of their variables."""
        if self.base_risk is None:
            return {"": self.risk}
        return {"": self.risk, "base_": self.base_risk}

    def _calibration_groups(self, level: float) -> Found:
        events = len(self.risk) if self.kind == LEAST_SQUARES else int(self.observed.y.sum())
        number = groups.calibration_groups(self.risk, self.observed.weight, events)
        large = np.flatnonzero(np.bincount(number) >= FEWEST_DESCRIBED)
        return self._describe("group", [np.flatnonzero(number == k) for k in large], level)

    def _describe(self, prefix: str, members: list[np.ndarray], level: float) -> Found:
        """Count each set of members, and give its mean prediction and what was observed."""
        observed, (time, status) = self.observed, self._follow_up
        table = np.full((len(members), 7), np.nan)
        for row, rows in zip(table, members, strict=True):
            if len(rows) < FEWEST_DESCRIBED:
                continue
            sampling, events = self._sampling.of(rows), observed.y[rows].sum()
            if self.kind == LEAST_SQUARES:
                events, seen = np.nan, as_rows(by_group.estimate_mean(time[rows], sampling), level)
            elif self.kind == LOGISTIC or self.cell.outcome.has_groups:
                seen = groups.share_among(observed, rows, level)
            else:
                seen = groups.incidence_by(time[rows], status[rows], sampling, self.horizon, level)
            predicted = np.average(self.risk[rows], weights=sampling.case_weights)
            row[:] = len(rows), events, predicted, *seen
        observed_names = ("observed", "observed_se", "observed_low", "observed_high")
        names = [f"{prefix}_{name}" for name in ("n", "events", "predicted", *observed_names)]
        return dict(zip(names, table.T, strict=True))

    def _curves(self, members: list[np.ndarray], unit: str, level: float) -> Found:
        """Read each class's cumulative incidence on a grid, which holds nobody's own time."""
        time, status = self._follow_up
        ticks, grid = regular(0.0, time.max(), unit)
        curves = np.full((3, len(members), len(grid)), np.nan)
        at_risk = np.full((len(members), len(ticks)), np.nan)
        for k, rows in enumerate(members):
            if len(rows) >= FEWEST_DESCRIBED:
                follow_up = time[rows], status[rows], None, self._sampling.of(rows)
                free, _, low, high = as_rows(by_group.estimate_event_free(*follow_up, grid), level)
                curves[:, k] = 1 - free, 1 - high, 1 - low
                at_risk[k] = len(rows) - np.searchsorted(np.sort(time[rows]), ticks)
        found = dict(
            zip(("class_curve", "class_curve_low", "class_curve_high"), curves, strict=True)
        )
        return found | {"class_time": grid, "class_tick": ticks, "class_at_risk": at_risk}
