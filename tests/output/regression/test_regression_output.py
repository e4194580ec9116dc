"""Table 2, the findings and the figures say what the result holds."""

import numpy as np
import pytest

import concordwidgets as cw
from concordwidgets.output import formats
from concordwidgets.output.table import table_names
from tests.output.concordance.test_plots import drawn_text


@pytest.fixture(scope="module")
def mayo():
    data = cw.dataset(
        cw.examples.table("pbc"),
        ["bili", "protime"],
        {"death": cw.TimeToEvent("time", "status", event=2, unit="days"), "stage": "stage"},
        ["age", "sex", "edema"],
        labels={"bili": "Bilirubin", "age": "Age", "edema": "Oedema"},
        units={"age": "years"},
    )
    terms = ["age", "sex", "edema", "bili", "protime"]
    return cw.regress(data, terms, categorical="edema", transform="log2", periods=["5 years"])


@pytest.fixture(scope="module")
def by_arm():
    return cw.regress(cw.examples.gbsg(), ["pgr"], by="hormon")


@pytest.fixture(scope="module")
def in_subgroups():
    return cw.regress(
        cw.examples.gbsg(), ["hormon", "nodes"], subgroups={"pgr": [20], "meno": None}
    )


@pytest.fixture(scope="module")
def competing():
    return cw.regress(cw.examples.mgus2().isel(outcome=[1, 2]), ["hgb", "sex"], horizon="10 years")


def interval(cell, name="ratio"):
    return "{:.2f} ({:.2f} to {:.2f})".format(
        *(cell[name + end].item() for end in ("", "_low", "_high"))
    )


def lines(result, rows=None, key="Term"):
    table = cw.table(result, rows, journal=True)
    return table.set_index(table[key].str.strip())


def test_table_two(mayo):
    death = mayo.sel(outcome="death")
    table = lines(death)
    assert table.index.tolist() == [
        *("Age", "58 against 43 years", "sex", "f", "m", "Oedema", "0", "0.5", "1"),
        *("Bilirubin, per doubling", "protime, per doubling"),
    ]
    assert "death" in table.attrs["caption"]
    assert table.loc["0.5", ["n", "Events"]].tolist() == ["44", "26"]
    assert table.loc["Oedema", ["n", "Events"]].tolist() == ["416", "160"]
    for fit in ("univariable", "multivariable"):
        column, cells = table[f"{fit.capitalize()} HR (95% CI)"], death.sel(fit=fit)
        assert column["0"] == column["f"] == "Reference"
        assert column["1"] == interval(cells.sel(term="edema=1"))
        assert column["58 against 43 years"] == interval(cells.sel(term="age"))
    joint = death["joint_p"].sel(term="edema=1", fit="multivariable").item()
    assert table.loc["Oedema", "Multivariable p"] == formats.p_value(joint)


def test_named_models_leave_their_absent_terms_blank():
    found = cw.regress(
        cw.examples.gbsg(), {"Crude": ["pgr"], "Full": ["pgr", "size"]}, per={"size": 10}
    )
    table = lines(found)
    assert table.loc["size, per 10 units", "Crude HR (95% CI)"] == ""
    assert table.loc["pgr, per SD", "Full HR (95% CI)"] == interval(
        found.sel(term="pgr", fit="Full")
    )
    alone = cw.table(found.sel(term=["pgr"]), journal=True)
    assert any("Full" in note and "size" in note for note in alone.attrs["footnotes"])


def test_the_finding_gives_sizes_and_departures(mayo):
    text = cw.sentence(mayo, outcome="death")
    cell = mayo.sel(outcome="death", fit="multivariable")
    assert (
        f"{cell['ratio'].sel(term='bili'):.2f} (95% CI" in text and "doubling of Bilirubin" in text
    )
    assert "association with sex" in text and "protime changed with time" in text
    assert f"{cell['period_ratio'].sel(term='protime', period=2):.2f} (95% CI" in text
    assert "Bilirubin" not in cw.sentence(mayo, "edema", outcome="death")


def test_groups_stand_side_by_side_with_their_test(by_arm):
    row, cell = lines(by_arm).iloc[0], by_arm.isel(fit=0)
    assert row["hormon = 1: HR (95% CI)"] == interval(cell.sel(group=1))
    assert row["hormon = 1: events/n"] == "94/246"
    assert row["p for interaction"] == f"{cell['interaction_p'].item():.3f}"
    assert "pgr differed by hormon" in cw.sentence(by_arm)
    assert "differ" not in cw.sentence(by_arm, group=1)


def test_subgroups_in_a_table_and_a_forest(in_subgroups):
    last = in_subgroups.sel(fit="multivariable", term="hormon")
    expected = interval(last.sel(subgroup="pgr≥20"), "subgroup_ratio")
    assert lines(last, "subgroups", "Subgroup").loc["≥20", "HR (95% CI)"] == expected
    (ax,) = cw.plots.forest(in_subgroups).axes
    names = {tick.get_position()[1]: tick.get_text() for tick in ax.get_yticklabels()}
    beside = {names[x.get_position()[1]].strip(): x.get_text() for x in ax.texts if x.get_text()}
    assert beside["≥20 (149/417)"] == expected
    assert beside["All subjects (299/686)"] == interval(last)
    assert "may differ by pgr" in cw.sentence(in_subgroups)


def test_fine_and_gray_never_stand_alone(competing):
    found = competing.sel(outcome="progression before death", fit="multivariable")
    row, cell = lines(found).loc["hgb, per SD"], found.sel(term="hgb")
    for head, name in {"Event": "", "Competing": "competing_", "Fine-Gray": "fine_gray_"}.items():
        assert row[f"{head} HR (95% CI)"] == interval(cell, f"{name}ratio")
        assert f"{cell[f'{name}ratio']:.2f} (95% CI" in cw.sentence(found)
        assert interval(cell, f"{name}ratio") in drawn_text(cw.plots.forest(found))
    assert int(row["Competing events"]) == cell["competing_events"]
    assert "Fine JP" in cw.methods(found) and "Fine" not in cw.methods(
        competing.sel(outcome="death")
    )
    assert "up to 120 months" in cw.table_text(cw.table(found))


def test_the_curves_draw_the_results_numbers(mayo):
    cell = mayo.sel(outcome="death", fit="multivariable")
    for plot, term, name in [
        (cw.plots.spline, "age", "curve"),
        (cw.plots.hazards, "bili", "trend"),
    ]:
        (ax,) = plot(mayo, term, "death").axes
        drawn = next(line for line in ax.lines if len(line.get_xdata()) == mayo.sizes["point"])
        np.testing.assert_allclose(drawn.get_ydata(), np.exp(cell[name].sel(term=term)))
    with pytest.raises(ValueError, match="has a curve"):
        cw.plots.spline(mayo, "bili")


@pytest.mark.parametrize("name", ["mayo", "by_arm", "in_subgroups", "competing"])
def test_any_one_label_gives_tables_and_words(request, name):
    whole = request.getfixturevalue(name)
    parts = [whole.isel({dim: -1}) for dim in whole.dims] + [whole.where(whole["p"] < 0.01)]
    for part in parts:
        texts = [cw.table_text(cw.table(part, rows, journal=True)) for rows in table_names(part)]
        assert "nan" not in " ".join([*texts, cw.sentence(part), cw.methods(part)]).split()


def test_a_report_draws_only_the_curves_that_matter(mayo):
    page = cw.report(mayo.sel(outcome="death")).html
    assert "change with time" in page and "not a straight line" not in page


def test_an_exposure_is_followed_from_the_first_model_to_the_last():
    models = {"Model 1": ["er"], "Model 2": ["er", "pgr"]}
    found = cw.regress(cw.examples.gbsg(), models).squeeze("outcome")
    text, er = cw.sentence(found), found.sel(term="er")
    assert (er["p"] < 0.05).values.tolist() == [True, False]
    assert all(f"{ratio:.2f} (95% CI" in text for ratio in er["ratio"].values)
    assert "do not show an association with er" in text


def test_a_term_that_acts_through_the_competing_deaths_is_told():
    data = cw.examples.mgus2().sel(outcome="progression before death")
    found = cw.regress(data, ["hgb", "age"], per={"age": 10})
    age = found.sel(term="age", fit="multivariable").squeeze()
    assert age["fine_gray_p"] < 0.05 < age["p"]
    for name in ("ratio", "competing_ratio", "fine_gray_ratio"):
        assert f"{age[name]:.2f} (95% CI" in cw.sentence(found)
