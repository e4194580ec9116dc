"""What all panels share: the state, a status line, figures drawn aside, and a still picture."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import ipywidgets

from concordwidgets.output.drawing import style
from concordwidgets.output.drawing.panels import notice
from concordwidgets.widgets import exports, markup, regression
from concordwidgets.widgets.jobs import Job, Report
from concordwidgets.widgets.panels.controls import Controls, Widget, release
from concordwidgets.widgets.quiet import heard
from concordwidgets.widgets.selection import timed_outcomes
from concordwidgets.widgets.state import State
from concordwidgets.widgets.steps import Step
from concordwidgets.widgets.views import Pane, Status

PAUSE_BEFORE_DRAWING = 0.15  # seconds, in which a dragged slider asks for another figure
MOST_VALUES_WAITED_FOR = 1_000_000
MOST_ROWS_IN_STILL = 20
# A still picture is saved with the notebook, so it must be one that shows no single subject.
_WITHOUT_SUBJECTS = ("Forest plot", "Matrix of differences", "Power curve")

drawing = threading.Lock()


def drawn(step: Step, report: Report, format: str = "png") -> tuple[bytes, float]:
    """A figure as a file, with its width in pixels."""
    for needed in step.needs:
        needed.run(report)
    with drawing, heard():  # matplotlib's text layout is not safe on several threads
        report(0.0)
        figure = step.compute(report)
        return style.render(figure, format), figure.get_figwidth() * style.SCREEN_DPI


def still(state: State, tab: str, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A picture and a fixed text, for those who read the notebook without a kernel."""
    data = state.data
    if data is None or data["marker"].size <= MOST_VALUES_WAITED_FOR:
        # With many markers and missing values even a small study is slow, and must not block.
        patience = None if len(state.labels("biomarker")) <= 30 else 3.0
        for job in (state.analysis, state.best_sets, state.fitting, state.planning):
            job.wait(patience)
            exports.ask(state, tab)
    with state.lock:
        figures = exports.figures(state, tab, top=MOST_ROWS_IN_STILL)
        fits = state.fitting.value if tab == "Oakes" else None
    step = next((figures[name] for name in _WITHOUT_SUBJECTS if name in figures), _PLACEHOLDER)
    if fits:
        step = _words(regression.finding(regression.cell_of(fits.chosen), timed_outcomes(data)))
    try:
        picture, width = drawn(step, lambda share: None)
    except ValueError:  # such as too many groups to draw, which must not cost the live view
        picture, width = drawn(_PLACEHOLDER, lambda share: None)
    return {"text/plain": text, "image/png": picture}, {"image/png": {"width": round(width)}}


def _words(text: str) -> Step:
    def draw(report: Report) -> Any:
        ax = style.axes(None, 4.5, 0.6 + 0.16 * len(text) / 35)
        ax.set_axis_off()
        notice(ax, style.literal(text))
        return style.figure_of(ax)

    return Step("", None, draw)


_PLACEHOLDER = _words("The concordwidgets workbench: run this cell in Jupyter to use it.")


class Panel(ipywidgets.VBox):
    """A part of the workbench, which also works alone.

    Parameters
    ----------
    source : xarray.Dataset, Workbench, State or Panel, optional
        The data; or something whose state to share, so that both stay in step.
    **settings
        As for `explore`.
    """

    def __init__(self, source: Any = None, **settings: Any) -> None:
        shared = source.state if isinstance(source, Panel) else source
        self.state: State = shared if isinstance(shared, State) else State(shared)
        self.active, self._owns_state = True, self.state is not shared
        self.own_jobs: list[Job] = []
        super().__init__(_dom_classes=["cw", "cw-panel"])
        with self.state.lock:
            self.state.update(**settings)
            self.status = Status(self.jobs())
            self.controls = Controls(self.state, self.status.complain)
            self.children = self.build()
            self.state.observe(self.refresh, "revision")
            self.refresh()

    def jobs(self) -> list[Job]:
        """Those whose progress and errors the status line shows."""
        return [self.state.analysis]

    def build(self) -> Sequence[Widget]:
        raise NotImplementedError

    @property
    def result(self) -> Any:
        """What the panel shows, once pending work has finished."""
        return self.state.result

    def refresh(self, change: Any = None) -> None:
        if self.active:
            self.controls.refresh()

    def job(self, label: str) -> Job:
        """A job of this panel's own."""
        self.own_jobs.append(job := Job(label, self.state.lock))
        job.observe(self.refresh, ["delivered", "status"])
        return job

    def figure(self, name: str, key: Callable[[], Any], steps: Callable[[], Any]) -> Widget:
        """The figure called `name` among `steps()`, drawn on a thread whenever `key` changes."""
        job, pane = self.job("Drawing"), Pane(_dom_classes=["cw-figure"])

        def draw(step: Step, report: Report) -> tuple[bytes, float]:
            time.sleep(PAUSE_BEFORE_DRAWING)
            return drawn(step, report)

        def ask(current: Any) -> None:
            step = None if current is None else steps().get(name)
            job.submit(partial(draw, step)) if step else job.put(None)

        def show(current: Any) -> None:
            if job.status == "running":
                pane.dim() if job.value else pane.write(markup.hint("Drawing…"))
            elif job.value:
                pane.write(markup.picture(name, job.value[1]), job.value[0])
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
        bundle, metadata = still(self.state, type(self).__name__, repr(self))
        return self.view_of() | bundle, metadata

    def view_of(self) -> dict[str, Any]:
        return super()._repr_mimebundle_()

    def __repr__(self) -> str:
        return f"<concordwidgets {type(self).__name__} panel>"
