"""What a release saved opens whole, and gives the same tables and predictions, and a report."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import concordwidgets as cw
from tests.released.write import AT, contents
from tests.released.write_models import by_age, liver

ARCHIVES = [zipfile.Path(path) for path in sorted(Path(__file__).parent.glob("*.zip"))]
FILES = {
    ("models/" if "models" in archive.root.filename else "") + file.name: file
    for archive in ARCHIVES
    for file in archive.iterdir()
}
READ = {
    name.removesuffix(".json"): json.loads(file.read_text())
    for name, file in FILES.items()
    if name.endswith(".json")
}
TABLED = [name for name in READ if "table" in READ[name]]


def load(name):
    return cw.load(io.BytesIO(FILES[f"{name}.nc"].read_bytes()))


def assert_holds(now, then, where=()):
    """A later version may add to what it loads, and must keep all the rest."""
    if isinstance(then, dict):
        for key in then:
            assert key in now, (*where, key)
            assert_holds(now[key], then[key], (*where, key))
    else:
        assert json.dumps(now) == json.dumps(then), where


@pytest.mark.parametrize("name", READ)
def test_a_file_opens_whole(name):
    assert_holds(contents(load(name)), READ[name]["contents"])


@pytest.mark.parametrize("name", TABLED)
def test_a_result_gives_its_tables(name):
    result = load(name)
    table = cw.table(result)
    assert READ[name]["table"]
    for column, values in READ[name]["table"].items():
        np.testing.assert_allclose(table[column].astype(float), values, 1e-12, err_msg=column)
    assert len(cw.table(result, journal=True))


@pytest.mark.parametrize("name", [name for name in READ if "prediction" in READ[name]])
def test_a_regression_predicts_as_it_did(name):
    then, now = xr.Dataset.from_dict(READ[name]["prediction"]), cw.predict(load(name), AT)
    assert then["prediction"].notnull().any()
    for variable in then:
        np.testing.assert_allclose(now[variable], then[variable], 1e-9, err_msg=variable)


@pytest.mark.parametrize("name", [name for name in TABLED if name != "influential"])
def test_a_result_gives_a_report(name):
    assert "<table" in cw.report(load(name)).html


@pytest.mark.filterwarnings("ignore:Levels differ")
@pytest.mark.parametrize("name", [name for name in READ if "scored" in READ[name]])
def test_a_model_gives_the_risks_that_it_gave(name):
    cohort = by_age(0) if name.endswith("entry") else liver(0)
    model, then = load(name), READ[name]["scored"]
    now = cw.predict(model, cohort)
    assert np.isfinite(then["risk"]).any()
    for variable, values in then.items():
        np.testing.assert_allclose(now[variable], values, 1e-9, 1e-12, err_msg=variable)

    validated, before = cw.validate(model, cohort), load(name.replace("combine", "validate"))
    # Under competing events, C now ranks by the risk.
    same = [outcome for outcome in model["outcome"].values if outcome != "before transplant"]
    for variable in ("c", "base_c", "expected"):
        ours, theirs = (each[variable].sel(outcome=same) for each in (validated, before))
        np.testing.assert_allclose(ours, theirs, 1e-9, err_msg=variable)


def test_an_old_model_refuses_other_units_and_knows_its_own_subjects():
    model, cohort = load("models/combine"), liver(0)
    with pytest.raises(ValueError, match="other units: 'age'"):
        cw.predict(model, cohort.assign_coords(age=cohort.age * 12))
    with pytest.raises(ValueError, match="fitted to these subjects"):
        cw.validate(model, liver(1))


def test_the_data_give_the_numbers_that_they_gave():
    xr.testing.assert_allclose(
        cw.concordance(load("data"), horizon=None)[["c", "c_se"]].reset_coords(drop=True),
        load("concordance")[["c", "c_se"]].reset_coords(drop=True),
    )


def test_a_comparison_is_still_a_pilot():
    then = load("power_pilot")
    pilot = load("compare_design").sel(outcome="death")
    now = cw.power(pilot, "bilirubin", "chol")
    for name in ("pilot_n", "pilot_delta", "pilot_se", "pilot_horizon", "weights", "cluster"):
        assert now.attrs[name] == then.attrs[name]


def test_no_recorded_horizon_means_the_whole_follow_up():
    now = cw.compare(load("data").sel(outcome=["death", "grade"]), horizon=None)
    told = (cw.methods(each).partition("The software was")[0] for each in (load("compare"), now))
    told_then, told_now = (set(text.split(". ")) for text in told)
    assert told_then <= told_now
