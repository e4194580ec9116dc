import io
import stat
import subprocess
import sys
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw

VERSION_1 = Path(__file__).with_name("version_1.nc")


def awkward():
    """What version_1.nc holds. That file must never be written again."""
    return xr.Dataset(
        {
            "mg/dL": (("row", "a b"), np.broadcast_to([1.5, np.nan], (3, 2))),
            "flag": ("row", [True, False, True]),
            "count": ("row", np.array([1, 2, 3], np.int8), {"units": "days since surgery"}),
            "scaled": ("row", [1.0, -np.inf, 3], {"scale_factor": 2, "_FillValue": 3.0}),
            "note": ("row", np.array(["", "µg <b>", "=1+1"])),
            "gaps": ("row", np.array(["a", np.nan, "NA"], object)),
            "mixed": ("row", np.array(["", np.nan, 2], object)),
            "when": ("row", np.array(["2020-01-01", "NaT", "1950-06-01"], "M8[ns]")),
            "lasted": ("row", np.array([1, "NaT", 3], "m8[ns]")),
            "grade": ("row", pd.Categorical(["low", "high", "low"], ["low", "high"], True)),
            "scalar": 0.5,
        },
        {"row": np.array(["007", "7", "x"], object), "age group": ("row", [1, 2, 3]), "one": "a"},
        {"none": None, "yes": True, "dict": {"a": [1, (2, 3)], 4: np.inf}, "empty": "", "n": 3},
    )


def assert_same(loaded, saved):
    xr.testing.assert_identical(loaded, saved)
    for name, variable in getattr(saved, "variables", {}).items():
        assert loaded[name].dtype == variable.dtype
    assert [type(x) for x in loaded.attrs.values()] == [type(x) for x in saved.attrs.values()]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.nc"


SAVED = {
    "awkward": awkward,
    "data": cw.examples.pbc,
    "where": lambda: (data := cw.examples.pbc()).where(data["sex"] == "f"),
    "compare": lambda: cw.compare(cw.examples.pbc(), by="sex", horizon=[1000, 2000]),
    "one cell": lambda: cw.compare(cw.examples.pbc()).sel(biomarker="bili", outcome="death"),
    "rank": lambda: cw.rank(cw.examples.pbc()),
    "covariance": lambda: cw.covariance(cw.examples.pbc()),
    "unnamed array": lambda: xr.DataArray(
        [True, False], attrs={"a": np.arange(2), "b": np.int8(1)}
    ),
    "coordinate": lambda: cw.examples.pbc()["sex"],
    "stacked": lambda: cw.examples.pbc()["marker"].stack(cell=["subject", "biomarker"]),
    "bins": lambda: cw.examples.pbc()["marker"].groupby_bins("age", 2).mean(),
    "empty": lambda: cw.examples.pbc().isel(subject=[]),
}


@pytest.mark.parametrize("name", SAVED)
def test_what_is_saved_loads_identical_and_opens_in_plain_xarray(name, path):
    saved = SAVED[name]()
    cw.save(saved, path)
    assert_same(cw.load(path), saved)
    assert xr.load_dataset(path, decode_timedelta=False).attrs["concordwidgets_format"] == 1


def test_plain_xarray_sees_the_values(path):
    cw.save(awkward(), path)
    plain = xr.load_dataset(path, decode_timedelta=False)
    for name in ("flag", "note", "scaled", "count", "when"):
        np.testing.assert_array_equal(plain[name], awkward()[name])
    assert "age_group" in plain.coords and "mg_dL" in plain


def test_version_1_still_loads():
    assert_same(cw.load(VERSION_1), awkward())


def test_other_files_are_refused(path):
    cw.save(awkward(), path)
    with h5netcdf.File(path, "r+") as file:
        file.attrs["concordwidgets_format"] = 2
    with pytest.raises(ValueError, match="format version 2.*Upgrade"):
        cw.load(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(ValueError, match="not a whole file"):
        cw.load(path)
    xr.Dataset({"a": 1}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ValueError, match="not written by cw.save"):
        cw.load(path)


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_save_leaves_the_old_file_whole(path, failure):
    def fail(block):
        raise failure

    cw.save(awkward(), path)
    data = cw.examples.pbc().chunk(biomarker=3)
    data["marker"].data = data["marker"].data.map_blocks(fail, meta=np.empty((0, 0)))
    with pytest.raises(failure):
        cw.save(data, path)
    with pytest.raises(TypeError, match="'a', a set cannot be saved"):
        cw.save(xr.Dataset({"a": ((), 1, {"b": {1}})}), path)
    assert_same(cw.load(path), awkward())
    assert list(path.parent.iterdir()) == [path]


def test_a_table_is_not_overwritten(tmp_path):
    with pytest.raises(ValueError, match="writes netCDF, not a table"):
        cw.save(awkward(), tmp_path / "study.csv")


def test_replacing_a_private_file_keeps_it_private(path):
    path.touch(0o600)
    before = stat.S_IMODE(path.stat().st_mode)
    cw.save(awkward(), path)
    assert stat.S_IMODE(path.stat().st_mode) == before


def test_chunks_and_file_objects(path):
    data = cw.examples.pbc()
    cw.save(data.chunk(biomarker=2), path)
    with cw.load(path, chunks={"biomarker": 3}) as lazy:
        assert lazy["marker"].chunks[1] == (3, 3, 3)
        assert_same(lazy, data)
    file = io.BytesIO()
    cw.save(data, file)
    assert_same(cw.load(file), data)


FULL_DISK = """
import gc, resource, sys
import concordwidgets as cw
data = cw.examples.pbc()
for saved in (data, data.chunk(biomarker=3)):
    for limit in (100, 30_000, 60_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        try:
            cw.save(saved, sys.argv[1])
        except OSError:
            gc.collect()
        else:
            sys.exit("saved")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_write_that_fails_is_an_error_and_no_crash(path):
    cw.save(awkward(), path)
    subprocess.run([sys.executable, "-B", "-c", FULL_DISK, path], check=True)
    assert_same(cw.load(path), awkward())


def test_chunks_are_never_read_from_a_file_that_was_replaced(path):
    data = cw.examples.pbc()
    cw.save(data, path)
    with cw.load(path, chunks={"biomarker": 3}) as lazy:
        pending = lazy["marker"].mean("subject")
        cw.save(lazy.sortby("biomarker"), path)
    with pytest.raises(OSError, match="saved.nc has changed since it was loaded"):
        pending.compute()
    assert_same(cw.load(path), data.sortby("biomarker"))


def test_a_flipped_bit_anywhere_is_detected(tmp_path):
    small = xr.Dataset({"risk": ("subject", [0.1, 0.2])}, attrs={"note": "kept"})
    cw.save(small, tmp_path / "small.nc")
    whole, rng = (tmp_path / "small.nc").read_bytes(), np.random.default_rng(0)
    places = [*rng.integers(0, len(whole), 300), *range(len(whole) - 40, len(whole))]
    places += [whole.index(np.float64(0.2).tobytes()), whole.index(b"kept")]
    for place in places:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        with pytest.raises(ValueError, match="damaged"):
            cw.load(io.BytesIO(damaged))


def test_a_file_that_another_program_changed_is_refused(tmp_path):
    cw.save(xr.Dataset({"risk": ("subject", [0.1, 0.2])}).chunk(), path := tmp_path / "small.nc")
    assert cw.load(path).risk[1] == 0.2
    with h5netcdf.File(path, "r+") as file:
        file["risk"][1] = 0.9
    with pytest.raises(ValueError, match="damaged"):
        cw.load(path)
