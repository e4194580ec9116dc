"""The choice of a ridge penalty by cross-validation.

About the base model, a change eta in a row's score adds r eta - h eta^2 / 2 to the log likelihood,
where r is its residual and h its curvature. In that approximation each fold is a linear ridge
regression of y = r / sqrt(h) on the markers times sqrt(h), less what the base explains of them.
One eigendecomposition then serves every penalty.
"""

import numpy as np

from concordwidgets.engine.models.ridge import IN_CACHE, Ridge
from concordwidgets.runtime.threads import blocks

# The penalties that are tried, strongest first, as multiples of one marker's information.
PENALTIES = 10.0 ** np.arange(2.5, -3.1, -0.25)
MOST_SOLVED_IN_FULL = 60  # A larger panel is solved in a subspace.
# The subspace grows until it misses less than this share of what a useless marker would explain.
LEFT_UNSOLVED = 0.1
COLLINEAR = 1e-6  # of the largest singular value of the base's columns


def choose_penalties(ridge: Ridge, fold: np.ndarray, selects: bool) -> list[float]:
    """For each of the ridge's sizes, give the penalty that predicts best in held-out folds.

    If the markers were put in order by this outcome, `selects` repeats that in each fold.
    """
    x, point = ridge.x, ridge.base.point
    if not len(x):
        return [0.0] * len(ridge.sizes)
    root = np.sqrt(point.curvature)
    y = np.divide(point.residual, root, out=np.zeros(len(root)), where=root > 0)
    known = np.vstack([ridge.base.columns, np.ones(len(y))])
    known *= root
    noise = y @ y / len(y)
    if ridge.rows > 2 * (fold.max() + 1) * (len(x) + len(known) + 1):
        x, known, y, fold = _with_fewer_rows(x, root, known, y, fold)
        root = np.ones(len(y))
    known /= np.linalg.norm(known, axis=1, keepdims=True)
    inside = fold != np.arange(fold.max() + 1)[:, None]
    # The base is fitted again in each fold. Otherwise the held-out rows' residuals would balance
    # the others', and a wide panel would seem to predict them.
    projections = [np.linalg.pinv(known * rows, COLLINEAR) for rows in inside]
    responses = np.array([y - (y @ projection) @ known for projection in projections])

    statistics, information = np.empty((len(x), len(inside))), 0.0
    projection = np.linalg.pinv(known, COLLINEAR)
    for block in blocks(len(x), IN_CACHE // len(y)):
        markers = x[block] * root
        markers -= (markers @ projection) @ known
        scores, squares = markers @ (inside * responses).T, np.square(markers, out=markers)
        statistics[block] = scores**2 / np.maximum(squares @ (1.0 * inside.T), 1e-300)
        information += squares.sum() / len(x)
    penalties = PENALTIES * information

    # The panel of all markers is the same in every fold, so its dual form will do.
    whole = ridge.dual(len(x)) if ridge.sizes[-1] == len(x) > ridge.rows else x
    largest = max((size for size in ridge.sizes if size < len(x)), default=0)
    gain = np.zeros((len(ridge.sizes), len(penalties)))
    for k, rows in enumerate(inside):
        order = np.argsort(-statistics[:, k], kind="stable") if selects else np.arange(len(x))
        markers = np.vstack([x[order[:largest]], whole if ridge.sizes[-1] == len(x) else x[:0]])
        markers *= root
        markers -= (markers @ projections[k]) @ known
        for place, size in enumerate(ridge.sizes):
            panel = markers[:size] if size < len(x) else markers[largest:]
            eta = _predict_held_out(panel, responses[k], rows, penalties, LEFT_UNSOLVED * noise)
            gain[place] += responses[k, ~rows] @ eta - (eta * eta).sum(axis=0) / 2
    return penalties[gain.argmax(axis=1)].tolist()


def _with_fewer_rows(
    x: np.ndarray, root: np.ndarray, known: np.ndarray, y: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Replace each fold's rows by a few that have the same sums of squares and products."""
    parts = []
    for number in range(fold.max() + 1):
        rows = np.flatnonzero(fold == number)
        columns = np.vstack([x.take(rows, axis=1) * root[rows], known.take(rows, axis=1), y[rows]])
        products = columns @ columns.T
        scale = np.sqrt(np.maximum(products.diagonal(), 1e-300))
        sizes, vectors = np.linalg.eigh(products / scale / scale[:, None])
        parts.append(scale[:, None] * vectors * np.sqrt(np.maximum(sizes, 0.0)))
    short, fold = np.hstack(parts), np.repeat(np.arange(len(parts)), len(parts[0]))
    return short[: len(x)], short[len(x) : -1], short[-1], fold


def _predict_held_out(
    x: np.ndarray, y: np.ndarray, inside: np.ndarray, penalties: np.ndarray, tolerance: float
) -> np.ndarray:
    """Regress y on x in the rows that are `inside`, and give the others' fits as row x penalty.

    The equations are (x x' + penalty) b = x y, or in the dual form (x'x + penalty) a = y, with
    b = x a. Either is solved along some directions, whose `images` are their fits in every row.
    """
    y = y * inside
    if len(x) <= MOST_SOLVED_IN_FULL:
        images, products, right = x, (x * inside) @ x.T, x @ y
    else:
        images, products, right = _lanczos(x, y, inside, penalties[-1], tolerance)
    sizes, vectors = np.linalg.eigh(products)
    solutions = vectors @ ((right @ vectors)[:, None] / (sizes[:, None] + penalties))
    return images[:, ~inside].T @ solutions


def _lanczos(
    x: np.ndarray, y: np.ndarray, inside: np.ndarray, least_penalty: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the images, the matrix and the right side of the equations in a Krylov subspace.

    Its orthonormal directions span r, A r, A^2 r and so on, for the matrix A and the right side r.
    A penalty adds only a multiple of the identity to A, so one subspace serves them all, and the
    least penalty needs the largest (Golub and Van Loan 2013, 10.1 and 11.3).
    """
    is_dual = len(x) > np.count_nonzero(inside)
    direction = y if is_dual else x @ y
    most = min(len(x), int(np.count_nonzero(inside)))
    basis, images = np.empty((most, len(direction))), np.empty((most, len(y)))
    diagonal, lengths = np.empty(most), [np.sqrt(direction @ direction)]
    left, pivot, count = lengths[0], np.inf, 0
    if not is_dual:  # The residual is then in the units of a marker times y.
        tolerance *= least_penalty / PENALTIES[-1]
    while count < most and left**2 > tolerance:
        basis[count] = direction / lengths[-1]
        images[count] = (x @ basis[count] if is_dual else basis[count]) @ x
        direction = images[count] * inside if is_dual else x @ (images[count] * inside)
        along = basis[: count + 1] @ direction
        direction -= along @ basis[: count + 1]
        diagonal[count] = along[-1]
        # The residual shrinks by the next length over the pivot of A + penalty.
        pivot = along[-1] + least_penalty - lengths[-1] ** 2 / pivot
        lengths.append(np.sqrt(direction @ direction))
        left, count = left * lengths[-1] / pivot, count + 1
    products = np.diag(diagonal[:count]) + np.diag(lengths[1:count], -1)  # its lower triangle
    first_axis = np.where(np.arange(count) == 0, lengths[0], 0.0)
    return images[:count], products[:count, :count], first_axis
