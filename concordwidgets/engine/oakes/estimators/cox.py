"""The tail-free fit with a Cox model for the predictor, whose curve may depend on covariates.

Subject i has the relative risk e_i = exp(b'z_i) (Cox 1972), and passes step l with the chance
exp(-e_i h_l), where h is the baseline hazard of Breslow (1974). Along that curve a censored row has
the mean m_i, restricted to the cut, and the chance q_i of lying beyond it. Its mean response is

    intercept + c'z_i + g_i,     g_i = slope m_i + q_i (tail + tail_z'z_i)
"""

from functools import partial

import numpy as np

from concordwidgets.engine.newton import maximise
from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.curve import Curve, conditional_moments
from concordwidgets.engine.oakes.fit import OakesFit, Sandwich
from concordwidgets.engine.oakes.interpolation import interpolation
from concordwidgets.engine.oakes.linear import TOLERANCE, Solution, solve_reweighted
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, centre, row_counts, sides
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.compiled import kernel, summing_kernel
from concordwidgets.runtime.errors import NoFit


class PredictorModel:
    """Cox's model of the predictor on `z`, with Breslow's ties. Rows are in the curve's order.

    A censored row's curve is interpolated between the curves at a few relative risks, the nodes.
    """

    def __init__(self, curve: Curve, z: np.ndarray) -> None:
        self.curve, self.z = curve, z.take(curve.rows, axis=1)
        self.likelihood = Cox.of_steps(curve.step, curve.failed, curve.weight)
        found = maximise(self.likelihood, self.z)
        if not found.converged:
            raise NoFit("The Cox model for the predictor did not converge.")
        self.coefficients, self.point = found.coefficients, found.point
        self.linear = self.coefficients @ self.z
        self.baseline = self.likelihood.baseline_hazard(self.linear)[1:]
        self.nodes, self.node_weights = interpolation(self.linear[~curve.failed], np.pi / 2)
        self.cut = curve.censored_step[-1]

    def at_nodes(self, shift: float = 0.0) -> tuple[np.ndarray, ...]:
        """The kernels' arguments, if every log relative risk were larger by `shift`.

        The first is the chance of passing each step up to the cut, on (step, node).
        """
        passing = np.exp(np.outer(-self.baseline[: self.cut + 1], np.exp(self.nodes + shift)))
        time = self.curve.time - self.curve.time[self.cut]
        return passing, time, self.curve.censored_step, self.node_weights


def cox(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    count, terms = len(sample.y), len(start.coefficients)
    side, z = sides(sample)[0], sample.z - centre(sample)[1:, None]
    curve = Curve(sample.x[0], sample.censoring[0], side, np.arange(count), row_counts(sample))
    if not len(rows := curve.censored_rows):  # As in a resample.
        return start
    model = PredictorModel(curve, z)
    first, second, beyond = _moments(*model.at_nodes())
    mean, share, spread = sample.x.copy(), np.zeros((1, count)), np.zeros(count)
    mean[0, rows], share[0, rows] = curve.time[model.cut] + first, beyond
    spread[rows] = np.maximum(second - first**2, 0) + (beyond * curve.working_tail()) ** 2

    basis = _tail_basis(share[0], z)
    columns = design(sample, mean, share * basis)
    solution = solve_reweighted(sample, columns, spread, start)
    fit = solution.as_fit(mean, partial(_influence, sample, solution, model, basis[:, rows]))
    fit.tail_share = share
    if recipe.per_subject:
        fit.tail_shift = (solution.coefficients[terms:] @ columns.values[terms:])[None]
    return fit


def _tail_basis(share: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Ones, and then `z` recombined so that its products with q are orthogonal.

    Few rows have a large q, so a curve's columns are nearly collinear among them, and round-off
    would keep the fit from settling. A direction that those rows do not span is left out.
    """
    if not (len(z) and share.any()):
        return np.ones((1, len(share)))
    scale = z.std(axis=1, keepdims=True)
    z = (z - np.average(z, axis=1, weights=share**2, keepdims=True)) / np.where(scale > 0, scale, 1)
    sizes, directions = np.linalg.eigh((z * share**2) @ z.T)
    kept = sizes > TOLERANCE * (share @ share)
    return np.vstack([np.ones(len(share)), (directions[:, kept] / np.sqrt(sizes[kept])).T @ z])


def _influence(
    sample: OakesSample, solution: Solution, model: PredictorModel, tail_basis: np.ndarray
) -> Sandwich:
    """Each row's influence on sum(A_i r_i) through its own response, and through h and b.

    With h_l = (weight that fails at step l) / R_l, where R_l sums w e over the rows at risk, and
    G_l = sum of A_i dg_i/dh_l, the derivative of sum(A_i g_i) in the log of row j's weight w_j is

        expected_j = w_j e_j (sum over l <= k(j) of h_l G_l / R_l)
        through h:   w_j failed_j G_k(j) / R_k(j) - expected_j
        through b:   {sum of A_i z_i' dg_i/dlog(e_i) - sum of expected_i z_i'} (j's influence on b)
    """
    curve, z = model.curve, model.z
    slope, free = solution.coefficients[1], solution.coefficients[solution.terms :]
    own = ~curve.failed
    risk, tail = np.exp(model.linear), free @ tail_basis
    weighted = solution.weighted.values.take(curve.censored_rows, axis=1)

    def response(shift: float) -> np.ndarray:
        first, _, beyond = _moments(*model.at_nodes(shift))
        return slope * first + tail * beyond

    by_log_risk = (response(1e-5) - response(-1e-5)) / 2e-5
    in_tail = risk[own] * tail * solution.columns.values[solution.terms, curve.censored_rows]
    at_risk = np.bincount(curve.step, curve.weight * risk)[::-1].cumsum()[::-1]
    pull = (
        _differentiate_by_hazard(weighted, slope * np.exp(model.nodes), in_tail, *model.at_nodes())
        / at_risk
    )
    expected = curve.weight * risk * (pull * model.baseline).cumsum(axis=1)[:, curve.step]
    through_h = curve.weight * curve.failed * pull[:, curve.step] - expected
    on_b = np.linalg.solve(
        model.point.information, model.likelihood.score_residuals(z, model.point)
    )
    through_b = (weighted * by_log_risk @ z[:, own].T - expected @ z.T) @ on_b

    influence = solution.influence(sample)
    influence.scores.values[:, curve.rows] -= through_h + through_b
    return influence


@summing_kernel
def _moments(
    passing: np.ndarray, time: np.ndarray, steps: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Give each censored row's mean and mean square of min(time, 0), and its q."""
    nodes, row = len(weights), len(steps) - 1
    first, second, share = np.zeros(nodes), np.zeros(nodes), np.ones(nodes)  # Beyond step k.
    found = np.zeros((3, len(steps)))
    for k in range(steps[-1], steps[0] - 1, -1):
        while row >= 0 and steps[row] == k:
            for node in range(nodes):
                found[0, row] += weights[node, row] * first[node]
                found[1, row] += weights[node, row] * second[node]
                found[2, row] += weights[node, row] * share[node]
            row -= 1
        t, chance = time[k], passing[k]
        for node in range(nodes):
            first[node] = t + chance[node] * (first[node] - t)
            second[node] = t * t + chance[node] * (second[node] - t * t)
            share[node] *= chance[node]
    return found


@kernel
def _differentiate_by_hazard(
    weighted: np.ndarray,
    slope_by_risk: np.ndarray,
    in_tail: np.ndarray,
    passing: np.ndarray,
    time: np.ndarray,
    steps: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """G, on (term, step). If row i is censored before step l, and passes it with the chance P_il,

    dg_i/dh_l = slope e_i P_il (t_l - M_l[t]) - in_tail_i,     in_tail = e q (tail + tail_z'z)
    """
    cut, pull = steps[-1], np.zeros((len(weighted), len(time)))
    for node in range(len(weights)):
        means, _ = conditional_moments(1 - passing[:, node], time, cut, 0.0, 0.0)
        for a in range(len(weighted)):
            row, present, tails = 0, 0.0, 0.0  # Sums over the rows that are censored before step k.
            for k in range(cut + 1):
                while steps[row] < k:
                    present += weights[node, row] * weighted[a, row]
                    tails += weights[node, row] * weighted[a, row] * in_tail[row]
                    row += 1
                present *= passing[k, node]
                pull[a, k] += slope_by_risk[node] * present * (time[k] - means[k]) - tails
    return pull
