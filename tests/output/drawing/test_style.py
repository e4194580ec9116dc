"""A figure keeps the house style, and suits the user's own axes."""

import io

import matplotlib
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from concordwidgets.output import plots


def test_figures_ignore_the_users_style_even_when_saved_later(compared):
    def png(figure):
        figure.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()

    expected, made_before = png(plots.forest(compared)), plots.forest(compared)
    dark = {"figure.facecolor": "black", "axes.facecolor": "black", "savefig.facecolor": "black"}
    with matplotlib.rc_context(dark | {"font.family": "serif", "xtick.direction": "in"}):
        assert png(plots.forest(compared)) == expected
        assert png(made_before) == expected
        assert matplotlib.rcParams["axes.facecolor"] == "black"
        plots.forest(compared, "death", ax=(ax := Figure().add_subplot()))
    assert {text.get_color() for text in (*ax.texts, *ax.get_yticklabels())} == {"white"}


def test_a_pdf_has_no_type_3_font(compared):
    plots.forest(compared).savefig(file := io.BytesIO(), format="pdf")
    assert b"/Type3" not in file.getvalue()
    assert b"/FontFile2" in file.getvalue()


def test_a_dark_figure_has_no_white_on_white(pbc, compared):
    left, right = Figure(facecolor="black").subplots(1, 2)
    plots.differences(compared, outcome="death", ax=left)
    plots.scatter(pbc, "bili", "chol", "stage", ax=right)
    assert left.get_legend().get_frame().get_facecolor()[:3] == (0, 0, 0)
    faces = {to_rgba(line.get_markerfacecolor()) for line in left.lines}
    assert to_rgba("black") in faces and to_rgba("white") not in faces  # Hollow must stay hollow.
    (bar,) = right.child_axes
    assert {text.get_color() for text in (bar.yaxis.label, *bar.get_yticklabels())} == {"white"}
