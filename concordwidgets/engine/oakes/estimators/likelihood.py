"""Maximum likelihood with normal errors and a parametric predictor, directly or by EM.

Oakes, section 5, after Tsimikas, Bantis and Georgiou (2012). With f the predictor's density and r
the response less all but slope * T, a row's likelihood is

    uncensored   L(x) = f(x) phi{(r - slope x) / sigma} / sigma
    censored     the integral of L(t) over t beyond x

A censored row's score is the mean, given its response, of the score that it would have if T were
seen (Louis 1982). A row's influence is its score times the inverse of the observed information.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from concordwidgets.engine.oakes.columns import DesignMatrix, design_at_limits
from concordwidgets.engine.oakes.curve import Curve
from concordwidgets.engine.oakes.distributions import (
    Posterior,
    log_density,
    log_normal,
    posterior,
    rows_at_a_time,
    scores,
    share_below,
)
from concordwidgets.engine.oakes.fit import OakesFit, Sandwich
from concordwidgets.engine.oakes.linear import NO_CONVERGENCE
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, centre, row_counts
from concordwidgets.engine.privacy import FEWEST_TO_NAME, private_quantiles
from concordwidgets.runtime.errors import NoFit

EDGES = 21
MOST_EM_STEPS = 5000
MEAN, SLOPE, SIGMA, LOCATION, SHAPE = range(5)  # The five quantities of `JointModel`.
FEWEST_BESIDE_A_GAP = 10  # By chance, about one sample in a thousand has so many.

_row_products = partial(np.einsum, "ij,ij->i")


class JointModel:
    """Parameters run: the coefficients, log sigma, those of the location, and the log shape.

    A row's likelihood depends on them through five quantities: the mean response but for the
    predictor, the slope, log sigma, the location and the log shape. So `chain`, which holds the
    derivative of each slot's `quantity` in its parameter, gives all derivatives from those five.
    """

    def __init__(self, sample: OakesSample, name: str, independent: bool) -> None:
        self.name, self.x, self.y = name, sample.x[0], sample.y
        self.censoring, self.origin = sample.censoring[0], centre(sample)[0]
        self.columns = values, group, term, self.terms = design_at_limits(sample)
        self.weight = row_counts(sample) / row_counts(sample).mean()
        self.locating = ones = DesignMatrix.dense(np.ones((1, len(self.y))))
        if not independent:  # Every term but the predictor.
            others = np.delete(np.where(term > 1, term - 1, term), 1, axis=1)
            self.locating = DesignMatrix(np.delete(values, 1, 0), group, others, self.terms - 1)
        self.chain = self.columns.append_terms(ones).append_terms(self.locating)
        self.chain.values[1] = 1.0
        quantity = [MEAN, SLOPE, *[MEAN] * (len(values) - 2), SIGMA]
        quantity += [LOCATION] * len(self.locating.values)
        if name != "exponential":
            self.chain, quantity = self.chain.append_terms(ones), [*quantity, SHAPE]
        self.quantity = np.array(quantity)
        self.rows = {side: np.flatnonzero(self.censoring == side) for side in (-1, 0, 1)}

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, float, float, np.ndarray, float]:
        residual = self.y - self.columns.linear_predictor(parameters) + parameters[1] * self.x
        location = self.locating.linear_predictor(parameters[self.terms + 1 :])
        shape = 1.0 if self.name == "exponential" else np.exp(parameters[-1])
        return residual, parameters[1], np.exp(parameters[self.terms]), location, shape

    def posteriors(self, parameters: np.ndarray) -> Iterator[tuple[np.ndarray, Posterior]]:
        residual, slope, sigma, location, shape = self.unpack(parameters)
        rows = self.rows[0]
        x = self.x[rows]
        value = log_density(self.name, x, location[rows], shape) - np.log(sigma)
        value += log_normal((residual[rows] - slope * x) / sigma)
        yield rows, Posterior(value, x[:, None], np.ones((len(rows), 1)))
        for side in (-1, 1):
            censored, block = self.rows[side], rows_at_a_time(self.name, side)
            for first in range(0, len(censored), block):
                rows = censored[first : first + block]
                given = self.x[rows], side, residual[rows], slope, sigma, location[rows], shape
                yield rows, posterior(self.name, *given)

    def evaluate(self, parameters: np.ndarray, baseline: float = 0.0) -> tuple[float, np.ndarray]:
        """The log-likelihood, and each row's score in the five: that expected were it seen.

        Measured from a nearby `baseline`, the log-likelihood keeps the digits that a search needs.
        """
        residual, slope, sigma, location, shape = self.unpack(parameters)
        totals, parts = [-baseline], np.zeros((5, len(self.y)))
        for rows, (value, t, weights) in self.posteriors(parameters):
            totals.append(value @ self.weight[rows])
            error = (residual[rows][:, None] - slope * t) / sigma
            weighted = weights * error
            parts[MEAN, rows] = weighted.sum(axis=1)
            parts[SLOPE, rows] = _row_products(weighted, t - self.origin)
            parts[SIGMA, rows] = _row_products(weighted, error) - 1
            for k, score in enumerate(
                scores(self.name, t, location[rows][:, None], shape), LOCATION
            ):
                parts[k, rows] = _row_products(weights, score)
        parts[:SIGMA] /= sigma
        return math.fsum(totals), parts * self.weight

    def scores(self, parts: np.ndarray) -> DesignMatrix:
        """Each row's score in the parameters, from that in the five quantities."""
        return self.chain.with_values(self.chain.values * parts[self.quantity])

    def information(self, parameters: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Take central differences of the score, in one parameter for each quantity."""
        information = np.zeros((len(parameters),) * 2)
        for quantity, slot in zip(*np.unique(self.quantity, return_index=True), strict=True):
            moved = self.chain.term[0, slot]  # Its slot holds 1 in every row.
            step = np.where(np.arange(len(steps)) == moved, steps, 0.0)
            fall = self.evaluate(parameters - step)[1] - self.evaluate(parameters + step)[1]
            own = self.chain.with_values(self.chain.values * (self.quantity == quantity)[:, None])
            information += own.cross(self.scores(fall / (2 * steps[moved])).values)
        return information

    def moments(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = np.empty(len(self.y)), np.empty(len(self.y))
        for rows, (_, t, weights) in self.posteriors(parameters):
            mean[rows] = (t * weights).sum(axis=1)
            variance[rows] = ((t - mean[rows, None]) ** 2 * weights).sum(axis=1)
        return mean, variance


def check_distribution(sample: OakesSample, recipe: Recipe) -> None:
    name, x = recipe.distribution, _restore_true_limit(sample)[0].x[0]
    may_be_zero = name == "exponential" and not (sample.censoring[0, x == 0] < 0).any()
    if name != "normal" and (x.min() < 0 or (x.min() == 0 and not may_be_zero)):
        raise NoFit(
            f"The {name} distribution needs positive values, but {np.count_nonzero(x <= 0):,} are "
            "not, on the scale of the model."
        )


def likelihood(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    sample, notes = _restore_true_limit(sample)
    model = JointModel(sample, str(recipe.distribution), recipe.independent)
    parameters = _first_guess(model, start)
    parameters = _em(model, parameters) if recipe.em else _maximise(model, parameters)

    value, parts = model.evaluate(parameters)
    score = model.scores(parts)
    steps = 1e-3 / np.sqrt(score.cross(score.values).diagonal())  # In standard errors, roughly.
    information = model.information(parameters, steps) * np.outer(steps, steps)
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
    fitted = model.columns.linear_predictor(parameters) + slope * (mean - model.x)
    weight = 1 / (sigma**2 + slope**2 * variance)
    influence = Sandwich(covariance[:terms], score)
    fit = OakesFit(parameters[:terms], influence, fitted, weight, mean[None], extras=extras)
    fit.simple_covariance, fit.notes = covariance[:terms, :terms], notes
    return fit


def holds_stand_in(x: np.ndarray, censoring: np.ndarray) -> bool:
    """Whether a fraction of the detection limit seems to be recorded in its place.

    That leaves a gap under the measured values, though many lie as near on the other side.
    """
    under = censoring < 0
    if (censoring > 0).any() or len(np.unique(x[under])) != 1 or under.all():
        return False
    near = x[~under & (x < 2 * x[~under].min() - x[under][0])]
    return len(near) >= FEWEST_BESIDE_A_GAP and len(np.unique(near)) >= 3  # not mere rounding


def _restore_true_limit(sample: OakesSample) -> tuple[OakesSample, list[str]]:
    """Replace a stand-in for the limit, which would bias the slope, by the lowest measured value.

    Every censored value is under that one, so it is never false to take it as the limit.
    """
    x, under = sample.x[0], sample.censoring[0] < 0
    if not holds_stand_in(x, sample.censoring[0]):
        return sample, []
    lowest = x[~under].min()
    note = (
        "Nothing was measured just above the recorded limit, as when a fraction of it is filled "
        "in, so the lowest measured value was taken as the limit."
    )
    return sample.with_fields(x=np.where(under, lowest, sample.x)), [note]


def _check_of_fit(model: JointModel, parameters: np.ndarray) -> dict[str, np.ndarray]:
    """The share of subjects under each of some values: in the data, and by the model."""
    x, censoring, (*_, location, shape) = model.x, model.censoring, model.unpack(parameters)
    low, high = private_quantiles(x[censoring == 0], [0.01, 0.99])
    if len(under := x[censoring < 0]) >= FEWEST_TO_NAME:
        low = private_quantiles(under, [0.0])[0]
    if len(over := x[censoring > 0]) >= FEWEST_TO_NAME:
        high = private_quantiles(over, [1.0])[0]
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
        if model.name == "weibull":  # Its log has a Gumbel distribution, with these moments.
            power = np.pi / 6**0.5 / values.std()
            location, shape = location + np.euler_gamma / power, [power]
    effects = np.zeros(model.locating.size - 1)
    return np.r_[
        start.coefficients, np.log(start.extras["sigma"]), location, effects, np.log(shape)
    ]


def _maximise(model: JointModel, first: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    # In units of rough standard errors, so that no variable's scale matters.
    start, parts = model.evaluate(first)
    score = model.scores(parts)
    products = score.cross(score.values)
    sizes = np.sqrt(products.diagonal())
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise NoFit(NO_CONVERGENCE)
    root = np.linalg.cholesky(products / np.outer(sizes, sizes) + 1e-4 * np.eye(len(first)))
    units = np.linalg.inv(root) / sizes

    def objective(moves: np.ndarray) -> tuple[float, np.ndarray]:
        value, parts = model.evaluate(first + moves @ units, start)
        gradient = model.scores(parts).total(np.ones(len(model.y)))
        return (-value if np.isfinite(value) else np.inf), -units @ gradient

    found = minimize(objective, 0 * first, jac=True, options={"gtol": 1e-6, "maxiter": 500})
    if not np.abs(found.jac).max() < 1e-3:
        raise NoFit(NO_CONVERGENCE)
    return first + found.x @ units


def _em(model: JointModel, parameters: np.ndarray) -> np.ndarray:
    """EM (Dempster, Laird and Rubin 1977): least squares on the expected moments, then the scale.

    It is for an exponential predictor.
    """
    terms, locating, weight = model.terms, model.locating, model.weight
    columns = model.columns.with_values(model.columns.values.copy())
    for _ in range(MOST_EM_STEPS):
        mean, variance = model.moments(parameters)
        columns.values[1] = mean - model.origin
        products = columns.cross(columns.values * weight)
        products[1, 1] += variance @ weight
        coefficients = np.linalg.solve(products, columns.total(weight * model.y))
        squares = (model.y - columns.linear_predictor(coefficients)) ** 2 + coefficients[
            1
        ] ** 2 * variance

        location = parameters[terms + 1 :]
        ratio = mean * np.exp(-locating.linear_predictor(location))
        level, products = (
            np.average(ratio, weights=weight),
            locating.cross(locating.values * weight),
        )
        move = np.linalg.solve(products, locating.total(weight * (ratio / level - 1)))
        move /= max(1, np.abs(locating.linear_predictor(move)).max())
        move[0] += np.log(level)

        sigma = np.sqrt(np.average(squares, weights=weight))
        shift = np.abs(columns.linear_predictor(coefficients - parameters[:terms])).max() / sigma
        moved = np.abs(locating.linear_predictor(move)).max()
        change = max(shift, abs(np.log(sigma) - parameters[terms]), moved)
        parameters = np.r_[coefficients, np.log(sigma), location + move]
        if change < 1e-9:
            return parameters
        if not np.isfinite(change):
            break
    raise NoFit(NO_CONVERGENCE)
