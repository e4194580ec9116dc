"""The model behind simulated studies: markers and outcomes that are jointly normal.

A time to event is exp(outcome), censored by a uniform time, as in Liu, Jin and Graziano (2012).
"""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, roots_sh_legendre

from concordwidgets.analysis.checks import check_whole
from concordwidgets.data.messages import as_entered, quote_all
from concordwidgets.runtime.errors import InputError, Remedy

MOST_CENSORED = 0.99
_NODES, _WEIGHTS = roots_sh_legendre(100)  # on 0 to 1


class Population:
    """Checked assumptions, from which any number of studies can be drawn."""

    def __init__(
        self, c: Any, censored: Any, correlation: Any = None, outcome_correlation: Any = 0.5
    ) -> None:
        self.c = _targets(c, censored)
        shares = [censored[k] if isinstance(censored, Mapping) else censored for k in self.c]
        self.timed = np.array([share is not None for share in shares])
        self.follow_up = np.array([_follow_up(share) for share in shares])
        # Greiner's relation: C is a function of the normal correlation alone.
        self.loading = np.sin(np.pi * (self.c.to_numpy() - 0.5))
        outcome_root = _root(outcome_correlation, self.c.columns, "outcome_correlation")

        # One block is drawn with its own correlation, and the other from its regression on it.
        self._markers_first = correlation is not None
        if self._markers_first:
            self._root = _root(correlation, self.c.index, "correlation")
            self._slopes = self._root(self.loading, -1).T
            left = outcome_root(np.eye(len(shares)), 2) - self._slopes @ self._slopes.T
            variance, axes = np.linalg.eigh(left)
            if variance.min() < -1e-9:
                raise InputError(
                    "No study has these values of C together with this correlation between the "
                    "markers. Markers that predict well must be correlated, and markers that are "
                    "strongly correlated must have a similar C.",
                    self._suggest_correlation(),
                )
            self._noise = axes * np.sqrt(variance.clip(0)) @ axes.T
        else:
            self._root = outcome_root
            self._slopes = outcome_root(self.loading.T, -1).T
            variance = 1 - (self._slopes**2).sum(axis=1)
            if (impossible := variance < -1e-9).any():
                raise ValueError(
                    f"No study gives {quote_all(self.c.index[impossible])} these values of c on "
                    "outcomes with this outcome_correlation. A high C on two outcomes needs them "
                    "to be strongly correlated, and very different values need them not to be."
                )
            self._noise = np.sqrt(variance.clip(0))[:, None]

    def _suggest_correlation(self) -> Remedy:
        """Two markers with the normal correlations a and b to one outcome can have a correlation
        within ab -+ sqrt{(1 - a^2)(1 - b^2)}.
        """
        low, high = math.inf, -math.inf
        if self.loading.shape == (2, 1):
            slack = np.sqrt((1 - self.loading**2).prod()) * np.array([-1, 1])
            ends = to_spearman(self.loading.prod() + slack)
            low, high = math.ceil(100 * ends[0]) / 100, min(math.floor(100 * ends[1]), 99) / 100
        if low > high:
            return Remedy(
                "leave it empty, so that only the outcome relates them",
                "correlation",
                "correlation=None",
            )
        return Remedy(f"give one from {low:g} to {high:g}", "correlation")

    def draw(self, random: np.random.Generator, n: int) -> tuple[np.ndarray, ...]:
        """Markers, responses and event flags, each with subjects along its last axis."""
        common = random.standard_normal((self._slopes.shape[1], n))
        own = random.standard_normal((len(self._slopes), n))
        first, second = self._root(common, 1), self._slopes @ common
        second += self._noise @ own if self._markers_first else self._noise * own
        markers, outcomes = (first, second) if self._markers_first else (second, first)
        outcomes[self.timed] = np.exp(outcomes[self.timed])
        end = (1 - random.random(outcomes.shape)) * self.follow_up[:, None]
        return markers, np.minimum(outcomes, end), (outcomes <= end).astype(np.int8)

    def large_sample_c(self, method: str, horizon: float = math.inf) -> np.ndarray:
        """What an estimator tends to, by marker, on the first outcome.

        A marker with the normal correlation r orders two outcomes y < z rightly with the chance

            K = Phi(r (z - y) / sqrt(2 (1 - r^2))),  and  C = E(W K) / E(W)

        W is 1 for an earlier event within follow-up and the horizon; for Harrell's C it is the
        chance that both are then still followed. The mean is by Gauss-Legendre quadrature over
        Phi(y), and over z's place in the share 1 - Phi(y) that lies above y.
        """
        follow_up, r = self.follow_up[0], self.loading[:, 0]
        under_y = _NODES * ndtr(math.log(min(follow_up, horizon)))
        y, z = ndtri(under_y), -ndtri(np.outer(1 - under_y, _NODES))
        weight = _WEIGHTS * (1 - under_y)
        if method == "harrell":
            weight *= (1 - np.exp(y) / follow_up) ** 2
        slopes = r / np.sqrt(2 * (1 - r**2))
        concordant = np.array([weight @ ndtr(k * (z - y[:, None])) @ _WEIGHTS for k in slopes])
        return concordant / weight.sum()

    def event_share(self, horizon: float) -> float:
        """The share of subjects whose first outcome is seen to happen by the horizon."""
        return _seen(math.log(min(self.follow_up[0], horizon)), self.follow_up[0])


def to_spearman(pearson: Any) -> Any:
    """Spearman's correlation of two normal variables."""
    return 6 / np.pi * np.arcsin(pearson / 2)


def _seen(log_time: float, follow_up: float) -> float:
    """P(T <= t, T <= C) = P(T <= t) - E(T; T <= t) / follow_up, for log-normal T and uniform C."""
    return float(ndtr(log_time) - math.exp(0.5) * ndtr(log_time - 1) / follow_up)


def whole_number(name: str, value: Any, least: int) -> int:
    """A size may be written as 1e4."""
    return check_whole(name, as_entered(value), least)


def censored_share(share: Any) -> float:
    if not (isinstance(share, Real) and 0 <= float(share) <= MOST_CENSORED):
        raise InputError(
            f"The censored share runs from 0 to {MOST_CENSORED}, such as 0.3, not {share!r}."
        )
    return float(share)


def _targets(c: Any, censored: Any) -> pd.DataFrame:
    """C as a table of markers by outcomes."""
    if isinstance(c, pd.DataFrame):
        c = c.to_dict("index")
    elif not isinstance(c, Mapping | pd.Series):
        c = {f"marker_{k + 1}": value for k, value in enumerate([c] if np.ndim(c) == 0 else c)}
    by_outcome = [row for _, row in c.items() if isinstance(row, Mapping)]
    by_outcome += [censored] if isinstance(censored, Mapping) else []
    outcomes = list(by_outcome[0]) if by_outcome else ["outcome"]
    for named in by_outcome:
        if set(named) != set(outcomes):
            raise ValueError(
                "c and censored must name the same outcomes throughout, not "
                f"{quote_all(outcomes)} in one place and {quote_all(list(named))} in another."
            )
    if not len(c) or not outcomes:
        raise ValueError("A study needs a marker and an outcome, as in c=[0.75, 0.7].")
    rows = {
        name: [row[k] if isinstance(row, Mapping) else row for k in outcomes]
        for name, row in c.items()
    }
    for name, row in rows.items():
        for value in row:
            if not (isinstance(value, Real) and 0 < float(value) < 1):
                raise InputError(f"C must be between 0 and 1, but that of {name!r} is {value!r}.")
    return pd.DataFrame(list(rows.values()), list(rows), outcomes, dtype=float)


def _follow_up(share: Any) -> float:
    """The end of the uniform censoring times that censor this share of log-normal times."""
    if share is None or censored_share(share) < 1e-12:
        return math.inf

    def excess(log_end: float) -> float:
        return 1 - _seen(log_end, math.exp(log_end)) - share

    return math.exp(brentq(excess, -5, 30))


def _root(spearman: Any, names: pd.Index, option: str) -> Callable[[np.ndarray, int], np.ndarray]:
    """A function that multiplies rows by a power of the square root of their correlation."""
    size = len(names)
    if isinstance(spearman, pd.DataFrame):
        spearman = spearman.reindex(index=names, columns=names)
    given = np.asarray(spearman)
    words, lowest = option.replace("_", " "), -1 / max(size - 1, 1)
    impossible = InputError(
        f"The {words} must be one Spearman correlation, or a symmetric, positive definite matrix "
        f"of them, that is possible among {quote_all(names)}."
    )
    if isinstance(spearman, Real):
        lowest = to_spearman(lowest)
        impossible = InputError(
            f"A Spearman {words} of {spearman:g} is not possible among {quote_all(names)}.",
            Remedy(f"give one above {lowest:.2g} and below 1", option),
        )
    if given.dtype.kind not in "fiu" or not (np.abs(given) <= 1).all():
        raise impossible
    normal = 2 * np.sin(np.pi * given / 6)  # Pearson's correlation of the normals

    if given.ndim == 0:  # The two eigenvalues are known, so a wide panel needs no matrix.
        apart, together = 1 - normal, 1 + (size - 1) * normal
        if min(apart, together) < 1e-9:
            raise impossible

        def multiply(rows: np.ndarray, power: int) -> np.ndarray:
            spread, shared = apart ** (power / 2), together ** (power / 2)
            return spread * rows + (shared - spread) * rows.mean(axis=0)

        return multiply

    if given.shape != (size, size) or not np.allclose(given, given.T):
        raise impossible
    variance, axes = np.linalg.eigh(normal)
    if variance.min() < 1e-9 or not np.allclose(given.diagonal(), 1):
        raise impossible
    return lambda rows, power: (axes * variance ** (power / 2)) @ (axes.T @ rows)
