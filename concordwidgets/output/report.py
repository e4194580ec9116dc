"""`report`: results as one HTML page that needs no other file."""

import html
import json
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from concordwidgets.analysis.provenance import STAMP
from concordwidgets.data.cells.words import as_list
from concordwidgets.engine.concordance.notes import FEWEST_IN_A_GROUP
from concordwidgets.output.analyses import presentation_of, presented
from concordwidgets.output.formats import listing
from concordwidgets.output.presentation import Block, Picture
from concordwidgets.output.prose import sentences_of
from concordwidgets.output.results import (
    Result,
    analysis_of,
    naming_lost_variables,
    provenance,
)
from concordwidgets.output.wording import subgroup
from concordwidgets.output.writers.page import figure_exhibit, render_page, table_exhibit
from concordwidgets.runtime.writing import write_bytes

PARTS = ("findings", "figures", "tables", "methods", "options")
MOST_FIGURES = 20
_MOST_FINDINGS = 20


@dataclass(frozen=True, repr=False)
class Report:
    """A finished report. One that was not written to a file shows itself in a notebook.

    Attributes
    ----------
    html : str
        The whole page; `str(report)` is the same and `bytes(report)` is its UTF-8.
    path : pathlib.Path or None
        Where it was written.
    """

    html: str
    path: Path | None = None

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
    results: Result | Sequence[Result],
    path: str | os.PathLike[str] | None = None,
    *,
    title: str = "Biomarker report",
    parts: Collection[str] = PARTS,
    notes: str | Sequence[str] = (),
) -> Report:
    """Make one self-contained HTML page of findings, figures, tables, methods and options.

    It holds no subject-level rows: data and the result of `influential` are refused.

    Parameters
    ----------
    results : a result, or a list of results
        Each becomes a section, whole or as it was sliced. That of `describe` comes first.
    path : str or path, optional
        The .html file to write.
    title : str
    parts : list of str
        What each section holds, of "findings", "figures", "tables", "methods" and "options".
    notes : str or list of str
        Paragraphs of plain text to stand under the title.

    Returns
    -------
    Report
        Its `html` is the page as text.
    """
    if path is not None:
        if isinstance(path, Result):
            raise TypeError("Put several results in a list: cw.report([first, second], path).")
        path = Path(path).expanduser()
        if path.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"A report is an HTML file, so {path.name!r} should end in .html.")
    given = results if isinstance(results, list | tuple) else [results]
    if not (ordered := [_shareable(result) for result in given]):
        raise ValueError("A report needs at least one result.")
    parts = [parts] if isinstance(parts, str) else parts
    for part in set(parts) - set(PARTS):
        raise ValueError(f"A report has no part {part!r}; it has {listing(map(repr, PARTS))}.")
    ordered.sort(key=lambda result: analysis_of(result) != "describe")
    with naming_lost_variables():
        sections = [_section(result, ordered, parts) for result in ordered]
    _drop_repeated_outcomes(sections)
    page = render_page(title, as_list(notes), sections)
    if path is not None:
        write_bytes(path, page.encode())
    return Report(page, path)


def _shareable(given: object) -> xr.Dataset:
    """The result, computed; an error if it would tell of single subjects."""
    if isinstance(given, xr.Dataset) and "marker" in given:
        raise ValueError("A report holds no subject's data. Give it cw.describe(data) instead.")
    result, presentation = presented(given)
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
    return result.compute()


def _contents(result: xr.Dataset, results: list[xr.Dataset]) -> tuple[list[Block], list[str]]:
    """A section's blocks and its methods, without what another section says for it."""
    presentation, methods = presentation_of(result), sentences_of(result)
    assert presentation.section
    for other in results:
        if (shorter := presentation.beside(result, other)) is not None:
            theirs, heading = sentences_of(other), presentation_of(other).heading
            own = [sentence for sentence in methods if sentence not in theirs]
            return list(shorter), [f"The estimates are those under “{heading}”.", *own]
    return list(presentation.section(result)), methods


def _section(
    result: xr.Dataset, results: list[xr.Dataset], parts: Collection[str]
) -> dict[str, Any]:
    presentation, (blocks, methods) = presentation_of(result), _contents(result, results)
    findings = [block for block in blocks if isinstance(block, str) and "findings" in parts]
    if (more := len(findings) - _MOST_FINDINGS) > 1:
        findings[_MOST_FINDINGS:] = [f"The tables hold {more:,} more such findings."]
    exhibits, figures = [], 0
    for block in blocks:
        if isinstance(block, pd.DataFrame) and "tables" in parts:
            exhibits.append(table_exhibit(block))
        elif isinstance(block, Picture) and "figures" in parts:
            figures += 1
            exhibits += [figure_exhibit(block)] if figures <= MOST_FIGURES else []
    hidden = STAMP, "coding"  # A regression's categories may be single subjects.
    options = {name: _readable(value) for name, value in result.attrs.items() if name not in hidden}
    return {
        "heading": presentation.heading + subgroup(result),
        "findings": findings,
        "outcomes": dict(presentation.outcomes(result)),
        "exhibits": exhibits,
        "figures_left_out": max(0, figures - MOST_FIGURES),
        "methods": " ".join(methods) if "methods" in parts else "",
        "options": options if "options" in parts else {},
    }


def _drop_repeated_outcomes(sections: list[dict[str, Any]]) -> None:
    """An outcome is defined again only if its definition or its counts have changed."""
    said: dict[str, str] = {}
    for section in sections:
        texts = section["outcomes"].items()
        new = {name: text for name, text in texts if not said.get(name, "").startswith(text)}
        section["outcomes"] = new
        said |= new


def _readable(option: object) -> object:
    """An option stored as JSON spells "µ" as an escape."""
    try:
        return json.dumps(json.loads(str(option)), ensure_ascii=False)
    except json.JSONDecodeError:
        return option
