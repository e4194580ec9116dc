"""A document as a Word file, with real styles, editable tables and numbered captions.

python-docx has no calls for fields, table borders or repeated header rows, so those few pieces
are written as the elements that Word's format (ECMA-376, part 1, chapter 17) gives them.
"""

import io
import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Mm, Pt, RGBColor

from concordwidgets.output.writers.document import (
    CONTROL_CHARACTERS,
    PRINT_DPI,
    Document,
    Figure,
    Heading,
    Paragraph,
    Table,
)

_PAPER, _MARGIN = (Mm(210), Mm(297)), Mm(22)  # A4
_UPRIGHT, _SIDEWAYS = ((side - 2 * _MARGIN) / Inches(1) for side in _PAPER)  # inches of text
_TALLEST_FIGURE = 8.2  # inches, which leaves room for its caption
_CHARACTER, _PADDING = 0.056, 0.105  # inches in a table's cell
_LONGEST_UNBROKEN = 28  # characters of text in a cell, past which it may wrap
_MOST_STRETCH = 2
_ROWS_KEPT_TOGETHER = 46  # which fit on one page
_MINUS = re.compile(r"(?<![^ (\n])-(?=\d)")
_STYLES = {"body": "Normal", "note": "Note", "prompt": "Author Prompt", "reference": "Reference"}
_RULE = 'w:val="single" w:space="0" w:color="000000"'
_TABLE_LOOK = (
    f'<w:tblPr><w:tblBorders><w:top {_RULE} w:sz="8"/><w:bottom {_RULE} w:sz="8"/></w:tblBorders>'
    '<w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar>'
    "</w:tblPr>",
    '<w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders>'
    f'<w:bottom {_RULE} w:sz="4"/></w:tcBorders><w:vAlign w:val="bottom"/></w:tcPr></w:tblStylePr>',
)


def word_bytes(document: Document) -> bytes:
    """The bytes of the .docx file."""
    file = _new_file(document.title)
    if document.title:
        file.add_paragraph(_clean(document.title), "Title")
    for element in document.elements:
        element = _fit_upright(element) if isinstance(element, Table) else element
        wide = isinstance(element, Table) and sum(_least_widths(element)) > _UPRIGHT
        _turn_page(file, sideways=wide)
        match element:
            case Heading():
                file.add_heading(_clean(element.text), element.level)
            case Paragraph():
                _add_paragraph(file, element)
            case Figure():
                _add_figure(file, element)
            case Table():
                _add_table(file, element, _SIDEWAYS if wide else _UPRIGHT)
    written = io.BytesIO()
    file.save(written)
    return written.getvalue()


def _clean(text: str) -> str:
    return CONTROL_CHARACTERS.sub(" ", text)


def _typeset(text: str) -> str:
    """Text in which no line breaks inside "p = 0.017" or "95% CI", or after a minus sign."""
    text = re.sub(r"\b([pn]) ([=<>≤]) ", "\\1\u00a0\\2\u00a0", _clean(text))
    return _MINUS.sub("\u2212", text.replace("% CI", "%\u00a0CI"))


def _xml(element: str) -> Any:
    """One element of Word's own, from its text without the namespace."""
    return parse_xml(f"<w:parent {nsdecls('w')}>{element}</w:parent>")[0]


def _new_file(title: str) -> Any:
    file = docx.Document()
    about = file.core_properties
    about.title, about.author, about.comments = _clean(title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    page = file.sections[0]
    page.page_width, page.page_height = _PAPER
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
    _define_styles(file.styles)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _add_field(footer, "PAGE", "1")
    return file


def _define_styles(styles: Any) -> None:
    def define(name: str, size: float, before: float, after: float, bold: bool = False) -> Any:
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        # The template's theme fonts and rules would override those set here.
        for inherited in style.element.xpath("./w:rPr/w:rFonts | ./w:pPr/w:pBdr"):
            inherited.getparent().remove(inherited)
        font, spacing = style.font, style.paragraph_format
        font.name, font.size, font.bold = "Times New Roman", Pt(size), bold
        font.color.rgb = RGBColor(0, 0, 0)
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.15 if size >= 11 else 1.0
        return style

    define("Normal", 11, 0, 8)
    define("Title", 18, 0, 14, bold=True)
    define("Heading 1", 14, 16, 6, bold=True)
    define("Heading 2", 12, 12, 4, bold=True)
    define("Caption", 10, 12, 6)
    define("Figure", 10, 10, 0).paragraph_format.keep_with_next = True
    define("Note", 8.5, 3, 8)
    define("Author Prompt", 11, 0, 8).font.italic = True
    define("Table Text", 9, 1.5, 1.5)
    define("Table Heading", 9, 2, 2, bold=True).paragraph_format.keep_with_next = True
    reference = define("Reference", 10, 0, 4).paragraph_format
    reference.left_indent, reference.first_line_indent = Pt(18), Pt(-18)
    styles.add_style("Journal Table", WD_STYLE_TYPE.TABLE).element.extend(map(_xml, _TABLE_LOOK))


def _turn_page(file: Any, sideways: bool) -> None:
    """Start a new section if the page must turn. A file that is still empty just turns."""
    page = file.sections[-1]
    if (page.orientation == WD_ORIENT.LANDSCAPE) != sideways:
        page = file.add_section() if file.paragraphs else page
        page.orientation = WD_ORIENT.LANDSCAPE if sideways else WD_ORIENT.PORTRAIT
        page.page_width, page.page_height = page.page_height, page.page_width


def _add_field(paragraph: Any, code: str, shown: str, bold: bool | None = None) -> None:
    """A value that Word keeps up to date, such as a caption's number."""
    parts = [
        '<w:fldChar w:fldCharType="begin"/>',
        f'<w:instrText xml:space="preserve"> {code} </w:instrText>',
        '<w:fldChar w:fldCharType="separate"/>',
        f"<w:t>{shown}</w:t>",
        '<w:fldChar w:fldCharType="end"/>',
    ]
    for part in parts:
        run = paragraph.add_run()
        run.bold = bold
        run.element.append(_xml(part))


def _add_paragraph(file: Any, element: Paragraph) -> None:
    paragraph = file.add_paragraph(style=_STYLES[element.kind])
    if element.lead:
        paragraph.add_run(_clean(f"{element.lead} "), "Strong")
    run = paragraph.add_run(_typeset(element.text))
    if element.kind == "prompt":
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW


def _add_caption(file: Any, kind: str, number: str, text: str) -> Any:
    caption = file.add_paragraph(style="Caption")
    caption.add_run(f"{kind} ").bold = True
    _add_field(caption, rf"SEQ {kind} \* ARABIC", number, bold=True)
    caption.add_run(". ").bold = True
    caption.add_run(_typeset(text))
    return caption


def _add_figure(file: Any, figure: Figure) -> None:
    from concordwidgets.output.drawing.style import render  # A table alone needs no matplotlib.

    width, height = figure.drawing.get_size_inches()
    scale = min(1.0, _UPRIGHT / width, _TALLEST_FIGURE / height)
    picture = io.BytesIO(render(figure.drawing, dpi=PRINT_DPI))
    file.add_paragraph(style="Figure").add_run().add_picture(picture, Inches(scale * width))
    file.element.xpath("//wp:docPr")[-1].set("descr", _clean(figure.caption))  # for screen readers
    _add_caption(file, "Figure", figure.number, figure.caption)


def _fit_upright(table: Table) -> Table:
    """Put each interval under its estimate, if that saves turning the page."""
    if sum(_least_widths(table)) <= _UPRIGHT:
        return table
    rows = [
        [
            cell.replace(" (", "\n(", 1) if numeric and " to " in cell else cell
            for cell, numeric in zip(row, table.numeric, strict=True)
        ]
        for row in table.rows
    ]
    stacked = replace(table, rows=rows)
    return stacked if sum(_least_widths(stacked)) <= _UPRIGHT else table


def _cell_lengths(table: Table) -> list[int]:
    """The longest line in each column."""
    return [
        max((len(line) for row in table.rows for line in row[k].split("\n")), default=0)
        for k in range(len(table.columns))
    ]


def _least_widths(table: Table) -> list[float]:
    """In inches. A number never wraps, and text wraps between its words."""
    widths = []
    for k, (head, longest) in enumerate(zip(table.columns, _cell_lengths(table), strict=True)):
        words = [word for text in (head, *(row[k] for row in table.rows)) for word in text.split()]
        unbroken = longest if table.numeric[k] else min(longest, _LONGEST_UNBROKEN // 2)
        longest_word = min(max(map(len, words), default=1) + 1, _LONGEST_UNBROKEN)
        widths.append(_PADDING + _CHARACTER * max(unbroken, longest_word))
    return widths


def _column_widths(table: Table, room: float) -> list[float]:
    """The least widths, and of the room that is left a share for each column that would wrap."""
    least = _least_widths(table)
    if sum(least) >= room:
        return [width * room / sum(least) for width in least]
    lengths = zip(table.columns, _cell_lengths(table), least, strict=True)
    wanted = [
        max(_PADDING + _CHARACTER * max(longest, len(head) / 2) - width, 0.15)
        for head, longest, width in lengths
    ]
    share = (room - sum(least)) / sum(wanted)
    # A narrow table is not stretched, which would part its names from their numbers.
    share = min(share, _MOST_STRETCH)
    return [width + share * more for width, more in zip(least, wanted, strict=True)]


def _add_table(file: Any, table: Table, room: float) -> None:
    if table.caption:
        caption = _add_caption(file, "Table", table.number, f"{table.caption}.")
        caption.paragraph_format.keep_with_next = True
    grid = file.add_table(0, len(table.columns), "Journal Table")
    grid.autofit = False
    for column, width in zip(grid.columns, _column_widths(table, room), strict=True):
        column.width = Inches(width)
    heading, body = file.styles["Table Heading"].style_id, file.styles["Table Text"].style_id

    def add_row(texts: list[str], style: str, keep_with_next: bool = True) -> None:
        cells = grid.add_row().cells
        if len(texts) < len(cells):
            cells = [cells[0].merge(cells[-1])]
        for cell, text, numeric in zip(cells, texts, table.numeric, strict=False):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(_typeset(text) if numeric else _clean(text))
            paragraph.paragraph_format.keep_with_next = keep_with_next
            if numeric and len(cells) > 1:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            # By its id: setting `style` searches all styles again for every cell.
            paragraph.paragraph_format.element.style = style

    add_row(table.columns, heading)
    for k, row in enumerate(table.rows):
        if k in table.subheadings:
            add_row([table.subheadings[k]], heading)
        add_row(row, body, len(table.rows) <= _ROWS_KEPT_TOGETHER or k == len(table.rows) - 1)
    for k, row in enumerate(file.element.body.xpath("./w:tbl[last()]/w:tr")):
        repeated = "" if k else "<w:tblHeader/>"
        row.insert(0, _xml(f"<w:trPr><w:cantSplit/>{repeated}</w:trPr>"))
    file.add_paragraph(_typeset(" ".join(table.footnotes)), "Note")
