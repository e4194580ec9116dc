"""The log-rank test of whether groups differ in the rate of an event."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, fdtrc

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.survival.risk_sets import RiskSets, over


def log_rank(sets: RiskSets, event: np.ndarray, group: np.ndarray, sampling: Sampling) -> float:
    """The p-value, from each group's observed minus expected events, U = sum_s (d_g - d p_g).

    Here p_g = R_g / R is the group's share of the weight at risk. Independent, unweighted subjects
    have the hypergeometric variance of Mantel (1966). Otherwise the variance is that of the score
    residuals (Binder 1992), and the reference is F, as for Hotelling's statistic.
    """
    weight = sampling.case_weights
    member = group == np.unique(group)[:, None]
    total, at_risk, events = weight.sum(), sets.at_risk(weight), sets.leaving(weight * event)
    share = np.array([over(sets.at_risk(weight * each), at_risk, total) for each in member])
    observed = event * (member - share[:, sets.leaves])
    score = observed @ weight

    if sampling.weight is None and not sampling.clustered:
        spread = events * over(at_risk - events, at_risk - 1, total)
        variance, df = np.diag(share @ spread) - (share * spread) @ share.T, np.inf
    else:
        hazard = over(events, at_risk, total)
        expected = member * sets.while_at_risk(hazard)
        expected -= np.array([sets.while_at_risk(each * hazard) for each in share])
        found = sampling.estimates(score, weight * (observed - expected))
        found = replace(found, caps_df=not sampling.clustered)  # A few may weigh the most.
        variance, df = found.covariance(), float(found.variance_and_df()[1].min())

    rank = np.linalg.matrix_rank(variance, rtol=1e-9, hermitian=True)
    if not 0 < rank <= df:
        return np.nan
    statistic = score @ np.linalg.pinv(variance, rtol=1e-9, hermitian=True) @ score
    if df == np.inf:
        return float(chdtrc(rank, statistic))
    return float(fdtrc(rank, df - rank + 1, statistic * (df - rank + 1) / (df * rank)))
