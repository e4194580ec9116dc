"""A number among the covariates enters as a curve, by the rule of a base model.

A straight line would leave part of a bent effect in the residuals, and a predictor that merely
echoes the covariate would take the credit for it.

The curve's columns are recombined so that its first coefficient has a plain meaning. The first
column is the normal score, scaled to rise between the quartiles by as much as the value does. The
others, the *bends*, are equal at the two quartiles. So the first coefficient is the mean slope
between the quartiles, and without the bends the curve is a line in the normal score.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from concordwidgets.engine.models.likelihoods import case_weights
from concordwidgets.engine.models.normal_scores import QuantileGrid
from concordwidgets.engine.models.terms import MOST_VALUES_FOR_A_LINE, Covariate, Term, learn_terms
from concordwidgets.engine.privacy import private_quantiles, value_span


class CovariateCurve(NamedTuple):
    term: Term  # It holds subjects' own values, so only `tabulate` may be stored.
    mixing: np.ndarray  # From the term's columns to the curve's.
    means: np.ndarray  # Those of the curve's columns, which are subtracted.
    quartiles: np.ndarray
    grid: np.ndarray  # Values that are nobody's own.

    @classmethod
    def learn(cls, term: Term, values: np.ndarray, weight: np.ndarray) -> Self:
        grid = QuantileGrid.of(values, None, weight).value
        quartiles = private_quantiles(values, [0.25, 0.75], weight)
        if quartiles[0] == quartiles[1]:  # Most subjects share one value.
            quartiles = np.array(value_span(values))
        rise = np.diff(term.columns(Covariate.of(term.name, quartiles)))[:, 0]
        mixing = np.eye(term.width)
        mixing[1:, 0], mixing[0, 0] = -rise[1:] / rise[0], np.diff(quartiles)[0] / rise[0]
        columns = mixing @ term.columns(Covariate.of(term.name, values))
        means = np.average(columns, axis=1, weights=weight)
        # Uncorrelated bends keep the covariance accurate.
        bends = (columns - means[:, None])[1:] * np.sqrt(weight / weight.sum())
        turn = np.linalg.inv(np.linalg.qr(bends.T).R.T)
        turn *= np.sign(turn.diagonal())[:, None]
        mixing[1:], means[1:] = turn @ mixing[1:], turn @ means[1:]
        return cls(term, mixing, means, quartiles, grid)

    def columns(self, values: np.ndarray) -> np.ndarray:
        """Code values as (column, subject). A missing one gives numbers that no fit uses."""
        covariate = Covariate.of(self.term.name, np.nan_to_num(values))
        return self.mixing @ self.term.columns(covariate) - self.means[:, None]

    def tabulate(self) -> dict[str, Any]:
        """What a result keeps, so that `predict` can interpolate the columns."""
        parts = {"quartiles": self.quartiles, "grid": self.grid, "columns": self.columns(self.grid)}
        return {name: array.tolist() for name, array in parts.items()}


def interpolate_curve(stored: Mapping[str, Any], values: np.ndarray) -> np.ndarray:
    """The columns of a tabulated curve, on (value, column). It is held at its ends."""
    return np.column_stack([np.interp(values, stored["grid"], each) for each in stored["columns"]])


@dataclass
class Curves:
    """Which covariates may curve, and how flexibly. All imputations get the first one's."""

    linear: Collection[str]
    weight: np.ndarray
    events: int
    learned: dict[str, CovariateCurve] | None = field(default=None, init=False)

    def learn(
        self, numbers: Mapping[str, np.ndarray], rows: np.ndarray, columns: int
    ) -> dict[str, CovariateCurve]:
        """Learn from these rows. The covariates have so many `columns` if all are lines."""
        if self.learned is None:
            chosen = [Covariate.of(x, numbers[x][rows]) for x in numbers if x not in self.linear]
            chosen = [each for each in chosen if len(each.values) > MOST_VALUES_FOR_A_LINE]
            weight, others = case_weights(self.weight[rows]), columns - len(chosen)
            self.learned = {
                term.name: CovariateCurve.learn(term, numbers[term.name][rows], weight)
                for term in learn_terms(chosen, weight, self.events, extra=others + 1)
            }
        return self.learned
