"""The Results of a manuscript: each result's findings, then its numbered tables and figures."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import xarray as xr

from concordwidgets.output.analyses import presentation_of
from concordwidgets.output.flow import FLOW, loses_subjects, say_who_was_left_out
from concordwidgets.output.formats import capitalise, listing
from concordwidgets.output.manuscript.disagreements import explain_disagreements
from concordwidgets.output.presentation import Block, Picture
from concordwidgets.output.results import analysis_of
from concordwidgets.output.wording import subgroup
from concordwidgets.output.writers.document import (
    PRINT_DPI,
    Element,
    Figure,
    Heading,
    Paragraph,
    Table,
    lay_out_table,
)

# The limits of one section.
MOST_FINDINGS, MOST_FIGURES = 12, 8
MOST_ROWS, MOST_ROWS_OF_MARKERS = 150, 60  # A longer table is in the supplement alone.
_SHORT_FOOTNOTE = 120  # characters. A longer one is a caveat, which one table says for all.


@dataclass
class Results:
    """Writes the sections in turn, and keeps what they share: numbers, caveats, the supplement."""

    results: Mapping[str, xr.Dataset]  # by heading
    parts: Collection[str]
    # Each supplementary table by its name, made only if the workbook is asked for.
    supplement: dict[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
    _tables: list[Table] = field(default_factory=list)
    _figures: int = 0
    _findings: set[str] = field(default_factory=set)
    _flow: set[tuple] = field(default_factory=set)  # the rows that tables of the flow have had
    _footnotes: dict[str, str] = field(default_factory=dict)  # the table that first had each

    def write(self) -> Iterator[Element]:
        yield Heading("Results")
        for heading, result in self.results.items():
            yield Heading(heading, 2)
            yield from self._write_section(list(self._blocks_of(result)))

    def _blocks_of(self, result: xr.Dataset) -> Iterator[Block]:
        """A section's blocks, without what another section shows for it."""
        presentation = presentation_of(result)
        assert presentation.section
        shorter = (presentation.beside(result, other) for other in self.results.values())
        blocks = next((each for each in shorter if each is not None), None)
        yield from presentation.section(result) if blocks is None else blocks
        if analysis_of(result) != "describe" and loses_subjects(result):
            yield from self._show_flow(result)
        yield from explain_disagreements(result, list(self.results.values()))

    def _show_flow(self, result: xr.Dataset) -> Iterator[Block]:
        """Who was left out, unless an earlier section has shown the same counts."""
        steps = set(FLOW.tidy(result).itertuples(index=False, name=None))
        if not steps <= self._flow:
            self._flow |= steps
            frame = FLOW.printed(result)
            frame.attrs["caption"] = f"The flow of subjects into this analysis{subgroup(result)}"
            yield from (say_who_was_left_out(result), frame)

    def _write_section(self, blocks: list[Block]) -> Iterator[Element]:
        texts = (b for b in blocks if isinstance(b, str) and "findings" in self.parts)
        findings = list(self._write_findings(texts))
        frames = [b for b in blocks if isinstance(b, pd.DataFrame) and "tables" in self.parts]
        pictures = [b for b in blocks if isinstance(b, Picture) and "figures" in self.parts]
        tables = [table for frame in frames if len(frame) for table in self._write_table(frame)]
        figures = [self._draw_figure(picture) for picture in pictures[:MOST_FIGURES]]
        if findings and (exhibits := _cite_exhibits([*tables, *figures])):
            findings[0] = Paragraph(f"{findings[0].text} See {exhibits}.")
        yield from [*findings, *tables, *figures]
        if left_out := [picture.caption.partition(". ")[0] for picture in pictures[MOST_FIGURES:]]:
            named = listing((f"“{caption.rstrip('.')}”" for caption in left_out), 6)
            yield Paragraph(
                f"Figures left out for length: {named}. A report on fewer outcomes, groups or "
                "markers has them.",
                "note",
            )

    def _write_findings(self, findings: Iterable[str]) -> Iterator[Paragraph]:
        new = [text for text in dict.fromkeys(findings) if text and text not in self._findings]
        self._findings.update(new)
        # Caveats come last and hold no number. They are kept, however many findings there are.
        caveats = [text for text in new if not any(map(str.isdigit, text))]
        numbered = [text for text in new if text not in caveats]
        left_out = numbered[MOST_FINDINGS:] if len(numbered) > MOST_FINDINGS + 1 else []
        if len(caveats) > MOST_FINDINGS:
            left_out += caveats[MOST_FINDINGS // 2 : -MOST_FINDINGS // 2]
        yield from (Paragraph(capitalise(text)) for text in new if text not in left_out)
        if left_out:
            yield Paragraph(f"The tables hold {len(left_out):,} more such findings.")

    def _write_table(self, frame: pd.DataFrame) -> Iterator[Table | Paragraph]:
        of_markers = {"Marker", "Predictor"} & set(frame.columns)
        make_whole = frame.attrs.get("make_whole")
        is_long = len(frame) > (MOST_ROWS_OF_MARKERS if of_markers else MOST_ROWS)
        if is_long or frame.attrs.get("supplementary"):
            name = self._add_to_supplement(make_whole or (lambda: frame))
            yield Paragraph(f"{frame.attrs['caption']}: see the supplement.", "note", f"{name}.")
            return
        table = lay_out_table(frame)
        if any(
            replace(each, number="", footnotes=table.footnotes) == table for each in self._tables
        ):
            return
        number = str(len(self._tables) + 1)
        footnotes = self._shorten_footnotes(table.footnotes, number)
        if make_whole:
            footnotes.append(f"{self._add_to_supplement(make_whole)} has every row.")
        self._tables.append(replace(table, number=number, footnotes=footnotes))
        yield self._tables[-1]

    def _add_to_supplement(self, make: Callable[[], pd.DataFrame]) -> str:
        name = f"Table S{len(self.supplement) + 1}"
        self.supplement[name] = make
        return name

    def _shorten_footnotes(self, footnotes: list[str], number: str) -> list[str]:
        """The footnotes, with a reference in place of each caveat that an earlier table has."""
        earlier = {note: self._footnotes[note] for note in footnotes if note in self._footnotes}
        own = [note for note in footnotes if note not in earlier]
        caveats = [note for note in own if len(note) > _SHORT_FOOTNOTE and note[0] != "("]
        self._footnotes |= dict.fromkeys(caveats, number)
        if numbers := sorted(set(earlier.values()), key=int):
            noun = "Tables" if len(numbers) > 1 else "Table"
            own.append(f"See also the notes to {noun} {listing(numbers)}.")
        return own

    def _draw_figure(self, picture: Picture) -> Figure:
        self._figures += 1
        return Figure(str(self._figures), picture.caption, _draw(picture))


def _draw(picture: Picture) -> Any:
    from concordwidgets.output import plots  # A report without figures needs no matplotlib.
    from concordwidgets.output.drawing import style

    plot = getattr(plots, picture.plot) if isinstance(picture.plot, str) else picture.plot
    assert plot.__name__ not in plots.SINGLE_SUBJECTS
    with style.house_style():
        figure = plot(*picture.arguments, **picture.options)
        if len(figure.axes) == 1 and figure.get_layout_engine():
            # Above its caption, a title need not say the same.
            first, _, rest = figure.axes[0].get_title("left").partition("\n")
            if any(f" {first}{stop}" in picture.caption for stop in ".,;"):
                style.title(figure.axes[0], rest)
            if figure.axes[0].get_aspect() == "auto":
                figure.set_dpi(PRINT_DPI)  # Small text is wider in print than on a screen.
                style.lay_out_once(figure.axes[0])
    return figure


def _cite_exhibits(exhibits: list[Element]) -> str:
    """Such as "Table 2 and Figures 1 to 3"."""
    cited = []
    for kind in (Table, Figure):
        numbers = [each.number for each in exhibits if isinstance(each, kind)]
        if len(numbers) == 1:
            cited.append(f"{kind.__name__} {numbers[0]}")
        elif numbers:
            between = "and" if len(numbers) == 2 else "to"
            cited.append(f"{kind.__name__}s {numbers[0]} {between} {numbers[-1]}")
    return ", and ".join(cited) if any(" and " in each for each in cited) else listing(cited)
