"""Controls and panes that several tabs have."""

from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd

import concordwidgets as cw
from concordwidgets.data import layout
from concordwidgets.engine.models.terms import MOST_VALUES_FOR_A_LINE
from concordwidgets.output.names import shorten_names
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.selection import Selection, nothing_to_show
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Bindable, Binding, Controls, Widget, column, row
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.parts.views import Pane

PARTS = {2: "Halves", 3: "Thirds", 4: "Quarters", 5: "Fifths"}
_CHOSEN_ABOVE = ("Outcome", "Response", "Predictor")
_LETTERS_IN_NAME = 30
BASE_CONTROLS: dict[str, str] = {
    "base": "Base model",
    "categorical": "As categories",
    "linear": "As a straight line",
}


def entry(owner: object, name: str, key: Callable[[], Any], default: Any = None) -> Binding:
    """One item of a setting that is a dict, which holds no item at its default."""

    def write(value: Any) -> None:
        others = {k: v for k, v in getattr(owner, name).items() if k != key()}
        setattr(owner, name, others if value in (None, default) else others | {key(): value})

    return Binding(lambda: getattr(owner, name).get(key(), default), write)


def grouping(controls: Controls, parts: str, cuts: str, name: Callable[[], Any]) -> Widget:
    """Groups of the column `name()`: the setting `parts`, unless it has an entry in `cuts`."""
    equal, given = controls.setting(parts), entry(controls.state, cuts, name, [])

    def in_parts(number: int | None) -> None:
        if number:
            with controls.state.changing():
                equal.set(number)
                given.set([])

    menu = controls.dropdown(
        "Groups",
        "Of equal size, as nearly as ties allow",
        lambda: PARTS | ({None: "As cut"} if given.get() else {}),
        Binding(lambda: None if given.get() else equal.get(), in_parts),
        100,
    )
    typed = controls.numbers("Or cut at", "Where the later groups start, such as 1 3.5", given)
    return row(menu, typed, look="flush")


def pair_menus(controls: Controls) -> list[Widget]:
    """A menu for each marker of the open pair."""
    state = controls.state

    def pair() -> tuple[Any, ...]:
        return ((view := Selection.of(state)) and view.pair) or (None, None)

    def member(place: int, label: str) -> Widget:
        def write(name: Any) -> None:
            other = pair()[1 - place] if name != pair()[1 - place] else pair()[place]
            state.pair = (other, name) if place else (name, other)

        def names() -> Any:
            view = Selection.of(state)
            return (view.columns if place else view.ordered) if view else {None: ""}

        return controls.dropdown(label, "Of the pair", names, Binding(lambda: pair()[place], write))

    return [member(0, "Marker"), member(1, "Against")]


def codes(state: Any, names: list[Any]) -> list[Any]:
    """Those of these columns whose numbers could be the codes of categories."""
    data, known = state.dataset(), set(state.columns("covariate"))
    numeric = ((x, layout.covariate(data, x)) for x in names if x in known)
    return [
        name
        for name, values in numeric
        if values.dtype.kind in "fiu" and len(subgroups.category_counts(values)) > 2
    ]


def short_list(
    controls: Controls, label: str, help: str, choices: Any, binding: Bindable
) -> Widget:
    """A checklist that is there only while it has something to offer."""
    return controls.when(choices, controls.checklist(label, help, choices, binding))


def categories(controls: Controls, names: Callable[[], list[Any]], setting: str) -> Widget:
    """A checklist of those covariates of a model whose numbers may be codes."""
    help = "These numbers are only codes. Text is always taken as categories"
    return short_list(
        controls, "As categories", help, lambda: codes(controls.state, names()), setting
    )


def base_form(controls: Controls) -> Widget:
    """The base model, which Added value and Combine share."""
    state = controls.state

    def may_curve(name: Any) -> bool:
        if name in state.labels("biomarker"):
            return True
        values = layout.covariate(state.dataset(), name)
        is_number = values.dtype.kind in "fiu"
        return is_number and not subgroups.category_counts(values, MOST_VALUES_FOR_A_LINE)

    linear = short_list(
        controls,
        "As a straight line",
        "Otherwise each gets a curve, so that no marker takes the credit for one",
        lambda: [x for x in state.base if x not in state.base_categorical and may_curve(x)],
        "base_linear",
    )
    help = "What is known already, such as age, sex and stage. Added value and Combine share it"
    coded = categories(controls, lambda: state.base, "base_categorical")
    return column(
        controls.checklist("Base model", help, state.columns("covariate", "biomarker"), "base"),
        row(coded, linear, look="top flush apart"),
    )


def table(result: Any, rows: str | None = None) -> str:
    """A result's journal table, narrowed for the screen; nothing if it has no rows."""
    if (frame := cw.table(result, rows, journal=True)).empty:
        return ""
    frame = frame.drop(columns=[x for x in _CHOSEN_ABOVE if x in frame and frame[x].nunique() == 1])
    for name in frame.columns.intersection(["Marker", "Versus", "Predictor"]):
        frame[name] = shorten_names(frame[name], _LETTERS_IN_NAME)
    notes = frame.pop("Note") if "Note" in frame else pd.Series()
    numbers = {note: k for k, note in enumerate(filter(None, notes.unique()), start=1)}
    if numbers:
        frame["†"] = [numbers.get(note, "") for note in notes]
    said = markup.notes(f"{k}: {note}" for note, k in numbers.items())
    return markup.heading(frame.attrs["caption"]) + markup.table(frame) + said


class Analysis(Panel):
    """A tab with a form, whose job finds `Findings`."""

    def form(self) -> list[Widget]:
        """The tab's own controls, which are made anew for each dataset."""
        raise NotImplementedError

    def arrange(self, *result: Widget) -> list[Widget]:
        """Put the form, the status line and these parts of the result in their order."""
        controls, state = self.controls, self.state
        empty = controls.hint(self._why_empty)
        form = controls.dynamic_box(lambda: state.source, self.form)
        return [form, self.status, empty, column(*result, look="result")]

    def _why_empty(self) -> str:
        if self.state.data is None and self.state.plan:
            return "This needs the subjects, and only a result is open. Open a file under Data."
        return nothing_to_show(self.state)

    def view_key(self) -> Hashable:
        """A value that changes whenever the panes should. It is None while they are empty."""
        return self.work.value

    def html_pane(self, html: Callable[[Findings], str], *look: str) -> Pane:
        """A pane that is written from the tab's findings."""

        def write() -> str:
            return html(self.state.findings(self.name)) if self.view_key() else ""

        return self.controls.pane(write, *look, key=self.view_key)

    def figure_pane(self, name: str) -> Widget:
        """A pane for the figure of this name among the tab's findings."""
        return self.figure(name, self.view_key)
