"""A reader who has only the printed table, or the printed equation, gets the model's risks."""

import re

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw

QUICK = {"repeats": 1, "folds": 2}
OUTCOMES = {
    "death": cw.TimeToEvent("time", "status", event=2, unit="days"),
    "before transplant": cw.TimeToEvent("time", "status", event=2, competing=1, unit="days"),
    "spiders": "spiders",
    "platelet": "platelet",
}


@pytest.fixture(scope="module")
def liver():
    """It has a limit, grades, missing markers, a category and a number with three values."""
    table = cw.examples.table("pbc")
    table["bili"] = table["bili"].astype(object).mask(table["bili"] < 0.7, "<0.7")
    table["stage"] = table["stage"].map({1: "early", 2: "early", 3: "middle", 4: "late"})
    markers = {name: name for name in ("bili", "albumin", "copper")}
    markers["stage"] = cw.Ordered("stage", ["early", "middle", "late"])
    return table, cw.dataset(table, markers, OUTCOMES, ["age", "sex", "edema"])


def predictions(model, data, outcome):
    """For the subjects that the model was fitted to."""
    found = cw.predict(model, data)["score" if outcome == "platelet" else "risk"].values[:, 0]
    return np.where(data.response.sel(outcome=outcome).notnull(), found, np.nan)


def row_fits(words, value):
    if pd.isna(value) or words == "Not measured":
        return pd.isna(value) and words == "Not measured"
    if isinstance(value, str):
        return words in (value, value.replace("<", "Below the limit of "))
    if ends := re.fullmatch(r"(?:≥?([-\d.]+)(?: to |$))?(?:<([-\d.]+))?", words):
        low, high = float(ends[1] or "-inf"), float(ends[2] or "inf")
        return low <= value < high if set(words) & set("<≥") else value == low
    return words == "Any"


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("transform", ["normal", "log2"])
def test_the_printed_points_give_the_predictions_within_the_stated_error(liver, outcome, transform):
    table, data = liver
    one, options = data.sel(outcome=[outcome]), {"transform": transform, **QUICK}
    model = cw.combine(one, base=["age", "sex", "edema"], **options)
    printed = cw.table(model, "points", journal=True)
    is_total = printed["Variable"] == "Total points"

    totals = np.zeros(len(table), int)
    for name, rows in printed[~is_total].groupby("Variable"):
        for value, subjects in table.groupby(name, dropna=False, sort=False).indices.items():
            pairs = zip(rows["Value"], rows["Points"], strict=True)
            (points,) = (int(points) for words, points in pairs if row_fits(words, value))
            totals[subjects] += points
    by_total = {}
    for words, text in zip(printed["Value"][is_total], printed.iloc[:, -1][is_total], strict=True):
        ends = [int(each) for each in words.split(" to ")]
        by_total |= dict.fromkeys(range(ends[0], ends[-1] + 1), float(text.removesuffix("%")))

    scale = 1 if outcome == "platelet" else 100
    errors = np.abs(
        [by_total[total] for total in totals] - scale * predictions(model, one, outcome)
    )
    notes = " ".join(printed.attrs["footnotes"])
    stated = float(re.search(r"at most ([\d.]+)", notes)[1])
    assert 0.8 * stated < np.nanmax(errors) <= stated < 15
    assert np.nanmean(errors) < 3 and len(printed) < 200


@pytest.mark.parametrize("outcome", ["death", "spiders", "platelet"])
@pytest.mark.parametrize("transform", ["log2", None])
def test_the_printed_equation_gives_the_predictions(liver, outcome, transform):
    table, data = liver
    one, options = data.sel(outcome=[outcome]), {"transform": transform, **QUICK}
    model = cw.combine(one, base=["age", "sex", "edema"], linear="age", **options)
    text = cw.table(model, "points", journal=True).attrs["footnotes"][-1]
    assert text == cw.table(model, "points").attrs["equations"][outcome]

    stated, formula, score = re.search(
        r"within ([\d.]+).*? = (.*), where score = (.*)\. Here", text
    ).groups()
    grades = {word: float(number) for number, word in re.findall(r"(\d) for (\w+)", text)}
    columns = table.assign(bili=table["bili"].replace("<0.7", 0.7).astype(float))
    columns["stage"] = table["stage"].map(grades)
    columns = columns.fillna(
        {
            x: float(y)
            for x, y in re.findall(r"(\w+) [^;]*?counts as ([\d.]+)", text.split("otherwise 0;")[1])
        }
    )
    names = dict(columns.items()) | {"log2": np.log2, "exp": np.exp}

    def compute(words):
        code = words.replace("−", "-").replace("×", "*")
        return eval(re.sub(r"\[(\w+) is (\w+)\]", r"(\1 == '\2')", code), names)

    names["score"] = compute(score)
    errors = np.abs(compute(formula) - predictions(model, one, outcome))
    assert np.nanmax(errors) * (1 if outcome == "platelet" else 100) <= float(stated) <= 0.1


def test_a_model_with_curves_or_ranks_prints_no_equation(liver):
    one = liver[1].sel(outcome=["death"])
    for options in ({"base": "age", "transform": "log2"}, {"base": "sex"}):
        assert not cw.table(cw.combine(one, **options, **QUICK), "points").attrs["equations"]


def test_a_line_in_tiny_units_gets_a_ratio_that_can_be_read(liver):
    one = liver[1].sel(outcome=["death"])
    ratios = []
    for data in (one, one.assign_coords(age=one.age * 1e-9)):
        model = cw.combine(data, "albumin", "age", linear="age", **QUICK)
        ratios.append(cw.table(model, journal=True)["Hazard ratio"].tolist())
    assert ratios[0] == ratios[1] and 1.1 < float(ratios[0][0]) < 2
