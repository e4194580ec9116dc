"""The choices that all panels share: outcome, horizon, markers, subgroup and groups."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from concordwidgets.analysis.study.option import ADJUST, BAR, METHOD
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import plain
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.options import SHARED
from concordwidgets.widgets.model.selection import Selection, current_outcome
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Tie, Widget, attribute, row
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.shell.count import analysed
from concordwidgets.widgets.shell.horizon import follow_up, horizon_form
from concordwidgets.widgets.shell.method import drawer_form, option_control, options_in
from concordwidgets.widgets.shell.subgroup import subgroup_form

MOST_GROUPS = 12
_DRAWERS = {
    ADJUST: "Compare markers among subjects of the same predicted risk",
    METHOD: "Estimator, directions, missing values, correction, weights and clusters",
}


class Slicing(Panel):
    """Choose what the panels that share its state show, and with which method and design."""

    drawer: str | None = None

    def build(self) -> Sequence[Widget]:
        state = self.state
        bar = self.controls.rebuilt(lambda: state.source or state.plan, self._bar, "slicing")
        return [bar, self.status]

    def _uses(self, *names: str) -> bool:
        """Whether any of these settings applies to the tab that the bar stands above."""
        return any(name in self.used() for name in names)

    def used(self) -> Collection[str]:
        return SHARED

    def _bar(self) -> list[Widget]:
        controls, state = self.controls, self.state
        self.drawer = None
        chosen = Tie(lambda: current_outcome(state), attribute(state, "outcome").set)
        outcome = controls.dropdown(
            "Outcome", "Of the forest plot and the pairs", lambda: state.shown("outcome"), chosen
        )
        group = controls.dropdown(
            "Group shown",
            "The group of the pairs, the regression and the findings in words",
            lambda: {x: str(plain(x)) for x in getattr(Selection.of(state), "groups", [])},
            Tie(lambda: getattr(Selection.of(state), "group", None), attribute(state, "group").set),
            100,
        )
        first = [
            controls.when(partial(self._uses, "outcome"), outcome),
            (by := self._groups()) and controls.when(partial(self._uses, "by"), by),
            controls.when(
                lambda: self._uses("group") and getattr(Selection.of(state), "groups", None), group
            ),
        ]
        horizon = horizon_form(controls)
        first.append(controls.when(lambda: self._uses("horizon") and follow_up(state), horizon))
        # Each drawer's label, help, settings and controls.
        drawers: dict[str, tuple[Any, str, list[str], Any]] = {
            "markers": (
                self._markers_label,
                "Hide markers and outcomes",
                ["markers"],
                self._markers,
            )
        }
        if state.data is not None:
            first[1:1] = [
                controls.when(partial(self._uses, name), option_control(controls, name))
                for name in options_in(BAR)
            ]
            form = partial(subgroup_form, controls)
            drawers["subgroup"] = (
                self._subgroup_label,
                "Keep only some subjects",
                ["subgroup"],
                form,
            )
            for place, help in _DRAWERS.items():
                names = options_in(place) + (["direction"] if place == METHOD else [])
                label = partial(self._options_label, place, names)
                drawers[place] = label, help, names, partial(self._options, place)

        def applies(name: str | None) -> bool:
            return name is not None and self._uses(*drawers[name][2])

        toggles = [
            controls.when(partial(applies, name), controls.toggle(label, help, self._opens(name)))
            for name, (label, help, *_) in drawers.items()
        ]
        self.count = controls.pane(
            lambda: markup.hint(analysed(state, self._uses("outcome"))), "grow", "count"
        )
        opened = controls.rebuilt(
            lambda: (self.drawer, self.used()) if applies(self.drawer) else None,
            lambda: drawers[str(self.drawer)][3](),
            "drawer",
        )
        return [row(*filter(None, first)), row(*toggles, self.count, look="middle"), opened]

    def _opens(self, name: str) -> Tie:
        def write(opened: bool) -> None:
            self.drawer = name if opened else None

        return Tie(lambda: self.drawer == name, write)

    def _markers_label(self) -> str:
        shown, every = len(self.state.shown("biomarker")), len(self.state.labels("biomarker"))
        return "Markers and outcomes" + (f" ({shown:,} of {every:,})" if shown < every else "")

    def _subgroup_label(self) -> str:
        return "Subgroup" + (f" ({len(self.state.subgroup)})" if self.state.subgroup else "")

    def _options_label(self, place: str, names: list[str]) -> str:
        options = self.state.options()
        changed = as_list(options.get("adjust")) if place == ADJUST else options.keys() & names
        return f"{place} ({len(changed)})" if changed else place

    def _options(self, place: str) -> list[Widget]:
        return drawer_form(self.controls, place, self.used())

    def _markers(self) -> list[Widget]:
        controls, state = self.controls, self.state

        def shown(label: str, dim: str, setting: str) -> Widget:
            tie = Tie(lambda: state.shown(dim), attribute(state, setting).set)
            return controls.checklist(
                label, "Unticked ones are hidden", state.labels(dim), tie, bulk=dim == "biomarker"
            )

        parts = [
            shown("Outcomes shown", "outcome", "outcomes"),
            shown("Markers shown", "biomarker", "markers"),
        ]
        note = "What is hidden still counts in the correction and the best set."
        parts.append(controls.pane(lambda: markup.hint(note)))
        if state.data is not None:
            parts.append(
                controls.checklist(
                    "Test only against (none ticked: all pairs)",
                    "For a reference marker that was named before seeing the results",
                    state.labels("biomarker"),
                    Tie(lambda: as_list(state.versus), attribute(state, "versus").set),
                )
            )
        return parts

    def _groups(self) -> Widget | None:
        if (data := self.state.data) is None:
            return None
        counts = {
            name: len(subgroups.categories(data, name)) for name in layout.covariate_names(data)
        }
        names = {name: name for name, count in counts.items() if 1 < count <= MOST_GROUPS}
        help = "Repeat the analysis in each category of a covariate"
        choices, tie = {None: "none"} | names, attribute(self.state, "by")
        menu = partial(self.controls.dropdown, "Side by side", help, choices, tie, 120)
        return self.controls.when(partial(self._uses, "by"), menu()) if names else None
