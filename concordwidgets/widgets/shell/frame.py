"""The frame that holds the tabs."""

from collections.abc import Collection, Sequence

import ipywidgets

from concordwidgets.widgets.model import saved
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Widget, add_classes, column, row
from concordwidgets.widgets.parts.panel import Panel, code_controls
from concordwidgets.widgets.shell.slicing import Slicing
from concordwidgets.widgets.tabs.data.loader import Loader


class Bar(Slicing):
    def used(self) -> Collection[str]:
        return self.state.tabs[self.state.tab].uses(self.state)


class Frame(Panel):
    """The tabs. Each panel is made when it is first opened, and rests while it is hidden."""

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.add_class("cw-frame").remove_class("cw-panel")
        self.panels: dict[str, Panel] = {}
        self.slicing, self.body = Bar(state), column()
        tabs = controls.bind(ipywidgets.ToggleButtons(options=list(state.tabs)), "tab")
        code, self.code = code_controls(
            controls, "A cell that repeats this view", lambda: state.tab
        )
        help = "Roles and settings as a small file without data, to open again under Data"
        save = controls.button("Save analysis", help, self._save)
        self.outdated = controls.pane(self._outdated, key=lambda: (state.tab, state.source))
        controls.effect(self.body, lambda: state.tab, self._open)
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
        name = f"{loader.file.path.name.partition('.')[0]}_analysis" if loader.file else "analysis"
        self.download(name + saved.SUFFIX, bytes(loader.snapshot()))

    def _outdated(self) -> str:
        loader = self.state.companion(Loader)
        if self.state.tab == "Data" or not (loader.in_use() and loader.has_unapplied_roles()):
            return ""
        return markup.warnings(
            ["These results are for the earlier roles. Under Data, press Use these roles."]
        )

    def _open(self, tab: str) -> None:
        for name, panel in self.panels.items():
            panel.activate(name == tab)
        if tab not in self.panels:
            self.panels[tab] = panel = self.state.tabs[tab].panel(self.state)
            panel.framed = True
            panel.refresh()
            self.body.children += (panel,)
        for name, panel in self.panels.items():
            panel.layout.display = None if name == tab else "none"
