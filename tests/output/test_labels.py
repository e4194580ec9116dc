"""Labels and units are set once, and all output shows them, while names still select."""

import re
from contextlib import suppress

import pytest

import concordwidgets as cw
from concordwidgets.output.table import table_names
from tests.output.test_report import Page

# No name is part of a word that output may use, so any that shows has escaped its label.
LABELS = {
    "zq_bili": "Bilirubin",
    "zq_chol": "Cholesterol",
    "zq_death": "Death",
    "zq_stage": "Histological stage",
    "zq_age": "Age",
    "zq_sex": "Sex",
    "zq_edema": "Oedema",
    "zq_trt": "Treatment",
}
BASE = ["zq_age", "zq_edema"]


@pytest.fixture(scope="module")
def data():
    table = cw.examples.table("pbc").dropna(subset="trt").add_prefix("zq_")
    death = cw.TimeToEvent("zq_time", "zq_status", event=2, unit="days")
    outcomes = {"zq_death": death, "zq_stage": "zq_stage"}
    covariates = ["zq_age", "zq_sex", cw.Categories("zq_edema"), "zq_trt"]
    units = {"zq_bili": "mg/dL", "zq_age": "years"}
    return cw.dataset(
        table, ["zq_bili", "zq_chol"], outcomes, covariates, labels=LABELS, units=units
    )


def combine(data):
    return cw.combine(data.sel(outcome="zq_death"), base=BASE, horizon=1826, repeats=1)


ANALYSES = {
    "describe": lambda data: cw.describe(data, by="zq_trt"),
    "rank": lambda data: cw.rank(data, adjust="zq_age", horizon={"zq_death": 2000}),
    "compare": lambda data: cw.compare(data, by=["zq_sex", "zq_trt"], direction={"zq_bili": -1}),
    "contrast": lambda data: cw.contrast(data, by="zq_trt", strata="zq_sex"),
    "covariance": cw.covariance,
    "diagnostics": cw.diagnostics,
    "added_value": lambda data: cw.added_value(data, base=BASE),
    "regress": lambda data: cw.regress(data, ["zq_bili", *BASE], by="zq_trt", periods=[1000]),
    "subgroups": lambda data: cw.regress(data, ["zq_trt", "zq_chol"], subgroups=BASE),
    "combine": combine,
    "oakes": lambda data: cw.oakes(data, "zq_bili", "zq_stage", covariates=BASE),
    "survival": lambda data: cw.survival(data, cuts={"zq_bili": [2]}),
    "power": lambda data: cw.power(data, "zq_bili", "zq_chol", "zq_death"),
    "roc": lambda data: cw.roc(data, horizon=1826),
}


@pytest.mark.parametrize("analysis", ANALYSES)
def test_no_name_shows_in_place_of_its_label(data, analysis):
    result = ANALYSES[analysis](data)
    page = Page(cw.report(result, parts=["findings", "tables", "figures", "methods"]))
    tables = []
    for rows in table_names(result):
        with suppress(ValueError):  # A table may need an option that was not given.
            tables.append(cw.table(result, rows, journal=True))
    texts = [page.text, *page.figures, *(cw.table_text(table) for table in tables)]
    for text in texts:
        assert not re.findall(r".{0,40}zq\\?_\w+.{0,20}", text)
    assert "Death" in page.text or "Histological stage" in page.text


def test_names_still_select_and_tidy_tables_keep_them(data):
    result = cw.compare(data)
    assert set(cw.table(result, "markers")["biomarker"]) == {"zq_bili", "zq_chol"}
    assert cw.sentence(result, "zq_bili", "zq_chol", "zq_death").startswith("Bilirubin predicts")
    figure = cw.plots.pair(result, "zq_bili", versus="zq_chol", outcome="zq_death")
    assert b"Bilirubin" in cw.plots.render(figure, "svg")
    scatter = cw.plots.scatter(data, "zq_bili", "zq_chol", "zq_death")
    assert scatter.axes[0].get_ylabel() == "Bilirubin (mg/dL)"


def test_a_category_that_is_also_a_name_stays(data):
    renamed = data.assign_coords(zq_sex=data.zq_sex.where(data.zq_sex == "f", "zq_age"))
    table = cw.table(cw.concordance(renamed, by="zq_sex"), journal=True)
    assert set(table["Group"]) == {"f", "zq_age"}
