"""Small versions of the simulations of imputation, with bounds on both sides."""

import numpy as np
import pytest

import concordwidgets as cw
from benchmarks.simulations.imputation import SETTINGS, draw
from benchmarks.simulations.studies import markers_for, study


def test_intervals_cover_where_complete_cases_do_not():
    """Four markers with C = 0.7 are missing mostly among the earliest events."""
    random, covered, errors = np.random.default_rng(0), [], []
    for seed in range(100):
        risk = random.standard_normal(200)
        markers = markers_for(random, risk, [0.7] * 4)
        markers[random.random(markers.shape) < np.where(risk < -0.5, 0.6, 0.15)[:, None]] = np.nan
        imputed = cw.impute(study(markers, np.exp(risk), np.full(200, np.inf)), m=5, seed=seed)
        found = cw.concordance(imputed, direction=1, horizon=None)
        covered.append((found.c_low < 0.7) & (found.c_high > 0.7))
        errors.append([found.c - 0.7, found.c_se, found.unimputed_c - 0.7])
    error, se, unimputed = np.moveaxis(errors, 1, 0)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.033)  # three Monte Carlo errors
    assert np.std(error) / np.sqrt(np.mean(se**2)) == pytest.approx(1, abs=0.11)
    assert abs(error.mean()) < abs(unimputed.mean()) / 2


@pytest.mark.parametrize("name", ["Curved", "U-shaped"])
def test_an_echo_of_an_imputed_covariate_adds_next_to_nothing(name):
    data = draw(np.random.default_rng(0), SETTINGS[name], 6000, timed=True)
    imputed = cw.impute(data, m=2).sel(biomarker=["echo"])
    alone, adjusted = (cw.added_value(imputed, base).coefficient.item() for base in (None, "age"))
    assert abs(adjusted) < alone / 5
