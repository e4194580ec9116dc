"""`explore`: all the panels on one state."""

import os
import weakref
from pathlib import Path
from typing import Any

import xarray as xr

from concordwidgets.data.messages import warn
from concordwidgets.runtime.writing import write_bytes
from concordwidgets.widgets.model import exports, host
from concordwidgets.widgets.model.saved import SUFFIX, SavedAnalysis
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.parts.pictures import still_picture
from concordwidgets.widgets.shell.frame import Frame
from concordwidgets.widgets.tabs.data.files import File
from concordwidgets.widgets.tabs.data.loader import Loader

AnyPath = str | os.PathLike[str]


class Workbench(State):
    """What `explore` returns: a `State` that shows itself with every panel."""

    def __init__(
        self,
        data: xr.Dataset | AnyPath | None = None,
        *,
        analysis: AnyPath | None = None,
        paths: bool | None = None,
        **settings: Any,
    ) -> None:
        self._frame: Frame | None = None
        file = File(Path(data).expanduser()) if isinstance(data, str | os.PathLike) else None
        given: Any = None if file else data
        first = {"tab": "Data" if given is None else "Overview"}
        super().__init__(given, **first | ({} if analysis or file else settings))
        loader = self.companion(Loader)
        allowed = loader.paths if paths is None else paths
        loader.paths = True  # The files that Python names are the host's own choice.
        try:
            if analysis or file:
                self._open(loader, file, analysis and Path(analysis).expanduser())
                if loader.waiting and self.data is None:  # It asks the user about the file.
                    loader.waiting.settings |= settings
                else:
                    self.update(**settings)
        finally:
            loader.paths = allowed

    def _open(self, loader: Loader, file: File | None, analysis: Any) -> None:
        with self.lock:
            if analysis:
                stored = SavedAnalysis.load(analysis)
                if self.labels("biomarker"):  # A dataset was given, which takes the file's place.
                    stored.source = {}
                loader.finder.folder = analysis.parent
                loader.reopen(stored, file)
            elif file:
                loader.open(file)
            if error := loader.wait():
                raise ValueError(error)
        if loader.notice:
            warn(loader.notice)

    def save(self, path: AnyPath) -> None:
        """Write the roles, reading options and settings to a .json file, which holds no data."""
        if Path(path).suffix.lower() != SUFFIX:
            raise ValueError(f"The name of a saved analysis must end in {SUFFIX}.")
        with self.lock:
            write_bytes(path, bytes(self.companion(Loader).snapshot()))

    @property
    def widget(self) -> Frame:
        """The workbench as a widget, to place in a layout of your own."""
        with self.lock:
            if self._frame is None or self._frame.comm is None:
                self._frame = Frame(self)
            return self._frame

    def code(self) -> str:
        """A cell that reproduces the current view, as "Show code" gives."""
        with self.lock:
            # The overview's `result` is then the workbench's own, with its pairs.
            self.settle(*(["Overview", "Pairs"] if self.tab == "Overview" else [self.tab]))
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
        bundle, metadata = still_picture(
            self, "Overview" if self.tab == "Data" else self.tab, repr(self)
        )
        return self.widget.view_of() | bundle, metadata

    def __repr__(self) -> str:
        return "<concordwidgets workbench>"


# For each notebook cell: which of its runs was the last, and the workbenches that it made.
_made_by: dict[str, tuple[str, weakref.WeakSet[Workbench]]] = {}


def explore(
    data: xr.Dataset | AnyPath | None = None,
    *,
    analysis: AnyPath | None = None,
    paths: bool | None = None,
    **settings: Any,
) -> Workbench:
    """Open the workbench: load data, compare markers, slice, regress and export, without code.

    Parameters
    ----------
    data : xarray.Dataset or path, optional
        From `dataset`; a result of `compare`, to look through; or a file to open on the Data tab.
    analysis : path, optional
        A file from "Save analysis" or `Workbench.save`. It is restored on `data`, or else on the
        file that it was made with. If that file has changed, the Data tab asks first.
    paths : bool, optional
        Whether the Data tab has a field for a path on the kernel's computer. By default it has in
        a notebook, and not in a Voilà app, whose visitors could read the server's files with it.
    **settings
        Where to start: any option of `compare`, or any other setting that the manual lists, such
        as `subgroup`, `outcome`, `pair` and `tab`.

    Returns
    -------
    Workbench
        Its `result`, `ranking`, `fit`, `model` and the like are what it shows, once pending work
        has finished. Each setting is an attribute that can be read, set and observed.

    Examples
    --------
    >>> workbench = cw.explore(cw.examples.pbc(), pair=("bili", "albumin"), tab="Pairs")
    >>> workbench.subgroup = {"sex": ["f"], "age": (40, 60)}
    >>> workbench.result.sel(biomarker="bili", versus="albumin", outcome="death")
    """
    workbench = Workbench(data, analysis=analysis, paths=paths, **settings)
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
