"""The one test of whether an effect differs between groups, each of which has a fit of its own.

A product term in one model would make the groups share every other coefficient, and would take the
credit where another term's effect differs. So the fits are separate, and Wald's test compares them.

Straight lines would mislead too: if the groups cover different parts of one curve, their slopes
differ. So a number enters each fit as the same spline, a slope and then its bends, and the bends
are held equal by generalised least squares. With s and b the groups' differences in slope and in
bend, and V their covariance, the test is of

    s - V_sb V_bb^-1 b,   whose covariance is   V_ss - V_sb V_bb^-1 V_bs
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import JointTest, generalised_inverse
from concordwidgets.engine.models.errors import Errors, design_covariance
from concordwidgets.engine.models.terms import Covariate, Form, Term, learn_term


def learn_interaction_term(covariate: Covariate, weight: np.ndarray) -> Term:
    """Code a number for the test, from the subjects of all groups.

    The first column is its normal score, and any others are bends. A number with five values or
    fewer is a line in its value.
    """
    return learn_term(covariate._replace(form=Form.AUTO), weight, knots=3)


def interaction_tests(
    groups: Sequence[Errors], bends: int = 0, sampling: Sampling | None = None
) -> list[JointTest]:
    """Test that the groups' estimates are equal, by the rule for errors. Take the largest p.

    Each group gives the same contrasts: those to compare, and then the `bends`. An estimate that a
    group lacks is NaN. `sampling` is the design of all the groups' rows, one group after another.
    It is needed where groups share clusters or sampling units, which correlates their estimates.
    """
    estimates = np.array([group.estimate for group in groups])
    by_design = groups[0].by_design
    # Under a design the model's covariance counts only for a group with few carriers.
    counted = [0] if groups[0].rule == "model" else [0, -1]
    covariances = [block_diag(*(group.covariances[k] for group in groups)) for k in counted]
    df = _satterthwaite_df(groups)
    if sampling is not None and sampling.clustered:
        influences = [np.nan_to_num(np.asarray(group.influence)) for group in groups]
        joint = design_covariance(block_diag(*influences), sampling)[0]
        if all(len(group.covariances) == 1 for group in groups):
            covariances = [joint] * len(counted)
        covariances[-1] = joint
        if sampling.is_survey or _share_clusters(influences, sampling):
            tested = (len(groups) - 1) * (estimates.shape[1] - bends)
            df = min(group.joint_df(tested) for group in groups)
    return [compare_groups(estimates, each, df, bends, by_design) for each in covariances]


def compare_groups(
    estimates: np.ndarray,
    covariance: np.ndarray,
    df: float,
    bends: int = 0,
    hotelling: bool = False,
) -> JointTest:
    """Test that the rows of `estimates` (group x coefficient) are equal, if their `bends` are.

    The bends are the last columns. `covariance` is that of the flattened estimates. Each
    coefficient is compared among the groups that have it and its variance.
    """
    count, width = estimates.shape
    known = np.isfinite(estimates.ravel()) & np.isfinite(covariance.diagonal())
    # Each estimate minus the mean of the same coefficient over the groups.
    alike = np.tile(np.eye(width), (count, count)) * np.outer(known, known)
    centring = np.diag(known) - alike / np.maximum(alike.sum(axis=1, keepdims=True), 1)
    difference = centring @ np.where(known, estimates.ravel(), 0.0)
    spread = centring @ np.where(np.outer(known, known), covariance, 0.0) @ centring.T

    bend = np.tile(np.arange(width) >= width - bends, count)
    slope = ~bend
    shared = spread[np.ix_(slope, bend)]
    inverse, held = generalised_inverse(spread[np.ix_(bend, bend)])
    explained = shared @ inverse
    remaining = spread[np.ix_(slope, slope)] - explained @ shared.T
    if hotelling:
        # A design's covariance has few df, so V_sb V_bb^-1 is noisy. This is the allowance that
        # Rao's test of additional information makes.
        remaining *= 1 + (held + difference[bend] @ inverse @ difference[bend]) / df
    return JointTest(difference[slope] - explained @ difference[bend], remaining, df, hotelling)


def _satterthwaite_df(groups: Sequence[Errors]) -> float:
    """(sum v)^2 / sum(v^2 / df), so that a small group with a large variance v decides the df."""
    variance = np.array([np.nansum(group.variance[:1]) for group in groups])
    if not variance.any():
        variance = np.ones(len(groups))
    with np.errstate(divide="ignore"):
        return float(variance.sum() ** 2 / np.sum(variance**2 / [x.joint_df(1) for x in groups]))


def _share_clusters(influences: Sequence[np.ndarray], sampling: Sampling) -> bool:
    ends = np.cumsum([each.shape[1] for each in influences])
    own = [len(np.unique(units)) for units in np.split(sampling.unit, ends[:-1])]
    return sum(own) > len(np.unique(sampling.unit))
