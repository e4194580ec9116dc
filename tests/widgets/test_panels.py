"""The panels without a browser: their controls are set as the front end would set them."""

import gc
import io
import json
import subprocess
import sys
import weakref

import ipywidgets
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from ipywidgets.widgets.widget import _instances as open_widgets

import concordwidgets as cw
from concordwidgets.widgets.tabs import TABS
from concordwidgets.widgets.tabs.pairs.panel import NO_VALUE
from tests.widgets.pointing import choose, control, rest, type_path, upload


@pytest.mark.parametrize("name", [*(tab.panel.__name__ for tab in TABS.values()), "Slicing"])
@pytest.mark.parametrize("with_data", [True, False])
def test_each_panel_works_alone_and_closing_releases_it(pbc, name, with_data):
    before = set(open_widgets)
    panel = getattr(cw.widgets, name)(pbc if with_data else None)
    bundle, _ = panel._repr_mimebundle_()
    assert bundle["text/plain"] == f"<concordwidgets {name} panel>"
    assert bundle["image/png"].startswith(b"\x89PNG")
    rest(panel)
    assert panel.status.shown is None
    assert [job.error for job in panel.own_jobs if job.error] == []
    assert (panel.result is not None) == (
        with_data and name not in ("Combine", "Regression") or name == "Power"
    )
    panel.close()
    assert set(open_widgets) == before


def test_closing_the_workbench_releases_widgets_and_results(pbc):
    before = set(open_widgets)
    workbench = cw.explore(pbc)
    for tab in TABS:
        workbench.tab = tab
        rest(workbench.widget.panels[tab])
    for drawer in ("Markers and outcomes", "Subgroup", "Method and design"):
        control(workbench.widget, drawer).value = True
    result = weakref.ref(workbench.result)
    workbench.close()
    gc.collect()
    assert set(open_widgets) == before
    assert result() is None


def test_the_still_picture_is_the_same_each_time_and_nothing_is_printed(explore, pbc, capfd):
    data = pbc.assign_coords(biomarker=["胆红素", *pbc.biomarker.values[1:]])  # not in the font
    first, second = (explore(data)._repr_mimebundle_()[0] for _ in range(2))
    assert first["text/plain"] == "<concordwidgets workbench>"
    assert (
        first["image/png"] == second["image/png"] != explore()._repr_mimebundle_()[0]["image/png"]
    )
    assert "application/vnd.jupyter.widget-view+json" in first
    assert capfd.readouterr() == ("", "")


def test_importing_the_package_loads_no_widgets():
    code = "import sys, concordwidgets; sys.exit('ipywidgets' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_panels_share_a_state(pbc):
    slicing = cw.widgets.Slicing(pbc)
    overview = cw.widgets.Overview(slicing)
    choose(slicing, "Outcome", "stage")
    rest(overview)
    assert "For stage, bili" in overview.summary.html
    overview.close(), slicing.close()


def test_the_overview_draws_the_result(explore, pbc):
    workbench = explore(pbc, by="sex", horizon=100, sort="name")
    panel = workbench.widget.panels["Overview"]
    content, ranking = (workbench.settle(), panel.table.content)[1], workbench.ranking
    ranking = ranking.sel(biomarker=content["markers"]).transpose("biomarker", "outcome", "group")
    np.testing.assert_allclose(np.frombuffer(content["c"]), ranking.c.values.ravel(), atol=5.1e-4)
    flags = np.frombuffer(content["flags"], np.uint8)
    np.testing.assert_array_equal(flags & 1, ranking.in_best_set.values.ravel())
    assert "on death, sex = m: No events" in panel.remarks.html


def test_the_matrix_draws_the_result(explore, pbc):
    workbench = explore(pbc, tab="Pairs", outcome="stage", markers=["chol", "bili", "ast"])
    panel, result = workbench.widget.panels["Pairs"], workbench.result
    content = panel.matrix.content
    assert content["rows"] == content["columns"] == ["bili", "ast", "chol"]
    cells = result.sel(outcome="stage", biomarker=content["rows"], versus=content["columns"])
    codes, apart = np.frombuffer(content["cells"], "<i2").reshape(3, 3), ~np.eye(3, dtype=bool)
    np.testing.assert_allclose((codes >> 1)[apart] / 1000, cells.delta.values[apart], atol=5e-4)
    np.testing.assert_array_equal(codes & 1, cells.p_adjusted <= 0.05)
    assert (codes.diagonal() == NO_VALUE).all()


def test_an_error_is_shown_and_the_old_picture_goes(explore, pbc):
    workbench = explore(pbc, tab="Pairs")
    panel = workbench.widget.panels["Pairs"]
    rest(panel)
    assert all("<svg" in figure.html for figure in panel.figures)
    workbench.update(method="harrell", censoring_by="sex")
    rest(panel)
    assert "Harrell" in panel.status.shown["message"]
    assert panel.matrix.content is None
    assert [pane.html for pane in (panel.card, *panel.figures)] == [""] * 3


def test_slicing_controls(explore):
    workbench = explore(cw.examples.rotterdam())
    slicing = workbench.widget.slicing
    control(slicing, "Up to time").value = "1826"
    control(slicing, "Horizon").value = control(slicing, "Horizon").value  # the browser's echo
    assert workbench.horizon == {"recurrence": 1826}
    control(slicing, "Up to time").value = "soon"
    assert "is not a time" in control(slicing, "Up to time").description
    assert control(slicing, "Up to time").value == "1826"
    control(slicing, "Horizon").value = control(slicing, "Horizon").max
    assert workbench.horizon == {"recurrence": None}
    assert "is not a time" not in control(slicing, "Up to time").description
    choose(slicing, "Follow-up", "Automatic")
    assert workbench.horizon == "auto"

    control(slicing, "Subgroup").value = True
    choose(slicing, "Keep subjects by", "age")
    control(slicing, "Add condition").click()
    control(slicing, "From").value = "40.05"
    control(slicing, "age").value = (control(slicing, "age").lower, 110)
    assert workbench.subgroup == {"age": (40.05, 60.3)}
    workbench.settle()
    assert (
        f"n = {cw.examples.table('rotterdam').age.between(41, 60).sum():,} of" in slicing.count.html
    )


def test_power_from_assumed_values_and_an_unreachable_target(explore, pbc):
    panel = explore(pbc, tab="Power").widget.panels["Power"]
    choose(panel, "Plan from", "Assumed values")
    control(panel, "C of one marker").value = "0.8"
    expected = cw.power(c=[0.8, 0.7], correlation=0.5, censored=0.3)
    xr.testing.assert_identical(panel.result, expected)
    assert f"{int(expected.n)} subjects" in panel.summary.html
    control(panel, "C of one marker").value = "0.7"
    assert panel.result is None and panel.status.shown["status"] == "failed"


def test_every_download(explore, pbc, tmp_path):
    workbench = explore(pbc, tab="Export", markers=["bili", "chol", "ast"], pair=("bili", "ast"))
    assert workbench.fit is not None and workbench.power is not None
    panel, files = workbench.widget.panels["Export"], {}
    panel.download = files.__setitem__
    rest(panel)

    def download(what):
        control(panel, f"Download {what}").click()
        rest(panel)
        assert panel.status.shown is None

    control(panel, "As a journal prints it").value = False
    choose(panel, "Figure format", "SVG")
    choose(panel, "Report format", "HTML")
    for kind in ("Table", "Figure"):
        for option, _ in control(panel, kind).options:
            choose(panel, kind, option)
            download(kind.lower())
    # A download waits for the work that this starts.
    workbench.update(horizon=2000, subgroup={"sex": ["f"]})
    download("result"), download("report")
    assert sum(name.endswith(".svg") for name in files) == 10
    assert sum(name.endswith(".csv") for name in files) == 7
    assert len(pd.read_csv(io.BytesIO(files["result_pairs.csv"]))) == 6
    assert b"Biomarker report (sex: f)" in files["report.html"]
    assert b"2,000" in files["report.html"] and b"albumin" not in files["result_markers.csv"]
    (tmp_path / "result.nc").write_bytes(files["result.nc"])
    xr.testing.assert_equal(
        cw.load(tmp_path / "result.nc")[list(workbench.result)], workbench.result
    )


def test_subjects_reach_no_trait_even_through_warnings_and_errors(explore, capfd):
    table = (
        cw.examples.table("rotterdam").iloc[::15].assign(pid=lambda t: "SECRET" + t.pid.astype(str))
    )
    table.loc[15, ["death", "age"]] = None
    workbench = explore()
    panel = workbench.widget.panels["Data"]
    upload(panel, table.to_csv(index=False).encode())
    assert "SECRET1" in json.dumps(panel.columns.shown)
    control(panel, "Use these roles").click()
    rest(panel)
    assert panel.building_status.shown is None
    assert "a time but no status" in panel.warnings.html
    upload(panel, table.assign(nodes=["SECRET", *table.nodes[1:]]))
    assert "SECRET" in panel.answers.html
    assert "SECRET" not in repr(ipywidgets.Widget.get_manager_state())
    workbench.update(tab="Overview", weights="age")
    assert "SECRET" in workbench.error
    assert "SECRET" in workbench.widget.panels["Overview"].status.shown["message"]
    assert "SECRET" not in repr(ipywidgets.Widget.get_manager_state())
    assert capfd.readouterr() == ("", "")


def test_a_path_a_sheet_and_a_saved_file(explore, pbc, tmp_path):
    workbench = explore()
    panel = workbench.widget.panels["Data"]

    def open_(path):
        type_path(panel, f'"{path}"')

    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for name in ("pbc", "rotterdam"):
            cw.examples.table(name).head(60).to_excel(book, sheet_name=name, index=False)
    open_(tmp_path / "two.xlsx")
    choose(panel, "Sheet", "rotterdam")
    rest(panel)
    assert "nodes" in panel.draft.roles
    cw.save(pbc, tmp_path / "pbc.nc")
    open_(tmp_path / "pbc.nc")
    xr.testing.assert_identical(workbench.data, pbc)


def test_an_app_reads_no_file_of_its_server_unless_the_host_allows(
    explore, pbc, monkeypatch, tmp_path
):
    monkeypatch.setenv("VOILA_PREHEAT", "False")
    closed, opened = (explore(**given).widget.panels["Data"] for given in ({}, {"paths": True}))
    assert opened.upload.typed and not closed.upload.typed
    cw.save(pbc, tmp_path / "pbc.nc")
    type_path(closed, tmp_path / "pbc.nc")
    assert closed.state.data is None
    upload(closed, (tmp_path / "pbc.nc").read_bytes(), "pbc.nc")
    assert "not saved .nc files" in closed.upload.shown["error"]


def test_python_exits_cleanly_while_figures_are_being_drawn():
    code = "import time, concordwidgets as cw\n"
    code += "bar = cw.widgets.Slicing(cw.examples.pbc()); cw.widgets.Overview(bar)\n"
    code += "cw.widgets.Pairs(bar).result; time.sleep(0.3)"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, b"")
