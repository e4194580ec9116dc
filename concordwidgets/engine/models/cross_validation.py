"""The gain of a combined score on subjects that it was not fitted to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.notes import NOTES
from concordwidgets.engine.models.fit import Sample, linear_predictor
from concordwidgets.engine.models.gains import Judge, paired
from concordwidgets.engine.models.normal_scores import Ranked
from concordwidgets.engine.models.ridge import Trained, balancing_events, deal, train
from concordwidgets.runtime.threads import in_threads


@dataclass(frozen=True)
class Procedure:
    """The subjects and markers of one outcome, and the rules by which a score is built of them."""

    sample: Sample
    markers: Ranked
    names: Sequence[str]
    unit: np.ndarray  # by row
    sizes: Sequence[int]  # of the panels to try; the last is the model's
    penalty: float | None
    seed: int

    def train(
        self, training: np.ndarray, *key: int, may_separate: bool = False
    ) -> tuple[Trained, np.ndarray]:
        """Learn from the rows marked `training`. Also gives every row's normal scores."""
        rows = np.flatnonzero(training)
        x = self.markers.normal_scores(self.sample.likelihood.weight * training)
        trained = train(
            self.sample.among(rows),
            x.take(rows, axis=1),
            self.names,
            self.unit[rows],
            self.sizes,
            self.penalty,
            np.random.default_rng([self.seed, 1, *key]),
            may_separate,
        )
        return trained, x

    def held_out(self, training: np.ndarray, *key: int) -> tuple[np.ndarray, np.ndarray]:
        """The other rows' scores, by the base and then each size, and the markers last kept."""
        # A fold may lack the few events of a rare category.
        trained, x = self.train(training, *key, may_separate=True)
        rows = np.flatnonzero(~training)
        columns, x = self.sample.among(rows).columns(trained.terms), x.take(rows, axis=1)
        base = linear_predictor(trained.base.coefficients, columns)
        scores = [base, *(panel.score(columns, x) for panel in trained.panels)]
        return np.array(scores), trained.panels[-1].markers


class CrossValidated(NamedTuple):
    """Arrays run over the base, and then the sizes of panel."""

    c: np.ndarray
    c_variance: np.ndarray
    gain: np.ndarray
    gain_variance: np.ndarray
    df: np.ndarray
    kept: np.ndarray  # by marker: the share of the folds that kept it
    note: str  # why the folds' pairs give no estimate or no error


def cross_validate(
    procedure: Procedure,
    judge_within: Callable[[np.ndarray], Judge],
    folds: int,
    repeats: int,
    report: Callable[[int], None],
) -> CrossValidated:
    """Scores of different fits are not on one scale, so only pairs within a fold are compared.

    `judge_within` gives those pairs, from each row's fold. A variance is the mean of the repeats'
    variances plus the variance between the repeats.
    """
    rng = np.random.default_rng([procedure.seed, 0])
    events = balancing_events(procedure.sample.likelihood)
    dealt = [deal(procedure.unit, events, folds, rng) for _ in range(repeats)]
    tasks = list(np.ndindex(repeats, folds))
    results = in_threads(
        lambda task: procedure.held_out(dealt[task[0]] != task[1], *task),
        tasks,
        worthwhile=procedure.markers.order.size > 50_000,
    )
    scores = np.empty((1 + len(procedure.sizes), len(events)))
    kept, by_repeat, note = np.zeros(len(procedure.names)), [], ""
    for (repeat, fold), (held_out, markers) in zip(tasks, results, strict=True):
        scores[:, dealt[repeat] == fold] = held_out
        kept[markers] += 1
        if fold == folds - 1:
            judge = judge_within(dealt[repeat])
            c, note = judge.concordance(scores), NOTES[judge.pairs.note] or note
            by_repeat.append([c.value, c.variance_and_df()[0], *paired(c, c[:1])])
        report(repeat * folds + fold + 1)
    c, c_variance, gain, gain_variance, df = np.swapaxes(by_repeat, 0, 1)

    def pooled(value: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return value.mean(axis=0), variance.mean(axis=0) + value.var(axis=0, ddof=repeats > 1)

    return CrossValidated(
        *pooled(c, c_variance),
        *pooled(gain, gain_variance),
        df.mean(axis=0),
        kept / len(tasks),
        note,
    )
