"""Cox's partial likelihood, with tied times, case weights, strata and delayed entry.

Each event is a *draw* from its risk set. Let A[j, i] be the share of row i in the risk set of draw
j: 1 while it is at risk, and 0 otherwise. Efron's rule is that the k-th of d tied draws, counting
from 0, holds only 1 - k/d of each of the tied events. With r = weight exp(b'z), and v the draws'
weights, everything follows from products with A and its transpose, which are cumulative sums:

    S = A r                   the size of each risk set
    m = A (r z) / S           its mean of z
    e = r A'(v / S)           each row's expected number of events
    log likelihood = sum(weight event b'z) - sum(v log S)
    score          = sum((weight event - e) z)
    information    = sum(e z z') - sum(v m m')

Rows may be in any order. Fine and Gray's model differs only in A: see fine_gray.py.

References
----------
Cox (1972), JRSS B 34, 187-220. Efron (1977), JASA 72, 557-565. Therneau and Grambsch (2000),
Modeling Survival Data, chapters 3, 4, 6 and 7.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from concordwidgets.engine.newton import Point, cross
from concordwidgets.engine.survival.fine_gray import (
    NO_COMPETING_ROWS,
    CompetingRows,
    add_to_follow_up,
    add_to_risk_sets,
    weigh_competing_rows,
)
from concordwidgets.engine.survival.risk_sets import RiskSets
from concordwidgets.runtime.compiled import kernel, summing_kernel


class Draws(NamedTuple):
    """The matrix A. A slot is an event time, or the start of a stratum."""

    leaves: np.ndarray  # by row: twice the last slot at which it is at risk, plus 1 for an event
    enters: np.ndarray  # by row: the last slot before it is at risk; empty without delayed entry
    opens: np.ndarray  # by slot: whether it is the start of a stratum
    competing: CompetingRows
    slot: np.ndarray  # by draw
    removed: np.ndarray  # by draw: k/d
    weight: np.ndarray  # by draw: v


@dataclass
class Cox:
    """The likelihood of some rows' follow-up. Make it with `Cox.of`."""

    leaves: np.ndarray
    enters: np.ndarray
    slot_time: np.ndarray  # -inf at the start of a stratum
    weight: np.ndarray
    efron: bool
    competing: CompetingRows = NO_COMPETING_ROWS
    observed: np.ndarray = field(init=False)  # each row's weight if it is an event, and else 0
    draws: Draws = field(init=False)

    def __post_init__(self) -> None:
        self.observed = self.weight * (self.leaves & 1)
        self.draws = self._draws()

    @classmethod
    def of(
        cls,
        time: np.ndarray,
        event: np.ndarray,
        weight: np.ndarray | None = None,
        stratum: np.ndarray | None = None,
        entry: np.ndarray | None = None,
        efron: bool = True,
    ) -> Self:
        """A row is at risk in (entry, time]. Strata are numbered from 0.

        Weights that are all whole numbers count as repeated rows. With any others Efron's rule
        counts the tied events and gives each their mean weight, as R's survival package does.
        """
        event = np.asarray(event, np.bool_)
        sets = RiskSets(time, event, entry)
        times, slots = sets.times, [sets.leaves] if entry is None else [sets.leaves, sets.enters]
        if stratum is not None:
            first = stratum.astype(np.int64) * len(times)
            keys = np.union1d(first, (first + slots[0])[event])
            slots = [np.searchsorted(keys, first + slot, "right") - 1 for slot in slots]
            times = times[keys % len(times)]
        return cls(
            (2 * slots[0] + event).astype(np.uint32),
            np.asarray([] if entry is None else slots[1], np.uint32),
            times,
            np.ones(len(time)) if weight is None else np.array(weight, np.float64),
            efron,
        )

    @classmethod
    def of_steps(cls, step: np.ndarray, event: np.ndarray, weight: np.ndarray) -> Self:
        """With Breslow's ties, for times that are numbered 0, 1, 2 and so on. Each is a slot."""
        times = np.arange(-1.0, step.max() + 1)
        times[0] = -np.inf
        leaves = (2 * step + 2 + event).astype(np.uint32)
        return cls(leaves, np.empty(0, np.uint32), times, weight, efron=False)

    def among(self, rows: np.ndarray) -> Self:
        """The likelihood of the rows with these numbers."""
        enters = self.enters[rows] if len(self.enters) else self.enters
        leaves, weight, competing = self.leaves[rows], self.weight[rows], self.competing.among(rows)
        return replace(self, leaves=leaves, enters=enters, weight=weight, competing=competing)

    def as_fine_gray(
        self, time: np.ndarray, status: np.ndarray, censoring_group: np.ndarray | None = None
    ) -> Self:
        """Fine and Gray's likelihood of the same rows, which must be followed from the start."""
        if censoring_group is None:
            censoring_group = np.zeros(len(time), np.uint32)
        slots = self.leaves >> 1, self.draws.opens
        competing = weigh_competing_rows(time, status, self.weight, censoring_group, *slots)
        return replace(self, competing=competing)

    def _draws(self) -> Draws:
        total = np.bincount(self.leaves >> 1, self.observed, len(self.slot_time))
        rows = self.leaves, self.enters, self.slot_time == -np.inf, self.competing
        if not self.efron:  # One draw takes all the events of a slot.
            (slot,) = (total > 0).nonzero()
            return Draws(*rows, slot.astype(np.uint32), np.zeros(len(slot)), total[slot])
        if (self.weight == np.rint(self.weight)).all():
            draws = total.astype(np.intp)
        else:
            draws = np.bincount(self.leaves[self.observed > 0] >> 1, minlength=len(total))
        slot = np.repeat(np.arange(len(draws), dtype=np.uint32), draws)
        k, d = np.arange(len(slot)) - (np.cumsum(draws) - draws)[slot], draws[slot]
        return Draws(*rows, slot, k / d, total[slot] / d)

    def __call__(self, columns: np.ndarray, coefficients: np.ndarray) -> Point:
        """The log likelihood and its derivatives. `columns` is term x row, and best centred."""
        linear = coefficients @ columns
        linear -= linear.max()
        risk = np.exp(linear)
        value, score, expected, size, means = _derivatives(
            columns, linear, risk, self.weight, self.observed, self.draws
        )
        information = cross(columns, expected) - cross(means, self.draws.weight)
        return Point(
            value, score, information, self.observed - expected, expected, risk, (size, means)
        )

    def score_residuals(
        self, columns: np.ndarray, point: Point, factor: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's part of the score, as term x row, with its case weight.

        Times the inverse information they are the influences on the coefficients. With a `factor`
        by draw, they are those of the columns times that function of time.
        """
        factor = np.ones(len(self.draws.slot)) if factor is None else factor
        return _score_residuals(columns, point.fitted, self.observed, factor, self.draws)

    def baseline_hazard(self, linear: np.ndarray) -> np.ndarray:
        """sum(v / S) at each of `slot_time`: the hazard where the linear predictor is 0."""
        draws, top = self.draws, linear.max()
        risk = self.weight * np.exp(linear - top)
        size, _ = risk_set_means(np.empty((0, len(risk))), risk, draws)
        return np.bincount(draws.slot, draws.weight / size, len(draws.opens)) * np.exp(-top)


@summing_kernel
def _derivatives(
    columns: np.ndarray,
    linear: np.ndarray,
    risk: np.ndarray,
    case_weight: np.ndarray,
    observed: np.ndarray,
    draws: Draws,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The log likelihood, the score, e, S and m. `risk` comes as exp(linear) and leaves as r."""
    value, weight = 0.0, draws.weight
    for row in range(len(risk)):
        risk[row] *= case_weight[row]
        value += observed[row] * linear[row]
    size, means = risk_set_means(columns, risk, draws)
    hazard = np.empty(len(size))
    for draw in range(len(size)):
        value -= weight[draw] * np.log(size[draw])
        hazard[draw] = weight[draw] / size[draw]
    expected = over_follow_up(hazard, draws)
    for row in range(len(risk)):
        expected[row] = max(expected[row] * risk[row], 0.0)
    score = np.empty(len(columns))
    for term in range(len(columns)):
        total = 0.0
        for row in range(len(risk)):
            total += columns[term, row] * (observed[row] - expected[row])
        score[term] = total
    return value, score, expected, size, means


@kernel
def _score_residuals(
    columns: np.ndarray, risk: np.ndarray, observed: np.ndarray, factor: np.ndarray, draws: Draws
) -> np.ndarray:
    """observed g (z - m) - r sum_j A[j, i] g_j (z - m_j) v_j / S_j, where g is the factor.

    In the first part g and m are means over the draws at the row's own time.
    """
    leaves, _, opens, _, slot, _, weight = draws
    size, means = risk_set_means(columns, risk, draws)
    by_draw, residuals = np.empty(len(slot)), np.empty(columns.shape)
    for draw in range(len(slot)):
        by_draw[draw] = factor[draw] * weight[draw] / size[draw]
    hazard = over_follow_up(by_draw, draws)
    for term in range(len(columns)):
        own = np.zeros((len(opens), 3))  # the draws, their sum of g, and their sum of g m
        for draw in range(len(slot)):
            own[slot[draw], 0] += 1
            own[slot[draw], 1] += factor[draw]
            own[slot[draw], 2] += factor[draw] * means[term, draw]
            by_draw[draw] = factor[draw] * means[term, draw] * weight[draw] / size[draw]
        passed = over_follow_up(by_draw, draws)
        for row in range(len(risk)):
            z, k = columns[term, row], leaves[row] >> 1
            at_event = observed[row] * (z * own[k, 1] - own[k, 2]) / max(own[k, 0], 1.0)
            residuals[term, row] = at_event - risk[row] * (z * hazard[row] - passed[row])
    return residuals


@kernel
def risk_set_means(
    columns: np.ndarray, risk: np.ndarray, draws: Draws
) -> tuple[np.ndarray, np.ndarray]:
    """S by draw, and m of any columns as term x draw, where `risk` is r."""
    size, means = np.empty(len(draws.slot)), np.empty((len(columns), len(draws.slot)))
    values, table = np.empty(len(risk)), np.empty(2 * len(draws.opens))
    _over_risk_sets(risk, draws, table, size)
    for term in range(len(columns)):
        for row in range(len(risk)):
            values[row] = risk[row] * columns[term, row]
        _over_risk_sets(values, draws, table, means[term])
        for draw in range(len(size)):
            means[term, draw] /= size[draw]
    return size, means


@kernel
def _over_risk_sets(
    by_row: np.ndarray, draws: Draws, table: np.ndarray, by_draw: np.ndarray
) -> None:
    """by_draw = A by_row. For each slot, `table` gets the sum at risk and that of its events."""
    leaves, enters, opens, competing, slot, removed, _ = draws
    for k in range(len(table)):
        table[k] = 0.0
    for row in range(len(leaves)):
        table[leaves[row]] += by_row[row]
    by_slot = table.reshape(len(opens), 2)
    for row in range(len(enters)):
        by_slot[enters[row], 0] -= by_row[row]
    at_risk = 0.0
    for k in range(len(opens) - 1, -1, -1):
        at_risk += by_slot[k, 0] + by_slot[k, 1]
        by_slot[k, 0] = at_risk
        if opens[k]:
            at_risk = 0.0
    if len(competing.carried):
        add_to_risk_sets(by_row, leaves, opens, competing, by_slot[:, 0])
    for draw in range(len(slot)):
        by_draw[draw] = by_slot[slot[draw], 0] - removed[draw] * by_slot[slot[draw], 1]


@kernel
def over_follow_up(by_draw: np.ndarray, draws: Draws) -> np.ndarray:
    """A' by_draw: each row's sum over the draws for which it is at risk."""
    leaves, enters, opens, competing, slot, removed, _ = draws
    table = np.zeros(2 * len(opens))  # for each slot: the sum so far, and the same for its events
    by_slot = table.reshape(len(opens), 2)
    for draw in range(len(slot)):
        by_slot[slot[draw], 0] += by_draw[draw]
        by_slot[slot[draw], 1] -= by_draw[draw] * removed[draw]
    by_row = np.zeros(len(leaves))
    if len(competing.carried):
        add_to_follow_up(by_slot[:, 0], leaves, opens, competing, by_row)
    so_far = 0.0
    for k in range(len(opens)):
        so_far = 0.0 if opens[k] else so_far + by_slot[k, 0]
        by_slot[k, 0] = so_far
        by_slot[k, 1] += so_far
    for row in range(len(leaves)):
        by_row[row] += table[leaves[row]]
    for row in range(len(enters)):
        by_row[row] -= by_slot[enters[row], 0]
    return by_row
