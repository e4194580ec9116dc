"""Small and awkward cohorts: every cell has sound numbers or a note, and nothing else is raised."""

import numpy as np
import pytest

import concordwidgets as cw
from benchmarks.simulations.cohorts import KINDS, study


def awkward(rng, n):
    data = study(rng, rng.choice(KINDS), n, rng.choice([0, 0.5, 4], 4), tied=rng.random() < 0.5)
    marker = data.marker.values
    marker[:, 1] = marker[:, 1].round()
    marker[rng.random(marker.shape) < rng.choice([0, 0.1, 0.7])] = np.nan
    marker[0, 2] = rng.choice([np.inf, 1e12, 0])
    side = -((marker < 0.6) & (rng.random(marker.shape) < 0.5)).astype(np.int8)
    marker[side < 0] = 0.6
    return data.assign(marker_censoring=(data.marker.dims, side)).assign_coords(
        w=("subject", rng.lognormal(size=n)),
        site=("subject", np.arange(n) % 6),
        stage=("subject", rng.choice(["I", "II", "III"], n, p=[0.1, 0.5, 0.4])),
    )


def options(rng):
    bases = [None, "male", ["age", "male"], ["age", "stage"], ["m0"]]
    designs = [{}, {}, {"weights": "w"}, {"cluster": "site"}, {"horizon": 0.3}]
    return {"base": bases[rng.integers(5)], "progress": False, **designs[rng.integers(5)]}


@pytest.mark.parametrize("seed", range(12))
def test_added_value_is_ordered_or_explained(seed):
    rng = np.random.default_rng(seed)
    data, extra = awkward(rng, rng.choice([8, 25, 80])), [{}, {"strata": "male"}, {"versus": "m1"}]
    transform = rng.choice(["normal", None])
    result = cw.added_value(data, transform=transform, **options(rng), **extra[seed % 3])
    whole = result[["p", "gain_low", "gain_high", "gain_corrected"]].to_dataarray().notnull()
    assert (whole.all("variable") | (result.note != "")).all()
    assert not (result.gain_low > result.gain_corrected).any()
    assert not ((result.gain_corrected > result.gain) | (result.gain > result.gain_high)).any()
    assert cw.sentence(result) and len(cw.table(result, journal=True)) == 4


@pytest.mark.parametrize("seed", range(6))
def test_a_combined_score_is_finite_or_explained(seed):
    rng = np.random.default_rng(seed)
    data = awkward(rng, rng.choice([30, 60, 160]))
    first, second = (
        data.isel(subject=slice(k, None, 2)).assign_coords(site=lambda d: d.subject // 2 % 6)
        for k in (0, 1)
    )
    chosen = options(rng)
    model = cw.combine(first, keep=2, folds=3, repeats=1, penalty=[0, "auto"][seed % 2], **chosen)
    assert np.isfinite(model.gain_low).item() or model.note.item()
    if chosen.pop("base") != ["age", "stage"]:  # which may have a category that is new
        result = cw.validate(model, second, **chosen)
        assert (
            np.isfinite(result.gain_low + result.slope + result.brier).item() or result.note.item()
        )
        assert cw.sentence(result)


def test_round_off_is_not_tested():
    data = study(np.random.default_rng(0), "score", 50)
    cases = {"one value only": 1.0, "gives the outcome exactly": data.age + 3 * data.male}
    for words, outcome in cases.items():
        result = cw.added_value(data.assign(response=0 * data.response + outcome), ["age", "male"])
        assert result.p.isnull().all() and words in result.note.values[0, 0]
