"""A seeded random walk over the workbench's controls, with files opened, saved and reopened.

After each step, Show code is run. Its results must be the workbench's, and the fresh workbench
that it opens must show the same. `python -m tests.widgets.test_walk 20 200` takes 20 long walks.
"""

import random
import re
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import ipywidgets
import pandas as pd
import xarray as xr

import concordwidgets as cw
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.parts import panel as panel_module
from concordwidgets.widgets.parts.views import Checklist, MarkerTable, Matrix, Pane, Status
from tests.widgets.pointing import opened, press, rest, tick, type_path, visible

COLUMNS = ["time", "status", "age", "sex", "edema", "bili", "albumin", "chol", "protime"]
TYPED = ["", "", "0.1", "0.8", "1", "2", "3.5", "50", "1000", "3 years", "1, 2 years", "soon"]
A_BUG = re.compile(r"\b[A-Z]\w+Error\b|observer failed")


def on_show(workbench):
    """The findings, tables and charts of the open tab, and the bar's count."""
    panel = opened(workbench)
    shown = [workbench.widget.slicing.count.html] if workbench.tab != "Data" else []
    for result in (x for x in visible(panel) if "cw-result" in x._dom_classes):
        views = (x for x in visible(result) if isinstance(x, Pane | MarkerTable | Matrix))
        shown += [view.shown for view in views]
    return shown


def assert_shows_the_same(workbench, other):
    for ours, theirs in zip(on_show(workbench), on_show(other), strict=True):
        assert ours == theirs, f"{str(ours)[:300]}\nis not\n{str(theirs)[:300]}"


def assert_same(first, second):
    if isinstance(first, pd.DataFrame):
        pd.testing.assert_frame_equal(first, second)
    else:
        xr.testing.assert_identical(first, second)


class Walk:
    def __init__(self, seed, folder):
        self.random, self.folder, self.trail = random.Random(seed), folder, []
        table = cw.examples.table("pbc")[COLUMNS]
        for start, name in enumerate("AB"):  # two cohorts in files of one name
            (folder / name).mkdir()
            table.iloc[start::2].to_csv(folder / name / "data.csv", index=False)
        (folder / "broken.xlsx").write_bytes(b"no workbook")
        self.workbench = cw.explore()
        self.open_file("A/data.csv")

    def step(self):
        moves = {self.use_control: 16, self.change_tab: 4, self.open_file: 1, self.reopen: 1}
        (move,) = self.random.choices(list(moves), moves.values())
        self.trail.append(f"{self.workbench.tab}: {move.__name__}")
        move()
        self.check()

    def change_tab(self):
        self.workbench.tab = self.random.choice([x for x in self.workbench.tabs if x != "Data"])

    def open_file(self, name=None):
        name = name or self.random.choice(["A/data.csv", "B/data.csv", "broken.xlsx"])
        self.trail.append(name)
        tab, self.workbench.tab = self.workbench.tab, "Data"
        type_path(data := opened(self.workbench), self.folder / name)
        if data.draft and self.workbench.data is None:
            tick(data, "Event", "2")
            press(data, "Use these roles")
        if data.draft:
            times = pd.read_csv(self.folder / name)["time"].tolist()
            assert self.workbench.data["response"].values[:, 0].tolist() == times
        self.workbench.tab = "Overview" if tab == "Data" else tab

    def reopen(self):
        """Save, restart, look at the other cohort, and open the analysis."""
        before = self.workbench
        before.save(path := self.folder / "analysis.json")
        self.workbench = cw.explore(self.folder / self.random.choice("AB") / "data.csv")
        type_path(opened(self.workbench), path)
        assert self.workbench.chosen() == before.chosen()
        assert self.workbench.data.identical(before.data)
        assert_shows_the_same(self.workbench, before)
        before.close()

    def use_control(self):
        kinds = Checklist | ipywidgets.Dropdown | ipywidgets.Text | ipywidgets.ToggleButton
        kinds |= ipywidgets.Checkbox | ipywidgets.Button | ipywidgets.IntSlider
        frame = self.workbench.widget
        area = self.random.choice([frame.slicing, opened(self.workbench)])
        if not (controls := [x for x in visible(area) if isinstance(x, kinds) and _is_safe(x)]):
            return
        control, choice = self.random.choice(controls), self.random.choice
        if isinstance(control, Checklist):
            places = range(len(control.labels))
            control.index = value = sorted({*control.index} ^ {choice(places)}) if places else []
        elif isinstance(control, ipywidgets.Dropdown):
            control.index = choice(range(len(control.options)))
            value = control.label
        elif isinstance(control, ipywidgets.Button):
            value = control.click()
        elif isinstance(control, ipywidgets.Text):
            control.value = value = choice(TYPED)
        elif isinstance(control, ipywidgets.IntSlider):
            control.value = value = choice(range(control.max + 1))
        else:
            control.value = value = not control.value
        self.trail[-1] += f" {_name(control)} = {value}"

    def check(self):
        workbench = self.workbench
        rest(opened(workbench))
        for status in (x for x in visible(workbench.widget) if isinstance(x, Status) and x.shown):
            assert not A_BUG.search(status.shown["message"]), status.shown["message"]
        steps, _, view = workbench.code().rpartition("\ncw.explore(")
        # The figures are drawn from these results, by the same steps, in tests of their own.
        steps = re.sub(r"^display\(", "lambda: (", steps, flags=re.MULTILINE)
        exec(steps, made := {})
        for name, step in exports.results(workbench, workbench.tab).items():
            assert_same(made[name], step.run())
        fresh = eval(f"cw.explore({view}", made)
        try:
            assert_shows_the_same(workbench, fresh)
        finally:
            fresh.close()


def _name(control):
    return re.sub("^<.*?>|</span>.*", "", getattr(control, "description", "")) or control.label


def _is_safe(control):
    """Downloads and the second cohort's form have tests of their own, and take long."""
    return not _name(control).startswith(("Download", "Validate on"))


def walk(seed, steps, folder):
    with patch.multiple(panel_module, render_figure=lambda step, report: (b"", 0), PAUSE=0):
        walker = Walk(seed, folder)
        try:
            for _ in range(steps):
                walker.step()
        except Exception as error:
            error.add_note("\n".join([f"{walker.workbench.chosen()}", *walker.trail[-6:]]))
            raise
        finally:
            walker.workbench.close()
    return walker.trail


def test_what_is_on_show_is_what_show_code_computes(tmp_path):
    trail = " ".join(walk(0, 60, tmp_path))
    assert "reopen" in trail and "open_file" in trail


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        with tempfile.TemporaryDirectory() as folder:
            walk(seed, int(sys.argv[2]), Path(folder))
            print(f"Walk {seed} passed.")
