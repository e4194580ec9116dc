"""Regression on a censored predictor, against ordinary fits by statsmodels to the same rows."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm

import concordwidgets as cw
from benchmarks.timing import race, show


def study(subjects: int, predictors: int = 1, responses: int = 1, missing: float = 0.0):
    """Oakes's model, with every response following the first predictor."""
    random = np.random.default_rng(0)
    t, end = random.exponential([[[1]], [[2]]], (2, predictors, subjects))
    x = np.where(random.random(t.shape) < missing, np.nan, np.minimum(t, end))
    y = t[0] + random.normal(size=(responses, subjects))
    y[random.random(y.shape) < missing] = np.nan
    columns = {f"x{k}": x[k] for k in range(predictors)}
    columns |= {f"over{k}": x[k] == end[k] for k in range(predictors)}
    columns |= {f"y{k}": y[k] for k in range(responses)}
    columns |= {"high": (y[0] > 1) * 1.0, "age": random.normal(size=subjects)}
    data = cw.dataset(
        pd.DataFrame(columns),
        {f"x{k}": cw.Censored(f"x{k}", f"over{k}", side="right") for k in range(predictors)},
        [*(f"y{k}" for k in range(responses)), "high"],
        covariates=["age"],
    )
    return data, x, y


def ordinary_fits(x: np.ndarray, y: np.ndarray, missing: str) -> None:
    for values in x:
        design = np.column_stack([np.ones(len(values)), values])
        for response in y:
            sm.OLS(response, design, missing=missing).fit(cov_type="HC3").bse  # noqa: B018


def against_statsmodels(label: str, shape: tuple, at_most: float | None) -> None:
    data, x, y = study(*shape)
    responses = [f"y{k}" for k in range(len(y))]
    ours, theirs = race(
        partial(cw.oakes, data, responses=responses, progress=False),
        partial(ordinary_fits, x, y, "drop" if np.isnan(x).any() else "none"),
    )
    detail = f"{ours * 1e3:,.1f} ms against {theirs * 1e3:,.1f}"
    show(f"oakes, {label}: time over OLS with HC3", ours / theirs, at_most=at_most, detail=detail)


def growth(label: str, subjects: int, response: str = "y0", **options) -> None:
    fits = [
        partial(cw.oakes, study(n)[0], responses=response, progress=False, **options)
        for n in (subjects, 10 * subjects)
    ]
    small, large = race(*fits, runs=3)
    detail = f"{small * 1e3:,.1f} ms at {subjects:,}"
    show(f"oakes, {label}: ten times the subjects", large / small, at_most=25, detail=detail)


def main() -> None:
    against_statsmodels("100,000 rows", (100_000,), 10)
    against_statsmodels("2,000 x 200 x 5", (2000, 200, 5), 1)
    against_statsmodels("2,000 x 200 x 5, 5% missing", (2000, 200, 5, 0.05), None)
    against_statsmodels("400 x 10 x 2", (400, 10, 2), None)
    growth("default", 100_000)
    growth("Kaplan-Meier", 10_000, method="kaplan_meier")
    growth("logistic default", 10_000, "high", family="binomial")
    logistic = {"family": "binomial", "method": "kaplan_meier", "covariates": "age"}
    growth("logistic with a covariate", 10_000, "high", **logistic)
    growth("Weibull likelihood", 1000, method="likelihood", distribution="weibull")
    growth("Cox with its bootstrap", 500, method="cox", covariates="age")

    fit = cw.oakes(study(100_000)[0], responses="y0", per_subject=True)
    plot, points = race(
        lambda: cw.plots.render(cw.plots.oakes(fit)), partial(cw.predict, fit, np.arange(1000.0))
    )
    show("oakes, 100,000 rows: plot as a PNG", plot * 1e3, "ms")
    show("oakes: 1,000 predictions", points * 1e3, "ms")


if __name__ == "__main__":
    main()
