"""The figures show the results' numbers, and a result stays true however it is sliced or kept."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw

PBC = cw.examples.pbc().sel(biomarker=["bili", "albumin", "chol"])
ANALYSES = {
    "survival": lambda data: cw.survival(data, cuts={"bili": [1, 3]}),
    "roc": lambda data: cw.roc(data, horizon=1826, specificity=[0.8, 0.9]),
}
SLICES = {
    "one cell": lambda r: r.sel(biomarker="bili", outcome="death"),
    "reversed": lambda r: r.isel(dict.fromkeys(r.dims, slice(None, None, -1))),
    "transposed": lambda r: r.transpose(*list(r.dims)[::-1]),
    "blanked": lambda r: r.where(r["biomarker"] == "bili"),
    "by a number": lambda r: r.sel(outcome="death").where(
        lambda r: r["n"].max(set(r["n"].dims) - {"biomarker"}) > 130
    ),
}


@pytest.fixture(scope="module", params=ANALYSES)
def result(request):
    return ANALYSES[request.param](PBC)


@pytest.mark.parametrize("how", SLICES)
def test_a_slice_tells_the_same(result, how):
    part, plot = SLICES[how](result), getattr(cw.plots, result.attrs["analysis"])
    assert cw.sentence(part, "bili", outcome="death") == cw.sentence(
        result, "bili", outcome="death"
    )
    rows, whole = cw.table(part), cw.table(result)
    assert len(rows) and len(pd.merge(rows, whole)) == len(rows)
    assert len(cw.table(part, journal=True)) == len(rows)
    assert plot(part, outcome="death").axes[0].has_data() or how == "reversed"


def test_saved_and_chunked(result):
    cw.save(result, file := io.BytesIO())
    xr.testing.assert_identical(cw.load(io.BytesIO(file.getvalue())), result)
    xr.testing.assert_identical(ANALYSES[result.attrs["analysis"]](PBC.chunk(biomarker=2)), result)


def test_the_report(result):
    page = cw.report(result).html
    assert "<img" in page and "status 2 counted as the event" in page
    assert ("Blanche P" if result.attrs["analysis"] == "roc" else "Kaplan EL") in page


def test_numbers_at_risk_stand_under_their_times():
    (ax,) = cw.plots.survival(ANALYSES["survival"](PBC), "bili", "death").axes
    time, bili = PBC["response"].sel(outcome="death"), PBC["marker"].sel(biomarker="bili")
    assert ax.get_xlabel() == "Time (years)"
    last_row = ax.texts[-len(ax.get_xticks()) :]
    for text, years in zip(last_row, ax.get_xticks(), strict=True):
        assert text.get_position()[0] == years
        assert text.get_text() == str(int(((time >= 365.25 * years) & (bili >= 3)).sum()))


def test_stacked_shares_are_those_of_the_subjects():
    (ax,) = cw.plots.survival(ANALYSES["survival"](PBC), "bili", "stage").axes
    stage, bili = PBC["response"].sel(outcome="stage"), PBC["marker"].sel(biomarker="bili")
    shares = pd.crosstab(stage.values, np.digitize(bili, [1, 3]), normalize="columns")
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], shares.values.ravel())


def test_names_stay_text():
    data = PBC.assign_coords(biomarker=["$\\bad$", "_b", "<i>"], outcome=["$a$ $\\x", "$\\s$"])
    for name, options in {"survival": {}, "roc": {"horizon": 1826}}.items():
        found = getattr(cw, name)(data.isel(biomarker=[0, 2]), **options)
        assert "<i>" not in cw.report(found).html


def test_a_blanked_marker_is_named_plainly():
    blanked = SLICES["blanked"](ANALYSES["roc"](PBC))
    with pytest.raises(ValueError, match="no longer holds 'chol' on 'death'"):
        cw.sentence(blanked, "chol")
