import itertools

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.output.table import table_names

KEYS = ("biomarker", "versus", "outcome", "group", "horizon", "versus_outcome", "versus_group")
KEYS += ("biomarker_2", "outcome_2", "predictor", "response", "term", "place", "subject")


def assert_rows_are_cells(frame, result):
    """Each number is the one that `sel` finds under the row's labels."""
    assert len(frame)
    at = {key: xr.DataArray(frame[key].to_numpy(), dims="row") for key in KEYS if key in frame}
    cells = result.sel({key: labels for key, labels in at.items() if key in result.dims})
    numbers = [name for name in frame.select_dtypes("number") if name in result.data_vars]
    assert numbers
    for name in numbers:
        np.testing.assert_array_equal(frame[name], cells[name], err_msg=name)


def unordered(frame):
    return sorted(tuple(sorted(pair)) for pair in frame[["biomarker", "versus"]].to_numpy())


@pytest.mark.parametrize(
    ("analysis", "options", "rows", "count"),
    [
        ("concordance", {}, None, 4 * 2),
        ("compare", {"by": "sex", "horizon": [1000, 3000]}, None, 6 * 2 * 2 * 2),
        ("compare", {"by": "sex"}, "markers", 4 * 2 * 2),
        ("compare", {"versus": ["chol", "bili"]}, None, 5 * 2),
        ("rank", {"by": "sex"}, None, 4 * 2 * 2),
        ("rank", {}, "winners", 2),
        ("contrast", {}, None, 4),
        ("contrast", {"by": "edema"}, None, 4 * 3 * 2),
        ("diagnostics", {}, None, 2),
        ("diagnostics", {}, "weights", 2 * 10),
        ("oakes", {"per_subject": True}, None, 4),
        ("oakes", {"covariates": "sex"}, "terms", 4 * 3),
        ("influential", {"biomarker": "bili", "versus": "chol", "outcome": "death"}, None, 10),
    ],
)
def test_every_row_is_a_cell_of_the_result(pbc, analysis, options, rows, count):
    result = getattr(cw, analysis)(pbc, **options)
    frame = cw.table(result, rows)
    assert len(frame) == len(cw.table(result, rows, journal=True)) == count
    assert_rows_are_cells(frame, result)


def test_covariance(pbc):
    result = cw.covariance(pbc)
    assert_rows_are_cells(cw.table(result), result.to_dataset())


def test_censoring_curves_leave_out_uncensored_outcomes(pbc):
    result = cw.diagnostics(pbc, censoring_by="sex")
    frame = cw.table(result, "censoring").query("curve == 'sex=f'")
    assert set(frame["outcome"]) == {"death"}
    curve = result["censoring_survival"].sel(outcome="death", curve="sex=f").dropna("point")
    np.testing.assert_array_equal(frame["censoring_survival"], curve)


def test_each_pair_stands_once_however_the_result_is_sliced(compared):
    death, markers = compared.sel(outcome="death"), list(compared["biomarker"].values)
    random = np.random.default_rng(0)
    for _ in range(25):
        rows, columns = (random.permutation(markers)[: random.integers(1, 5)] for _ in range(2))
        expected = {tuple(sorted(p)) for p in itertools.product(rows, columns) if p[0] != p[1]}
        assert unordered(cw.table(death.sel(biomarker=rows, versus=columns))) == sorted(expected)


def test_where_keeps_a_pair_whose_mirror_image_it_blanked(compared):
    death = compared.sel(outcome="death")
    positive = cw.table(death.where(death["delta"] > 0))
    assert unordered(positive) == unordered(cw.table(death))
    assert (positive["delta"] > 0).all()


def test_where_drops_the_blanked_rows(compared):
    significant = compared.where(compared["p_adjusted"] < 0.05)
    expected = cw.table(compared).query("p_adjusted < 0.05")
    np.testing.assert_array_equal(cw.table(significant)["delta"], expected["delta"])
    assert_rows_are_cells(cw.table(significant, "markers"), compared)


@pytest.mark.parametrize("analysis", ["compare", "rank", "contrast", "covariance", "diagnostics"])
def test_a_scalar_slice_equals_a_slice_by_a_list(pbc, analysis):
    result = getattr(cw, analysis)(pbc, by="sex", horizon=[1000, 3000])
    for dim, rows in itertools.product(set(result.dims) - {"point"}, table_names(result)):
        scalar, listed = (cw.table(result.isel({dim: k}), rows, journal=True) for k in (0, [0]))
        pd.testing.assert_frame_equal(scalar, listed)
        assert scalar.attrs == listed.attrs


def test_a_lazy_result_gives_the_same_table(pbc, compared):
    pd.testing.assert_frame_equal(cw.table(cw.compare(pbc.chunk(biomarker=2))), cw.table(compared))


def test_the_journal_form_of_pbc(compared):
    markers = cw.table(compared, "markers", journal=True)
    assert list(markers.iloc[0, :7]) == [
        "death",
        "bili",
        "418",
        "161",
        "all follow-up",
        "higher is worse",
        "0.761 (0.720 to 0.798)",
    ]
    pairs = cw.table(compared, journal=True, digits=2)
    assert list(pairs.iloc[0, :8]) == [
        "death",
        "bili",
        "albumin",
        "418",
        "4,795 days",
        "0.76",
        "0.64",
        "0.12 (0.06 to 0.17)",
    ]
    assert "Holm correction for 12 tests" in pairs.attrs["footnotes"][0]


def test_a_pair_shows_both_c_on_its_own_subjects(pbc, compared):
    row = cw.table(compared.sel(biomarker="chol", versus="bili", outcome="death")).iloc[0]
    shared = pbc.isel(subject=pbc["marker"].sel(biomarker="chol").notnull().values)
    c = cw.concordance(shared)["c"].sel(outcome="death", biomarker=["chol", "bili"])
    assert [row["pair_c"], row["versus_pair_c"]] == pytest.approx(c.values)


@pytest.mark.parametrize(("other", "warned"), [("chol", True), ("albumin", False)])
def test_the_footnote_on_missing_values_appears_only_with_them(pbc, other, warned):
    result = cw.compare(pbc.sel(biomarker=["bili", other]))
    footnotes = " ".join(cw.table(result, journal=True).attrs["footnotes"])
    assert ("can differ" in footnotes) == warned


def test_headers_follow_the_options(pbc):
    frame = cw.table(cw.compare(pbc, correction="maxt", level=0.9), journal=True)
    assert "Difference (simultaneous 90% CI)" in frame
    assert "Corrected p" not in cw.table(cw.compare(pbc, correction=None), journal=True)
    mixed = cw.table(cw.concordance(pbc, direction={"bili": -1}), journal=True)
    assert list(mixed["Direction"][:2]) == ["higher is worse (declared)", "higher is better"]


def test_a_ranking_has_the_best_first(pbc):
    frame = cw.table(cw.rank(pbc).sel(outcome="death"))
    assert list(frame["biomarker"]) == ["bili", "copper", "albumin", "chol"]


def test_a_cell_without_a_number_keeps_its_note(pbc):
    result = cw.compare(pbc.sel(outcome="death"), horizon=1)
    for rows in ("pairs", "markers"):
        frame = cw.table(result, rows, journal=True)
        assert frame["Note"].str.contains("no comparable pair").all()
        assert "no comparable pair" in cw.table_text(frame)


def test_errors_say_what_to_do(pbc, compared):
    with pytest.raises(ValueError, match="'pairs', 'markers' and 'flow'.*path="):
        cw.table(compared, "pairs.csv")
    with pytest.raises(ValueError, match="needs a result of cw.concordance"):
        cw.table(pbc)
    with pytest.raises(ValueError, match="without drop=True"):
        cw.table(compared.sel(outcome="death", drop=True))
    with pytest.raises(ValueError, match="Choose one run"):
        cw.table(compared.expand_dims(run=2))


def test_a_contrast_says_when_its_groups_end_at_different_times(pbc):
    def footnotes(result):
        return " ".join(cw.table(result, journal=True).attrs["footnotes"])

    result = cw.contrast(pbc, by="sex")
    result["horizon_used"].loc[{"outcome": "death", "group": "m"}] = 900
    assert "followed to different times, the shortest to 900 " in footnotes(result)
    assert "different times" not in footnotes(cw.contrast(pbc, by="sex", horizon=[1000, 2000]))
