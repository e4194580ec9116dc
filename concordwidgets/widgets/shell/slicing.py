"""The choices that all panels share: outcome, horizon, markers, subgroup and groups."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from concordwidgets.analysis.study.option import BAR
from concordwidgets.data.messages import as_entered
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.options import SHARED
from concordwidgets.widgets.model.selection import Selection, current_outcome
from concordwidgets.widgets.parts.controls import Binding, Widget, row
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.shell.count import describe_count
from concordwidgets.widgets.shell.drawers import DRAWERS, Drawer, option_control, options_in
from concordwidgets.widgets.shell.horizon import horizon_form

MOST_GROUPS = 12


class Slicing(Panel):
    """Choose what the panels that share its state show, and with which method and design."""

    drawer: Drawer | None = None  # the one that is open

    def build(self) -> Sequence[Widget]:
        state = self.state
        bar = self.controls.dynamic_box(
            lambda: state.source or state.plan, self._build_bar, "slicing"
        )
        return [bar, self.status]

    def used(self) -> Collection[str]:
        """The settings that apply to the tab that the bar stands above."""
        return SHARED

    def _build_bar(self) -> list[Widget]:
        controls, state = self.controls, self.state
        self.drawer = None
        menus = row(*self._build_menus())
        toggles = map(self._build_toggle, DRAWERS if state.source else DRAWERS[:1])
        self.count = controls.hint(
            lambda: describe_count(state, "outcome" in self.used()), "grow", "count"
        )
        opened = controls.dynamic_box(
            lambda: (self.drawer, self.used()) if self._applies(self.drawer) else None,
            lambda: self.drawer.form(controls, self.used()) if self.drawer else [],
            "drawer",
        )
        return [menus, row(*toggles, self.count, look="middle"), opened]

    def _build_menus(self) -> Iterator[Widget]:
        """Make the bar's menus. A finished result has only those of the outcome and group."""
        controls, state = self.controls, self.state

        def of(setting: str, control: Widget, has_use: Any = lambda: True) -> Widget:
            return controls.when(lambda: setting in self.used() and has_use(), control)

        def groups() -> dict[Any, str]:
            return (
                {x: str(as_entered(x)) for x in view.groups}
                if (view := Selection.of(state))
                else {}
            )

        help = "Of the forest plot and the pairs"
        binding = controls.setting("outcome", lambda: current_outcome(state))
        yield of(
            "outcome", controls.dropdown("Outcome", help, lambda: state.shown("outcome"), binding)
        )
        for name in options_in(BAR) if state.source else ():
            yield of(name, option_control(controls, name))
        if choices := self._list_groupings():
            help = "Repeat the analysis in each category of a covariate"
            menu = controls.dropdown("Side by side", help, {None: "none"} | choices, "by", 120)
            yield of("by", menu)
        help = "The group of the pairs, the regression and the findings in words"
        binding = controls.setting("group", lambda: (view := Selection.of(state)) and view.group)
        yield of("group", controls.dropdown("Group shown", help, groups, binding, 100), groups)
        if state.source:
            yield horizon_form(controls, lambda: "horizon" in self.used())

    def _list_groupings(self) -> dict[Any, str]:
        """The covariates whose groups can stand side by side."""
        return {
            name: name
            for name in self.state.columns("covariate")
            if 1 < len(subgroups.categories(self.state.dataset(), name)) <= MOST_GROUPS
        }

    def _applies(self, drawer: Drawer | None) -> bool:
        return drawer is not None and any(name in self.used() for name in drawer.settings)

    def _build_toggle(self, drawer: Drawer) -> Widget:
        def write(opened: bool) -> None:
            self.drawer = drawer if opened else None

        def label() -> str:
            count = drawer.count(self.state)
            return f"{drawer.label} ({count})" if count else drawer.label

        toggle = self.controls.toggle(
            label, drawer.help, Binding(lambda: self.drawer is drawer, write)
        )
        return self.controls.when(lambda: self._applies(drawer), toggle)
