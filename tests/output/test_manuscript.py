"""What a manuscript must not say, and what it must say once."""

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.output import formats
from concordwidgets.output.oakes.phrases import shared_decimals
from concordwidgets.output.writers.document import lay_out_table
from tests.output.test_report import Page


@pytest.fixture(scope="module")
def trial():
    return cw.examples.gbsg().sel(biomarker=["pgr"])


def words_of(results):
    return Page(cw.report(results, parts=["findings", "tables", "methods"])).text


@pytest.fixture(scope="module")
def pooled():
    data = cw.examples.pbc().sel(outcome=["death"], biomarker=["copper"])
    return cw.survival(cw.impute(data, m=10), by="copper")


def test_a_fraction_of_an_imputed_event_does_not_stretch_a_band(pooled):
    barely_begun = (pooled["curve"] > 0.995) & (pooled["curve"] < 1)
    assert barely_begun.any() and not (pooled["curve_low"].where(barely_begun) < 0.8).any()
    assert pooled["curve_low"].where(pooled["curve"] < 0.9).count() == (pooled["curve"] < 0.9).sum()


def test_rounded_sizes_of_imputed_groups_lose_no_subject(pooled):
    curves = pooled.copy(deep=True)
    curves["n"][{"band": 0}] += 417 - curves["n"].sum().item()
    assert cw.table(curves, "flow")["analysed"].item() == 418


def test_classes_are_compared_at_one_time(trial):
    text = cw.sentence(cw.survival(trial, by="hormon", within="pgr", cuts={"pgr": [20]}))
    times = [part.partition(" was ")[0] for part in text.split("survival at ")[1:]]
    assert len(times) == 2 and len(set(times)) == 1


def test_a_composite_outcome_is_any_of_its_events_and_has_no_other_cause():
    either = cw.TimeToEvent(
        "rtime", "recur", also=cw.TimeToEvent("dtime", "death"), late_events="count"
    )
    data = cw.dataset(cw.examples.table("rotterdam").head(300), ["pgr"], {"relapse": either})
    text = words_of(cw.concordance(data))
    assert "status 1 or death = 1 counted as the event" in text and "cause-specific" not in text


def test_the_source_of_the_data_is_said_and_cited(trial):
    methods, _, references = words_of(cw.concordance(trial)).rpartition("References")
    assert trial.attrs["source"] in methods and "Royston P" in references


def test_a_regression_leads_with_the_size_of_its_first_term(trial):
    found = cw.regress(trial, ["hormon", "size"])
    ratio = found["ratio"].sel(fit="multivariable").isel(term=found["variable"] == "hormon").min()
    assert f"{1 - ratio.item():.0%} lower for hormon" in cw.sentence(found).partition(". ")[0]


def test_the_same_flow_is_shown_once():
    data = cw.examples.pbc().sel(outcome="death", biomarker=["chol", "copper"])
    text = words_of([cw.concordance(data), cw.rank(data)])
    assert text.count("The flow of subjects") == 1


def test_table_one_indents_categories_under_their_variable(trial):
    data = trial.assign(grade=("subject", np.resize(["a", "b", "c"], 686)))
    frame = cw.table(cw.describe(data, by="hormon", differences=True), journal=True)
    table, own = lay_out_table(frame), frame[frame["Characteristic"] == "grade"].iloc[0]
    assert "Summary" in frame and "Summary" not in table.columns
    place = [row[0] for row in table.rows].index("grade")
    assert table.rows[place][1:] == ["", "", "", own.iloc[-1]]
    assert table.rows[place + 1] == ["\u2003a, n (%)", *own.iloc[2:-1], ""]


def test_the_only_outcome_moves_to_the_caption():
    frame = pd.DataFrame({"Outcome": "death", "Marker": ["a", "b"], "n": "9", "C": ["0.6", "0.7"]})
    frame.attrs["caption"] = "C"
    table = lay_out_table(frame)
    assert table.columns == ["Marker", "C"] and "death (n: 9)" in table.caption


def test_slopes_share_decimals_unless_one_would_be_lost():
    assert shared_decimals([(-1.42, -2.42, -0.42), (0.099, -0.069, 0.266)], 3) == 2
    assert shared_decimals([(120, 80, 160), (0.004, 0.001, 0.007)], 3) is None


@pytest.mark.parametrize("name", ["eGFR", "p53", "miR-21", "β-carotene"])
def test_a_name_with_its_own_case_keeps_it(name):
    assert formats.capitalise(f"{name} rose") == f"{name} rose"
