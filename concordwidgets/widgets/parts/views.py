"""The few widgets that ipywidgets lacks. Their browser halves are in static/."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any

import anywidget
import traitlets

from concordwidgets.widgets.model.jobs import Job


def static(name: str) -> str:
    """The text of a file in static/."""
    return files("concordwidgets.widgets").joinpath("static", name).read_text(encoding="utf-8")


def module(*names: str) -> str:
    """The browser's code for a widget, after the code that all share."""
    return "".join(static(f"{name}.js") for name in ("common", *names))


class View(anywidget.AnyWidget):
    """Shows what Python gives it, and passes the user's actions to `handlers`.

    Jupyter can save traits in the notebook. So whatever may come from single subjects, such as a
    preview, a scatter plot or an error that quotes a cell, is `private` and travels by message.
    """

    content = traitlets.Any(None).tag(sync=True)
    private = traitlets.Bool(True).tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.handlers: dict[str, Callable[..., None]] = {"ready": self._send_shown}
        self.shown: dict[str, Any] | None = None
        self._buffers: list[bytes] = []
        self._dimmed = False
        self.on_msg(self._dispatch)

    def show(self, content: dict[str, Any] | None, *buffers: bytes) -> None:
        if (content, list(buffers)) == (self.shown, self._buffers) and not self._dimmed:
            return
        self.shown, self._buffers, self._dimmed = content, list(buffers), False
        if self.private:
            self._send_shown()
        else:
            self.content = content

    def _send_shown(self) -> None:
        self.send({"content": self.shown}, self._buffers)

    def _dispatch(self, view: "View", message: dict[str, Any], buffers: list[Any]) -> None:
        details = dict(message)
        self.handlers[details.pop("action")](*buffers, **details)


class Pane(View):
    """HTML, in which the caller has escaped users' text."""

    _esm = module("pane")

    def write(self, html: str = "", *picture: bytes) -> None:
        self.show({"html": html} if html else None, *picture)

    def dim(self) -> None:
        """Mark what is on show as out of date, until the next `write`."""
        self.send({"dim": True})
        self._dimmed = True

    @property
    def html(self) -> str:
        return self.shown["html"] if self.shown else ""


class Status(View):
    """Progress of the first of `jobs` that runs, or the first error.

    Every panel has one, so it also brings the style sheet, the care of the keyboard and downloads.
    """

    _esm = module("keyboard", "status")
    _css = static("workbench.css")
    active = True  # That of a hidden panel says nothing, since each message delays the next.

    def __init__(
        self, jobs: Sequence[Job], dimming: int = 1, reword: Callable[[str], str] = str
    ) -> None:
        super().__init__()
        self._reword = reword  # which is done to each error
        self.jobs: list[Job] = []
        self.error, self._dimming = "", jobs[:dimming]
        self.handlers |= {"cancel": self.cancel, "again": self.again}
        self.watch(*jobs)

    def watch(self, *jobs: Job) -> None:
        self.jobs += jobs
        for job in jobs:
            job.observe(self.refresh, ["status", "share", "error"])
        self.refresh()

    def cancel(self) -> None:
        for job in self.jobs:
            job.cancel()

    def again(self) -> None:
        for job in self.jobs:
            if job.status == "cancelled":
                job.again()

    def complain(self, error: str) -> None:
        """Show the error of a user's action, in place of any job's status."""
        self.error = error
        self.refresh()

    def refresh(self, change: Any = None) -> None:
        error = self.error or next((job.error for job in self.jobs if job.error), "")
        busy = [job for job in self.jobs if job.status in ("running", "cancelled")]
        if not (self.active and (error or busy)):
            self.show(None)
        elif error:
            self.show({"status": "failed", "message": self._reword(error)})
        else:
            job = busy[0]
            message = f"{job.label}…" if job.status == "running" else f"{job.label}: cancelled."
            status = {"status": job.status, "message": message, "share": job.share}
            self.show(status | {"stale": job in self._dimming})

    def close(self) -> None:
        if self.comm is not None:
            for job in self.jobs:
                job.unobserve(self.refresh, ["status", "share", "error"])
        super().close()


class Checklist(anywidget.AnyWidget):
    """Any number of choices. `index` lists them in the order in which they were ticked."""

    _esm = module("checklist")
    label = traitlets.Unicode().tag(sync=True)
    help = traitlets.Unicode().tag(sync=True)
    bulk = traitlets.Bool(False).tag(sync=True)
    labels = traitlets.List(traitlets.Unicode()).tag(sync=True)
    short = traitlets.List(traitlets.Unicode()).tag(sync=True)  # the labels, as they are shown
    names = traitlets.List(traitlets.Unicode()).tag(sync=True)  # behind the labels, to search by
    index = traitlets.List(traitlets.Int()).tag(sync=True)
    values: Any = traitlets.List()  # what each label stands for


class Upload(View):
    """A drop zone for a file, which arrives in chunks, and a field for a path."""

    _esm = module("upload")
    label = traitlets.Unicode().tag(sync=True)
    typed = traitlets.Unicode().tag(sync=True)  # the label of a field for a path, if there is one
    accept = traitlets.Unicode().tag(sync=True)

    def clear(self, keep_path: bool) -> None:
        """Remove the error, and the typed path unless that is to be kept."""
        self.show(None)
        if not keep_path:
            self.send({"clear": True})


class ColumnList(View):
    """A file's columns, with their first values and roles."""

    _esm = module("columns")


class MarkerTable(View):
    """The overview's heatmap and forest plot."""

    _esm = module("overview")


class Matrix(View):
    """The matrix of differences, on a canvas."""

    _esm = module("matrix")
    pair = traitlets.List(traitlets.Unicode()).tag(sync=True)
