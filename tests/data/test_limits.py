import numpy as np
import pytest

import concordwidgets as cw
from concordwidgets.data.layout import validate
from concordwidgets.data.limits import wrong_side

PBC = cw.examples.table("pbc")


def with_cells(cells, role="x", **options):
    return cw.dataset(PBC.assign(x=cells), [role], ["stage"], **options)


@pytest.mark.parametrize("limit", [1, np.where(PBC["id"] % 2, 0.6, 1.2)])
def test_a_marker_that_was_turned_round_after_its_limits_were_set(limit):
    data = with_cells(PBC["bili"], cw.Censored("x", PBC["bili"] < limit, limit=limit))
    for turned in (-data["marker"], 1 / data["marker"]):
        with pytest.raises(
            ValueError, match="'x' that are marked as below a limit are its highest"
        ):
            validate(data.assign(marker=turned))
        validate(data.assign(marker=turned, marker_censoring=-data["marker_censoring"]))
    validate(data.assign(marker=np.log(data["marker"])))


@pytest.mark.parametrize("subjects, censored, jitter", [(400, 4, 0.1), (60, 12, 0.1), (40, 37, 0)])
def test_a_reversal_with_few_limits_or_few_measurements(subjects, censored, jitter):
    value, below = np.linspace(1, 20, subjects), np.arange(subjects) < censored
    value[below] = value[censored - 1] * np.linspace(1 - jitter, 1 + jitter, censored)
    sides = -below.astype(np.int8)
    assert [wrong_side(x, sides) for x in (value, -value, 1 / value)] == [0, -1, -1]


def test_a_flag_for_the_wrong_side():
    top_coded, flag = PBC["age"].clip(upper=65), PBC["age"] > 65
    with pytest.raises(ValueError, match="65 is flagged as below a limit.*side='right'"):
        with_cells(top_coded, cw.Censored("x", flag))


def test_high_limits_that_the_cells_state_are_believed():
    diluted = PBC["bili"].astype(object).mask(PBC["id"] < 4, "<50")
    validate(with_cells(diluted).isel(subject=slice(100)))


def test_random_censoring_is_not_taken_for_a_reversal():
    rng = np.random.default_rng(0)
    for subjects in (10, 30, 200):
        for scale in np.geomspace(0.1, 30, 200):
            value, limit = rng.exponential(size=(2, subjects)) * [[1], [scale]]
            assert not wrong_side(np.minimum(value, limit), (limit < value).astype(np.int8))


@pytest.mark.parametrize("marker, limit", [("bili", 0.7), ("chol", 200), ("protime", 10)])
def test_a_logged_marker_with_a_limit_that_was_not_logged(marker, limit):
    logged, flag = np.log(PBC[marker]), PBC[marker] < limit
    with pytest.raises(ValueError, match=f"not censored, yet lies far below the limit of {limit}"):
        with_cells(logged, cw.Censored("x", flag, limit=limit))
    with_cells(logged, cw.Censored("x", flag, limit=np.log(limit)))


def test_an_undetected_qpcr_product_lies_above_the_last_cycle(build):
    cells = {"bili": ["21.5", "ND", "30", "Undetermined", "25", "33"]}
    data = build(cells, biomarkers=[cw.Censored("bili", side="right", limit=40)])
    assert data["marker_censoring"].values[:, 0].tolist() == [0, 1, 0, 1, 0, 0]
    for options in ({}, {"limits": {"bili": 40}}):
        with pytest.raises(ValueError, match="side='right'"):
            build(cells, **options)
