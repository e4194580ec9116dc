"""The quick path for linear panels gives what the general path gives."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.analysis.oakes import models


def awkward_panel(seed):
    """Markers with gaps, ties, limits of every kind, few carriers and no variation."""
    random, n = np.random.default_rng(seed), 120
    x = random.lognormal(size=(12, n))
    x[1], x[2], x[3] = x[1].round() + 1, 1 + (np.arange(n) < 3), 2.0
    limit = np.zeros(x.shape)
    limit[4], limit[5], limit[6] = 0.7, random.choice([0.3, 0.8], n), 3.5
    x[7:][random.random((5, n)) < np.array([0.02, 0.1, 0.5, 0.8, 0.99])[:, None]] = np.nan
    table = pd.DataFrame(np.maximum(x, limit).T).add_prefix("x")
    table = table.join(pd.DataFrame((x < limit).T).add_prefix("under"))
    table["y"], table["exact"] = x[0] + random.normal(size=n), 2 * table["x1"]
    table["gappy"] = np.where(random.random(n) < 0.2, np.nan, 1e6 + random.normal(size=n))
    table["age"] = np.where(random.random(n) < 0.05, np.nan, random.normal(60, 9, n))
    table["site"] = random.permutation(["a"] * 15 + ["b"] * 45 + ["c"] * 60)
    markers = [cw.Censored(f"x{k}", f"under{k}") for k in range(12)]
    end = random.exponential(3, n)
    table["x12"], table["over"] = np.minimum(x[8], end).round(1) + 0.1, x[8] > end
    markers.append(cw.Censored("x12", "over", side="right"))
    return cw.dataset(table, markers, ["y", "gappy", "exact"], ["age", "site"])


@pytest.mark.filterwarnings("ignore::concordwidgets.DataWarning")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"errors": "model", "transform": "log"},
        {"covariates": ["age", "site"], "transform": "log2"},
        {"covariates": ["site", "x4"], "errors": "model"},
        {"covariates": "age", "method": "complete_case"},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_both_paths_agree(monkeypatch, options, seed):
    data, general, fit_all = awkward_panel(seed), [], models.OakesModel.fit_all

    def count(model, *arguments):
        general.append(model.names[0])
        return fit_all(model, *arguments)

    monkeypatch.setattr(models.OakesModel, "fit_all", count)
    quick = cw.oakes(data, **options)
    assert len(general) > 3 and "x0" not in general
    assert "covariates" in options or not {"x5", "x12"} & set(general)
    slow = cw.oakes(data, per_subject=True, **options).drop_dims("subject")
    xr.testing.assert_allclose(quick, slow, rtol=1e-6, atol=1e-12)
