import numpy as np
import pandas as pd
import pyreadstat
import pytest

import concordwidgets as cw
from concordwidgets.data.intake import Intake, read_intake
from concordwidgets.data.labels import Labels, read_labels, split_label

WRITE = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}


def test_labels_survive_selection_and_saving_and_names_still_select(build, tmp_path):
    labels = {"bili": "Bilirubin", "death": "Death from any cause", "site": "Centre"}
    data = build(labels=labels, units={"BILI": "µmol/L"})
    chosen = data.where(data.site == "Köln", drop=True).sel(biomarker=["bili"]).isel(subject=[0, 1])
    cw.save(chosen, tmp_path / "a.nc")
    found = read_labels(cw.load(tmp_path / "a.nc"))
    assert found == Labels(labels, {"bili": "µmol/L"})
    assert found.label_with_unit("bili") == "Bilirubin (µmol/L)" and found.label("x") == "x"


@pytest.mark.parametrize("suffix", WRITE)
def test_labels_come_from_the_file_unless_the_user_gives_others(build, study, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    titles = {"bili": "Bilirubin (mg/dL)", "status": "Vital status", "site": "Centre"}
    WRITE[suffix](study.assign(site=[1, 2] * 3), str(path), column_labels=titles)
    expected = Labels({"bili": "Bilirubin", "site": "Centre"}, {"bili": "mg/dL"})
    assert read_labels(build(path)) == read_labels(build(cw.read_table(path))) == expected
    mine = build(path, labels={"site": "", "bili": "Total bilirubin"}, units={"bili": ""})
    assert read_labels(mine) == Labels({"bili": "Total bilirubin"})


def test_no_two_variables_are_shown_alike(build, study):
    study.attrs["variable_labels"] = {"bili": "Albumin (g/dL)", "time": "Albumin (g/L)"}
    found = read_labels(build(study, biomarkers=["bili", "time"]))
    assert found.labels == {"bili": "Albumin (bili)", "time": "Albumin (time)"}
    with pytest.raises(ValueError, match="would all be shown as 'death'"):
        build(labels={"bili": "death"})


def test_a_label_for_no_variable_or_for_categories_is_refused(build):
    with pytest.raises(ValueError, match="Did you mean 'bili'"):
        build(labels={"billi": "Bilirubin"})
    with pytest.raises(TypeError, match="cw.Categories"):
        build(labels={"site": {0: "No", 1: "Yes"}})


@pytest.mark.parametrize(
    "label, parts",
    [
        ("Age (years)", ("Age", "years")),
        ("CRP [mg/L]", ("CRP", "mg/L")),
        ("Sex (0=male, 1=female)", ("Sex", "")),
        ("Smoker (yes/no)", ("Smoker (yes/no)", "")),
        ("Interleukin 6 (IL6)", ("Interleukin 6 (IL6)", "")),
    ],
)
def test_only_a_unit_is_taken_from_the_end_of_a_label(label, parts):
    assert split_label(label) == parts


def test_units_come_from_a_long_assay_table(build, study):
    long = pd.DataFrame({"id": np.tile(study["id"], 2), "test": np.repeat(["crp", "il6"], 6)})
    long = long.assign(result=np.arange(12) / 3, unit=np.repeat(["mg/L", "pg/mL"], 6))
    data = build(biomarkers="*", assays=cw.LongAssays(long, "test", "result"))
    assert read_labels(data).units == {"crp": "mg/L", "il6": "pg/mL"}


def test_the_dataset_records_who_was_left_out_on_reading(build, study, tmp_path):
    pd.concat([study, study[-1:]]).to_csv(tmp_path / "a.csv", index=False)
    assays = pd.DataFrame({"id": [12, 13, 14, 98, 99, 100], "crp": np.arange(6) / 3})
    with pytest.warns(cw.DataWarning):
        data = build(tmp_path / "a.csv", skip=[2], assays=assays)
    left_out = {"skipped on reading": 1, "a further row of the same subject": 1}
    assert read_intake(data.isel(subject=[0])) == Intake(7, 5, left_out, 2, 3)
