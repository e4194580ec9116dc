"""A ridge penalty on the markers beside a base model, and its choice by cross-validation.

The log likelihood loses penalty/2 times the sum of the markers' squared coefficients (Verweij and
van Houwelingen 1994).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from concordwidgets.engine.models.fit import Fit, fit, fit_beside

# The penalties that are tried, strongest first, as multiples of one marker's information.
PENALTIES = 10.0 ** np.arange(2.5, -3.1, -0.25)
# The SD of a weak normal prior on a log ratio, of the scale that Gelman et al. (2008) advise.
PRIOR_SD = 2.5


def shrink_infinite(base: Fit) -> Fit:
    """Fit again, with a weak penalty on each coefficient that was on its way to infinity.

    A category without events then gets a low risk, and not a risk of zero.
    """
    if not base.infinite.any():
        return base
    penalty = _weak_penalty(base)
    return replace(
        fit(base.likelihood, base.columns, base.names, None, penalty), infinite=penalty > 0
    )


def _weak_penalty(base: Fit) -> np.ndarray:
    """The penalty of each column of the base. The intercept does not vary, and so gets none."""
    penalty = np.zeros(len(base.columns))
    penalty[base.infinite] = (np.ptp(base.columns[base.infinite], axis=1) / PRIOR_SD) ** 2
    return penalty


def fit_ridge(
    base: Fit, x: np.ndarray, names: Sequence[str], penalty: float, may_separate: bool
) -> np.ndarray:
    """The coefficients of the base's columns, and then those of the markers `x`."""
    short, back = _shortened(x) if penalty else (x, None)
    count = len(base.columns)
    by_column = np.append(_weak_penalty(base), np.full(len(short), penalty))
    b = fit_beside(base, short, names, penalty=by_column, may_separate=may_separate).coefficients
    return b if back is None else np.append(b[:count], x @ (back @ b[count:]))


def choose_penalties(
    base: Fit, x: np.ndarray, sizes: Sequence[int], fold: np.ndarray, selects: bool
) -> list[float]:
    """For each size, the penalty that predicts best in held-out folds.

    If the panels were selected on this outcome, `selects` repeats that in each fold. Otherwise a
    panel is the first rows of `x`.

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
        order = np.argsort(-statistic, kind="stable") if selects else np.arange(len(x))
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
