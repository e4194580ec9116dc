import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.tabs.oakes import steps
from tests.widgets.pointing import choose, control, error, offered, opened, rest, text, tick


@pytest.fixture(scope="module")
def table():
    random, n = np.random.default_rng(4), 300
    logs = random.normal(size=(3, n))
    metals = dict(zip(["lead", "mercury", "smoke"], np.exp(logs).round(3), strict=True))
    score = 50 - 2 * logs[0] + random.normal(size=n)
    table = pd.DataFrame(metals).assign(
        memory=score,
        speed=random.normal(size=n),
        ill=1 + (score + 2 * random.normal(size=n) < 50),
        school=random.integers(1, 5, n),
        weight=random.uniform(1, 3, n),
        stratum=np.arange(n) % 10,
        psu=np.arange(n) // 10 % 2,
    )
    return table.assign(**{x: table[x].where(table[x] > 0.5, "<0.5") for x in ("lead", "smoke")})


def study(table, **more):
    markers, outcomes = ["lead", "mercury", "smoke"], ["memory", "speed", "ill"]
    return cw.dataset(table, markers, outcomes, ["school", "weight"], **more)


def test_a_panel_of_exposures_in_a_survey(explore, table):
    data = study(table, survey=cw.Survey("weight", "stratum", "psu"))
    panel = opened(workbench := explore(data, tab="Oakes"))
    tick(panel, "Predictors", "lead", "mercury")
    tick(panel, "Responses", "memory", "speed")
    tick(panel, "Adjust for", "school", "smoke")
    choose(panel, "Logarithm", "Per doubling")
    tick(panel, "As categories", "school")
    tick(panel, "Logged too", "smoke")
    choose(panel, "Groups", "Quarters")
    control(panel, "Spline").value = True
    logs = dict.fromkeys(["lead", "mercury", "smoke"], "log2")
    model = ["lead", "mercury"], ["memory", "speed"], ["school", "smoke"]
    options = {"transform": logs, "categorical": ["school"], "groups": 4, "spline": True}
    xr.testing.assert_identical(workbench.fit, expected := cw.oakes(data, *model, **options))
    assert cw.sentence(expected) in text(panel.overall)
    assert "school=4" in text(panel.terms) and "Trend p" in text(panel.terms)
    assert exports.figures(workbench)[steps.SHAPE].needs[0].run() is workbench.fit
    assert {steps.FOREST, steps.SHAPE} <= exports.figures(workbench).keys()

    assert offered(panel, "Method") == [
        "Automatic",
        "Complete case",
        "Guarded",
        "Likelihood",
        "Cox",
    ]
    assert re.search("Not offered: tail-free.* cannot allow for weights", text(panel.summary))
    control(panel, "All predictors in one model").value = True
    xr.testing.assert_identical(workbench.fit, cw.oakes(data, *model, **options, joint=True))
    assert not error(panel)


def test_one_limit_shows_the_likelihood_beside_complete_case(explore, table):
    data = study(table)
    workbench = explore(data, tab="Oakes", weights="weight", oakes_options={"transform": "log"})
    panel, fits = opened(workbench), workbench.findings("Oakes")
    assert list(fits.rows) == ["Complete case, shown", "Likelihood"]
    options = {"transform": "log", "weights": "weight"}
    expected = cw.oakes(data, "lead", "memory", method="likelihood", **options)
    xr.testing.assert_identical(fits.get("fit_likelihood"), expected)
    assert "Agreement" in text(panel.summary) and steps.DISTRIBUTION in fits.figures
    assert f">{int(workbench.fit.n_used.item())}</td>" in panel.summary.html


def test_the_yes_of_a_response_is_logistic_from_the_start(explore, table):
    panel = opened(workbench := explore(study(table), tab="Oakes", predictor="mercury"))
    assert offered(panel, "Family") == ["Linear"]
    choose(panel, "Response", "ill")
    assert offered(panel, "Family") == ["Linear", "Logistic"] and not error(panel)
    ratio = workbench.fit.ratio.item()
    assert "odds ratio for ill = 2" in text(panel.summary)
    choose(panel, "Yes is", "1")
    assert workbench.fit.ratio.item() == pytest.approx(1 / ratio)
    choose(panel, "Response", "memory")
    assert not error(panel) and workbench.family == "gaussian"
    first = explore(study(table), tab="Oakes", outcome="ill")
    assert first.fit.attrs["family"] == "binomial"


def test_each_method_states_its_own_assumptions_beside_complete_case(explore, pbc):
    panel = opened(explore(pbc, tab="Oakes", response="albumin"))
    for method, assumption in {
        "Likelihood": "has the chosen distribution",
        "Exponential components": "the predictor is exponential",
        "Kaplan-Meier": "far tail",
    }.items():
        choose(panel, "Method", method)
        rest(panel)
        said = text(panel.summary)
        assert f"{method}, shown" in said and "Complete case" in said and assumption in said
    choose(panel, "Method", "Complete case")
    rest(panel)
    assert "far tail" not in text(panel.summary) and ">161</td>" in panel.summary.html
    choose(panel, "Method", "Known moments")
    assert "under Mean" in error(panel)


def test_what_is_picked_elsewhere_leaves_the_regression_alone(explore, table):
    workbench = explore(study(table), tab="Oakes", marker="mercury")
    before = workbench.fit
    workbench.update(tab="Overview", marker="smoke", outcome="speed", pair=("smoke", "lead"))
    assert workbench.fit is before and before.predictor.item() == "mercury"
    workbench.update(predictors=["lead", "smoke"], tab="Oakes")
    assert control(opened(workbench), "Predictor").index == 0


def test_strata_let_the_automatic_method_use_the_censored_subjects(explore, pbc):
    panel = opened(workbench := explore(pbc, tab="Oakes", response="albumin", covariates="age"))
    assert workbench.fit.method.item() == "complete_case"
    assert "age" not in control(panel, "Strata").labels
    tick(panel, "Strata", "sex")
    expected = cw.oakes(pbc, "death", "albumin", ["age"], strata=["sex"], per_subject=True)
    xr.testing.assert_identical(workbench.fit, expected)
    assert expected.method.item() == "guarded"


def test_side_by_side_exports_every_group(explore, pbc):
    options = {"response": "albumin", "covariates": ["age", "sex"], "by": "sex", "group": "m"}
    panel = opened(workbench := explore(pbc, tab="Oakes", **options))
    expected = cw.oakes(pbc, "death", "albumin", "age", by="sex")
    xr.testing.assert_identical(workbench.fit, expected)
    assert exports.results(workbench, "Oakes")["fit"].run() is workbench.fit
    assert "Interaction p" in text(panel.overall) and "sex = m" in text(panel.summary)
    shown = workbench.findings("Oakes").get("fit_shown")
    assert shown["slope"].equals(expected["slope"])
    assert "adjusted for age." in text(panel.summary) and "subgroup" not in workbench.fit.attrs


def test_simpler_models_and_the_sensitivity_by_pointing(explore, table):
    panel = opened(workbench := explore(data := study(table), tab="Oakes"))
    tick(panel, "Adjust for", "school", "mercury")
    control(panel, "Simpler models too").value = control(panel, "Sensitivity").value = True
    tick(panel, "Model 2", "school")
    tick(panel, "As a straight line", "mercury")
    models = {"Model 1": [], "Model 2": ["school"], "Model 3": ["school", "mercury"]}
    expected = cw.oakes(data, "lead", "memory", models, sensitivity=True, linear=["mercury"])
    xr.testing.assert_identical(workbench.fit, expected)
    assert "Model 3" in text(panel.overall) and "biased" in text(panel.overall)
    assert {("fit", "models"), ("fit", "sensitivity")} <= exports.tables(workbench).keys()


@pytest.mark.parametrize(
    ("settings", "absent"),
    [
        ({"oakes_options": {"transform": "log2"}}, {"Exponential components", "gamma", "weibull"}),
        ({"outcome": "ill", "covariates": "mercury"}, {"Guarded", "Tail-free", "Likelihood"}),
        ({"outcome": "ill"}, {"Likelihood", "Cox"}),
        ({"predictors": ["lead", "smoke"], "oakes_options": {"joint": True}}, {"Cox", "Guarded"}),
    ],
)
def test_all_that_is_on_offer_can_fit(explore, table, settings, absent):
    options = {"residual_mean": 0.2, "residual_variance": 0.1, "resamples": 20}
    settings = settings | {"oakes_options": options | settings.get("oakes_options", {})}
    panel = opened(workbench := explore(study(table), tab="Oakes", **settings))
    on_offer = offered(panel, "Method")
    for method in list(on_offer):
        choose(panel, "Method", method)
        assert workbench.fit["p"].notnull().all(), method
        for distribution in offered(panel, "Distribution") if method == "Likelihood" else ():
            choose(panel, "Distribution", distribution)
            assert workbench.fit["p"].notnull().all(), distribution
            on_offer = [*on_offer, distribution]
    assert len(on_offer) > 2 and not absent & set(on_offer)
    if workbench.family == "binomial":
        assert "likelihood method" not in text(panel.summary)
