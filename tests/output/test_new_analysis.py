"""All output of a new analysis takes one file, such as this, and one entry."""

import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.analysis.provenance import Provenance, add_stamp
from concordwidgets.output import findings, journal
from concordwidgets.output.analyses import PRESENTATIONS
from concordwidgets.output.drawing import style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.presentation import Picture, Presentation, TableForms
from concordwidgets.output.results import rows_of


def correlate(data):
    r = xr.corr(data["marker"], data["response"], "subject")
    return add_stamp(xr.Dataset({"r": r}, attrs=Provenance(analysis="correlate").attrs()), "r")


def tidy(result):
    return rows_of(result, ("outcome", "biomarker"), ["r"], having="r")


def printed(rows, result, digits):
    return journal.assemble(rows, {"r": journal.numbers(rows["r"], digits)}, "Correlations")


def finding(part):
    return f"{findings.opening(part)} the largest r was {tidy(part)['r'].max():.2f}."


@shareable("correlate")
def bars(result, *, ax=None):
    ax, rows = style.axes(ax), tidy(result)
    ax.barh(style.labels(rows["biomarker"]), rows["r"])
    return style.figure_of(ax)


MARKERS = TableForms(tidy, printed)
CORRELATE = Presentation(
    heading="Correlation",
    tables={"markers": MARKERS},
    sentence=findings.of_each_setting(finding),
    methods=lambda result: ["Correlations were linear (A manual)."],
    works={"A manual": "A manual, in full."},
    section=lambda result: [MARKERS.printed(result), Picture("Each r.", bars, result)],
)


def test_one_entry_gives_every_output(pbc, monkeypatch):
    monkeypatch.setitem(PRESENTATIONS, "correlate", CORRELATE)
    result = cw.as_slice(correlate(pbc).sel(outcome="stage"), "adults")
    assert cw.sentence(result) == "For stage (adults), the largest r was 0.27."
    assert cw.table(result, journal=True).iloc[0].tolist() == ["stage", "bili", "0.201"]
    assert cw.methods(result).endswith("\n\nA manual, in full.")
    page = cw.report(result).html
    assert "<img" in page and "Correlations (adults)" in page and "A manual, in full." in page
    with pytest.raises(ValueError, match="cw.correlate, not a result of cw.concordance"):
        bars(cw.concordance(pbc))
