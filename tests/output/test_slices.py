"""However a result is sliced, joined or relabelled, its output is true or a clear error."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import concordwidgets as cw
from concordwidgets.output.analyses import presentation_of
from concordwidgets.output.presentation import Picture
from concordwidgets.output.results import check_result

KEYS = ["outcome", "versus_outcome", "group", "versus_group", "horizon", "biomarker", "versus"]
CLEAR = "blanked by where|Choose one|is empty"


@pytest.fixture(scope="module")
def results(pbc):
    return {
        "concordance": cw.concordance(pbc, horizon=[1000, 3000]),
        "compare": cw.compare(pbc, by="sex"),
        "rank": cw.rank(pbc, by="sex"),
        "contrast": cw.contrast(pbc, by="edema"),
    }


def sliced(result, draw):
    """After one `sel`, `sortby`, `where` or `transpose`."""
    how = draw(st.sampled_from(["sel", "sel one", "sortby", "where", "where", "transpose"]))
    if not result.dims or 0 in result.sizes.values():
        return result
    dim = draw(st.sampled_from(sorted(result.dims)))
    labels = draw(st.permutations(result[dim].values.tolist()))
    if how == "sel":
        return result.sel({dim: labels[: draw(st.integers(1, len(labels)))]})
    if how == "sel one":
        return result.sel({dim: labels[0]})
    if how == "sortby":
        return result.sortby(dim, ascending=draw(st.booleans()))
    if how == "transpose":
        return result.transpose(*draw(st.permutations(sorted(result.dims))))
    name = draw(st.sampled_from([name for name in ("c", "delta", "p", "rank") if name in result]))
    cut = pd.Series(result[name].values.ravel()).quantile(draw(st.sampled_from([0.2, 0.5, 0.9])))
    condition = result[name] > cut if draw(st.booleans()) else result[name] < cut
    return result.where(condition, drop=bool(condition.dims) and draw(st.booleans()))


def assert_true_of(whole, rows):
    """Each number is the one that the whole result has under the row's labels."""
    at = {key: xr.DataArray(rows[key].to_numpy(), dims="row") for key in KEYS if key in rows}
    cells = whole.sel(at)
    for name in set(rows) & set(whole.data_vars) - {"note"}:
        np.testing.assert_array_equal(rows[name].to_numpy(), cells[name], err_msg=name)


def assert_findings_are_true(whole, part, findings):
    text = " ".join(findings)
    assert not re.search(r"could not be tested|no marker has|\bnan\b|\bNA\b", text)
    markers = cw.table(part, "markers")
    place = r"For (\w+)(?:, \w+ = (\S+))?,(?:[^.]|\.\d)*? "
    leader = r"(\w+) has (?:the highest C(?: here)?,|a C of) (\d\.\d+)"
    leaders = re.findall(place + leader, text)
    assert len(leaders) == text.count("For ")
    for outcome, group, marker, c in leaders:
        rows = markers[markers["outcome"] == outcome]
        rows = rows[rows["group"].map(as_typed) == group] if group else rows
        rows = rows[rows["horizon"] == rows["horizon"].max()] if "horizon" in rows else rows
        assert rows.loc[rows["c"].idxmax(), "biomarker"] == marker
        assert f"{rows['c'].max():.3f}" == c
    for finding in findings:
        if "none can be ruled out" in finding:
            outcome, group = re.match(r"For (\w+), sex = (\w)", finding).groups()
            assert whole["in_best_set"].sel(outcome=outcome, group=group).all()


def as_typed(value):
    return value if isinstance(value, str) else f"{value:g}"


@pytest.mark.parametrize("analysis", ["concordance", "compare", "rank", "contrast"])
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_any_slice_gives_true_output_or_a_clear_error(results, analysis, data):
    part = whole = results[analysis]
    for _ in range(data.draw(st.integers(1, 3))):
        part = sliced(part, data.draw)
    presentation = presentation_of(whole)
    try:
        for name in presentation.tables:
            rows = cw.table(part, name)
            assert_true_of(whole, rows)
            printed = cw.table(part, name, journal=True)
            assert len(printed) == len(rows) and printed.notna().all(axis=None)
            if "Best set" in printed:
                assert list(printed["Best set"] == "yes") == list(rows["in_best_set"] == 1)
        blocks = list(presentation.section(check_result(part)))
        assert_findings_are_true(whole, part, [each for each in blocks if isinstance(each, str)])
        assert "nan" not in cw.methods(part).split()
        pictures = [each for each in blocks if isinstance(each, Picture)]
        if pictures and data.draw(st.integers(0, 3)) == 0:
            picture = data.draw(st.sampled_from(pictures))
            figure = getattr(cw.plots, picture.plot)(*picture.arguments)
            assert not any("NA" in text.get_text() for ax in figure.axes for text in ax.texts)
    except ValueError as error:
        assert re.search(CLEAR, str(error))


def test_a_blanked_cell_is_not_taken_for_an_untested_one(compared, pbc):
    significant = compared.where(compared["p_adjusted"] < 0.05)
    assert "could not be tested" not in cw.report(significant, parts="findings").html
    with pytest.raises(ValueError, match="blanked by where"):
        cw.sentence(significant, "albumin", "chol", "death")
    (legend,) = cw.plots.pairs(significant, "death").legends
    assert "Left out" in [text.get_text() for text in legend.get_texts()]
    ranked = cw.rank(pbc)
    text = cw.sentence(ranked.where(ranked["in_best_set"]), outcome="stage")
    assert "Of the 3 markers here" in text


@pytest.mark.parametrize("name", ["group", "horizon"])
def test_a_users_own_coordinate_is_not_taken_for_ours(pbc, compared, name):
    result = cw.compare(pbc.assign_coords({name: ("biomarker", list("aabb"))}))
    for at in ({}, {"biomarker": "bili"}):
        pd.testing.assert_frame_equal(cw.table(result.sel(at)), cw.table(compared.sel(at)))
    pair = "bili", "chol", "death"
    assert cw.sentence(result, *pair) == cw.sentence(compared, *pair)


@pytest.mark.parametrize("other", [{"level": 0.8}, {"method": "harrell"}, {"horizon": 1000}])
def test_results_with_other_options_cannot_be_joined(pbc, other):
    death, stage = (pbc.sel(outcome=[name]) for name in ("death", "stage"))
    joined = xr.concat([cw.concordance(stage), cw.concordance(death, **other)], "outcome")
    for output in (cw.table, cw.methods, cw.report, cw.plots.forest):
        with pytest.raises(ValueError, match="joined with one that had other options"):
            output(joined.sel(outcome="death"))


def test_results_with_the_same_options_can_be_joined(pbc, compared):
    joined = xr.concat([cw.compare(pbc.sel(outcome=[o])) for o in ("death", "stage")], "outcome")
    np.testing.assert_allclose(cw.table(joined)["delta"], cw.table(compared)["delta"])
    assert (
        "within each of the joined analyses" in cw.table(joined, journal=True).attrs["footnotes"][0]
    )
    assert "all 6 tests" not in cw.methods(joined)


def test_single_outcomes_can_be_joined_again():
    whole = cw.concordance(cw.examples.rotterdam())
    parts = [whole.sel(outcome=name) for name in whole["outcome"].values]
    joined = xr.concat(parts, "outcome", data_vars="all", coords="different", compat="equals")
    assert cw.table(joined, journal=True).equals(cw.table(whole, journal=True))
    assert cw.methods(joined) == cw.methods(whole)


def test_a_lazy_result_claims_no_count_of_complete_subjects(pbc):
    assert "subjects" not in cw.concordance(pbc.chunk(biomarker=2), missing="complete").attrs


def test_subgroups_and_other_analyses_cannot_pass_for_the_first(pbc):
    men, women = (cw.as_slice(cw.concordance(pbc.isel(subject=pbc.sex == s)), s) for s in "mf")
    both = xr.concat([men, women], "cohort", data_vars="all")
    assert "(m)" in cw.sentence(both.isel(cohort=0), outcome="death")
    ranked, plain = cw.rank(pbc.sel(outcome=["death"])), cw.concordance(pbc.sel(outcome=["stage"]))
    for joined in (both.isel(cohort=1), xr.concat([ranked, plain], "outcome", data_vars="all")):
        with pytest.raises(ValueError, match="joined with one that had other options"):
            cw.table(joined)


def test_the_stamp_survives_a_merge_and_single_precision(pbc, compared):
    merged = xr.merge([compared, cw.rank(pbc)], compat="no_conflicts")
    assert "in_best_set" in cw.table(merged.where(merged["c"] > 0.65), "markers")
    narrow = compared.assign({k: v.astype("f4") for k, v in compared.items() if v.dtype == float})
    pair = "bili", "chol", "death"
    assert cw.sentence(narrow, *pair) == cw.sentence(compared, *pair)


def test_rankings_of_different_markers_cannot_be_joined(pbc):
    halves = [cw.rank(pbc.isel(biomarker=half)) for half in ([0, 1], [2, 3])]
    with pytest.raises(ValueError, match="Rank all markers at once"):
        cw.table(xr.concat(halves, "biomarker", data_vars="all"))


def test_rounded_numbers_are_not_printed_as_exact(compared):
    with pytest.raises(ValueError, match="rounded"):
        cw.sentence(
            compared[[name for name in compared if compared[name].dtype == float]].round(2),
            "bili",
            "chol",
            "death",
        )


def test_a_few_variables_give_their_columns(compared):
    few = compared[["delta", "p"]]
    expected = cw.table(compared)[["outcome", "biomarker", "versus", "delta", "p"]]
    pd.testing.assert_frame_equal(cw.table(few), expected)
    assert cw.plots.forest(compared[["c", "c_low", "c_high"]]).axes
    for output in (lambda: cw.table(few, journal=True), lambda: cw.report(few)):
        with pytest.raises(ValueError, match="has lost"):
            output()


def test_a_repeated_label_is_refused(compared):
    with pytest.raises(ValueError, match="'bili' twice"):
        cw.table(compared.sel(biomarker=["bili", "bili"]))


def test_ordered_groups_keep_their_order():
    table, order = cw.examples.table("pbc"), ["young", "middle", "old"]
    table["band"] = pd.qcut(table["age"], 3, order)
    died = {"death": cw.TimeToEvent("time", "status", 2)}
    result = cw.rank(cw.dataset(table, ["bili", "albumin"], died, ["band"]), by="band")
    assert list(cw.table(result, journal=True)["Group"].unique()) == order
    (legend,) = cw.plots.forest(result).legends
    assert [text.get_text() for text in legend.get_texts()][:3] == [f"band = {g}" for g in order]
