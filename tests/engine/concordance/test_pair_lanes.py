"""Pairs computed eight at a time equal those computed singly, which the n^2 definition checks."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.engine.concordance import pair_lanes, pairs


@pytest.fixture(scope="module")
def awkward_panel():
    random, subjects = np.random.default_rng(5), 140
    risk = random.normal(size=subjects)
    time = np.ceil(10 * random.exponential(size=subjects) * np.exp(-risk))
    end = random.integers(1, 40, subjects)
    markers = risk[:, None] * random.choice([-1, 0, 1], 21) + random.normal(size=(subjects, 21))
    markers[:, :5] = markers[:, :5].round()
    markers[:, 5], markers[:, 6], markers[:, 7] = (
        1.0,
        -time,
        markers[:, 8],
    )  # constant, perfect, copy
    gaps = random.random(markers.shape) < 0.1
    gaps[:, 9] = gaps[:, 10]
    gaps[:, 11], gaps[:, 12] = np.arange(subjects) < 70, np.arange(subjects) >= 68  # two shared
    gaps[:, 13] = (end > 6) & (time > end)  # Its own censoring curve falls early.
    table = pd.DataFrame(np.where(gaps, np.nan, markers)).add_prefix("m")
    names = list(table)
    table = table.assign(
        time=np.minimum(time, end),
        status=np.where(time > end, 0, random.choice([1, 1, 2], subjects)),
        score=np.where(random.random(subjects) < 0.05, np.nan, risk.round(1)),
        weight=random.choice([0, 1, 2.5, 6], subjects),
        site=np.digitize(risk, [-1.5, 0, 1]),
        m14=table["m14"].astype(object).mask(table["m14"] < -1, "<-1"),
    )
    outcomes = {
        "event": cw.TimeToEvent("time", "status", event=1, censored=[0, 2]),
        "competing": cw.TimeToEvent("time", "status", event=1, competing=2),
        "score": "score",
    }
    return cw.dataset(table, names, outcomes, ["weight", "site"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"horizon": 8, "ties": "strict", "variance": "fixed_weights"},
        {"method": "harrell", "direction": 1, "horizon": None},
        {"weights": "weight", "strata": "site"},
        {"versus": ["m3", "m9", "m20"]},
    ],
)
def test_lanes_equal_single_pairs(awkward_panel, options, monkeypatch):
    regular, estimate_strip = [], pair_lanes.estimate_strip

    def counting(*arguments):
        strip = estimate_strip(*arguments)
        regular.extend(strip.regular.ravel())
        return strip

    monkeypatch.setattr(pair_lanes, "estimate_strip", counting)
    in_lanes = cw.compare(awkward_panel, **options)
    assert 0.5 < np.mean(regular) < 1
    monkeypatch.setattr(pairs, "FEWEST_IN_LANES", np.inf)
    xr.testing.assert_allclose(
        in_lanes, cw.compare(awkward_panel, **options), rtol=1e-9, atol=1e-12
    )
