"""The frame that holds the tabs."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import ipywidgets

from concordwidgets.widgets.model import saved
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Widget, add_classes, column, row
from concordwidgets.widgets.parts.panel import Panel, code_controls
from concordwidgets.widgets.shell.slicing import Slicing
from concordwidgets.widgets.tabs.data.loader import Loader


class Bar(Slicing):
    """The bar above the tabs, with only the controls that the open tab uses."""

    def used(self) -> Collection[str]:
        return self.state.tabs[self.state.tab].uses(self.state)


class Frame(Panel):
    """The tabs. Each panel is made when it is first opened, and rests while it is hidden."""

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.add_class("cw-frame").remove_class("cw-panel")
        self._warning: tuple[Any, str] = None, ""  # about a saved analysis, with where it was said
        self.panels: dict[str, Panel] = {}
        self.slicing, self.body = Bar(state), column()
        tabs = controls.bind(ipywidgets.ToggleButtons(options=list(state.tabs)), "tab")
        code, self.code = code_controls(
            controls, "A cell that repeats this view", lambda: state.tab
        )
        help = "Roles and settings as a small file without data, to open again under Data"
        save = controls.button("Save analysis", help, self._save)
        self.outdated = controls.pane(
            self._write_warnings, key=lambda: (state.tab, state.source, self._warning)
        )
        controls.effect(self.body, lambda: state.tab, self._open_tab)
        return [
            row(add_classes(tabs, "tabs"), row(save, code, look="flush"), look="bar"),
            self.code,
            self.outdated,
            controls.when(self.slicing.used, self.slicing),
            self.status,
            self.body,
        ]

    def _save(self) -> None:
        loader = self.state.companion(Loader)
        analysis, state = loader.snapshot(), self.state
        stem = f"{loader.file.path.name.partition('.')[0]}_" if loader.file else ""
        self.download(f"{stem}analysis{saved.SUFFIX}", bytes(analysis))
        self._warning = (state.tab, state.source), " ".join(_name_omissions(analysis))

    def _write_warnings(self) -> str:
        """Warn if the results are not of the file and roles on show, or were not all saved."""
        state, loader = self.state, self.state.companion(Loader)
        place, warning = self._warning
        warnings = [warning] if warning and place == (state.tab, state.source) else []
        if state.tab == "Data":
            return markup.warnings(warnings)
        if loader.file and loader.shows_other_file():
            warnings.append(f"These results are for the earlier data, not {loader.file.path.name}.")
        elif loader.in_use() and loader.has_unapplied_roles():
            warnings.append(
                "These results are for the earlier roles. Under Data, press Use these roles."
            )
        return markup.warnings(warnings)

    def _open_tab(self, tab: str) -> None:
        for name, panel in self.panels.items():
            panel.activate(name == tab)
        if tab not in self.panels:
            self.panels[tab] = panel = self.state.tabs[tab].panel(self.state)
            panel.framed = True
            panel.refresh()
            self.body.children += (panel,)
        for name, panel in self.panels.items():
            panel.layout.display = None if name == tab else "none"
        self.status.send({"reveal": True})


def _name_omissions(analysis: saved.SavedAnalysis) -> Iterator[str]:
    """Say what the user must give again, because it came from Python and not from a file."""
    if "dataset" in analysis.source:
        yield (
            "The settings were saved, but no roles, since these data came from Python. To reopen "
            'the analysis, run cw.explore(data, analysis="analysis.json").'
        )
    if "dataset" in (getattr(analysis.settings.get("cohort"), "stored", None) or {}):
        yield "The second cohort came from Python: give it again as cohort=."
