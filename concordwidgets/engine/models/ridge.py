"""A ridge penalty on the markers beside a base model.

The log likelihood loses penalty/2 times the sum of the markers' squared coefficients (Verweij and
van Houwelingen 1994). A panel is the first so many markers. Where they outnumber the rows, the fit
is that of the dual form, which has as many columns as rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from concordwidgets.engine.models.fit import Fit, fit, fit_beside
from concordwidgets.engine.models.likelihoods import Likelihood
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.threads import blocks

# The SD of a weak normal prior on a log ratio, of the scale that Gelman et al. (2008) advise.
PRIOR_SD = 2.5
# A training fold's fit ends with a step whose squared length, in standard errors, is under this.
LAST_STEP = 1e-4
MOST_STEPS = 500
# This share of its diagonal makes a matrix of products positive definite, and changes no fit.
JITTER = 1e-10
IN_CACHE = 2**17  # So many numbers are worked on at a time; large temporary arrays are slow.


def shrink_infinite(base: Fit) -> Fit:
    """Fit again, with a weak penalty on each coefficient that was on its way to infinity.

    A category without events then gets a low risk, and not a risk of zero.
    """
    if not base.infinite.any():
        return base
    penalty = _weak_penalty(base)
    shrunk = fit(base.likelihood, base.columns, base.names, None, penalty)
    return replace(shrunk, infinite=penalty > 0)


def _weak_penalty(base: Fit) -> np.ndarray:
    """The penalty of each column of the base. The intercept does not vary, and so gets none."""
    penalty = np.zeros(len(base.columns))
    penalty[base.infinite] = (np.ptp(base.columns[base.infinite], axis=1) / PRIOR_SD) ** 2
    return penalty


class Ridge:
    """The fits of panels of several sizes. `columns` are the base's, and then the markers."""

    def __init__(
        self, base: Fit, columns: np.ndarray, names: Sequence[str], sizes: Sequence[int]
    ) -> None:
        self.base, self.columns, self.names, self.sizes = base, columns, names, sizes
        self.known, self.rows = base.columns.shape
        self.x = columns[self.known :]
        self._duals: dict[int, np.ndarray] = {}

    def dual(self, size: int) -> np.ndarray:
        """Give S with S'S = x'x for a panel x. As markers, the rows of S give the same fit."""
        if size not in self._duals:
            products = self.x[:size].T @ self.x[:size]
            products[np.diag_indices(self.rows)] += JITTER * products.diagonal().mean()
            self._duals[size] = np.ascontiguousarray(np.linalg.cholesky(products).T)
        return self._duals[size]

    def fit_panels(self, penalties: Sequence[float], is_final: bool) -> list[np.ndarray]:
        """For each size, give the coefficients of the base's columns and then of the markers."""
        fits, start = [], self.base.coefficients
        for size, penalty in zip(self.sizes, penalties, strict=True):
            is_dual = penalty > 0 and size > self.rows
            x = self.dual(size) if is_dual else self.x[:size]
            by_column = np.append(_weak_penalty(self.base), np.full(len(x), penalty))
            if is_final or not penalty:
                # A fold may lack the few events that keep a marker's coefficient finite.
                names, may_separate = self.names[: len(x)], not is_final
                found = fit_beside(self.base, x, names, None, by_column, may_separate).coefficients
            elif is_dual:
                columns = np.concatenate([self.base.columns, x])
                found = self._climb(
                    columns, self._information(columns), by_column, start[: self.known]
                )
            else:  # The last, smaller panel is a good start.
                used = slice(len(by_column))
                information = self._largest_information[used, used]
                found = start = self._climb(self.columns[used], information, by_column, start)
            if is_dual:  # With S = dual, its coefficients c stand for x S^-1 c.
                markers = self.x[:size] @ solve_triangular(x, found[self.known :])
                found = np.append(found[: self.known], markers)
            fits.append(found)
        return fits

    @cached_property
    def _largest_information(self) -> np.ndarray:
        """That of the largest panel without a dual form, which holds those of the smaller ones."""
        size = max(size for size in self.sizes if size <= self.rows)
        return self._information(self.columns[: self.known + size])

    def _information(self, columns: np.ndarray) -> np.ndarray:
        """Nearly the information at the base model: Cox's is taken about one mean for all times."""
        curvature = self.base.point.curvature
        information = np.zeros((len(columns), len(columns)))
        for rows in blocks(self.rows, max(IN_CACHE // len(columns), len(columns))):
            scaled = columns[:, rows] * np.sqrt(curvature[rows])
            information += scaled @ scaled.T
        if isinstance(self.base.likelihood, Cox):
            totals = columns @ curvature
            information -= np.outer(totals, totals / curvature.sum())
        return information

    def _climb(
        self, columns: np.ndarray, information: np.ndarray, penalty: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        start = np.pad(start, (0, len(columns) - len(start)))
        factor = cho_factor(information * (1 + JITTER * np.eye(len(penalty))) + np.diag(penalty))
        solve = partial(cho_solve, factor, check_finite=False)
        with np.errstate(all="ignore"):  # A step that overflows is halved.
            return _maximise_by_bfgs(self.base.likelihood, columns, penalty, start, solve)


def _maximise_by_bfgs(
    likelihood: Likelihood,
    columns: np.ndarray,
    penalty: np.ndarray,
    coefficients: np.ndarray,
    solve: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Maximise the penalised likelihood, where `solve` divides by a guess at its information.

    Newton's method would form the information at every step, which is most of its cost. BFGS
    corrects the guess from how the score changed over each step (Nocedal and Wright 2006, 7.2).
    """

    def evaluate(b: np.ndarray) -> tuple[float, np.ndarray]:
        point = likelihood((b @ columns)[None], np.ones(1))
        return point.value - penalty @ b**2 / 2, columns @ point.residual - penalty * b

    value, score = evaluate(coefficients)
    history: list[tuple[np.ndarray, np.ndarray]] = []  # each step, and the score's fall over it
    for _ in range(MOST_STEPS):
        step, shares = score, []
        for moved, fall in reversed(history):
            shares.append(moved @ step / (moved @ fall))
            step = step - shares[-1] * fall
        step = solve(step)
        for (moved, fall), share in zip(history, reversed(shares), strict=True):
            step = step + (share - fall @ step / (moved @ fall)) * moved
        while step @ score >= LAST_STEP:
            new_value, new_score = evaluate(coefficients + step)
            if value < new_value < np.inf:
                break
            step = step / 2
        else:
            return coefficients + step
        history.append((step, score - new_score))
        coefficients, value, score = coefficients + step, new_value, new_score
    raise NoFit("The fit did not converge.")
