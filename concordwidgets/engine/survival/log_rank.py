"""Tests of whether groups differ in a time to event: in its rate, or its cumulative incidence."""

from dataclasses import replace

import numpy as np

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import JointTest
from concordwidgets.engine.newton import maximise
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.engine.survival.gray import gray_score
from concordwidgets.engine.survival.risk_sets import RiskSets, over
from concordwidgets.runtime.status import EVENT


def log_rank_test(
    sets: RiskSets, event: np.ndarray, group: np.ndarray, sampling: Sampling
) -> JointTest:
    """Test each group's observed minus expected events, U = sum_s (d_g - d p_g).

    Here p_g = R_g / R is the group's share of the weight at risk. Independent, unweighted subjects
    have the hypergeometric variance of Mantel (1966). Otherwise the variance is that of the score
    residuals (Binder 1992).
    """
    weight = sampling.case_weights
    member = group == np.unique(group)[:, None]
    total, at_risk, events = weight.sum(), sets.at_risk(weight), sets.leaving(weight * event)
    share = np.array([over(sets.at_risk(weight * each), at_risk, total) for each in member])
    observed = event * (member - share[:, sets.leaves])
    score = observed @ weight

    if sampling.weight is None and not sampling.clustered:
        spread = events * over(at_risk - events, at_risk - 1, total)
        return JointTest(score, np.diag(share @ spread) - (share * spread) @ share.T, np.inf)
    hazard = over(events, at_risk, total)
    expected = member * sets.while_at_risk(hazard)
    expected -= np.array([sets.while_at_risk(each * hazard) for each in share])
    return _test_by_design(score, weight * (observed - expected), sampling)


def incidence_test(
    time: np.ndarray, status: np.ndarray, group: np.ndarray, sampling: Sampling
) -> JointTest:
    """Test the cumulative incidence of subjects who were followed from the start.

    Gray's test serves independent, unweighted subjects. Any other design gets its own Wald test of
    the groups in Fine and Gray's model, in which each group has its own censoring curve.
    """
    if sampling.weight is None and not sampling.clustered:
        return JointTest(*gray_score(time, status, group), np.inf)
    group = np.unique(group, return_inverse=True)[1]
    columns = (group == np.arange(1, group.max() + 1)[:, None]).astype(np.float64)
    cox = Cox.of(time, status == EVENT, sampling.case_weights, efron=False)
    model = cox.as_fine_gray(time, status, group)
    with np.errstate(all="ignore"):  # A step that overflows is halved.
        found = maximise(model, columns)
    if found.infinite.any() or not found.converged:  # as when a group has no events
        return JointTest(np.full(len(columns), np.nan), np.eye(len(columns)), np.inf)
    residuals = model.score_residuals(columns, found.point)
    influence = np.linalg.solve(found.point.information, residuals)
    return _test_by_design(found.coefficients, influence, sampling)


def _test_by_design(value: np.ndarray, influence: np.ndarray, sampling: Sampling) -> JointTest:
    """The reference is F, as for Hotelling's statistic."""
    found = sampling.estimates(value, influence)
    found = replace(found, caps_df=not sampling.clustered)  # A few subjects may weigh the most.
    df = float(found.variance_and_df()[1].min())
    return JointTest(value, found.covariance(), df, hotelling=True)
