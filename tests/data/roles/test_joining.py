import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import concordwidgets as cw


@pytest.fixture
def assays():
    cells = {"Na": [6, 5, 4, 3, 2, 1.5], "IL-6": ["<1", "2", "3", "", "5", "6"]}
    return pd.DataFrame({"ID": [16, 15, 14, 13, 12, 11], **cells})


def as_file(frame, path, **options):
    frame.to_csv(path, **{"index": False, **options})
    return path


def test_every_shape_of_assay_table_gives_the_same_dataset(build, study, assays, tmp_path):
    merged = study.merge(assays, left_on="id", right_on="ID").drop(columns="ID")
    expected = build(merged, biomarkers=["Na", "IL-6"])
    long = assays.melt("ID", var_name="test", value_name="result").query("result != ''")
    turned = assays.set_index("ID").T
    for shape in (
        assays,
        assays.set_index("ID").rename_axis("id"),
        as_file(assays, tmp_path / "wide.csv", sep=";", decimal=","),
        cw.LongAssays(long.rename(columns={"ID": "who"}), "test", "result", subject="who"),
        cw.LongAssays(as_file(long, tmp_path / "long.csv"), "test", "result"),
        cw.MarkersAsRows(turned),
        cw.MarkersAsRows(as_file(turned, tmp_path / "turned.csv", index=True)),
    ):
        assert build(biomarkers="*", assays=shape).equals(expected)


def test_who_did_not_match_is_reported(build, assays):
    assays["ID"] = [16, 15, 14, 13, 98, 99]
    with pytest.warns(cw.DataWarning) as caught:
        data = build(biomarkers=["Na", "bili"], assays=assays)
    assert [each.message.subjects for each in caught] == [[11, 12], [98, 99]]
    assert "no assays" in str(caught[0].message) and "98, 99" in str(caught[1].message)
    assert_array_equal(data["marker"][:, 0], [np.nan, np.nan, 3, 4, 5, 6])
    with pytest.raises(ValueError, match="No subject is in both tables"):
        build(assays=assays.assign(ID=range(6)))


def test_zeros_that_a_spreadsheet_stripped_still_match(build, assays):
    ids = ["0011", "0012", "0013", "0014", "0015", "0016"]
    data = build({"id": ids}, biomarkers=["Na"], assays=assays)
    assert list(data["subject"].values) == ids and data["marker"][0, 0] == 1.5
    ids = ["011", "11", "13", "14", "15", "16"]
    with pytest.warns(cw.DataWarning):
        data = build({"id": ids}, biomarkers=["Na"], assays=assays)
    assert_array_equal(data["marker"][:2, 0], [np.nan, 1.5])


def test_a_typo_is_placed_in_the_assay_file(build, assays, tmp_path):
    assays.loc[1, "IL-6"] = "2x"
    for shape, row in (
        (as_file(assays, tmp_path / "a.csv"), 3),
        (cw.LongAssays(as_file(assays.melt("ID"), tmp_path / "b.csv"), "variable", "value"), 9),
        (cw.MarkersAsRows(as_file(assays.set_index("ID").T, tmp_path / "c.csv", index=True)), 3),
    ):
        with pytest.raises(ValueError, match=rf"'IL-6', row {row} of ..csv \(subject 15\): '2x'"):
            build(biomarkers="*", assays=shape)
        data = build(biomarkers="*", assays=shape, missing={"IL-6": "2x", "time": -1})
        assert np.isnan(data["marker"].sel(subject=15, biomarker="IL-6"))


def test_replicates_and_shared_names_are_never_resolved_silently(build, assays):
    long = assays.melt("ID")
    twice = pd.concat([long, long.iloc[[2]]], ignore_index=True)
    with pytest.raises(ValueError, match=r"repeats the subject ids 14 \(rows 2, 12\)"):
        build(assays=cw.LongAssays(twice, "variable", "value"))
    with pytest.raises(ValueError, match="repeats the subject ids 16"):
        build(assays=pd.concat([assays, assays[:1]]))
    with pytest.raises(ValueError, match="Both tables have a column 'bili'"):
        build(assays=assays.assign(bili=1))
    with pytest.raises(ValueError, match="subject="):
        build(assays=assays, subject=None)


def test_controls_that_repeat_never_stop_a_join(build, assays, tmp_path):
    expected = build(biomarkers="*", assays=assays)
    controls = pd.DataFrame({"ID": ["QC", "QC", "qc", None], "Na": -999, "IL-6": "failed"})
    wide = pd.concat([controls, assays], ignore_index=True).rename(columns={"ID": "tube"})
    for shape in (
        cw.Assays(wide, subject="tube"),
        cw.LongAssays(wide.melt("tube"), "variable", "value", "tube"),
        cw.MarkersAsRows(as_file(wide.set_index("tube").T, tmp_path / "a.csv", index=True)),
    ):
        with pytest.warns(cw.DataWarning, match="no subject's.*'QC'"):
            assert build(biomarkers="*", assays=shape).equals(expected)
    with pytest.raises(ValueError, match=r"no assay column 'id'.*cw.Assays\(table, subject="):
        build(assays=wide)


def test_a_subjects_rows_count_once_where_they_agree(build, study):
    copies = study.loc[[0, 0, 1, 2, 3, 4, 5, 3]].assign(treatment=range(8))
    with pytest.warns(cw.DataWarning, match="8 rows hold 6 subjects"):
        assert build(copies).equals(build())
        with pytest.raises(ValueError, match="11, 14 .* different values of 'treatment'.*cluster="):
            build(copies, covariates=["treatment"])


def test_a_long_tables_flags_and_limits(build, study):
    long = pd.DataFrame(
        {
            "id": [*study["id"], *study["id"][::-1]],
            "test": ["a"] * 6 + ["b"] * 6,
            "result": [0.1, 2, 3, 4, 5, 6, "<LOD", 20, 30, 40, 50, 60],
            "low": ["<LOD"] + [""] * 11,
            "lod": [0.5] * 6 + [7] * 6,
        }
    )
    named = build(
        biomarkers="*", assays=cw.LongAssays(long, "test", "result", flag="low", limit="lod")
    )
    assert named["marker"].values.T.tolist() == [[0.5, 2, 3, 4, 5, 6], [60, 50, 40, 30, 20, 7]]
    assert np.argwhere(named["marker_censoring"].values).tolist() == [[0, 0], [5, 1]]
    roles = [cw.Censored(name, "low", limit="lod") for name in "ab"]
    assert build(biomarkers=roles, assays=cw.LongAssays(long, "test", "result")).identical(named)


def test_one_analyte_in_two_units_is_never_pooled(build, study):
    units = ["mg/dL", "MG/DL", "µmol/L", "mmol/L", "mg/dL", ""]
    long = study[["id"]].assign(test="creat", result=study["bili"], unit=units)
    for options in (
        {"biomarkers": "*", "assays": cw.LongAssays(long, "test", "result")},
        {
            "biomarkers": "*",
            "assays": cw.LongAssays(long.rename(columns={"unit": "u"}), "test", "result", unit="u"),
        },
        {"table": {"bili_unit": units}},
    ):
        with pytest.raises(ValueError, match="mostly in 'mg/dL'.*unit 'µmol/L' in row 2"):
            build(**options)
    build({"bili unit": ["ug/L", "µg/L", "mcg/L"] * 2})


def test_names_of_markers(build, assays):
    long = assays.melt("ID")
    long.loc[0, "variable"] = "NA."
    found = build(biomarkers="*", assays=cw.LongAssays(long, "variable", "value"))
    assert found.identical(build(biomarkers="*", assays=assays))
    with pytest.raises(ValueError, match="1.5 is a measurement, and names no marker"):
        build(assays=cw.MarkersAsRows(pd.DataFrame({11: [1.5], 12: [2], "gene": ["a"]})))
