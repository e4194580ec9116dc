"""The models' definitions, written plainly on statsmodels."""

import numpy as np
import statsmodels.api as sm
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg


def normal_scores(values):
    return stats.norm.ppf((stats.rankdata(values) - 0.5) / len(values))


def spline(x):
    a, b, c = np.quantile(x, [0.1, 0.5, 0.9])
    first, second, third = (np.maximum(x - knot, 0) ** 3 for knot in (a, b, c))
    curved = first - second * (c - a) / (c - b) + third * (b - a) / (c - b)
    return [x - b, curved / (c - a) ** 2]


def design(data, *markers):
    """Age as a spline, sex, and the normal scores of some markers."""
    scores = [normal_scores(data.marker.sel(biomarker=name).values) for name in markers]
    return np.column_stack([*spline(data.age.values), data.male.values, *scores])


def fit(data, x, kind, robust=None, **cox):
    y, event = data.response.values[:, 0], data.event.values[:, 0] == 1
    if kind == "time":
        return PHReg(y, x, event, ties="efron", **cox).fit()
    x, robust = sm.add_constant(x), robust or {}
    return sm.Logit(y, x).fit(disp=0, **robust) if kind == "yes/no" else sm.OLS(y, x).fit(**robust)
