"""Controls that are tied to a value: each reads it when the state changes, and writes it back."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from types import SimpleNamespace
from typing import Any, TypeAlias

import ipywidgets

from concordwidgets.data.cells.words import as_list
from concordwidgets.data.labels import Labels
from concordwidgets.output.names import shorten_names
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.parts import markup, texts
from concordwidgets.widgets.parts.views import Checklist, Pane

Widget: TypeAlias = ipywidgets.DOMWidget
Offered = Mapping[Any, str] | Sequence[Any]
_UNREAD = object()
_PIXELS_PER_LETTER, _PIXELS_FOR_ARROW = 7, 21
_LETTERS_IN_CHIP = 26


@dataclass
class Binding:
    """How to read a value, and how to write it."""

    get: Callable[[], Any]
    set: Callable[[Any], object]

    def convert(self, shown: Callable[[Any], Any], meant: Callable[[Any], Any]) -> "Binding":
        """Bind the same value in another form, such as text. `meant` undoes `shown`."""
        return Binding(lambda: shown(self.get()), lambda value: self.set(meant(value)))


# A binding, or the name of a setting.
Bindable = Binding | str


def attribute(owner: object, name: str) -> Binding:
    """Bind an attribute of an object."""
    return Binding(lambda: getattr(owner, name), lambda value: setattr(owner, name, value))


def flag(on: bool = False) -> Binding:
    """A yes or no of its own, such as whether a drawer is open."""
    return attribute(SimpleNamespace(on=on), "on")


def local_choice(choices: Callable[[], Iterable[Any]]) -> Binding:
    """A value of its own: the last that was chosen while that is on offer, or else the first."""
    chosen: list[Any] = []

    def read() -> Any:
        offered = list(choices())
        if not chosen:  # The first stays chosen when the list grows.
            chosen.extend(offered[:1])
        return chosen[-1] if chosen and chosen[-1] in offered else next(iter(offered), None)

    return Binding(read, chosen.append)


def add_classes(widget: Widget, *classes: str) -> Widget:
    for name in classes:
        widget.add_class(f"cw-{name}")
    return widget


def row(*children: Widget, look: str = "") -> Widget:
    return add_classes(ipywidgets.HBox(children), "wrap", *look.split())


def column(*children: Widget, look: str = "") -> Widget:
    return add_classes(ipywidgets.VBox(children), *look.split())


def release(widget: Widget) -> None:
    """Close a widget with its children, layout and style, which ipywidgets leaves open."""
    for child in getattr(widget, "children", ()):
        release(child)
    for part in (widget, widget.layout, getattr(widget, "style", None)):
        if part is not None:
            part.close()


@dataclass
class _Effect:
    """Something to do to a widget whenever a value changes."""

    owner: Widget
    read: Callable[[], Any]
    apply: Callable[[Any], object]
    last: Any = _UNREAD


class Controls:
    """Makes a panel's controls and keeps them up to date. Errors go to `complain`."""

    labelled = True  # whether a choice that names a variable shows its label and unit

    def __init__(
        self, state: State, remedies: Mapping[str, str], complain: Callable[[str], None]
    ) -> None:
        self.state, self.remedies, self.complain = state, remedies, complain
        self._effects: list[_Effect] = []
        self._refreshing = self._again = False
        self._refused: tuple[Widget, str] | None = None  # a field with an error, and its label

    def effect(self, owner: Widget, read: Callable[[], Any], apply: Callable[[Any], object]) -> Any:
        """Call `apply` with what `read` gives whenever that changes, while `owner` is open."""
        self._effects.append(_Effect(owner, read, apply))
        return owner

    def refresh(self) -> None:
        """Run every effect whose value has changed, until none is left."""
        with self.state.lock:
            self._again = True
            if self._refreshing:
                return
            self._refreshing = True
            try:
                while self._again:
                    self._again = False
                    # An effect may build controls, whose own effects join the end of the list.
                    for effect in self._effects:
                        if effect.owner.comm is not None:
                            self._run_effect(effect)
                self._effects = [each for each in self._effects if each.owner.comm is not None]
            finally:
                self._refreshing = False

    def forget(self) -> None:
        self._effects = []

    def _run_effect(self, effect: _Effect) -> None:
        try:
            value = effect.read()
            if effect.last is _UNREAD or value != effect.last:
                effect.last = value
                effect.apply(value)
        except Exception as error:
            self.complain(explain(error, self.remedies))
            if hasattr(effect.owner, "show"):
                effect.owner.show(None)
                effect.last = _UNREAD

    def guard(self, action: Callable[..., object], owner: Widget = None) -> Callable[..., None]:
        """Wrap a user's action so that the panel shows its error, which Jupyter would swallow."""

        def act(*arguments: Any, **details: Any) -> None:
            with self.state.lock:
                if self._refreshing:
                    return
                self._show_error(None, "")
                try:
                    action(*arguments, **details)
                except Exception as error:
                    self._show_error(owner, explain(error, self.remedies))
                    for effect in self._effects:
                        if effect.owner is owner:
                            effect.last = _UNREAD
                self.refresh()

        return act

    def _show_error(self, control: Widget, error: str) -> None:
        """Put an error beside its field, or else in the status line, and clear the one before."""
        if self._refused:
            self._refused[0].description, self._refused = self._refused[1], None
        is_field = getattr(control, "description_allow_html", False)
        self.complain("" if is_field else error)
        if is_field:
            self._refused = control, control.description
            control.description += f'<span class="cw-refusal mathjax_ignore">{escape(error)}</span>'

    def setting(self, name: Bindable, in_effect: Callable[[], Any] | None = None) -> Binding:
        """The binding of a setting. `in_effect` gives what to show, if not the setting itself."""
        binding = attribute(self.state, name) if isinstance(name, str) else name
        return Binding(in_effect or binding.get, binding.set)

    def bind(self, control: Widget, binding: Bindable) -> Widget:
        """Keep a control's value and a bound value the same."""
        bound = self.setting(binding)
        control.observe(self.guard(lambda change: bound.set(change.new), control), "value")
        return self.effect(control, bound.get, partial(setattr, control, "value"))

    def field(self, kind: type, label: str, help: str, width: int, **traits: Any) -> Widget:
        """Make an ipywidgets control with its label above it."""
        # ipywidgets shows no tooltip on a dropdown or a text field that has a description.
        described = (
            f'<span class="cw-term mathjax_ignore" title="{escape(help)}">{escape(label)}</span>'
        )
        layout = {"width": f"{width}px"}
        control = kind(description=described, description_allow_html=True, layout=layout, **traits)
        return add_classes(control, "field")

    def dropdown(
        self,
        label: str,
        help: str,
        choices: Offered | Callable[[], Offered],
        binding: Bindable,
        width: int = 150,
    ) -> Widget:
        """One of `choices`: values, or a mapping from each value to its label."""
        control, bound = self.field(ipywidgets.Dropdown, label, help, width), self.setting(binding)
        values = control.values = []

        def read() -> tuple[list[tuple[Any, str]], Any]:
            offered, value = self._label_choices(choices), bound.get()
            # A value that was set from Python is shown even if the control would not offer it.
            if all(value != each for each, _ in offered):
                offered += self._label_choices([value])
            return offered, value

        def apply(current: tuple[list[tuple[Any, str]], Any]) -> None:
            values[:] = [value for value, _ in current[0]]
            short, room = (
                [text for _, text in current[0]],
                (width - _PIXELS_FOR_ARROW) // _PIXELS_PER_LETTER,
            )
            # An open menu shows each text in full, and a closed one only its start.
            if len({text[:room] for text in short}) < len(short):
                short = shorten_names(short, room)
            options = tuple((text, place) for place, text in enumerate(short))
            with control.hold_sync():
                if options != control.options:
                    control.options = options
                control.index = values.index(current[1])

        control.observe(self.guard(lambda change: bound.set(values[change.new]), control), "index")
        return self.effect(control, read, apply)

    def checklist(
        self,
        label: str,
        help: str,
        choices: Offered | Callable[[], Offered],
        binding: Bindable,
        **look: Any,
    ) -> Widget:
        """Any of `choices`, as a list in the order of ticking."""
        control, bound = Checklist(label=label, help=help, **look), self.setting(binding)
        values = control.values

        def apply(current: tuple[list[tuple[Any, str]], list[Any]]) -> None:
            values[:] = [value for value, _ in current[0]]
            places = {value: place for place, value in enumerate(values)}
            with control.hold_sync():
                control.labels = [text for _, text in current[0]]
                control.names = [x if x in self._known_labels().labels else "" for x in values]
                control.short = shorten_names(control.labels, _LETTERS_IN_CHIP)
                control.index = [places[value] for value in current[1] if value in places]

        choose = self.guard(lambda change: bound.set([values[i] for i in change.new]), control)
        control.observe(choose, "index")
        return self.effect(
            control, lambda: (self._label_choices(choices), as_list(bound.get())), apply
        )

    def text(
        self, label: str, help: str, binding: Bindable, width: int = 150, **traits: Any
    ) -> Widget:
        traits = {"continuous_update": False} | traits
        return self.bind(self.field(ipywidgets.Text, label, help, width, **traits), binding)

    def number(
        self, label: str, help: str, binding: Bindable, width: int = 90, **traits: Any
    ) -> Widget:
        """A number, or None where the field is empty."""
        typed = self.setting(binding).convert(
            lambda value: "" if value is None else f"{value:.12g}",
            lambda text: texts.number(text) if text.strip() else None,
        )
        return self.text(label, help, typed, width, **traits)

    def numbers(self, label: str, help: str, binding: Bindable, width: int = 130) -> Widget:
        """A list of numbers, or None where the field is empty."""
        typed = self.setting(binding).convert(
            lambda values: " ".join(f"{value:.12g}" for value in values or []),
            lambda text: texts.numbers(text) or None,
        )
        return self.text(label, help, typed, width)

    def checkbox(self, label: str, help: str, binding: Bindable) -> Widget:
        return self.bind(
            ipywidgets.Checkbox(description=label, tooltip=help, indent=False), binding
        )

    def button(self, label: str, help: str, action: Callable[[], object], *look: str) -> Widget:
        control = add_classes(ipywidgets.Button(description=label, tooltip=help), *look)
        control.on_click(self.guard(lambda button: action()))
        return control

    def toggle(self, label: str | Callable[[], str], help: str, binding: Bindable) -> Widget:
        """A button that stays pressed, such as that of a drawer."""
        control = self.bind(ipywidgets.ToggleButton(tooltip=help), binding)
        read = label if callable(label) else lambda: label
        return self.effect(control, read, partial(setattr, control, "description"))

    def pane(
        self, html: Callable[[], str], *look: str, key: Callable[[], Hashable] | None = None
    ) -> Pane:
        """HTML that is written again when it changes or, if it is costly, when `key` does."""
        pane = add_classes(Pane(), *look)
        return self.effect(pane, key or html, lambda value: pane.write(html() if key else value))

    def hint(self, text: str | Callable[[], str], *look: str) -> Pane:
        """A line of help; nothing while it is empty."""
        return self.pane(lambda: markup.hint(text() if callable(text) else text), *look)

    def when(self, condition: Callable[[], object], widget: Widget) -> Widget:
        """Show a widget only while a condition holds."""

        def apply(shown: bool) -> None:
            widget.layout.display = None if shown else "none"

        return self.effect(widget, lambda: bool(condition()), apply)

    def dynamic_box(
        self, key: Callable[[], Any], build: Callable[[], Iterable[Widget]], look: str = ""
    ) -> Widget:
        """A box whose contents are made anew when `key` changes; empty while it is None."""
        box = column(look=look)

        def apply(value: Any) -> None:
            old, box.children = box.children, () if value is None else tuple(build())
            box.layout.display = None if box.children else "none"
            for child in old:
                release(child)

        return self.effect(box, key, apply)

    def _known_labels(self) -> Labels:
        return self.state.variable_labels if self.labelled else Labels()

    def _label_choices(self, choices: Offered | Callable[[], Offered]) -> list[tuple[Any, str]]:
        """Each value with its text. A variable's name, with no other text, becomes its label."""
        given = choices() if callable(choices) else choices
        texts = given.items() if isinstance(given, Mapping) else [(x, str(x)) for x in given]
        label = self._known_labels().label_with_unit
        return [(x, label(x) if isinstance(x, str) and x == text else text) for x, text in texts]
