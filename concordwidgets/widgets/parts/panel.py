"""What all panels share: the state, a status line, and figures drawn aside."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import ipywidgets

from concordwidgets.output.labels import relabel_quoted
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.model.jobs import PAUSE, Job, Reporter
from concordwidgets.widgets.model.options import CONTROLS
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Controls, Widget, add_classes, flag, release
from concordwidgets.widgets.parts.pictures import render_figure, still_picture
from concordwidgets.widgets.parts.views import Pane, Status


class Panel(ipywidgets.VBox):
    """A part of the workbench, which also works alone.

    Parameters
    ----------
    source : xarray.Dataset, Workbench, State or Panel, optional
        The data; or something whose state to share, so that both stay in step.
    **settings
        As for `explore`.
    """

    framed = False  # whether it is a tab of the workbench
    labelled = True  # whether it shows the labels of the dataset's variables
    dimming = 1  # while one of the first so many of its jobs runs, what it shows is out of date

    def __init__(self, source: Any = None, **settings: Any) -> None:
        shared = source.state if isinstance(source, Panel) else source
        self.state: State = shared if isinstance(shared, State) else State(shared)
        self.active, self._owns_state = True, self.state is not shared
        self.own_jobs: list[Job] = []
        self.tab = next((x for x in self.state.tabs.values() if isinstance(self, x.panel)), None)
        self.name = self.tab.name if self.tab else type(self).__name__
        self.remedies = CONTROLS | dict(self.tab.controls if self.tab else {})
        super().__init__()
        self.add_class("cw").add_class("cw-panel")
        with self.state.lock:
            self.state.update(**settings)
            self.status = Status(self.jobs(), self.dimming, self._show_labels)
            self.controls = Controls(self.state, self.remedies, self.status.complain)
            self.controls.labelled = self.labelled
            if self.tab and (self.tab.request or self.tab.follows):
                self.controls.effect(self.status, lambda: self.state.revision, self._ask)
            self.children = self.build()
            self.state.observe(self.refresh, "revision")
            self.refresh()

    def jobs(self) -> list[Job]:
        """The jobs whose progress and errors the status line shows."""
        scheduler = self.state.scheduler
        if self.tab and self.tab.request:
            return [self.work]
        return [scheduler.analysis, *scheduler.followed_by(self.name)] if self.tab else []

    @property
    def work(self) -> Job:
        """The job that answers this tab's `request`."""
        return self.state.scheduler.own[self.name]

    def _show_labels(self, message: str) -> str:
        """An error quotes each variable by its name, which the controls do not show."""
        labels = self.state.variable_labels.labels if self.labelled else {}
        return relabel_quoted(message, labels)

    def _ask(self, revision: int) -> None:
        self.state.scheduler.ask(self.name)

    def build(self) -> Sequence[Widget]:
        """Make the panel's widgets."""
        raise NotImplementedError

    @property
    def result(self) -> Any:
        """What the panel shows, once pending work has finished."""
        attributes = self.tab.attributes if self.tab else ()
        return getattr(self.state, next(iter(attributes), "result"))

    def refresh(self, change: Any = None) -> None:
        if self.active:
            self.controls.refresh()

    def activate(self, active: bool) -> None:
        """A panel rests while it is hidden, and catches up when it is shown."""
        self.active = self.status.active = active
        self.refresh()
        self.status.refresh()

    def job(self, label: str, watched: bool = False) -> Job:
        """A job of this panel's own. The status line shows one that is `watched`."""
        self.own_jobs.append(job := Job(label, self.state.lock, self.remedies))
        job.observe(self.refresh, ["delivered", "status"])
        if watched:
            self.status.watch(job)
        return job

    def download(self, name: str, content: bytes) -> None:
        """Hand a file to the browser."""
        self.status.send({"download": name}, [content])

    def figure(
        self, name: str, key: Callable[[], Any], chart: Callable[..., str] | None = None
    ) -> Widget:
        """This tab's figure called `name`, drawn on a thread whenever `key` changes.

        A `chart` takes the figure's arguments, and gives it as HTML. It is quick enough to be drawn
        at once, and pauses only after a new analysis.
        """
        job, pane = self.job("Drawing"), add_classes(Pane(), "figure")
        analysis = self.state.scheduler.analysis
        drawn_for = analysis.asked

        def draw(step: Step, pause: float, report: Reporter) -> tuple[Any, ...]:
            time.sleep(pause)
            if chart:
                return (step.call_instead(chart, report),)
            picture, width = render_figure(step, report)
            return markup.picture(name, width), picture

        def ask(current: Any) -> None:
            nonlocal drawn_for
            pause = 0.0 if chart and drawn_for == analysis.asked else PAUSE
            drawn_for = analysis.asked
            step = current and self.state.findings(self.name).figures.get(name)
            job.submit(partial(draw, step, pause)) if step else job.put(None)

        def show(current: Any) -> None:
            if job.status == "running":
                pane.dim() if job.value else pane.write(markup.hint("Drawing…"))
            elif job.value:
                pane.write(*job.value)
            else:
                pane.write(markup.hint(job.error))

        self.controls.effect(pane, key, ask)
        return self.controls.effect(pane, lambda: (job.status, job.delivered), show)

    def close(self) -> None:
        """Release every widget and figure, and the state too if this panel made it."""
        if self.comm is None:
            return
        with self.state.lock:
            self.active = False
            super().close()
            with suppress(ValueError):  # if it failed while being built
                self.state.unobserve(self.refresh, "revision")
            for job in self.own_jobs:
                job.put(None)
            self.status.close()
            release(self)
            self.controls.forget()
            if self._owns_state:
                self.state.close()

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        bundle, metadata = still_picture(self.state, self.name, repr(self))
        return self.view_of() | bundle, metadata

    def view_of(self) -> dict[str, Any]:
        """The live view alone, without the still picture."""
        return super()._repr_mimebundle_()

    def __repr__(self) -> str:
        return f"<concordwidgets {type(self).__name__} panel>"


def code_controls(controls: Controls, help: str, tab: Callable[[], str]) -> tuple[Widget, Pane]:
    """The button "Show code", and the pane in which it shows that of this tab."""
    state, shown = controls.state, flag()

    def html() -> str:
        if not shown.get():
            return ""
        if any(job.pending for job in state.scheduler.jobs_of(tab())):
            return markup.hint("The code will follow when the computation has finished.")
        text = exports.code(state, tab())
        return markup.code(text) if text else markup.hint("There is nothing to repeat yet.")

    return controls.toggle("Show code", help, shown), controls.pane(html)
