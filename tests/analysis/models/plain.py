"""The models' definitions, written plainly on statsmodels."""

import numpy as np
import statsmodels.api as sm
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg


def normal_scores(values):
    return stats.norm.ppf((stats.rankdata(values) - 0.5) / len(values))


def spline(x, shares=(0.1, 0.5, 0.9)):
    *earlier, b, c = np.quantile(x, shares)
    cube = {knot: np.maximum(x - knot, 0) ** 3 for knot in (*earlier, b, c)}
    curved = [cube[a] - cube[b] * (c - a) / (c - b) + cube[c] * (b - a) / (c - b) for a in earlier]
    return [x, *(column / (c - earlier[0]) ** 2 for column in curved)]


def design(data, *markers):
    """Age as a spline of its normal score and as it is, sex, and some markers' normal scores."""
    scores = [normal_scores(data.marker.sel(biomarker=name).values) for name in markers]
    age, shares = data.age.values, (0.1, 0.5, 0.9)
    if (
        data.kind.item() != "time to event"
        and len(np.unique(data.response)) > 2
        and len(age) >= 300
    ):
        shares = (0.05, 0.275, 0.5, 0.725, 0.95)
    curve = spline(normal_scores(age), shares)
    return np.column_stack([*curve, age - age.mean(), data.male.values, *scores])


def fit(data, x, kind, robust=None, **cox):
    y, event = data.response.values[:, 0], data.event.values[:, 0] == 1
    if kind == "time":
        return PHReg(y, x, event, ties="efron", **cox).fit()
    x, robust = sm.add_constant(x), robust or {}
    return sm.Logit(y, x).fit(disp=0, **robust) if kind == "yes/no" else sm.OLS(y, x).fit(**robust)
