"""Chunked datasets give lazy results that equal the eager ones, on a real cluster too."""

import time

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from scipy import stats

import concordwidgets as cw
from tests.definition import random_sample

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


def refuse_to_compute(*args, **kwargs):
    raise AssertionError("The markers were loaded.")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"correction": None, "missing": "available", "weights": "weights"},
        {"correction": "bh", "missing": "complete", "horizon": [1, 3]},
        {"correction": "maxt", "by": "strata"},
        {"correction": "maxt", "cluster": "cluster", "versus": [5, 0]},
        {"versus": [6, 1], "direction": {2: -1}},
    ],
)
def test_lazy_equals_eager(options):
    features = ["weights", "cluster", "strata", "limits"]
    data = random_sample(0, 200, 7, missing=0.03, features=features).dataset()
    chunked = data.assign(
        data[["marker", "marker_censoring"]].reset_coords(drop=True).chunk(biomarker=3, subject=120)
    )
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = cw.compare(chunked, **options)
    assert lazy.p_adjusted.chunks and lazy.c.chunks
    eager = cw.compare(data, **options)
    assert lazy.drop_vars("note").dtypes == eager.drop_vars("note").dtypes
    xr.testing.assert_allclose(lazy.compute(), eager, rtol=1e-9, atol=1e-14)


def test_from_zarr_to_zarr(tmp_path):
    data = cw.examples.pbc()
    data.assign(marker=data.marker.variable.chunk({"biomarker": 4})).to_zarr(tmp_path / "data.zarr")
    for analysis in (cw.concordance, cw.compare):
        analysis(xr.open_zarr(tmp_path / "data.zarr")).to_zarr(tmp_path / "out.zarr", mode="w")
        xr.testing.assert_allclose(xr.open_zarr(tmp_path / "out.zarr").load(), analysis(data))


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_dataset_larger_than_the_workers_with_one_killed(tmp_path):
    subjects, markers, memory_limit = 20_000, 6_000, 800_000_000
    sample = random_sample(0, subjects, 1)
    score = np.log(sample.time)
    noise = da.random.default_rng(0).standard_normal((markers, subjects), chunks=(200, -1)).T
    data = sample.dataset().drop_vars("marker").assign_coords(biomarker=np.arange(markers))
    data["kind"] = data.kind.astype(object)  # zarr 3 warns of fixed-width text.
    data["marker"] = ("subject", "biomarker"), noise + score[:, None] * 0.02
    assert data.marker.nbytes > memory_limit
    scored = data.assign(response=data.response.copy(data=score[:, None]), event=data.event * 0 + 1)
    scored = scored.assign_coords(kind=("outcome", ["uncensored"]), outcome=["score"])
    scored = scored.assign_coords(biomarker=[f"m{k}" for k in range(markers)])

    with (
        dask.config.set({"temporary-directory": str(tmp_path)}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        lazy = cw.compare(data, versus=[0], correction="bh")
        writing = client.compute(lazy.to_zarr(tmp_path / "out.zarr", compute=False))
        while cluster.scheduler.n_tasks < 200 and not writing.done():
            time.sleep(0.1)
        assert not writing.done()
        cluster.workers[0].process.process._process.kill()
        writing.result()
        fits = cw.oakes(scored, responses=["score"]).compute()

    written = xr.open_zarr(tmp_path / "out.zarr").load()
    some = np.r_[0:100, 5900:6000]
    eager = cw.compare(data.isel(biomarker=some).load(), versus=[0])
    eager = eager.drop_vars(["p_adjusted", "c_p_adjusted"])  # whose families are smaller
    xr.testing.assert_allclose(written.isel(biomarker=some)[list(eager)], eager, rtol=1e-9)
    p = written.p.values.ravel()[1:]
    np.testing.assert_allclose(
        written.p_adjusted.values.ravel()[1:], stats.false_discovery_control(p)
    )
    eager = cw.oakes(scored.isel(biomarker=some).load(), responses=["score"])
    np.testing.assert_allclose(fits.slope.sel(predictor=eager.predictor), eager.slope)
