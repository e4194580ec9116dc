"""Findings, figures and refusals say what was done, and leave out nothing that matters."""

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.data.labels import read_labels
from tests.output.test_report import Page


@pytest.fixture(scope="module")
def table():
    """Simulated: x raises the event's rate, and z only that of the competing event."""
    random = np.random.default_rng(0)
    x, z, noise = random.normal(size=(3, 400))
    event, other = random.exponential(np.exp([-x, 2.5 - 0.7 * z]))
    columns = {"x": x, "z": z, "y": x + noise, "time": np.minimum(event, other)}
    columns |= {"status": np.where(event < other, 1, 2), "arm": np.resize(["a", "b"], 400)}
    return pd.DataFrame(columns)


def study(table, **options):
    death = {"death": cw.TimeToEvent("time", "status", event=1, censored=2)}
    return cw.dataset(table, ["x", "z"], death, ["arm"], **options)


def test_the_slope_of_a_score_is_named_so_and_the_model_lends_its_labels(table):
    named = study(table[:200], labels={"x": "Zinc", "death": "Dying"}, units={"x": "mg"})
    model = cw.combine(named, horizon=1, repeats=1, folds=2)
    cohort = study(table[200:], labels={"death": "Death"})
    found = cw.validate(model, cohort)
    labels = read_labels(found)
    assert (labels.label_with_unit("x"), labels.label("death")) == ("Zinc (mg)", "Death")
    assert "x" not in read_labels(cw.validate(model, cohort, rescale=True)).units

    for result, is_of_score in (
        (found, False),
        (found.assign(risk_slope=found.slope * np.nan), True),
    ):
        texts = [text.get_text() for text in cw.plots.calibration(result).axes[0].texts]
        assert any("of the score" in text for text in texts) == is_of_score


def test_shared_methods_do_not_carry_over_groups(table):
    data = study(table)
    results = [cw.concordance(data, by="arm"), cw.concordance(data)]
    text = Page(cw.report(results, parts=["methods"])).text
    assert "not repeated in each group of arm" in text.partition("as under")[2]


def test_the_lowest_group_ends_at_the_limit_and_not_at_its_stand_in(table):
    level = np.round(0.015 * np.exp(table.x + 0.2), 3)
    cells = level.astype(str).where(level >= 0.015, "<0.011")
    data = cw.dataset(table.assign(level=cells), ["level"], ["y"])
    fit = cw.oakes(data, "level", "y", transform="log2", groups=3).squeeze()
    assert fit["group_to"][0].item() == pytest.approx(0.015)
    assert fit["group_n"][0] == (level < 0.015).sum()


def test_an_effect_on_the_competing_event_alone_is_told_once(table):
    death = {"death": cw.TimeToEvent("time", "status", event=1, competing=2)}
    found = cw.regress(cw.dataset(table, ["x", "z"], death), ["x", "z"])
    rows = cw.table(found, "terms").query("fit == 'multivariable' and variable == 'z'")
    p = rows.set_index("hazard")["p"]
    assert p["competing"] < 0.01 and p["event"] > 0.05
    ratio = rows.set_index("hazard")["ratio"]["competing"]
    assert cw.sentence(found).count(f"competing events was {ratio:.2f}") == 1


def test_the_remedy_for_imputed_subgroups_of_a_marker_works(table):
    gaps = table.assign(x=table.x.mask(table.index < 30), arm=np.where(table.z > 0, "high", "low"))
    with pytest.raises(ValueError, match="classes to your table"):
        cw.regress(cw.impute(study(gaps), m=2), ["x"], subgroups="z")
    found = cw.regress(cw.impute(study(gaps), m=2, by="arm"), ["x"], subgroups="arm")
    assert found.sizes["subgroup"] == 2


def test_the_methods_say_what_directions_were_found_without(table):
    early = table.assign(arm=np.where(table.time < table.time.quantile(0.1), "a", "b"))
    for data, is_dropped in (study(early), True), (study(table), False):
        whole = cw.directions(data, censoring_by="arm")
        result = cw.as_slice(cw.concordance(data, direction=whole.direction), directions=whole)
        assert ("without the censoring groups" in cw.methods(result)) == is_dropped


def test_differences_against_one_marker_are_those_of_the_leaders():
    data = cw.simulate(200, [0.85, 0.8, 0.78, 0.5, 0.5, 0.5], seed=0)
    best, second, third, *_ = data["biomarker"].values.tolist()
    figure = cw.plots.differences(cw.compare(data, versus=best), top=2)
    drawn = {label.get_text().partition(" − ")[0] for label in figure.axes[0].get_yticklabels()}
    assert drawn == {second, third}
