"""Several markers in one score: selection by score tests, then a ridge penalty on the markers.

Everything here sees the training subjects alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from concordwidgets.engine.models.fit import Fit, Sample, fit, fit_base, linear_predictor
from concordwidgets.engine.models.likelihoods import LeastSquares, Likelihood, Logistic
from concordwidgets.engine.models.terms import Term
from concordwidgets.engine.survival.cox import Cox

TUNING_FOLDS = 5
# The penalties that are tried, strongest first, as multiples of one marker's information.
PENALTIES = 10.0 ** np.arange(2.5, -3.1, -0.25)


@dataclass(frozen=True)
class Combined:
    markers: np.ndarray  # their numbers, from the largest score test down
    base: np.ndarray  # the coefficients of the base's columns
    coefficients: np.ndarray  # of those markers
    penalty: float

    def score(self, columns: np.ndarray, x: np.ndarray) -> np.ndarray:
        """From the base's columns and every marker's normal scores."""
        of_markers = linear_predictor(self.coefficients, x[self.markers])
        return linear_predictor(self.base, columns) + of_markers


@dataclass(frozen=True)
class Trained:
    terms: list[Term]
    base: Fit
    panels: list[Combined]  # one for each size that was asked for


def train(
    sample: Sample,
    x: np.ndarray,
    names: Sequence[str],
    unit: np.ndarray,
    sizes: Sequence[int],
    penalty: float | None,
    rng: np.random.Generator,
    may_separate: bool = False,
) -> Trained:
    """Fit the base with the best few of the normal scores `x` (marker x row), for each size.

    The log likelihood loses penalty/2 times the sum of the markers' squared coefficients. None
    chooses the penalty by cross-validation, in folds that keep each `unit` whole.
    """
    terms, base = fit_base(sample, may_separate)
    statistic = base.score_tests(x)[0]
    order = np.argsort(-statistic, kind="stable")[: np.count_nonzero(statistic >= 0)]
    sizes = [min(size, len(order)) for size in sizes]
    if penalty is None:
        fold = deal(unit, balancing_events(sample.likelihood), TUNING_FOLDS, rng)
        penalties = _tune(base, x[np.sort(order)], sizes, fold)
    else:
        penalties = [penalty / outcome_scale(sample.likelihood)] * len(sizes)
    panels = []
    for size, chosen in zip(sizes, penalties, strict=True):
        markers = order[:size]
        labels = [*sample.names(terms), *(names[marker] for marker in markers)]
        coefficients = fit_ridge(base, x[markers], labels, chosen, may_separate)
        panels.append(Combined(markers, *coefficients, chosen * outcome_scale(sample.likelihood)))
    return Trained(terms, base, panels)


def fit_ridge(
    base: Fit, x: np.ndarray, names: Sequence[str], penalty: float, may_separate: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of the base's columns, and those of the markers."""
    short, back = _shortened(x) if penalty else (x, None)
    count = len(base.columns)
    found = fit(
        base.likelihood,
        np.concatenate([base.columns, short]),
        names,
        np.pad(base.coefficients, (0, len(short))),
        np.repeat([0.0, penalty], [count, len(short)]),
        may_separate,
    )
    own = found.coefficients[count:]
    return found.coefficients[:count], own if back is None else x @ (back @ own)


def deal(unit: np.ndarray, events: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Whole units are shuffled, ordered by their events, and dealt in turn."""
    unit = np.unique(unit, return_inverse=True)[1]
    totals = np.bincount(unit, events)
    order = rng.permutation(len(totals))
    order = order[np.argsort(-totals[order], kind="stable")]
    fold = np.empty(len(totals), np.intp)
    fold[order] = np.arange(len(totals)) % folds
    return fold[unit]


def balancing_events(likelihood: Likelihood) -> np.ndarray:
    """What folds should share out evenly."""
    if isinstance(likelihood, Cox):
        return likelihood.observed > 0
    return likelihood.y * isinstance(likelihood, Logistic)


def outcome_scale(likelihood: Likelihood) -> float:
    return likelihood.scale if isinstance(likelihood, LeastSquares) else 1.0


def _tune(base: Fit, x: np.ndarray, sizes: Sequence[int], fold: np.ndarray) -> list[float]:
    """For each size, the penalty that predicts best in held-out folds, selection included.

    About the base model, a change eta in a row's score adds r eta - h eta^2 / 2 to the log
    likelihood, with its residual r and curvature h. In that approximation each fold is a linear
    ridge regression, and one eigendecomposition serves every penalty.
    """
    if not len(x):
        return [0.0] * len(sizes)
    r, root = base.point.residual, np.sqrt(base.point.curvature)
    known = (np.concatenate([base.columns, np.ones((1, len(r)))]) * root).T
    x = x * root
    x -= (x @ known) @ np.linalg.pinv(known)
    y = np.divide(r, root, out=np.zeros(len(r)), where=root > 0)
    penalties = PENALTIES * np.vecdot(x, x).mean()

    gain = np.zeros((len(sizes), len(penalties)))
    for k in range(fold.max() + 1):
        inside, outside = x.compress(fold != k, axis=1), x.compress(fold == k, axis=1)
        y_inside, y_outside = y[fold != k], y[fold == k]
        statistic = (inside @ y_inside) ** 2 / np.maximum(np.vecdot(inside, inside), 1e-300)
        order = np.argsort(-statistic, kind="stable")
        for place, size in enumerate(sizes):
            eta = _ridge_path(inside[order[:size]], y_inside, outside[order[:size]], penalties)
            gain[place] += y_outside @ eta - (eta * eta).sum(axis=0) / 2
    return penalties[gain.argmax(axis=1)].tolist()


def _ridge_path(x: np.ndarray, y: np.ndarray, new: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """new'(x x' + penalty)^-1 x y as row x penalty, which is also new' x (x'x + penalty)^-1 y."""
    if len(x) <= x.shape[1]:
        gram, left, right = x @ x.T, new.T, x @ y
    else:
        gram, left, right = x.T @ x, new.T @ x, y
    sizes, vectors = np.linalg.eigh(gram)
    return left @ (vectors @ ((right @ vectors)[:, None] / (sizes[:, None] + penalties)))


def _shortened(x: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Where markers outnumber rows, as many columns as rows give the same ridge fit.

    With x'x = V S^2 V', they are S V', and their coefficients c stand for x V S^-1 c.
    """
    if len(x) <= x.shape[1]:
        return x, None
    squares, vectors = np.linalg.eigh(x.T @ x)
    kept = squares > 1e-10 * squares[-1]
    size, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    return np.ascontiguousarray((vectors * size).T), vectors / size
