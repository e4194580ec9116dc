"""`report`: results as the draft of a manuscript, in Word or as one HTML page."""

import html
import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd
import xarray as xr

from concordwidgets.analysis.provenance import STAMP
from concordwidgets.analysis.subjects import FLOW_ATTR
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.labels import UNITS_ATTR
from concordwidgets.engine.concordance.notes import FEWEST_IN_A_GROUP
from concordwidgets.output.analyses import find_presentation, presentation_of
from concordwidgets.output.formats import listing
from concordwidgets.output.labels import SHOWN_ATTR, show_labels
from concordwidgets.output.manuscript.guidelines import Guideline, choose_guideline
from concordwidgets.output.manuscript.methods import write_methods
from concordwidgets.output.manuscript.results import Results
from concordwidgets.output.references import cited_in
from concordwidgets.output.results import Result, analysis_of, naming_lost_variables, provenance
from concordwidgets.output.wording import subgroup
from concordwidgets.output.writers.document import Document, Element, Heading, Options, Paragraph
from concordwidgets.output.writers.page import page_text
from concordwidgets.output.writers.workbook import workbook_bytes
from concordwidgets.runtime.writing import write_bytes

PARTS = ("findings", "figures", "tables", "methods", "options")
_NOT_OPTIONS = (STAMP, "coding", "curves", FLOW_ATTR, SHOWN_ATTR, UNITS_ATTR)


class Report:
    """A finished report. One that was not written to a file shows itself in a notebook.

    Attributes
    ----------
    html : str
        The whole page; `str(report)` is the same and `bytes(report)` is its UTF-8.
    docx : bytes
        The Word file.
    supplement : bytes or None
        The Excel workbook of the tables that are too long to print, if there are any.
    path : pathlib.Path or None
        Where it was written.
    """

    def __init__(
        self,
        document: Document,
        long_tables: Mapping[str, Callable[[], pd.DataFrame]],
        path: Path | None = None,
    ) -> None:
        self._document, self._long_tables, self.path = document, long_tables, path

    @cached_property
    def html(self) -> str:
        return page_text(self._document, self.supplement)

    @cached_property
    def docx(self) -> bytes:
        from concordwidgets.output.writers.word import word_bytes  # slow to import

        return word_bytes(self._document)

    @cached_property
    def supplement(self) -> bytes | None:
        tables = {name: make() for name, make in self._long_tables.items()}
        return workbook_bytes(tables) if tables else None

    def __str__(self) -> str:
        return self.html

    def __bytes__(self) -> bytes:
        return self.html.encode()

    def __repr__(self) -> str:
        return f"<Report written to {self.path}>" if self.path else "<Report>"

    def _repr_html_(self) -> str | None:
        if self.path:
            return None
        look = 'sandbox style="width:100%;height:640px;border:1px solid #ccc"'
        # Otherwise a link to a section would load the notebook's own address in the frame.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return f'<iframe title="Report" {look} srcdoc="{html.escape(page)}"></iframe>'


def report(
    results: Result | Sequence[Result] | dict[str, Result],
    path: str | os.PathLike[str] | None = None,
    *,
    title: str = "Biomarker report",
    parts: Collection[str] = PARTS,
    notes: str | Sequence[str] = (),
    guideline: str | None = "auto",
) -> Report:
    """Draft a manuscript: one Methods section, the Results in order, and the references.

    It holds no subject-level rows: data and the result of `influential` are refused.

    Parameters
    ----------
    results : a result, or a list of results
        Each becomes a section of the Results, whole or as it was sliced. That of `describe` comes
        first. A mapping gives each section a heading of your own.
    path : str or path, optional
        The .docx or .html file to write. Tables that are too long to print go to a workbook,
        which is written beside "paper.docx" as "paper.supplement.xlsx", and is inside a page.
    title : str
    parts : list of str
        What it holds, of "findings", "figures", "tables", "methods" and "options". Only the page
        lists the options.
    notes : str or list of str
        Paragraphs of plain text to stand under the title.
    guideline : {"auto", "TRIPOD+AI", "REMARK", "STROBE", "STARD", None}
        The reporting guideline. What it asks that only you can supply is marked "[Author: ...]".
        "auto" chooses by the analyses, and None leaves the marks out.

    Returns
    -------
    Report
        Its `html` is the page as text, and its `docx` the Word file as bytes.
    """
    path = _check_path(path)
    by_heading = _name_sections(results)
    parts = [parts] if isinstance(parts, str) else parts
    for part in set(parts) - set(PARTS):
        raise ValueError(f"A report has no part {part!r}; it has {listing(map(repr, PARTS))}.")
    analyses = [analysis_of(result) for result in by_heading.values()]
    survey = any(provenance(result).survey for result in by_heading.values())
    followed = choose_guideline(guideline, analyses, survey)

    sections = Results(by_heading, parts)
    with naming_lost_variables():
        elements = list(_write_manuscript(sections, followed if "methods" in parts else None))
    document = Document(title, [*map(Paragraph, as_list(notes)), *elements])
    made = Report(document, sections.supplement, path)
    if path and path.suffix.lower() == ".docx":
        supplement = made.supplement
        write_bytes(path, made.docx)
        if supplement:
            write_bytes(path.with_suffix(".supplement.xlsx"), supplement)
    elif path:
        write_bytes(path, bytes(made))
    return made


def _check_path(path: str | os.PathLike[str] | None) -> Path | None:
    if isinstance(path, Result):
        raise TypeError("Put several results in a list: cw.report([first, second], path).")
    if path is None:
        return None
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".docx", ".html", ".htm"):
        raise ValueError(f"The name of a report must end in .html or .docx, unlike {path.name!r}.")
    return path


def _name_sections(given: object) -> dict[str, xr.Dataset]:
    """The results in their order, each under a heading that no other has."""
    if isinstance(given, dict):
        named = [(str(heading), _check_shareable(each)) for heading, each in given.items()]
    else:
        results = map(_check_shareable, given if isinstance(given, list | tuple) else [given])
        named = [(presentation_of(result).heading, result) for result in results]
        named.sort(key=lambda section: analysis_of(section[1]) != "describe")
    if not named:
        raise ValueError("A report needs at least one result.")
    headings = [heading + subgroup(result) for heading, result in named]
    sections = {}
    for k, (heading, (_, result)) in enumerate(zip(headings, named, strict=True)):
        number = f" ({headings[: k + 1].count(heading)})" if headings.count(heading) > 1 else ""
        sections[heading + number] = result
    return sections


def _check_shareable(given: object) -> xr.Dataset:
    """The result, computed and relabelled; an error if it would tell of single subjects."""
    if isinstance(given, xr.Dataset) and "marker" in given:
        raise ValueError("A report holds no subject's data. Give it cw.describe(data) instead.")
    result, presentation = find_presentation(given)
    if not presentation.section:
        raise ValueError(
            f"A report holds nothing about single subjects, and cw.{analysis_of(result)} names "
            "them. Use cw.table or cw.plots for it."
        )
    # Today's analyses give tiny groups no result, but one of the first release may have them.
    made = provenance(result)
    if made.by and not made.markers and {"n", "events"} <= set(result.data_vars):
        largest = result["n"].max(set(result["n"].dims) - {"group"})
        if ((largest > 0) & (largest < FEWEST_IN_A_GROUP)).any():
            raise ValueError(
                "A report holds nothing about single subjects, and some group has fewer than "
                f"{FEWEST_IN_A_GROUP}. Leave it out with result.sel(group=[...])."
            )
    return show_labels(result.compute())


def _write_manuscript(sections: Results, guideline: Guideline | None) -> Iterator[Element]:
    def ask_author(*headings: str) -> Iterator[Element]:
        for heading in headings:
            yield from (Heading(heading), guideline.prompt(heading)) if guideline else ()

    methods = (
        list(write_methods(sections.results, guideline)) if "methods" in sections.parts else []
    )
    yield from ask_author("Abstract", "Introduction")
    yield from methods
    yield from sections.write()
    yield from ask_author("Discussion", "Declarations")
    if references := cited_in(each.text for each in methods if isinstance(each, Paragraph)):
        yield Heading("References")
        yield from (Paragraph(reference, "reference") for reference in references)
    for heading, result in sections.results.items() if "options" in sections.parts else ():
        options = {name: value for name, value in result.attrs.items() if name not in _NOT_OPTIONS}
        spelt = {name: _spell_option(value) for name, value in options.items()}
        yield Options(f"The options of “{heading}”", spelt)


def _spell_option(option: object) -> str:
    """An option stored as JSON spells "µ" as an escape."""
    try:
        return json.dumps(json.loads(str(option)), ensure_ascii=False)
    except json.JSONDecodeError:
        return str(option)
