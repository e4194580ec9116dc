"""How a score of several markers is learned, and its gain on subjects that it did not see.

The best markers by their score tests are kept, and then fitted under a ridge penalty.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.models.fit import Fit, Sample, fit_base, linear_predictor
from concordwidgets.engine.models.gains import Gains, Judge
from concordwidgets.engine.models.likelihoods import LeastSquares, Likelihood, count_events
from concordwidgets.engine.models.normal_scores import Ranked
from concordwidgets.engine.models.ridge import fit_ridge, tune
from concordwidgets.engine.models.terms import LEAN, Term
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.progress import Tick
from concordwidgets.runtime.threads import in_threads

TUNING_FOLDS = 5


class Combined(NamedTuple):
    markers: np.ndarray  # their numbers, from the largest score test down
    coefficients: np.ndarray  # of the base's columns, and then of those markers
    penalty: float


class Trained(NamedTuple):
    terms: list[Term]
    base: Fit
    panels: list[Combined]  # one for each size that was asked for
    x: np.ndarray  # marker x row: the normal scores, also of the rows that were held out


@dataclass(frozen=True)
class Procedure:
    """The subjects and markers of one outcome, and the rules by which a score is built of them."""

    sample: Sample
    markers: Ranked
    names: Sequence[str]
    unit: np.ndarray  # by row; folds keep a unit whole
    sizes: Sequence[int]  # of the panels to try; the last is the model's
    penalty: float | None  # None chooses it by cross-validation
    seed: int
    folds: int = 5
    repeats: int = 5

    def train(self, training: np.ndarray, *key: int, may_separate: bool = False) -> Trained:
        """Learn everything from the rows marked `training`. The `key` varies the seed."""
        rows = np.flatnonzero(training)
        everyone = self.markers.normal_scores(self.sample.likelihood.weight * training)
        terms, base = fit_base(self.sample.among(rows), may_separate, rule=LEAN)
        x, likelihood = everyone.take(rows, axis=1), base.likelihood
        statistic = base.score_tests(x)[0]
        order = np.argsort(-statistic, kind="stable")[: np.count_nonzero(statistic >= 0)]
        sizes = [min(size, len(order)) for size in self.sizes]
        # The user's penalty is on the sum of squares, which the likelihood divides by its scale.
        scale = likelihood.scale if isinstance(likelihood, LeastSquares) else 1.0
        if self.penalty is None:
            rng = np.random.default_rng([self.seed, 1, *key])
            fold = deal(self.unit[rows], _to_balance(likelihood), TUNING_FOLDS, rng)
            penalties = tune(base, x[np.sort(order)], sizes, fold)
        else:
            penalties = [self.penalty / scale] * len(sizes)
        panels = []
        for size, penalty in zip(sizes, penalties, strict=True):
            kept = order[:size]
            found = fit_ridge(base, x[kept], [self.names[k] for k in kept], penalty, may_separate)
            panels.append(Combined(kept, found, penalty * scale))
        return Trained(terms, base, panels, everyone)

    def final(self) -> Trained:
        """The largest panel, on all rows. They must be enough to cross-validate it."""
        events, units = count_events(self.sample.likelihood), len(np.unique(self.unit))
        if events < 2 * self.folds:
            raise NoFit(f"Too few events: {events} for {self.folds} folds.")
        if units < self.folds:
            raise NoFit(f"Too few clusters: {units} for {self.folds} folds.")
        trained = replace(self, sizes=self.sizes[-1:]).train(np.ones(len(self.unit), np.bool_))
        if not len(trained.panels[0].markers):
            raise NoFit("No marker varies, other than with the base model.")
        return trained

    def competing(self, likelihood: Cox, final: Combined) -> np.ndarray:
        """A risk depends on the competing events too, so they get a model with the same terms."""
        same = replace(
            self,
            sample=replace(self.sample, likelihood=likelihood),
            markers=Ranked(*(each[final.markers] for each in self.markers)),
            sizes=[len(final.markers)],
        )
        coefficients = np.zeros(len(final.coefficients))
        try:
            _, base, (fitted,), _ = same.train(np.ones(len(self.unit), np.bool_), may_separate=True)
        except NoFit:  # They are too few for that, and so matter little: all get the same hazard.
            return coefficients
        count = len(base.columns)
        coefficients[np.r_[:count, count + fitted.markers]] = fitted.coefficients
        return coefficients

    def held_out(self, training: np.ndarray, *key: int) -> tuple[np.ndarray, np.ndarray]:
        """The other rows' scores, by the base and then each size, and the markers last kept."""
        # A fold may lack the few events of a rare category.
        terms, base, panels, x = self.train(training, *key, may_separate=True)
        rows = np.flatnonzero(~training)
        columns, x = self.sample.among(rows).columns(terms), x.take(rows, axis=1)
        scores = [linear_predictor(b, np.concatenate([columns, x[kept]])) for kept, b, _ in panels]
        return np.array([linear_predictor(base.coefficients, columns), *scores]), panels[-1].markers

    def cross_validate(
        self, judge_within: Callable[[np.ndarray], Judge], tick: Tick
    ) -> tuple[Gains, np.ndarray, str]:
        """The gains of the sizes, each marker's share of the folds that kept it, and any note.

        Scores of different fits are not on one scale, so only pairs within a fold are compared.
        `judge_within` gives those pairs, from each row's fold. Over the repeats,

            estimate = mean(estimates),  variance = mean(variances) + variance(estimates).
        """
        rng, events = np.random.default_rng([self.seed, 0]), _to_balance(self.sample.likelihood)
        dealt = [deal(self.unit, events, self.folds, rng) for _ in range(self.repeats)]
        tasks = list(np.ndindex(self.repeats, self.folds))
        results = in_threads(
            lambda task: self.held_out(dealt[task[0]] != task[1], *task),
            tasks,
            worthwhile=self.markers.order.size > 50_000,
        )
        scores = np.empty((1 + len(self.sizes), len(events)))
        kept, by_repeat, note = np.zeros(len(self.names)), [], ""
        for (repeat, fold), (held_out, markers) in zip(tasks, results, strict=True):
            scores[:, dealt[repeat] == fold] = held_out
            kept[markers] += 1
            if fold == self.folds - 1:
                judge = judge_within(dealt[repeat])
                by_repeat.append(judge.gains(scores))
                note = NOTES[judge.pairs.note] or note
            tick(1)
        mean = Gains(*np.mean(by_repeat, axis=0))
        with np.errstate(invalid="ignore"):  # A df may be infinite.
            between = Gains(*np.var(by_repeat, axis=0, ddof=self.repeats > 1))
        pooled = mean._replace(
            c_variance=mean.c_variance + between.c, gain_variance=mean.gain_variance + between.gain
        )
        return pooled, kept / len(tasks), note


def deal(unit: np.ndarray, events: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Whole units are shuffled, ordered by their events, and dealt in turn."""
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
