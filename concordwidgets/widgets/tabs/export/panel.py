"""Downloads, and the code that repeats the analysis."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import concordwidgets as cw
from concordwidgets.output import wording
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.model.comparison import with_ranking
from concordwidgets.widgets.model.jobs import Report
from concordwidgets.widgets.model.quiet import heard
from concordwidgets.widgets.model.selection import nothing_to_show
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Widget, among, attribute, column, row
from concordwidgets.widgets.parts.panel import Panel, code_pane
from concordwidgets.widgets.parts.pictures import drawing, drawn
from concordwidgets.widgets.tabs.export import steps

TABLE_FORMATS = {"csv": "CSV", "xlsx": "Excel", "markdown": "Markdown", "latex": "LaTeX"}
FIGURE_FORMATS = {"png": "PNG", "svg": "SVG", "pdf": "PDF"}
_SUFFIXES = {"markdown": "md", "latex": "tex"}


class Export(Panel):
    """Download tables, figures, the saved result and the report, and see the code."""

    table_format = "csv"
    journal = True
    figure_format = "png"
    show_code = False

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.preparing = self.job("Preparing the download", watched=True)
        self.preparing.observe(self._hand_over, "delivered")
        table, figure = among(lambda: exports.tables(state)), among(self._figures)
        form = column(
            controls.checklist(
                "Sections of the report",
                "Each as it stands in its tab",
                steps.sections(state),
                attribute(state, "report_sections"),
            ),
            row(
                controls.text("Report title", "At its head", attribute(state, "report_title"), 442),
                controls.button(
                    "Download report",
                    "One HTML file of findings, figures, tables and methods; no subject's data",
                    self._report,
                    "main",
                ),
            ),
            row(
                controls.dropdown("Table", "As sliced", lambda: exports.tables(state), table, 330),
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
                    "Figure", "For the current outcome and pair", self._figures, figure, 330
                ),
                controls.dropdown(
                    "Figure format", "", FIGURE_FORMATS, attribute(self, "figure_format"), 100
                ),
                controls.button("Download figure", "", lambda: self._figure(figure.get())),
            ),
            row(
                controls.button(
                    "Download result",
                    "The comparison and its best set as netCDF, to open here again or in Python",
                    self._result,
                ),
                controls.when(
                    lambda: not self.framed,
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
        ]

    def _figures(self) -> dict[str, str]:
        return {
            name: f"{name} (draws single subjects)" if _draws_subjects(step) else name
            for name, step in exports.figures(self.state).items()
        }

    def _offer(
        self, name: str, make: Callable[[Any, Report], bytes], gather: Any = exports.results
    ) -> None:
        """Make a file of what `gather` finds once pending work has finished."""
        state = self.state

        def work(report: Report) -> tuple[str, bytes]:
            with state.lock:
                state.settle()
                found = gather(state)
            if not found:
                raise ValueError("There is no result to download.")
            return re.sub(r"[^\w.]+", "_", name.lower().replace("'", "")), make(found, report)

        self.preparing.submit(work)

    def _hand_over(self, change: Any) -> None:
        if file := self.preparing.value:
            self.download(*file)
            self.preparing.put(None)

    def _report(self) -> None:
        title = self.state.report_title

        def make(found: Findings, report: Report) -> bytes:
            results = [step.run(report) for step in found.results]
            heading = title + wording.subgroup(results[-1])
            with drawing, heard():
                return bytes(cw.report(results, title=heading, notes=found.remarks))

        self._offer("report.html", make, steps.report)

    def _table(self, result: str, rows: str) -> None:
        format, journal = self.table_format, self.journal

        def make(found: dict[str, Step], report: Report) -> bytes:
            table = cw.table(found[result].run(report), rows, journal=journal)
            return cw.table_bytes(table, format)

        self._offer(f"{result}_{rows}.{_SUFFIXES.get(format, format)}", make)

    def _figure(self, name: str) -> None:
        format = self.figure_format
        self._offer(
            f"{name}.{format}",
            lambda found, report: drawn(found[name], report, format)[0],
            exports.figures,
        )

    def _result(self) -> None:
        def make(found: dict[str, Step], report: Report) -> bytes:
            result, *ranking = (step.run(report) for step in found.values())
            return exports.as_file(with_ranking(result, *ranking) if ranking else result)

        self._offer("result.nc", make, lambda state: exports.results(state, "Overview"))


def _draws_subjects(figure: Step) -> bool:
    return figure.function.removeprefix("plots.") in cw.plots.SINGLE_SUBJECTS
