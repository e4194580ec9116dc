import io
import itertools
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from PIL import Image

import concordwidgets as cw
from concordwidgets.output import plots


def drawn_text(figure):
    """What a reader sees: mathematics would come out split into glyphs."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        svg = ElementTree.fromstring(plots.render(figure, "svg"))
    return [(node.text or "").strip("\u200b") for node in svg.findall(".//{*}text")]


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def segments(ax):
    """The horizontal intervals, top row first."""
    found = [s for lines in ax.collections for s in lines.get_segments() if len(s)]
    return np.array([s[:, 0] for s in sorted(found, key=lambda s: s[0, 1])])


FIGURES = {
    "forest": lambda d, **k: plots.forest(cw.compare(d), **k),
    "heatmap": lambda d, **k: plots.heatmap(cw.rank(d), **k),
    "pairs": lambda d, **k: plots.pairs(cw.compare(d), "death", **k),
    "ranks": lambda d, **k: plots.ranks(cw.rank(d), "death", **k),
    "differences": lambda d, **k: plots.differences(cw.contrast(d), **k),
    "covariance": lambda d, **k: plots.covariance(cw.covariance(d), outcome="death", **k),
}
FEW_NAMES = {
    "pair": lambda d, *two, **k: plots.pair(cw.compare(d), *two, "death", **k),
    "scatter": lambda d, *two, **k: plots.scatter(d, *two, "death", **k),
    "horizons": lambda d, *two, **k: plots.horizons(cw.compare(d, horizon=[1, 2]), list(two), **k),
}


@pytest.mark.parametrize("kind", FIGURES)
def test_names_stay_text(awkward, names, kind):
    assert set(names) <= set(drawn_text(FIGURES[kind](awkward)))


@pytest.mark.parametrize("kind", FEW_NAMES)
def test_names_stay_text_in_a_pair(awkward, kind):
    two = ("$x$ | [y]", "_low")
    assert set(two) <= set(drawn_text(FEW_NAMES[kind](awkward, *two)))


def test_names_stay_text_in_titles_and_legends(awkward):
    assert {"arm = $A$", "arm = _B"} <= set(drawn_text(plots.forest(cw.compare(awkward, by="arm"))))
    found = cw.influential(awkward, "$a_b", "$x$ | [y]", "death")
    assert "$a_b minus $x$ | [y], death" in " ".join(drawn_text(plots.influential(found)))
    assert "arm=$A$" in drawn_text(plots.censoring(cw.diagnostics(awkward, strata="arm")))


def test_each_draws_on_the_axes_that_it_is_given(pbc):
    figure = Figure(figsize=(20, 15))
    places = iter(figure.subplots(3, 4).flat)
    checks = cw.diagnostics(pbc)
    for draw in [
        *(lambda ax, f=f: f(pbc, ax=ax) for f in FIGURES.values()),
        *(lambda ax, f=f: f(pbc, "bili", "chol", ax=ax) for f in FEW_NAMES.values()),
        lambda ax: plots.censoring(checks, ax=ax),
        lambda ax: plots.weights(checks, "death", ax=ax),
        lambda ax: plots.influential(cw.influential(pbc, "bili", "chol", "death"), ax=ax),
    ]:
        ax = next(places)
        assert draw(ax) is figure
        assert ax.has_data()
    assert (len(figure.axes), figure.legends, *figure.get_size_inches()) == (12, [], 20, 15)


def test_the_forest_puts_each_interval_beside_its_name(compared):
    (ax,) = plots.forest(compared, "death").axes
    assert row_names(ax) == ["bili", "copper", "albumin", "chol"]
    cells = compared.sel(outcome="death", biomarker=row_names(ax))
    np.testing.assert_array_equal(segments(ax).T, [cells["c_low"], cells["c_high"]])
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), cells["c"])


def test_the_best_set_is_filled(pbc):
    result = cw.rank(pbc).sel(outcome="stage")
    (ax,) = plots.forest(result).axes
    filled = np.array(row_names(ax))[ax.lines[0].get_ydata().astype(int)]
    assert set(filled) == set(result["biomarker"][result["in_best_set"]].values)
    assert 0 < len(filled) < 4


def test_the_pair_matrix_is_row_minus_column(compared):
    (ax,) = plots.pairs(compared, "death").axes
    columns = [label.get_text() for label in ax.get_xticklabels()]
    cells = compared.sel(outcome="death", biomarker=row_names(ax), versus=columns)
    np.testing.assert_array_equal(ax.collections[0].get_array(), cells["delta"])
    starred = {text.get_position()[::-1] for text in ax.texts if text.get_text().endswith("*")}
    assert starred == set(zip(*np.nonzero(cells["p_adjusted"].values <= 0.05), strict=True))


def test_the_heatmap_has_one_column_for_an_uncensored_outcome(pbc):
    result = cw.concordance(pbc, horizon=[1000, 2000])
    (ax,) = plots.heatmap(result, sort=False).axes
    columns = [label.get_text() for label in ax.get_xticklabels()]
    assert columns == ["death\nup to 1,000 days", "death\nup to 2,000 days", "stage"]
    expected = result["c"].values.reshape(4, 4)[:, :3]
    np.testing.assert_array_equal(ax.collections[0].get_array(), expected)


def test_differences_sit_beside_their_pairs(compared):
    (ax,) = plots.differences(compared, outcome="death").axes
    assert len(row_names(ax)) == 6
    for name, limits in zip(row_names(ax), segments(ax), strict=True):
        first, second = name.split(" − ")
        cell = compared.sel(outcome="death", biomarker=first, versus=second)
        assert list(limits) == [cell["delta_low"], cell["delta_high"]]


def test_a_pair_states_its_numbers_even_from_a_slice(compared):
    cell = compared.sel(biomarker="bili", versus="chol", outcome="death")
    expected = {"0.761 (0.720 to 0.798)", "0.184 (0.118 to 0.250)", "n = 284"}
    assert expected <= set(drawn_text(plots.pair(cell)))


def test_curves_give_the_numbers_at_risk(pbc):
    times = [3000, 1000, 2000]
    result = cw.compare(pbc, horizon=times)
    (ax,) = plots.horizons(result, "bili", "albumin").axes
    followed = pbc["response"].sel(outcome="death").values
    counts = [str((followed >= time).sum()) for time in sorted(times)]
    assert [text.get_text() for text in ax.texts if text.get_text().isdigit()] == counts
    delta = result["delta"].sel(biomarker="bili", versus="albumin", outcome="death")
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), delta.sortby("horizon"))


def test_a_curve_stops_where_follow_up_does(pbc):
    (ax,) = plots.horizons(cw.concordance(pbc, horizon=[1000, 9000]), "bili").axes
    assert list(ax.lines[0].get_xdata()) == [1000, 4795]


@pytest.mark.parametrize("top", [30, None])
@pytest.mark.parametrize("plot", [plots.forest, plots.heatmap, plots.pairs])
def test_a_wide_panel_stays_legible_and_says_what_it_leaves_out(wide, plot, top):
    figure = plot(wide, outcome="death", top=top)
    assert ("Leading 30 of 200 markers" in drawn_text(figure)) == bool(top)
    assert figure.get_size_inches().max() < 10
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))


def test_long_names_fit_in_the_figure(study):
    long = [f"{'N-terminal natriuretic peptide, ' * 2}{k}{', in pg/mL' * 5}" for k in "abc"]
    result = cw.compare(study(long))
    for plot in (plots.forest, plots.heatmap, plots.pairs, plots.differences):
        figure = plot(result, outcome="death")
        figure.draw_without_rendering()
        assert len(set(row_names(figure.axes[0]))) == 3
        box = figure.get_tightbbox()
        assert (box.p0 >= 0).all()
        assert (box.p1 <= figure.get_size_inches()).all()


def test_formats_and_the_dark_theme(compared, tmp_path):
    figure = plots.forest(compared, "death")
    for ending, start in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
        figure.savefig(tmp_path / f"forest.{ending}")
        assert (tmp_path / f"forest.{ending}").read_bytes().startswith(start)
    pixels = np.asarray(Image.open(io.BytesIO(plots.render(figure, dark=True))))
    assert pixels[0, 0, 3] == 0
    names = pixels[:, : pixels.shape[1] // 12]
    assert names[names[..., 3] == 255][:, :3].min() > 200


def test_a_figure_displays_in_a_notebook(compared):
    shown, _ = DisplayFormatter().format(plots.heatmap(compared))
    assert set(shown) == {"text/plain", "image/png"}


def test_pyplot_is_never_loaded():
    code = (
        "import sys, concordwidgets as cw; cw.report; sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_errors_say_what_to_do(compared):
    with pytest.raises(ValueError, match="cw.rank, not a result of cw.compare"):
        plots.ranks(compared)
    with pytest.raises(ValueError, match="no outcome 'Death'; it has 'death' and 'stage'"):
        plots.forest(compared, "Death")
    with pytest.raises(ValueError, match="outcome="):
        plots.pairs(compared, ax=Figure().add_subplot())
    with pytest.raises(ValueError, match=r"horizon=\["):
        plots.horizons(compared)


def test_rendering_gives_what_saving_does_and_leaves_the_figure_as_it_was(compared):
    figure = plots.forest(compared)
    engine, rendered = figure.get_layout_engine(), plots.render(figure, dpi=50)
    assert (figure.get_layout_engine(), figure.dpi) == (engine, 100)
    plots.forest(compared).savefig(saved := io.BytesIO(), dpi=50)
    np.testing.assert_array_equal(Image.open(io.BytesIO(rendered)), Image.open(saved))


def test_a_legend_hides_no_estimate_on_the_users_axes(compared):
    ax = Figure(layout="constrained").add_subplot()
    plots.differences(compared, ax=ax).draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert 0 <= legend.y0 < legend.y1 <= ax.xaxis.label.get_window_extent().y0
