"""The tail-free fit with a Cox model for the predictor, whose curve may depend on covariates.

Subject i has the relative risk e_i = exp(b'z_i) (Cox 1972), and passes step l with the chance
exp(-e_i h_l), where h is the baseline hazard of Breslow (1974). Along that curve a censored row has
the mean m_i, restricted to the cut, and the chance q_i of lying beyond it. Its mean response is

    intercept + c'z_i + g_i,     g_i = slope m_i + q_i (tail + tail_z'z_i)
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.newton import maximise
from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.curve import Curve, conditional_moments
from concordwidgets.engine.oakes.fit import Influence, OakesFit
from concordwidgets.engine.oakes.interpolation import interpolation
from concordwidgets.engine.oakes.linear import Solution, reweighted
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, centre, copies, sides
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.errors import NoFit


class CensoredCurves(NamedTuple):
    """The censored rows' curves, each a weighted sum of the curves at a few relative risks."""

    baseline: np.ndarray  # h, by step
    time: np.ndarray  # by step, measured from the cut
    steps: np.ndarray  # by censored row
    risks: np.ndarray  # by node
    weights: np.ndarray  # (node, censored row)


class PredictorModel:
    """Cox's model of the predictor on `z`, with Breslow's ties. Rows are in the curve's order."""

    def __init__(self, curve: Curve, z: np.ndarray) -> None:
        self.curve, self.z = curve, z.take(curve.rows, axis=1)
        self.likelihood = Cox.of(curve.step, curve.failed, curve.weight, efron=False)
        found = maximise(self.likelihood, self.z)
        if not found.converged:
            raise NoFit("The Cox model for the predictor did not converge.")
        self.coefficients, self.point = found.coefficients, found.point
        self.linear = self.coefficients @ self.z
        baseline, with_events = np.zeros(curve.last + 1), self.likelihood.slot_time[1:].astype(int)
        baseline[with_events] = self.likelihood.baseline_hazard(self.linear)[1:]
        nodes, weights = interpolation(self.linear[~curve.failed], np.pi / 2)
        self.cut = curve.time[curve.censored_step[-1]]
        self.censored = CensoredCurves(
            baseline, curve.time - self.cut, curve.censored_step, np.exp(nodes), weights
        )


def cox(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    count, terms = len(sample.y), len(start.coefficients)
    side, z = sides(sample)[0], sample.z - centre(sample)[1:, None]
    curve = Curve(sample.x[0], sample.censoring[0], side, np.arange(count), copies(sample))
    if not len(rows := curve.censored_rows):  # As in a resample.
        return start
    model = PredictorModel(curve, z)
    first, second, beyond = _moments(*model.censored)
    mean, share, spread = sample.x.copy(), np.zeros((1, count)), np.zeros(count)
    mean[0, rows], share[0, rows] = model.cut + first, beyond
    spread[rows] = np.maximum(second - first**2, 0) + (beyond * curve.working_tail()) ** 2

    columns = design(sample, mean, share, share * z)
    solution = reweighted(sample, columns, spread, start)
    fit = solution.as_fit(mean, partial(_influence, sample, solution, model))
    fit.tail_share = share
    fit.tail_shift = (solution.coefficients[terms:] @ columns.values[terms:])[None]
    return fit


def _influence(sample: OakesSample, solution: Solution, model: PredictorModel) -> Influence:
    """Each row's influence on sum(A_i r_i) through its own response, and through h and b.

    With h_l = (weight that fails at step l) / R_l, where R_l sums w e over the rows at risk, and
    G_l = sum of A_i dg_i/dh_l, the derivative of sum(A_i g_i) in the log of row j's weight w_j is

        expected_j = w_j e_j (sum over l <= k(j) of h_l G_l / R_l)
        through h:   w_j failed_j G_k(j) / R_k(j) - expected_j
        through b:   {sum of A_i z_i' dg_i/dlog(e_i) - sum of expected_i z_i'} (j's influence on b)
    """
    curve, z, censored = model.curve, model.z, model.censored
    slope, free = solution.coefficients[1], solution.coefficients[solution.terms :]
    own = ~curve.failed
    risk, tail = np.exp(model.linear), free[0] + free[1:] @ z[:, own]
    weighted = solution.weighted.values.take(curve.censored_rows, axis=1)

    def response(log_factor: float) -> np.ndarray:
        first, _, beyond = _moments(*censored._replace(risks=censored.risks * np.exp(log_factor)))
        return slope * first + tail * beyond

    by_log_risk = (response(1e-5) - response(-1e-5)) / 2e-5
    in_tail = risk[own] * tail * solution.columns.values[solution.terms, curve.censored_rows]
    at_risk = np.bincount(curve.step, curve.weight * risk)[::-1].cumsum()[::-1]
    pull = _by_hazard(weighted, slope, in_tail, *censored) / at_risk
    expected = curve.weight * risk * (pull * censored.baseline).cumsum(axis=1)[:, curve.step]
    through_h = curve.weight * curve.failed * pull[:, curve.step] - expected
    on_b = np.linalg.solve(
        model.point.information, model.likelihood.score_residuals(z, model.point)
    )
    through_b = (weighted * by_log_risk @ z[:, own].T - expected @ z.T) @ on_b

    influence = solution.influence(sample)
    influence.scores.values[:, curve.rows] -= through_h + through_b
    return influence


@kernel
def _moments(
    baseline: np.ndarray,
    time: np.ndarray,
    steps: np.ndarray,
    risks: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two moments of min(time, 0) beyond each of `steps`, and the chance of passing the last."""
    cut = steps[-1]
    first, second, share = np.zeros(len(steps)), np.zeros(len(steps)), np.zeros(len(steps))
    for node in range(len(risks)):
        hazard, passing = _one_curve(risks[node], baseline, cut)
        means, variances = conditional_moments(hazard, time, cut, 0.0, 0.0)
        for row in range(len(steps)):
            k, weight = steps[row], weights[node, row]
            first[row] += weight * means[k]
            second[row] += weight * (variances[k] + means[k] ** 2)
            share[row] += weight * passing[k]
    return first, second, share


@kernel
def _by_hazard(
    weighted: np.ndarray,
    slope: float,
    in_tail: np.ndarray,
    baseline: np.ndarray,
    time: np.ndarray,
    steps: np.ndarray,
    risks: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """G, on (term, step). If row i is censored before step l, and passes it with the chance P_il,

    dg_i/dh_l = slope e_i P_il (t_l - M_l[t]) - in_tail_i,     in_tail = e q (tail + tail_z'z)
    """
    cut, pull = steps[-1], np.zeros((len(weighted), len(baseline)))
    for node in range(len(risks)):
        hazard, _ = _one_curve(risks[node], baseline, cut)
        means, _ = conditional_moments(hazard, time, cut, 0.0, 0.0)
        for a in range(len(weighted)):
            row, passing, tails = 0, 0.0, 0.0  # Sums over the rows that are censored before step k.
            for k in range(cut + 1):
                while steps[row] < k:
                    passing += weights[node, row] * weighted[a, row]
                    tails += weights[node, row] * weighted[a, row] * in_tail[row]
                    row += 1
                passing *= 1 - hazard[k]
                pull[a, k] += slope * risks[node] * passing * (time[k] - means[k]) - tails
    return pull


@kernel
def _one_curve(risk: float, baseline: np.ndarray, cut: int) -> tuple[np.ndarray, np.ndarray]:
    """For one relative risk: the chance of failing at each step, and of going on past the cut."""
    hazard, passing, surviving = np.empty(cut + 1), np.empty(cut + 1), 1.0
    for k in range(cut, -1, -1):
        hazard[k] = 1 - np.exp(-risk * baseline[k]) if baseline[k] else 0.0
        passing[k] = surviving
        surviving *= 1 - hazard[k]
    return hazard, passing
