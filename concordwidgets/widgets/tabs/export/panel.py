"""Downloads, and the code that repeats the analysis."""

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import concordwidgets as cw
from concordwidgets.analysis.provenance import Provenance
from concordwidgets.output import wording
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.model.jobs import Job, Report
from concordwidgets.widgets.model.quiet import heard
from concordwidgets.widgets.model.selection import nothing_to_show
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Tie, Widget, attribute, column, row
from concordwidgets.widgets.parts.panel import Panel, code_pane
from concordwidgets.widgets.parts.pictures import drawing, drawn
from concordwidgets.widgets.parts.views import Download

TABLE_FORMATS = {"csv": "CSV", "xlsx": "Excel", "markdown": "Markdown", "latex": "LaTeX"}
FIGURE_FORMATS = {"png": "PNG", "svg": "SVG", "pdf": "PDF"}
_SUFFIXES = {"markdown": "md", "latex": "tex"}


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
        controls.effect(self.download, lambda: state.revision, lambda _: state.ask())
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
                state.settle()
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
            subgroup = Provenance.of(shown).subgroup
            if subgroup and (format == "csv" or not journal):  # No caption
                table.insert(0, "Subgroup" if journal else "subgroup", subgroup)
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
        self._offer("result.nc", lambda steps, report: _saved(next(iter(steps.values())), report))


def _saved(step: Step, report: Report) -> bytes:
    with tempfile.TemporaryDirectory(prefix="concordwidgets-") as folder:
        cw.save(step.run(report), path := Path(folder, "saved.nc"))
        return path.read_bytes()
