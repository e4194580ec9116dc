"""`explore`: all the panels on one state."""

import weakref
from collections.abc import Sequence
from typing import Any

import ipywidgets
import traitlets
import xarray as xr

from concordwidgets.widgets import exports, host, markup, planning
from concordwidgets.widgets.jobs import Job
from concordwidgets.widgets.panels.base import Panel, still
from concordwidgets.widgets.panels.controls import Widget, attribute, column, row, styled
from concordwidgets.widgets.panels.data import Data
from concordwidgets.widgets.panels.export import Export, code_pane
from concordwidgets.widgets.panels.oakes import Oakes
from concordwidgets.widgets.panels.overview import Overview
from concordwidgets.widgets.panels.pairs import Pairs
from concordwidgets.widgets.panels.power import Power
from concordwidgets.widgets.panels.slicing import Slicing
from concordwidgets.widgets.state import State

TABS: dict[str, type[Panel]] = {
    each.__name__: each for each in (Data, Overview, Pairs, Oakes, Power, Export)
}


class Frame(Panel):
    """The tabs. Each panel is made when it is first opened, and rests while it is hidden."""

    state: "Workbench"
    show_code = False

    def jobs(self) -> list[Job]:
        return []

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.add_class("cw-frame").remove_class("cw-panel")
        self.panels: dict[str, Panel] = {}
        self.slicing, self.body = Slicing(state), column()
        tabs = controls.tie(ipywidgets.ToggleButtons(options=list(TABS)), attribute(state, "tab"))
        code = controls.toggle(
            "Show code", "A cell that repeats this view", attribute(self, "show_code")
        )
        self.code = code_pane(controls, lambda: state.tab if self.show_code else None)
        self.outdated = controls.pane(self._outdated, key=lambda: (state.tab, state.source))
        controls.effect(self.body, lambda: state.tab, self._open)
        return [
            row(styled(tabs, "tabs", "grow"), code, look="bar"),
            self.code,
            self.outdated,
            controls.when(self._is_sliced, self.slicing),
            self.status,
            self.body,
        ]

    def _outdated(self) -> str:
        data = self.panels.get("Data")
        if self.state.tab == "Data" or not (isinstance(data, Data) and data.roles_changed()):
            return ""
        return markup.warnings(
            ["These results are for the earlier roles. Under Data, press Use these roles."]
        )

    def _is_sliced(self) -> bool:
        tab = self.state.tab
        return planning.uses_pilot(self.state) if tab == "Power" else tab != "Data"

    def _open(self, tab: str) -> None:
        for name, panel in self.panels.items():
            panel.active = name == tab
            panel.refresh()
        if tab not in self.panels:
            panel = (
                Data(self.state, paths=self.state.paths) if tab == "Data" else TABS[tab](self.state)
            )
            panel.onward = lambda: setattr(self.state, "tab", "Overview")
            self.panels[tab] = styled(panel, "inside")
            panel.refresh()
            self.body.children += (panel,)
        for name, panel in self.panels.items():
            panel.layout.display = None if name == tab else "none"


class Workbench(State):
    """What `explore` returns: a `State` that shows itself with every panel."""

    tab = traitlets.Enum(list(TABS), "Data")

    def __init__(
        self, data: xr.Dataset | None = None, *, paths: bool | None = None, **settings: Any
    ) -> None:
        self.paths = paths
        self._frame: Frame | None = None
        super().__init__(data, **{"tab": "Data" if data is None else "Overview"} | settings)

    @property
    def widget(self) -> Frame:
        """The workbench as a widget, to place in a layout of your own."""
        with self.lock:
            if self._frame is None or self._frame.comm is None:
                self._frame = Frame(self)
            return self._frame

    @property
    def power(self) -> xr.Dataset | None:
        """The plan of the Power tab, as from `cw.power`; None if it failed."""
        return exports.current(self, "Power").get("study")

    def code(self) -> str:
        """A cell that reproduces the current view, as "Show code" gives."""
        with self.lock:
            exports.current(self, self.tab)
            return exports.code(self, self.tab)

    def close(self) -> None:
        """Stop all work, and release the widgets, the data, the results and any upload."""
        self._close_widget()
        super().close()

    def _close_widget(self) -> None:
        if self._frame is not None:
            self._frame.close()
            self._frame = None

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        bundle, metadata = still(self, "Overview" if self.tab == "Data" else self.tab, repr(self))
        return self.widget.view_of() | bundle, metadata

    def __repr__(self) -> str:
        return "<concordwidgets workbench>"


# For each notebook cell: which of its runs was the last, and the workbenches that it made.
_made_by: dict[str, tuple[str, weakref.WeakSet[Workbench]]] = {}


def explore(
    data: xr.Dataset | None = None, *, paths: bool | None = None, **settings: Any
) -> Workbench:
    """Open the workbench: load data, compare markers, slice, regress and export, by pointing.

    Parameters
    ----------
    data : xarray.Dataset, optional
        From `dataset`; or a result of `compare`, to look through. Without it the workbench opens
        on its Data tab.
    paths : bool, optional
        Whether the Data tab has a field for a path on the kernel's computer. By default it has in
        a notebook, and not in a Voilà app, whose visitors could read the server's files with it.
    **settings
        Where to start: any option of `compare`, and `subgroup`, `markers`, `outcomes`, `outcome`,
        `group`, `marker`, `pair`, `sort`, `only`, `search`, `predictor`, `response`, `covariates`,
        `oakes_method`, `oakes_options`, `family`, `power_options` and `tab`.

    Returns
    -------
    Workbench
        Its `result`, `ranking`, `fit` and `power` are what it shows, once pending work has
        finished. Each setting is an attribute that can be read, set and observed.

    Examples
    --------
    >>> workbench = cw.explore(cw.examples.pbc(), pair=("bili", "albumin"), tab="Pairs")
    >>> workbench.subgroup = {"sex": ["f"], "age": (40, 60)}
    >>> workbench.result.sel(biomarker="bili", versus="albumin", outcome="death")
    """
    workbench = Workbench(data, paths=paths, **settings)
    if running := host.running_cell():
        cell, run = running
        last_run, made = _made_by.get(cell, ("", weakref.WeakSet()))
        if run != last_run:
            # ipywidgets keeps every open widget for ever, and with it the data and the results.
            for earlier in made:
                earlier._close_widget()
            made.clear()
        made.add(workbench)
        _made_by[cell] = run, made
    return workbench
