"""Figures as files, and the still picture that a notebook keeps of the workbench."""

import threading
from typing import Any

import concordwidgets as cw
from concordwidgets.output.drawing import style
from concordwidgets.output.drawing.panels import notice
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.model.jobs import Reporter, collect_warnings
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call

MOST_VALUES_WAITED_FOR = 1_000_000
MOST_ROWS_IN_STILL = 20
_FEW_MARKERS, _SECONDS_WAITED = 30, 3.0
# The size of a picture of words: its width, margins and line in inches, and the letters in a line.
_WIDTH, _MARGINS, _LINE, _LETTERS = 4.5, 0.6, 0.16, 35

drawing = threading.Lock()


def render_figure(step: Step, report: Reporter, format: str = "png") -> tuple[bytes, float]:
    """A figure as a file, with its width in pixels."""
    for needed in step.needs:
        needed.run(report)
    with drawing, collect_warnings():  # matplotlib's text layout is not safe on several threads
        report(0.0)
        figure = step.compute(report)
        return style.render(figure, format), figure.get_figwidth() * style.SCREEN_DPI


def still_picture(state: State, tab: str, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A picture and a fixed text, for those who read the notebook without a kernel."""
    data, tabs = state.data, [tab] if tab in state.tabs else []
    if data is None or data["marker"].size <= MOST_VALUES_WAITED_FOR:
        # With many markers and missing values even a small study is slow, and must not block.
        patience = None if len(state.labels("biomarker")) <= _FEW_MARKERS else _SECONDS_WAITED
        for job in state.scheduler.jobs_of(*tabs):
            state.scheduler.ask(*tabs)
            job.wait(patience)
    with state.lock:
        step = _choose_still(state, tab) if tabs else _PLACEHOLDER
    try:
        picture, width = render_figure(step, lambda share: None)
    except ValueError:  # such as too many groups to draw, which must not cost the live view
        picture, width = render_figure(_PLACEHOLDER, lambda share: None)
    return {"text/plain": text, "image/png": picture}, {"image/png": {"width": round(width)}}


def _choose_still(state: State, tab: str) -> Step:
    if state.tabs[tab].still_in_words and (results := state.findings(tab).results):
        return _draw_words(cw.sentence(results[0].run()))
    for each in exports.tabs(state, tab):
        if step := state.findings(each).figures.get(state.tabs[each].still):
            fewer = {"top": MOST_ROWS_IN_STILL} if "top" in step.options else {}
            return call("", step.function, *step.arguments, **{**step.options, **fewer})
    return _PLACEHOLDER


def _draw_words(text: str) -> Step:
    def draw(report: Reporter) -> Any:
        ax = style.axes(None, _WIDTH, _MARGINS + _LINE * len(text) / _LETTERS)
        ax.set_axis_off()
        notice(ax, style.literal(text))
        return style.figure_of(ax)

    return Step("", None, draw)


_PLACEHOLDER = _draw_words("The concordwidgets workbench: run this cell in Jupyter to use it.")
