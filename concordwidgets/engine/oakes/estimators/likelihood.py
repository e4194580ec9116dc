"""Maximum likelihood with normal errors and a parametric predictor, directly or by EM.

Oakes, section 5. With f the predictor's density and r the response less all but slope * T, an
uncensored row contributes f(x) phi{(r - slope x) / sigma} / sigma, and a censored row the integral
of that beyond x. A row's influence is its score times the inverse of the observed information.
"""

from collections.abc import Iterator

import numpy as np

from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.curve import Curve
from concordwidgets.engine.oakes.distributions import (
    Posterior,
    log_density,
    log_normal,
    posterior,
    scores,
    share_below,
)
from concordwidgets.engine.oakes.fit import Influence, OakesFit
from concordwidgets.engine.oakes.linear import NO_CONVERGENCE
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, centre, copies
from concordwidgets.runtime.errors import NoFit

EDGES = 21
BLOCK = 256  # Censored rows integrated at a time, so that their points stay in the cache.


class JointModel:
    """Parameters run: the coefficients, log sigma, those of the location, and the log shape."""

    def __init__(self, sample: OakesSample, name: str, independent: bool) -> None:
        self.name, self.x, self.y = name, sample.x[0], sample.y
        self.censoring, self.origin = sample.censoring[0], centre(sample)[0]
        self.columns = design(sample, sample.x).values
        self.weight = copies(sample) / copies(sample).mean()
        self.terms = len(self.columns)
        self.locating = np.delete(self.columns, 1, axis=0)[: 1 if independent else None]

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, float, float, np.ndarray, float]:
        coefficients, slope = parameters[: self.terms], parameters[1]
        residual = self.y - coefficients @ self.columns + slope * self.x
        location = parameters[self.terms + 1 :][: len(self.locating)] @ self.locating
        shape = 1.0 if self.name == "exponential" else np.exp(parameters[-1])
        return residual, slope, np.exp(parameters[self.terms]), location, shape

    def posteriors(self, parameters: np.ndarray) -> Iterator[tuple[np.ndarray, Posterior]]:
        residual, slope, sigma, location, shape = self.unpack(parameters)
        rows = np.flatnonzero(self.censoring == 0)
        x = self.x[rows]
        value = log_density(self.name, x, location[rows], shape) - np.log(sigma)
        value += log_normal((residual[rows] - slope * x) / sigma)
        yield rows, Posterior(value, x[:, None], np.ones((len(rows), 1)))
        for side in (-1, 1):
            censored = np.flatnonzero(self.censoring == side)
            for first in range(0, len(censored), BLOCK):
                rows = censored[first : first + BLOCK]
                given = self.x[rows], side, residual[rows], slope, sigma, location[rows], shape
                yield rows, posterior(self.name, *given)

    def evaluate(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-likelihood and each row's score: the expected score had its value been seen."""
        residual, slope, sigma, location, shape = self.unpack(parameters)
        total, parts = 0.0, np.zeros((5, len(self.y)))
        for rows, (value, t, weights) in self.posteriors(parameters):
            total += value @ self.weight[rows]
            error = (residual[rows, None] - slope * t) / sigma
            seen = [error, error * (t - self.origin), error**2 - 1]
            seen += scores(self.name, t, location[rows, None], shape)
            for part, score in zip(parts, seen, strict=False):
                part[rows] = np.einsum("ij,ij->i", score, weights)
        score = np.concatenate(
            [self.columns * parts[0] / sigma, parts[2:3], self.locating * parts[3], parts[4:]]
        )
        score[1] = parts[1] / sigma
        return total, score[: len(parameters)] * self.weight

    def moments(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = np.empty(len(self.y)), np.empty(len(self.y))
        for rows, (_, t, weights) in self.posteriors(parameters):
            mean[rows] = (t * weights).sum(axis=1)
            variance[rows] = ((t - mean[rows, None]) ** 2 * weights).sum(axis=1)
        return mean, variance


def likelihood(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    name = str(recipe.distribution)
    model = JointModel(sample, name, recipe.independent)
    at_zero = name == "exponential" and not (model.censoring[model.x == 0] < 0).any()
    if name != "normal" and (model.x.min() < 0 or (model.x.min() == 0 and not at_zero)):
        raise NoFit(f"The {name} distribution needs positive values, but one is {model.x.min():g}.")
    parameters = _first_guess(model, start)
    parameters = _em(model, parameters) if recipe.em else _maximise(model, parameters)

    # Central differences of the score, each step a thousandth of a standard error or so.
    value, score = model.evaluate(parameters)
    steps = 1e-3 / np.sqrt((score**2).sum(axis=1))
    differences = [
        (model.evaluate(parameters - step)[1] - model.evaluate(parameters + step)[1]).sum(axis=1)
        for step in np.diag(steps)
    ]
    information = np.array(differences) * steps / 2
    information = (information + information.T) / 2
    if not (np.isfinite(information).all() and np.linalg.eigvalsh(information)[0] > 1e-16):
        raise NoFit(NO_CONVERGENCE)
    covariance = np.linalg.inv(information) * np.outer(steps, steps)

    # As for the other methods, a row's conditional mean does not look at its own response.
    unseeing = parameters.copy()
    unseeing[1] = 0.0
    mean, variance = model.moments(unseeing)
    terms, (_, slope, sigma, _, shape) = model.terms, model.unpack(parameters)
    extras = {
        "log_likelihood": value,
        "sigma": sigma,
        "location": parameters[terms + 1],
        "shape": shape,
    }
    extras |= _check_of_fit(model, parameters)
    fitted = design(sample, mean[None]).combined(parameters[:terms])
    weight = 1 / (sigma**2 + slope**2 * variance)
    influence = Influence.dense(covariance[:terms] @ score)
    fit = OakesFit(parameters[:terms], influence, fitted, weight, mean[None], extras=extras)
    if sample.sampling is None:
        fit.covariance = covariance[:terms, :terms]
    return fit


def _check_of_fit(model: JointModel, parameters: np.ndarray) -> dict[str, np.ndarray]:
    """The share of subjects under each of some values: in the data, and by the model."""
    x, censoring, (*_, location, shape) = model.x, model.censoring, model.unpack(parameters)
    low, high = np.quantile(x[censoring == 0], [0.01, 0.99])
    if (censoring < 0).any():
        low = x[censoring < 0].min()
    if (censoring > 0).any():
        high = x[censoring > 0].max()
    edges = np.linspace(low, high, EDGES)
    # Each side's curve takes the other side's limits as values, which is exact for fixed limits.
    side = -1 if (censoring < 0).sum() > (censoring > 0).sum() else 1
    at = np.where(censoring == -side, np.nextafter(x, -side * np.inf), x)
    curve = Curve(at, censoring == side, side, np.arange(len(x)), model.weight)
    passed = (side * curve.time).searchsorted(side * edges, "left" if side > 0 else "right")
    beyond = np.append(1.0, curve.survival)[passed]
    by_model = [share_below(model.name, edge, location, shape) @ model.weight for edge in edges]
    return {
        "edge_value": edges,
        "measured_share": 1 - beyond if side > 0 else beyond,
        "model_share": np.array(by_model) / len(x),
    }


def _first_guess(model: JointModel, start: OakesFit) -> np.ndarray:
    x, shape = model.x, []
    if model.name == "exponential":
        location = np.log(x.sum() / np.count_nonzero(model.censoring <= 0))
    elif model.name == "gamma":
        location, shape = np.log(x.var() / x.mean()), [x.mean() ** 2 / x.var()]
    else:
        values = x if model.name == "normal" else np.log(x)
        location, shape = values.mean(), [values.std()]
        if model.name == "weibull":  # Its log has a Gumbel distribution.
            location, shape = location + 0.45 * values.std(), [1.28 / values.std()]
    effects = np.zeros(len(model.locating) - 1)
    return np.r_[
        start.coefficients, np.log(start.extras["sigma"]), location, effects, np.log(shape)
    ]


def _maximise(model: JointModel, first: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    # In units of rough standard errors, so that no variable's scale matters.
    score = model.evaluate(first)[1]
    sizes = np.sqrt((score**2).sum(axis=1))
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise NoFit(NO_CONVERGENCE)
    score /= sizes[:, None]
    root = np.linalg.cholesky(score @ score.T + 1e-4 * np.eye(len(first)))
    units = np.linalg.inv(root) / sizes

    def objective(moves: np.ndarray) -> tuple[float, np.ndarray]:
        value, score = model.evaluate(first + moves @ units)
        return (-value if np.isfinite(value) else np.inf), -units @ score.sum(axis=1)

    found = minimize(objective, 0 * first, jac=True, options={"gtol": 1e-6, "maxiter": 500})
    if not np.abs(found.jac).max() < 1e-3:
        raise NoFit(NO_CONVERGENCE)
    return first + found.x @ units


def _em(model: JointModel, parameters: np.ndarray) -> np.ndarray:
    """For an exponential predictor: least squares on its expected moments, then its scale."""
    columns, terms, locating = model.columns.copy(), model.terms, model.locating
    weight = model.weight
    for _ in range(5000):
        mean, variance = model.moments(parameters)
        columns[1] = mean - model.origin
        products = columns * weight @ columns.T
        products[1, 1] += variance @ weight
        coefficients = np.linalg.solve(products, columns @ (weight * model.y))
        squares = (model.y - coefficients @ columns) ** 2 + coefficients[1] ** 2 * variance

        location = parameters[terms + 1 :]
        ratio = mean * np.exp(-location @ locating)
        level, weighted = np.average(ratio, weights=weight), locating * weight
        move = np.linalg.solve(weighted @ locating.T, weighted @ (ratio / level - 1))
        move /= max(1, np.abs(move @ locating).max())
        move[0] += np.log(level)

        sigma = np.sqrt(np.average(squares, weights=weight))
        shift = np.abs((coefficients - parameters[:terms]) @ columns).max() / sigma
        change = max(shift, abs(np.log(sigma) - parameters[terms]), np.abs(move @ locating).max())
        parameters = np.r_[coefficients, np.log(sigma), location + move]
        if change < 1e-9:
            return parameters
        if not np.isfinite(change):
            break
    raise NoFit(NO_CONVERGENCE)
