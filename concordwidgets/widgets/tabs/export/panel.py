"""Downloads, and the code that repeats the analysis."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import concordwidgets as cw
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.model.comparison import with_ranking
from concordwidgets.widgets.model.jobs import Reporter, collect_warnings
from concordwidgets.widgets.model.selection import nothing_to_show
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.parts.controls import Widget, column, flag, local_choice, row
from concordwidgets.widgets.parts.panel import Panel, code_controls
from concordwidgets.widgets.parts.pictures import drawing, render_figure
from concordwidgets.widgets.tabs.export import steps

REPORT_FORMATS = {"docx": "Word", "html": "HTML"}
TABLE_FORMATS = {
    "csv": "CSV",
    "docx": "Word",
    "xlsx": "Excel",
    "markdown": "Markdown",
    "latex": "LaTeX",
}
FIGURE_FORMATS = {"png": "PNG", "svg": "SVG", "pdf": "PDF"}
_SUFFIXES = {"markdown": "md", "latex": "tex"}


class Export(Panel):
    """Download tables, figures, the saved result and the report, and see the code."""

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.preparing = job = self.job("Preparing the download", watched=True)
        self.preparing.observe(self._hand_over, "delivered")
        # A refusal, such as "Untick Power", goes once a choice has been changed.
        controls.effect(self, state.chosen, lambda _: job.put(None) if job.error else None)
        show_code, code = code_controls(controls, "A cell that repeats this", lambda: self.name)
        help = "The comparison and its best set as netCDF, to open here again or in Python"
        result = controls.button("Download result", help, self._download_result)
        form = column(
            *self._report_form(),
            self._table_form(),
            self._figure_form(),
            row(result, controls.when(lambda: not self.framed, show_code), look="spaced"),
            code,
        )
        empty = controls.hint(lambda: nothing_to_show(state))
        return [self.status, empty, controls.when(lambda: exports.results(state), form)]

    def _offer(
        self, make: Callable[[Any, Reporter], dict[str, bytes]], gather: Callable[[State], Any]
    ) -> None:
        """Make files, by name, of what `gather` finds once pending work has finished."""
        state = self.state

        def work(report: Reporter) -> dict[str, bytes]:
            with state.lock:
                state.settle()
                found = gather(state)
            if not found:
                raise ValueError("There is no result to download.")
            return make(found, report)

        self.preparing.submit(work)

    def _hand_over(self, change: Any) -> None:
        if files := self.preparing.value:
            for name, content in files.items():
                self.download(re.sub(r"[^\w.]+", "_", name.lower().replace("'", "")), content)
            self.preparing.put(None)

    def _report_form(self) -> list[Widget]:
        controls, state, kind = self.controls, self.state, local_choice(REPORT_FORMATS.keys)

        def download() -> None:
            options = {"title": steps.title(state), "guideline": state.report_guideline}
            self._offer(partial(_write_report, kind.get(), options), steps.report)

        help, sections = "Each as it stands in its tab", steps.sections(state)
        ticked = controls.setting("report_sections", lambda: steps.ticked_sections(state))
        ticks = controls.checklist("Sections of the report", help, sections, ticked)
        title = controls.text("Report title", "At its head", "report_title", 330)
        menu = controls.dropdown("Report format", "", REPORT_FORMATS, kind, 100)
        help = "What it asks that only you can supply is marked in the report"
        guideline = controls.dropdown(
            "Reporting guideline", help, steps.GUIDELINE_CHOICES, "report_guideline", 175
        )
        help = "Methods, findings, figures and tables; no subject's data"
        button = controls.button("Download report", help, download, "main")
        return [ticks, row(title, menu, guideline, button)]

    def _table_form(self) -> Widget:
        controls, tables = self.controls, partial(exports.tables, self.state)
        table, kind, journal = local_choice(tables), local_choice(TABLE_FORMATS.keys), flag(True)

        def download() -> None:
            (result, rows), format, as_printed = table.get(), kind.get(), journal.get()

            def make(found: dict[str, Step], report: Reporter) -> dict[str, bytes]:
                frame = cw.table(found[result].run(report), rows, journal=as_printed)
                name = f"{result}_{rows}.{_SUFFIXES.get(format, format)}"
                return {name: cw.table_bytes(frame, format)}

            self._offer(make, exports.results)

        help = "Such as 0.761 (0.720 to 0.798); otherwise numbers in full"
        return row(
            controls.dropdown("Table", "As sliced", tables, table, 330),
            controls.dropdown("Table format", "", TABLE_FORMATS, kind, 100),
            controls.button("Download table", "", download),
            controls.checkbox("As a journal prints it", help, journal),
        )

    def _figure_form(self) -> Widget:
        def figures() -> dict[str, str]:
            return {
                name: f"{name} (draws single subjects)" if _draws_subjects(step) else name
                for name, step in exports.figures(self.state).items()
            }

        def download() -> None:
            name, format = figure.get(), kind.get()

            def make(found: dict[str, Step], report: Reporter) -> dict[str, bytes]:
                return {f"{name}.{format}": render_figure(found[name], report, format)[0]}

            self._offer(make, exports.figures)

        controls, figure, kind = (
            self.controls,
            local_choice(figures),
            local_choice(FIGURE_FORMATS.keys),
        )
        return row(
            controls.dropdown("Figure", "For the current outcome and pair", figures, figure, 330),
            controls.dropdown("Figure format", "", FIGURE_FORMATS, kind, 100),
            controls.button("Download figure", "", download),
        )

    def _download_result(self) -> None:
        def make(found: dict[str, Step], report: Reporter) -> dict[str, bytes]:
            result, *ranking = (step.run(report) for step in found.values())
            whole = with_ranking(result, *ranking) if ranking else result
            return {"result.nc": exports.as_file(whole)}

        self._offer(make, lambda state: exports.results(state, "Overview"))


def _write_report(
    format: str, options: dict[str, Any], found: Findings, report: Reporter
) -> dict[str, bytes]:
    """The report's files. A page holds its supplement, and a Word file has it beside it."""
    results = [step.run(report) for step in found.results]
    with drawing, collect_warnings():
        made = cw.report(results, notes=found.remarks, **options)
        if format == "html":
            return {"report.html": bytes(made)}
        supplement = {"report.supplement.xlsx": made.supplement} if made.supplement else {}
        return {"report.docx": made.docx} | supplement


def _draws_subjects(figure: Step) -> bool:
    return figure.function.removeprefix("plots.") in cw.plots.SINGLE_SUBJECTS
