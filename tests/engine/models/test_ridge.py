"""The quick routes of a combined score's training, against the plain ones."""

import numpy as np
import pytest

from concordwidgets.engine.models.fit import fit, fit_beside
from concordwidgets.engine.models.likelihoods import LeastSquares, Logistic
from concordwidgets.engine.models.marker_coding import NormalScoreCoder
from concordwidgets.engine.models.normal_scores import SIDES, QuantileGrid, Ranked
from concordwidgets.engine.models.ridge import Ridge
from concordwidgets.engine.models.tuning import PENALTIES, choose_penalties
from concordwidgets.engine.survival.cox import Cox


def simulate(kind, rows, markers):
    """Correlated markers, a covariate in large units, and a strong signal."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(markers, 3)) @ rng.normal(size=(3, rows)) + rng.normal(
        size=(markers, rows)
    )
    age, weight = rng.normal(size=rows), np.ones(rows)
    linear = age + x[:5].sum(axis=0) / 3
    columns = np.array([np.ones(rows), 1e4 * age])
    if kind == "time":
        likelihood = Cox.of(rng.exponential(np.exp(-linear)), rng.random(rows) < 0.7)
        return fit(likelihood, columns[1:], ["age"]), x
    y = linear + rng.logistic(size=rows)
    likelihood = Logistic(1.0 * (y > 0), weight) if kind == "yes/no" else LeastSquares(y, weight)
    return fit(likelihood, columns, ["", "age"]), x


@pytest.mark.parametrize("kind", ["time", "yes/no", "score"])
@pytest.mark.parametrize("penalty", [0.5, 300.0])
def test_a_folds_fit_is_newtons_in_the_primal_and_the_dual(kind, penalty):
    base, x = simulate(kind, 100, 150)
    sizes, names = [1, 20, 150], list(map(str, range(150)))
    fits = Ridge(base, np.vstack([base.columns, x]), names, sizes).fit_panels(
        [penalty] * 3, is_final=False
    )
    for size, found in zip(sizes, fits, strict=True):
        by_column = np.repeat([0, penalty], [len(base.columns), size])
        exact = fit_beside(base, x[:size], names[:size], penalty=by_column)
        error = found - exact.coefficients
        assert error @ np.linalg.solve(exact.inverse, error) < 0.05**2  # in standard errors


@pytest.mark.parametrize("kind", ["time", "yes/no"])
@pytest.mark.parametrize(
    ("rows", "sizes"), [(1000, [2, 20]), (300, [5, 100]), (100, [70, 120, 200])]
)
def test_the_penalty_is_the_best_of_plain_ridge_regressions(kind, rows, sizes):
    base, x = simulate(kind, rows, sizes[-1])
    fold = np.arange(rows) % 5
    chosen = choose_penalties(
        Ridge(base, np.vstack([base.columns, x]), [], sizes), fold, selects=True
    )

    root = np.sqrt(base.point.curvature)
    y = np.divide(base.point.residual, root, out=np.zeros(rows), where=root > 0)
    known, z = (np.vstack([base.columns, np.ones(rows)]) * root).T, (x * root).T
    z = z - known @ np.linalg.lstsq(known, z)[0]
    penalties, gain = PENALTIES * (z**2).sum(axis=0).mean(), np.zeros((len(sizes), len(PENALTIES)))
    for k in range(5):
        seen, new = fold != k, fold == k
        own_y, own_z = (a - known @ np.linalg.lstsq(known[seen], a[seen])[0] for a in (y, z))
        order = np.argsort(-((own_y[seen] @ z[seen]) ** 2) / (z[seen] ** 2).sum(axis=0))
        for i, j in np.ndindex(gain.shape):
            kept = own_z[:, order[: sizes[i]]]
            matrix = kept[seen].T @ kept[seen] + penalties[j] * np.eye(sizes[i])
            eta = kept[new] @ np.linalg.solve(matrix, own_y[seen] @ kept[seen])
            gain[i, j] += own_y[new] @ eta - eta @ eta / 2
    np.testing.assert_allclose(chosen, penalties[gain.argmax(axis=1)])


def test_a_wide_panel_of_noise_gets_a_strong_penalty():
    rng, relative = np.random.default_rng(3), []
    for _ in range(10):
        known, x = np.vstack([np.ones(80), rng.normal(size=(8, 80))]), rng.normal(size=(2000, 80))
        base = fit(LeastSquares(rng.normal(size=80), np.ones(80)), known, [""] * 9)
        ridge = Ridge(base, np.vstack([known, x]), [], [2000])
        relative += [each / 2000 for each in choose_penalties(ridge, np.arange(80) % 5, True)]
    assert np.median(relative) > 1  # Under 1, the fit would follow over half of the noise.


def test_scores_that_are_looked_up_are_those_that_are_computed():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(60, 80)).round(1)
    values[rng.random(values.shape) < 0.03] = np.nan
    side, weight = np.zeros(values.shape, np.int8), 1.0 * (rng.random(80) < 0.8)
    expected = Ranked.of(values, side).normal_scores(weight)
    np.testing.assert_allclose(NormalScoreCoder(values, side)(weight), expected, atol=1e-12)


def test_a_grids_points_are_ranked_as_subjects_who_weigh_nothing():
    rng = np.random.default_rng(2)
    values, side = rng.normal(size=200).round(1), rng.choice(np.int8([-1, 0, 0, 0, 1]), 200)
    values[:5], weight = [np.nan, np.nan, np.inf, -np.inf, 0], rng.integers(0, 4, 200) / 2
    grid = QuantileGrid.of(values, side, weight)
    count = len(grid.value)
    together = np.append(values, np.tile(grid.value, 3)), np.append(side, np.repeat(SIDES, count))
    scores = Ranked.of(*(x[None] for x in together)).normal_scores(np.pad(weight, (0, 3 * count)))
    np.testing.assert_allclose(grid.score.ravel(), scores[0, 200:], atol=1e-12)
