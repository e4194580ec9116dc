"""Downloads, and the code that repeats the analysis."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import concordwidgets as cw
from concordwidgets.output import wording
from concordwidgets.widgets import exports, markup
from concordwidgets.widgets.jobs import Job, Report
from concordwidgets.widgets.panels.base import Panel, drawing, drawn
from concordwidgets.widgets.panels.controls import Controls, Tie, Widget, attribute, column, row
from concordwidgets.widgets.quiet import heard
from concordwidgets.widgets.selection import nothing_to_show
from concordwidgets.widgets.steps import Step
from concordwidgets.widgets.views import Download

TABLE_FORMATS = {"csv": "CSV", "xlsx": "Excel", "markdown": "Markdown", "latex": "LaTeX"}
FIGURE_FORMATS = {"png": "PNG", "svg": "SVG", "pdf": "PDF"}
_SUFFIXES = {"markdown": "md", "latex": "tex"}


def code_pane(controls: Controls, tab: Callable[[], str | None]) -> Widget:
    """The code of the tab that `tab` names; empty while it gives None."""
    state = controls.state

    def html() -> str:
        if (name := tab()) is None:
            return ""
        if state.analysis.pending or state.fitting.pending or state.planning.pending:
            return markup.hint("The code will follow when the computation has finished.")
        text = exports.code(state, name)
        return markup.code(text) if text else markup.hint("There is nothing to repeat yet.")

    return controls.pane(html)


class Export(Panel):
    """Download tables, figures, the saved result and the report, and see the code."""

    table: tuple[str, str] | None = None
    table_format = "csv"
    journal = True
    figure_name: str | None = None
    figure_format = "png"
    title = "Biomarker report"
    show_code = False

    def jobs(self) -> list[Job]:
        self.preparing = self.job("Preparing the download")
        return [self.state.analysis, self.preparing]

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.download = Download()
        self.preparing.observe(self._hand_over, "delivered")
        controls.effect(
            self.download, lambda: state.revision, lambda _: exports.ask(state, "Export")
        )
        figures = lambda: list(exports.figures(state))  # noqa: E731
        table, figure = (
            self._among("table", lambda: exports.tables(state)),
            self._among("figure_name", figures),
        )
        form = column(
            row(
                controls.text("Report title", "At its head", attribute(self, "title"), 342),
                controls.button(
                    "Download report",
                    "One HTML file of findings, figures, tables and methods; no subject's data",
                    self._report,
                    "main",
                ),
            ),
            row(
                controls.dropdown("Table", "As sliced", lambda: exports.tables(state), table, 230),
                controls.dropdown(
                    "Table format", "", TABLE_FORMATS, attribute(self, "table_format"), 100
                ),
                controls.button("Download table", "", lambda: self._table(*table.get())),
                controls.checkbox(
                    "As a journal prints it",
                    "Such as 0.761 (0.720 to 0.798); otherwise numbers in full",
                    attribute(self, "journal"),
                ),
            ),
            row(
                controls.dropdown(
                    "Figure", "For the current outcome and pair", figures, figure, 230
                ),
                controls.dropdown(
                    "Figure format", "", FIGURE_FORMATS, attribute(self, "figure_format"), 100
                ),
                controls.button("Download figure", "", lambda: self._figure(figure.get())),
            ),
            row(
                controls.button(
                    "Download result",
                    "As netCDF, for cw.load or xarray",
                    self._result,
                ),
                controls.when(
                    lambda: "cw-inside" not in self._dom_classes,
                    controls.toggle(
                        "Show code", "A cell that repeats this", attribute(self, "show_code")
                    ),
                ),
                look="spaced",
            ),
            code_pane(controls, lambda: "Export" if self.show_code else None),
        )
        empty = controls.pane(lambda: markup.hint(nothing_to_show(state)))
        return [
            self.status,
            empty,
            controls.when(lambda: exports.results(state), form),
            self.download,
        ]

    def _among(self, name: str, choices: Callable[[], Any]) -> Tie:
        def read() -> Any:
            offered = list(choices())
            return (
                getattr(self, name) if getattr(self, name) in offered else next(iter(offered), None)
            )

        return Tie(read, attribute(self, name).set)

    def _offer(
        self, name: str, make: Callable[[Any, Report], bytes], gather: Any = exports.results
    ) -> None:
        """Make a file of what `gather` finds once pending work has finished."""
        state = self.state

        def work(report: Report) -> tuple[str, bytes]:
            with state.lock:
                exports.current(state)
                steps = gather(state)
            if not steps:
                raise ValueError("There is no result to download.")
            return re.sub(r"[^\w.]+", "_", name.lower().replace("'", "")), make(steps, report)

        self.preparing.submit(work)

    def _hand_over(self, change: Any) -> None:
        if file := self.preparing.value:
            self.download.save(*file)
            self.preparing.put(None)

    def _report(self) -> None:
        title = self.title

        def make(steps: dict[str, Step], report: Report) -> bytes:
            results = [step.run(report) for step in steps.values()]
            with drawing, heard():
                return bytes(cw.report(results, title=title + wording.subgroup(results[0])))

        self._offer("report.html", make)

    def _table(self, result: str, rows: str) -> None:
        format, journal = self.table_format, self.journal

        def make(steps: dict[str, Step], report: Report) -> bytes:
            shown = steps[result].run(report)
            table = cw.table(shown, rows, journal=journal)
            if "subgroup" in shown.attrs and (format == "csv" or not journal):  # No caption
                table.insert(0, "Subgroup" if journal else "subgroup", shown.attrs["subgroup"])
            return cw.table_bytes(table, format)

        self._offer(f"{result}_{rows}.{_SUFFIXES.get(format, format)}", make)

    def _figure(self, name: str) -> None:
        format = self.figure_format
        self._offer(
            f"{name}.{format}",
            lambda steps, report: drawn(steps[name], report, format)[0],
            exports.figures,
        )

    def _result(self) -> None:
        self._offer(
            "result.nc", lambda steps, report: exports.saved(next(iter(steps.values())), report)
        )
