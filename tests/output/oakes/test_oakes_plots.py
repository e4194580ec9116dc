import numpy as np
import pytest
from numpy.testing import assert_allclose

import concordwidgets as cw


@pytest.fixture(scope="module")
def fit():
    return cw.oakes(cw.examples.pbc(), ["death", "bili"], "albumin", per_subject=True)


def test_arrows_run_from_the_limit_to_the_conditional_mean(fit):
    cell = fit.sel(predictor="death", response="albumin")
    (ax,) = cw.plots.oakes(fit, "death").axes
    censored = cell.isel(subject=(cell["censoring"] == 1).values)
    starts, tips = np.array(ax.collections[0].get_segments()).transpose(1, 2, 0)
    assert_allclose(starts, [censored["predictor_value"], censored["response_value"]])
    assert_allclose(tips, [censored["conditional_mean"], censored["response_value"]])
    for line, name in zip(ax.lines[-2:], ["coefficient", "complete_case_coefficient"], strict=True):
        assert_allclose(np.polyfit(*line.get_data(), 1)[::-1], cell[name])


def test_residuals_are_standardised(fit):
    cell = fit.sel(predictor="bili", response="albumin")
    fitted, scaled = cw.plots.oakes_residuals(cell).axes[0].lines[0].get_data()
    assert_allclose(fitted, cell["fitted"])
    assert scaled @ scaled == pytest.approx(cell["n"] - 2)


@pytest.mark.parametrize("plot", [cw.plots.oakes, cw.plots.oakes_residuals])
def test_failed_fits_odd_names_and_errors(fit, plot):
    data = cw.examples.pbc().sel(biomarker=["bili", "albumin"]).isel(subject=slice(2))
    data = data.assign_coords(biomarker=[r"$\bad{$", "_$x^$"])
    figure = plot(cw.oakes(data, r"$\bad{$", "_$x^$", per_subject=True))
    assert "Too few" in figure.axes[0].get_title("left")
    assert cw.plots.render(figure, dpi=30).startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="predictor=, from 'death' and 'bili'"):
        plot(fit)
    with pytest.raises(ValueError, match="per_subject=True"):
        plot(fit.drop_dims("subject"), "bili")
