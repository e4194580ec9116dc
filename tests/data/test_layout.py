import subprocess
import sys

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import concordwidgets as cw
from concordwidgets.data.layout import covariate, covariate_names, validate


@pytest.fixture
def data(build):
    return build(
        {"crp": ["<1", "2", "3", "4", "5", "6"], "age group": ["old", None, "young"] * 2},
        biomarkers=["bili", "crp"],
        outcomes={"death": cw.TimeToEvent("time", "status"), "score": "time"},
        covariates=["site", "age group"],
    )


def hand_built(**changes):
    variables = {
        "marker": (("biomarker", "subject"), [[1, 2, 3]]),
        "response": (("subject", "outcome"), [[1, 4], [2, 5], [3, 6]]),
        "event": (("subject", "outcome"), [[True, True], [False, True], [True, True]]),
        "age": ("subject", [50, 60, 70]),
    }
    return xr.Dataset({**variables, **changes})


def test_a_hand_built_dataset_is_completed_and_left_unchanged():
    given = hand_built()
    data = validate(given)
    assert list(data["kind"].values) == ["time to event", "uncensored"]
    assert data["marker"].dims == ("subject", "biomarker") and data["marker"].dtype == float
    assert covariate_names(data) == ["age"]
    assert given.identical(hand_built()) and validate(data) is data


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"event": (("subject", "outcome"), [[1, 1], [3, 1], [1, 1]])}, "0, 1 or 2.*subjects 1"),
        ({"event": (("subject", "outcome"), [[1, 1], [np.nan, 1], [1, 1]])}, "no 'event' code"),
        ({"response": (("subject", "outcome"), [[1, 4], [2, 5], [-3, 6]])}, "negative.*subjects 2"),
        ({"subject": ["a", "b", "a"]}, "repeated: 'a'"),
        ({"kind": ("outcome", ["uncensored"] * 2)}, "uncensored but has an 'event'"),
        ({"kind": ("outcome", ["survival"] * 2)}, "'kind' must be"),
        ({"marker": (("subject", "biomarker"), [["<1"], ["2"], ["3"]])}, "must hold numbers"),
    ],
)
def test_faults_of_a_hand_built_dataset(changes, message):
    with pytest.raises(ValueError, match=message):
        validate(hand_built(**changes))


def test_what_is_no_dataset(study, data):
    with pytest.raises(TypeError, match="cw.dataset"):
        validate(study)
    with pytest.raises(ValueError, match="no variable 'response'"):
        validate(data.drop_vars("response"))
    with pytest.raises(ValueError, match="no subjects"):
        validate(data.isel(subject=[]))
    with pytest.raises(ValueError, match="vary by subject alone"):
        validate(data.where(data["marker"] > 1))


def test_where_sel_and_groupby(data):
    chosen = data["site"] == "Köln"
    expected = data.sel(subject=[12, 14, 15])
    assert validate(data.where(chosen, drop=True)).equals(expected)
    assert validate(dict(data.groupby("site"))["Köln"]).equals(expected)
    assert [name for name, _ in data.groupby("age_group")] == ["old", "young"]
    assert cw.describe(data.where(chosen)).equals(cw.describe(expected))
    one = validate(data.sel(outcome="death", biomarker="crp"))
    assert one.equals(data.sel(outcome=["death"], biomarker=["crp"]))


def test_chunked_markers_are_not_loaded(data):
    def fail():
        raise AssertionError("loaded")

    lazy = data.chunk(biomarker=1)
    lazy["marker"].data = dask.array.from_delayed(dask.delayed(fail)(), (6, 2), float)
    checked = validate(lazy.sel(outcome="death"))
    assert checked["marker"].chunks and checked["response"].chunks is None


@pytest.mark.filterwarnings("ignore:.*dask array with dtype=object")  # the text coordinates
@pytest.mark.filterwarnings("ignore:.*not part in the Zarr format 3")  # before zarr 3.1
def test_zarr(data, tmp_path):
    data.chunk(biomarker=1).to_zarr(tmp_path / "data.zarr", consolidated=False)
    back = validate(xr.open_zarr(tmp_path / "data.zarr", consolidated=False))
    assert back["marker"].chunks
    assert sorted(covariate_names(back)) == ["age group", "site"]
    assert_array_equal(pd.isna(covariate(back, "age group")), [False, True, False] * 2)
    assert cw.describe(back).sort_index().equals(cw.describe(data).sort_index())  # zarr sorts names
    assert cw.compare(back).compute()["delta"].equals(cw.compare(data)["delta"])


def test_examples_have_their_published_counts():
    pbc, rotterdam, flchain = (
        cw.describe(example())
        for example in (cw.examples.pbc, cw.examples.rotterdam, cw.examples.flchain)
    )
    assert pbc.loc["death", ["n", "events"]].tolist() == [418, 161]
    assert pbc.loc["chol", ["n", "missing"]].tolist() == [284, 134]
    assert rotterdam.loc[["recurrence", "death"], "events"].tolist() == [1518, 1272]
    assert flchain.loc["death", ["n", "events"]].tolist() == [7874, 2169]
    assert cw.describe(cw.examples.gbsg()).loc["recurrence or death", ["n", "events"]].tolist() == [
        686,
        299,
    ]
    assert cw.describe(cw.examples.mgus2()).loc[["progression", "death"], "events"].tolist() == [
        115,
        963,
    ]


def test_describe(data):
    described = cw.describe(data)
    assert described.loc["bili", ["n", "missing", "min", "max"]].tolist() == [5, 1, 0.25, 1234.5]
    assert described.loc["crp", ["below_limit", "above_limit"]].tolist() == [1, 0]
    assert described.loc["death", ["events", "competing", "censored"]].tolist() == [3, 0, 3]
    # Censorings at 4 (5 at risk) and 9 (2 at risk) take the curve to 0.8 and then 0.4.
    assert described.loc["death", "median_follow_up"] == 9
    assert pd.isna(described.loc["score", "events"])


def test_a_dataframe_needs_no_file_library():
    check = (
        "import sys, concordwidgets as cw; cw.examples.pbc();"
        "assert not {'chardet', 'clevercsv', 'python_calamine', 'pyreadstat'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_status_under_another_name_is_not_passed_over():
    data = cw.examples.pbc().drop_vars("kind").rename(event="status")
    with pytest.raises(ValueError, match="has 'status' but no 'event'"):
        cw.describe(data)


def test_a_derived_covariate_does_not_replace_its_source():
    data = cw.examples.pbc()
    derived = data.assign_coords(older=data.age > 50)
    assert_array_equal(covariate(derived, "age"), data.age)
    assert_array_equal(covariate(derived, "older"), data.age > 50)
