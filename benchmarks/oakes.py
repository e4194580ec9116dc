"""Regression on a censored predictor, against ordinary fits by statsmodels to the same rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm

import concordwidgets as cw
from benchmarks.timing import race, show


def study(subjects: int, predictors: int = 1, responses: int = 1, missing: float = 0.0, **options):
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
    unit = np.arange(subjects) % 100
    columns |= {"site": unit, "region": unit % 2, "stratum": unit % 15, "psu": unit // 50}
    columns["weight"] = random.lognormal(0, 0.7, subjects)
    data = cw.dataset(
        pd.DataFrame(columns),
        {f"x{k}": cw.Censored(f"x{k}", f"over{k}", side="right") for k in range(predictors)},
        [*(f"y{k}" for k in range(responses)), "high"],
        covariates=["age", "site", "region"],
        **options,
    )
    return data, x, y


def ordinary_fits(x: np.ndarray, y: np.ndarray, missing: str) -> None:
    for values in x:
        design = np.column_stack([np.ones(len(values)), values])
        for response in y:
            sm.OLS(response, design, missing=missing).fit(cov_type="HC3").bse  # noqa: B018


def against_statsmodels(label: str, shape: tuple, at_least: float | None, **options) -> None:
    data, x, y = study(*shape)
    responses = [f"y{k}" for k in range(len(y))]
    ours, theirs = race(
        partial(cw.oakes, data, responses=responses, progress=False, **options),
        partial(ordinary_fits, x, y, "drop" if np.isnan(x).any() else "none"),
    )
    detail = f"{ours * 1e3:,.1f} ms against {theirs * 1e3:,.1f}"
    show(f"oakes, {label}: times as fast as OLS", theirs / ours, at_least=at_least, detail=detail)


def logistic_panel() -> None:
    data, x, y = study(2000, 100)
    measured, age = data["marker_censoring"].values.T == 0, data["age"].values

    def ordinary() -> None:
        for values, rows in zip(x, measured, strict=True):
            design = np.column_stack([np.ones(len(values)), values, age])[rows]
            sm.GLM(y[0, rows] > 1, design, sm.families.Binomial()).fit(cov_type="HC3").bse  # noqa: B018

    options = {"responses": "high", "covariates": "age", "family": "binomial", "progress": False}
    options["linear"] = True  # as the peer has it
    cost("2,000 x 100, logistic: time over GLM", 1, ordinary, partial(cw.oakes, data, **options))


def growth(label: str, subjects: int, response: str = "y0", **options) -> None:
    fits = [
        partial(cw.oakes, study(n)[0], responses=response, progress=False, **options)
        for n in (subjects, 10 * subjects)
    ]
    small, large = race(*fits, runs=3)
    detail = f"{small * 1e3:,.1f} ms at {subjects:,}"
    show(f"oakes, {label}: ten times the subjects", large / small, at_most=20, detail=detail)


def cost(label: str, at_most: float | None, plain: Callable, other: Callable) -> None:
    first, second = race(plain, other, runs=3)
    detail = f"{second * 1e3:,.1f} ms against {first * 1e3:,.1f}"
    show(f"oakes, {label}", second / first, at_most=at_most, detail=detail)


def designs() -> None:
    fit, survey = partial(cw.oakes, progress=False), cw.Survey("weight", "stratum", "psu")
    exposures = {"responses": ["y0", "y1", "y2", "y3"], "covariates": "age", "transform": "log2"}
    for label, shape, options in [
        ("1,500 x 6 x 4, adjusted", (1500, 6, 4), exposures),
        ("100,000 rows", (100_000,), {"responses": "y0"}),
        ("likelihood", (1500,), {"responses": "y0", "method": "likelihood", "transform": "log2"}),
    ]:
        plain, surveyed = (study(*shape, survey=design)[0] for design in (None, survey))
        calls = (partial(fit, data, **options) for data in (plain, surveyed))
        cost(f"{label}: a survey over a plain call", 2, *calls)
    plain = partial(fit, study(1500, 6, 4)[0], **exposures)
    cost(
        "groups and a spline over the line alone",
        None,
        plain,
        partial(plain, groups=4, spline=True),
    )
    large = partial(fit, study(100_000)[0], responses="y0")
    calls = (partial(large, strata=name) for name in ("region", "site"))
    cost("100,000 rows: 100 strata over 2", 3, *calls)
    model = partial(fit, study(20_000)[0], responses="y0", method="likelihood", transform="log")
    calls = (partial(model, strata=name) for name in ("region", "site"))
    cost("likelihood, 20,000 rows: 100 strata over 2", None, *calls)


def main() -> None:
    against_statsmodels("100,000 rows", (100_000,), 0.1)
    against_statsmodels("2,000 x 200 x 5, guarded", (2000, 200, 5), 10)
    against_statsmodels(
        "2,000 x 200 x 5, complete case", (2000, 200, 5), 10, method="complete_case"
    )
    for label, linear in ("a line", True), ("a curve", False):
        adjusted = {"covariates": "age", "linear": linear}
        against_statsmodels(
            f"2,000 x 200 x 5, with {label} in age", (2000, 200, 5), None, **adjusted
        )
    against_statsmodels("2,000 x 200 x 5, a curve by region", (2000, 200, 5), None, strata="region")
    against_statsmodels("2,000 x 200 x 5, 5% missing", (2000, 200, 5, 0.05), None)
    against_statsmodels("400 x 10 x 2", (400, 10, 2), None)
    logistic_panel()
    designs()
    growth("default", 50_000)
    growth("100 strata", 20_000, strata="site")
    growth("groups and a spline", 10_000, groups=4, spline=True, transform="log2")
    growth("by region, with the interaction", 10_000, by="region", covariates="age")
    growth("two adjustment sets", 10_000, covariates={"crude": [], "full": ["age", "region"]})
    growth("sensitivity", 1000, sensitivity=True, transform="log2")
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
