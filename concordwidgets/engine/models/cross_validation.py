"""How a score of several markers is learned, and how it does on subjects that it did not see.

The best markers by their score tests are kept, and then fitted under a ridge penalty. Competing
events get a model with the same terms, since a subject's risk depends on them too.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.models.fit import Fit, Sample, fit, fit_base, linear_predictor
from concordwidgets.engine.models.gains import Gains, ScoreEvaluator
from concordwidgets.engine.models.likelihoods import (
    LeastSquares,
    Likelihood,
    Logistic,
    count_events,
)
from concordwidgets.engine.models.ridge import IN_CACHE, Ridge, shrink_infinite
from concordwidgets.engine.models.risk import (
    cumulative_hazard,
    cumulative_incidence,
    incidence_steps,
)
from concordwidgets.engine.models.terms import EVENTS_FOR_MORE_KNOTS, LEAN, Covariate, Term
from concordwidgets.engine.models.tuning import choose_penalties
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.progress import Tick
from concordwidgets.runtime.threads import blocks, in_threads

TUNING_FOLDS = 5
MOST_TURN = 0.1  # of a log ratio, or of a measured outcome's SD: one point in a table of points
FEWEST_IN_A_BLOCK = 8  # of markers, since each block also reads the base's columns
# With fewer events for each of the base's coefficients, all get the same competing hazard.
COMPETING_EVENTS_FOR_A_COEFFICIENT = 2


class Panel(NamedTuple):
    """The base with some markers, or with none."""

    markers: np.ndarray  # their numbers, from the largest score test down
    coefficients: np.ndarray  # cause x column: the base's columns, and then those markers
    penalty: float


class Trained(NamedTuple):
    terms: list[Term]
    base: Fit
    competing: Cox | None  # the likelihood of the competing events in the same rows
    panels: list[Panel]  # the base alone, and then one for each size that was asked for
    x: np.ndarray  # marker x row: the coded markers, also of the rows that were held out


class HeldOut(NamedTuple):
    """What one training gives the rows that it left out."""

    rankings: np.ndarray  # panel x row: what C ranks them by
    risks: np.ndarray  # (base, largest panel) x row
    markers: np.ndarray  # those of the largest panel


class CrossValidated(NamedTuple):
    gains: Gains  # of each panel
    kept_share: np.ndarray  # by marker: the share of the folds that kept it
    risks: np.ndarray  # repeat x (base, largest panel) x row, all held out
    note: str


@dataclass(frozen=True)
class Procedure:
    """The subjects and markers of one outcome, and the rules by which a score is built of them."""

    sample: Sample
    code_markers: Callable[[np.ndarray], np.ndarray]  # marker x row, from the training's weights
    names: Sequence[str]
    unit: np.ndarray  # by row; folds keep a unit whole
    sizes: Sequence[int]  # of the panels to try; the last is the model's
    penalty: float | None  # None chooses it by cross-validation
    seed: int
    folds: int = 5
    repeats: int = 5
    competing: Cox | None = None
    horizon: float = np.inf  # of C
    risk_horizon: float = np.inf
    near: Fit | None = None  # a base model from whose coefficients the fits may start

    def train(self, training: np.ndarray, *key: int) -> Trained:
        """Learn everything from the rows marked `training`. The `key` varies the seed."""
        rows = np.flatnonzero(training)
        everyone = self.code_markers(self.sample.likelihood.weight * training)
        terms, base = _fit_lean_base(self.sample.among(rows), self.near)
        some = max(IN_CACHE // len(rows), FEWEST_IN_A_BLOCK)
        tests = (everyone[block].take(rows, axis=1) for block in blocks(len(everyone), some))
        statistic = np.concatenate([base.score_tests(x)[0] for x in tests])
        order = np.argsort(-statistic, kind="stable")[: np.count_nonzero(statistic >= 0)]
        sizes = [min(size, len(order)) for size in self.sizes]
        rng = np.random.default_rng([self.seed, 1, *key])
        fold = deal(self.unit[rows], _to_balance(base.likelihood), TUNING_FOLDS, rng)
        names, known = [self.names[k] for k in order[: sizes[-1]]], len(base.columns)
        columns = np.empty((known + len(order), len(rows)))
        columns[:known] = base.columns
        _gather(everyone, order, rows, columns[known:])

        def fit_panels(base: Fit, selects: bool) -> list[tuple[np.ndarray, float]]:
            # A given penalty is on the sum of squares, which the likelihood divides by its scale.
            scale = base.likelihood.scale if isinstance(base.likelihood, LeastSquares) else 1.0
            ridge = Ridge(base, columns if selects else columns[: known + sizes[-1]], names, sizes)
            if self.penalty is None:
                penalties = choose_penalties(ridge, fold, selects)
            else:
                penalties = [self.penalty / scale] * len(sizes)
            fits = ridge.fit_panels(penalties, is_final=bool(training.all()))
            return [(base.coefficients, 0.0), *zip(fits, scale * np.array(penalties), strict=True)]

        own, competing = fit_panels(base, selects=True), None
        others = [np.zeros(len(coefficients)) for coefficients, _ in own]
        if self.competing is not None:
            competing = self.competing.among(rows)
            if count_events(competing) > COMPETING_EVENTS_FOR_A_COEFFICIENT * len(base.columns):
                with suppress(NoFit):
                    other = fit(competing, base.columns, base.names, may_separate=True)
                    if count_events(competing) < EVENTS_FOR_MORE_KNOTS * len(base.columns):
                        # The terms were sized for the other cause, so any of them may run away.
                        other = replace(other, infinite=np.ones_like(other.infinite))
                    fits = fit_panels(shrink_infinite(other), selects=False)
                    others = [coefficients for coefficients, _ in fits]
        panels = [
            Panel(order[:size], np.array([coefficients, other]), penalty)
            for size, (coefficients, penalty), other in zip([0, *sizes], own, others, strict=True)
        ]
        return Trained(terms, base, competing, panels, everyone)

    def train_final(self) -> Trained:
        """Fit the largest panel to all rows. They must be enough to cross-validate it."""
        events, units = count_events(self.sample.likelihood), len(np.unique(self.unit))
        if events < 2 * self.folds:
            raise NoFit(f"Too few events: {events} for {self.folds} folds.")
        if units < self.folds:
            raise NoFit(f"Too few clusters: {units} for {self.folds} folds.")
        trained = replace(self, sizes=self.sizes[-1:]).train(np.ones(len(self.unit), np.bool_))
        if not len(trained.panels[-1].markers):
            raise NoFit("No marker varies, other than with the base model.")
        return trained

    def hold_out(self, training: np.ndarray, *key: int) -> HeldOut:
        """Train on some rows, and score the others."""
        trained = self.train(training, *key)
        columns, largest = self.sample.columns(trained.terms), trained.panels[-1].markers
        causes = 1 if trained.competing is None else 2
        scores = np.zeros((len(trained.panels), 2, len(training)))
        for own, panel in zip(scores, trained.panels, strict=True):
            for cause, coefficients in enumerate(panel.coefficients[:causes]):
                own[cause] = linear_predictor(coefficients[: len(columns)], columns)
                _add_markers(own[cause], coefficients[len(columns) :], panel.markers, trained.x)

        rankings = scores[:, 0, ~training]
        if trained.competing is not None:
            rankings = np.array([_risks(trained, x, training, self.horizon) for x in scores])
        risks = [_risks(trained, x, training, self.risk_horizon) for x in scores[[0, -1]]]
        return HeldOut(rankings, np.array(risks), largest)

    def cross_validate(
        self, evaluator_within: Callable[[np.ndarray], ScoreEvaluator], tick: Tick
    ) -> CrossValidated:
        """Hold out each fold of each repeat in turn, and pool the gains.

        Scores of different fits are not on one scale, so only pairs within a fold are compared.
        `evaluator_within` gives those pairs, from each row's fold. Over the repeats,

            estimate = mean(estimates),  variance = mean(variances) + variance(estimates).
        """
        rng, events = np.random.default_rng([self.seed, 0]), _to_balance(self.sample.likelihood)
        dealt = [deal(self.unit, events, self.folds, rng) for _ in range(self.repeats)]
        tasks = list(np.ndindex(self.repeats, self.folds))
        results = in_threads(
            lambda task: self.hold_out(dealt[task[0]] != task[1], *task),
            tasks,
            worthwhile=len(self.names) * len(events) > 50_000,
        )
        rankings = np.empty((1 + len(self.sizes), len(events)))
        risks = np.empty((self.repeats, 2, len(events)))
        kept, by_repeat, note = np.zeros(len(self.names)), [], ""
        for (repeat, fold), held_out in zip(tasks, results, strict=True):
            rows = dealt[repeat] == fold
            rankings[:, rows], risks[repeat][:, rows] = held_out.rankings, held_out.risks
            kept[held_out.markers] += 1
            if fold == self.folds - 1:
                evaluator = evaluator_within(dealt[repeat])
                by_repeat.append(evaluator.gains(rankings))
                note = NOTES[evaluator.pairs.note] or note
            tick(1)
        mean = Gains(*np.mean(by_repeat, axis=0))
        with np.errstate(invalid="ignore"):  # A df may be infinite.
            between = Gains(*np.var(by_repeat, axis=0, ddof=min(self.repeats - 1, 1)))
        pooled = mean._replace(
            c_variance=mean.c_variance + between.c, gain_variance=mean.gain_variance + between.gain
        )
        return CrossValidated(pooled, kept / len(tasks), risks, note)


def _fit_lean_base(sample: Sample, near: Fit | None) -> tuple[list[Term], Fit]:
    """Fit the base. A curve loses its plain value if that turns it back beyond its outer knots.

    The spline is straight there, so such a turn is two large columns that nearly cancel.
    """
    terms, base = fit_base(sample, True, near, LEAN)
    ends = len(base.columns) - np.cumsum([0, *(term.width for term in reversed(terms))])[::-1]
    spread = np.std(base.likelihood.y) if isinstance(base.likelihood, LeastSquares) else 1.0
    turning = [
        term.plain and _turn_in_tails(term, base.coefficients[start:end]) > MOST_TURN * spread
        for term, start, end in zip(terms, ends[:-1], ends[1:], strict=True)
    ]
    if any(turning):
        terms = [
            x._replace(plain=False) if turns else x for x, turns in zip(terms, turning, strict=True)
        ]
        base = fit(sample.likelihood, sample.columns(terms), sample.names(terms), may_separate=True)
    return terms, shrink_infinite(base)


def _turn_in_tails(term: Term, coefficients: np.ndarray) -> float:
    """How far a curve runs both up and down within one tail. It is 0 if each tail runs one way."""
    assert term.grid is not None
    columns = term.columns(Covariate.of(term.name, term.grid.value))
    effect, score = coefficients @ columns, columns[0]
    low, high = (term.knots[0], term.knots[-1]) if term.knots else (0.0, 0.0)
    turns = [0.0]
    for tail in (effect[score <= low], effect[score >= high]):
        if len(tail):
            rise, fall = tail - np.minimum.accumulate(tail), np.maximum.accumulate(tail) - tail
            turns.append(min(rise.max(), fall.max()))
    return max(turns)


@kernel
def _gather(x: np.ndarray, markers: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """out = x[markers][:, rows], with no copy in between."""
    for place in range(len(markers)):
        source, target = x[markers[place]], out[place]
        for row in range(len(rows)):
            target[row] = source[rows[row]]


@kernel
def _add_markers(
    score: np.ndarray, coefficients: np.ndarray, markers: np.ndarray, x: np.ndarray
) -> None:
    """score += coefficients @ x[markers], with no copy, and with equal rows exactly tied."""
    for coefficient, marker in zip(coefficients, markers):  # noqa: B905 (numba has no strict)
        column = x[marker]
        for row in range(len(score)):
            score[row] += coefficient * column[row]


def _risks(trained: Trained, scores: np.ndarray, training: np.ndarray, time: float) -> np.ndarray:
    """The held-out rows' risks, from everyone's scores (cause x row) and the training's hazards."""
    likelihood, seen, new = trained.base.likelihood, scores[:, training], scores[:, ~training]
    if not isinstance(likelihood, Cox):
        return expit(new[0]) if isinstance(likelihood, Logistic) else new[0]
    if trained.competing is not None:
        return cumulative_incidence(incidence_steps(likelihood, trained.competing, seen, time), new)
    (hazard,) = cumulative_hazard(likelihood, seen[0], np.array([time]))
    return cumulative_incidence(np.array([[0.0, hazard], [0.0, 0.0]]), new)


def deal(unit: np.ndarray, events: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Give each row a fold: whole units are shuffled, sorted by events, and dealt in turn."""
    unit = np.unique(unit, return_inverse=True)[1]
    totals = np.bincount(unit, events)
    order = rng.permutation(len(totals))
    order = order[np.argsort(-totals[order], kind="stable")]
    fold = np.empty(len(totals), np.intp)
    fold[order] = np.arange(len(totals)) % folds
    return fold[unit]


def _to_balance(likelihood: Likelihood) -> np.ndarray:
    """What folds should share out evenly: the events, or the yeses."""
    if isinstance(likelihood, Cox):
        return likelihood.observed > 0
    return np.zeros_like(likelihood.y) if isinstance(likelihood, LeastSquares) else likelihood.y
