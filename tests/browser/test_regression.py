"""Table 2, an interaction and a survey's nested models in JupyterLab, by pointing alone."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import concordwidgets as cw
from tests.browser.jupyter import Notebook, Server


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    cell = "import concordwidgets as cw\nworkbench = cw.explore()\nworkbench"
    with (
        Server("jupyterlab", tmp_path_factory.mktemp("regression")) as server,
        Notebook(browser, server, cell, "", width=900) as notebook,
    ):
        notebook.run_all()
        notebook.sees("Show code")
        yield notebook
        assert (notebook.errors, notebook.outside) == ([], [])


def open_example(lab, name, seen):
    lab.click("Data")
    lab.click(name)
    lab.sees(seen)
    lab.click("Regression")


def shows(lab, result, rows="terms"):
    """The page has the result's finding and every estimate of its table, within its width."""
    lab.sees(cw.sentence(result))
    table = cw.table(result, rows, journal=True).filter(like="95% CI")
    for estimate in filter(None, table.to_numpy().ravel()):
        expect(lab.bench.get_by_role("cell", name=estimate, exact=True).first).to_be_visible()
    assert lab.bench.evaluate("e => e.scrollWidth <= e.clientWidth")


def draws(lab, *figures):
    for name in figures:
        expect(lab.bench.locator(f'img[alt="{name}"]:not(.cw-stale)')).to_be_visible()


def test_table_two_of_pbc(lab):
    open_example(lab, "PBC (liver)", "Biomarkers (9)")
    tops = lab.bench.locator(".cw-tabs button").evaluate_all("tabs => tabs.map(x => x.offsetTop)")
    assert len(set(tops)) == 1
    for name in (terms := ["age", "edema", "bili", "albumin", "protime"]):
        lab.tick("Terms", name)
    lab.sees("protime: form")
    lab.choose("Markers", "Per doubling")
    lab.choose("age: form", "Straight line")
    lab.type("Per", "10")
    lab.choose("edema: form", "Categories")
    options = {"per": {"age": 10}, "categorical": "edema", "transform": "log2"}
    expected = cw.regress(cw.examples.pbc(), terms, **options)
    shows(lab, expected.sel(outcome="death"))
    draws(lab, "Forest plot of the terms", "A hazard ratio over time")

    lab.click("Show code")
    lab.sees("cw.regress(")
    lab.rerun(lab.bench.locator("pre").text_content().rpartition("cw.explore(")[0], cell=1)
    assert lab.python("print(regression.identical(workbench.regression))") == "True"
    lab.click("Show code")
    lab.click("Export")
    lab.choose("Table", "Table 2")
    exported = pd.read_csv(lab.download("Download table"))
    assert "1.81 (1.61 to 2.05)" in exported["Multivariable HR or difference (95% CI)"].tolist()


def test_hormone_therapy_by_pgr_in_gbsg(lab):
    data = cw.examples.gbsg()
    open_example(lab, "GBSG (breast cancer)", "Biomarkers (4)")
    lab.python("workbench.reset('terms', 'term_transform')")
    lab.tick("Terms", "hormon")
    lab.sees(cw.sentence(cw.regress(data, ["hormon"])))
    lab.click("Effect by subgroup")
    lab.tick("Within classes of", "pgr")
    lab.type("Cut pgr at", "20")
    expected = cw.regress(data, ["hormon"], subgroups={"pgr": [20]})
    shows(lab, expected, "subgroups")
    lab.sees("the effect of hormon differed by pgr")
    draws(lab, "Forest plot of the terms")

    lab.choose("Side by side", "hormon")
    lab.sees("Tick the terms")  # The list of terms has lost hormon.
    lab.tick("Terms", "pgr")
    lab.choose("pgr: form", "Curve")
    shows(lab, cw.regress(data, ["pgr"], spline="pgr", by="hormon"))
    lab.sees("the effect of pgr differed by hormon")
    draws(lab, "Forest plot of the terms", "A term's curve")
    lab.choose("Side by side", "none")

    lab.click("Curves")
    lab.choose("Marker", "pgr")
    lab.type("Or cut at", "20")
    lab.choose("Curves by", "hormon")
    lab.bench.get_by_label("Within the marker's groups").check()
    lab.sees("0.52 (0.36 to 0.75)")
    draws(lab, "The outcome in groups of a marker")
    lab.python("workbench.reset('curves_by', 'curves_within', 'curve_cuts')")


def survey(rows=600):
    """A simulated survey of exposures, laid out as NHANES is."""
    random = np.random.default_rng(0)
    age, lead = random.integers(60, 81, rows), random.lognormal(0.4, 0.6, rows).round(2)
    memory = 90 - 0.6 * age - 2 * np.log2(lead) + random.normal(0, 10, rows)
    table = {
        "seqn": np.arange(rows) + 62_000,
        "age": age,
        "sex": random.choice(["female", "male"], rows),
        "education": random.integers(1, 6, rows),
        "lead": lead,
        "cotinine": random.lognormal(-2, 2, rows).round(4) + 0.001,
        "memory": memory.round(),
        "exam_weight": random.uniform(5_000, 90_000, rows).round(1),
        "psu": np.arange(rows) % 2 + 1,
        "stratum": np.arange(rows) // 2 % 14 + 90,
    }
    return pd.DataFrame(table)


def test_models_one_to_three_of_a_survey(lab):
    survey().to_csv(path := lab.server.folder / "survey.csv", index=False)
    lab.click("Data")
    lab.upload(path)
    lab.choose("Role of memory", "Outcome")
    lab.choose("Role of education", "Covariate")
    lab.click("Add a survey design")
    design = {"Survey weights": "exam_weight", "Survey strata": "stratum", "Sampling units": "psu"}
    for label, name in design.items():
        lab.choose(label, name)
    lab.click("Use these roles")
    lab.sees("Biomarkers (2)")
    lab.click("Regression")
    lab.choose("Models", "Models 1 to 3")
    lab.tick("Terms of model 1", "lead")
    lab.sees("lead: form")
    for model, name in [(2, "age"), (2, "sex"), (3, "education"), (3, "cotinine")]:
        lab.tick(f"Model {model} adds", name)
        lab.sees(f"{name}: ")  # It has its menu, and the later lists have lost it.
    lab.choose("lead: form", "Per doubling")
    lab.choose("education: form", "Categories")

    covariates, weights = ["age", "sex", "education"], cw.Survey(*design.values())
    data = cw.dataset(path, ["lead", "cotinine"], ["memory"], covariates, survey=weights)
    terms = ["lead", *covariates, "cotinine"]
    models = {"Model 1": terms[:1], "Model 2": terms[:3], "Model 3": terms}
    shows(lab, cw.regress(data, models, transform={"lead": "log2"}, categorical="education"))
    lab.sees("allowing for the survey design")
