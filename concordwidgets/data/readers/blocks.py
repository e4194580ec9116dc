"""Several tables, one under another, in a text file or a worksheet."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from concordwidgets.data.cells.numbers import is_number
from concordwidgets.data.cells.words import key, text, unique_names
from concordwidgets.data.messages import skip_remedy
from concordwidgets.data.readers import grid
from concordwidgets.data.readers.options import ReadOptions, SeveralTables, choose_sheet
from concordwidgets.runtime.errors import InputError

MOST_TITLE_ROWS = 2
FEWEST_ROWS = 3  # of data, in a table above the main one
ROWS_SAMPLED = 5
Rows = dict[int, list[Any]]  # those that hold something, by their number from 1


@dataclass
class Block:
    """One table's rows, counted from 1."""

    first: int  # its title, or else its header
    header: int
    last: int = 0


def choose_block(sheet: grid.Sheet, options: ReadOptions) -> tuple[grid.Sheet, ReadOptions]:
    """The sheet cut down to the table that the options choose, if it holds several."""
    blocks = find_blocks(sheet, options)
    if len(blocks) < 2:
        if options.sheet and key(options.sheet) not in map(key, blocks):
            raise InputError(f"There is no sheet or table {options.sheet!r} in {sheet.file}.")
        return sheet, options
    first, *others = blocks.values()
    if options.sheet is not None:
        block = blocks[choose_sheet(list(blocks), options.sheet, sheet.file)[0]]
    elif options.header is not None:
        block = next(each for each in blocks.values() if each.header == options.header)
    elif options.rows is not None and first.header + options.rows <= first.last:
        block = first
    else:
        raise SeveralTables(sheet.file, list(blocks), *_stacking_remedy(sheet, first, others))
    options = replace(options, header=block.header, sheet=None)
    return sheet.cut(block.header, block.last, options), options


def find_blocks(sheet: grid.Sheet, options: ReadOptions) -> dict[str, Block]:
    """The tables by name: that of the title over each, or else its rows. Empty for a tidy sheet."""
    main = grid.header_place(sheet.top, sheet.file, options) + 1
    above = [bool(grid.filled_cells(row)) for row in sheet.top[: main - 1]]
    may_follow_a_table = sum(above) > FEWEST_ROWS and not all(above)
    if not (may_follow_a_table or sheet.is_interrupted(main)):
        return {}
    numbered = enumerate(sheet.records(), 1)
    rows = {n: row for n, row in numbered if grid.filled_cells(row) and n not in options.skip}
    if main not in rows:
        return {}
    known = [Block(_first_title_row(rows, main), main), *_find_headers(rows)]
    # Where two begin on one row, the more certain comes last and stays.
    blocks = {each.first: each for each in [*_find_alike(rows, known), *reversed(known)]}
    ordered: list[Block] = []
    for block in sorted(blocks.values(), key=lambda each: each.header):
        # Units under a header look like another header, but no data lie between the two.
        since = range(ordered[-1].header + 1, block.first) if ordered else ()
        has_data = any(n in rows for n in since)
        if not ordered or has_data or block.header == main or block.first < block.header:
            ordered.append(block)
    for block, following in pairwise([*ordered, Block(max(rows) + 1, 0)]):
        block.last = next(n for n in range(following.first - 1, 0, -1) if n in rows)
    tables = [each for each in ordered if each.header >= main or _is_table(rows, each)]
    return dict(zip(unique_names((_name(rows, x) for x in tables), "table"), tables, strict=True))


def _find_headers(rows: Rows) -> Iterator[Block]:
    """The rows of words over numbers that follow an empty row, perhaps under a title."""
    for first in (number for number in rows if number - 1 not in rows):
        for header in range(first, first + MOST_TITLE_ROWS + 1):
            if header in rows and _is_header(rows, header):
                if _first_title_row(rows, header) == first:
                    yield Block(first, header)
                break


def _find_alike(rows: Rows, known: list[Block]) -> Iterator[Block]:
    """Blocks that may hold no numbers, but repeat a header, or a title such as "DataType:"."""
    headers = [rows[each.header] for each in known]
    starts, names = {row[0] for row in headers}, [_first_words(row) for row in headers]
    titles = {key(rows[each.first][0]) for each in known if each.first < each.header} - {""}
    for number, row in rows.items():
        if row[0] in starts and _first_words(row) in names:
            yield Block(_first_title_row(rows, number), number)
        elif number - 1 not in rows and number + 1 in rows and key(row[0]) in titles:
            yield Block(number, number + 1)


def _first_title_row(rows: Rows, header: int) -> int:
    """The first of the short rows just above a header, or else the header."""
    first, width = header, len(grid.filled_cells(rows[header]))
    while first - 1 in rows and header - first < MOST_TITLE_ROWS:
        above = grid.filled_cells(rows[first - 1])
        if len(above) > min(2, width - 1) or (len(above) > 1 and any(map(is_number, above))):
            break
        first -= 1
    return first


def _is_header(rows: Rows, number: int) -> bool:
    """Whether a row has only words, all different, and they stand over the numbers below."""
    row, words = rows[number], _words(rows[number])
    if len(set(words)) < max(len(words), 2) or grid.has_values(row) or number + 1 not in rows:
        return False
    below = (rows.get(n, ()) for n in range(number + 1, number + 1 + ROWS_SAMPLED))
    numeric = {place for each in below for place, cell in enumerate(each) if is_number(cell)}
    named = [place for place in numeric if place < len(row) and text(row[place])]
    return len(named) > 0.75 * len(numeric)


def _is_table(rows: Rows, block: Block) -> bool:
    """Whether a block above the main table is more than a few settings of an instrument."""
    return (
        len(grid.filled_cells(rows[block.header])) > 2 and block.last - block.header >= FEWEST_ROWS
    )


def _words(row: list[Any]) -> list[str]:
    return [key(cell) for cell in grid.filled_cells(row)]


def _first_words(row: list[Any]) -> list[str]:
    return _words(row)[: grid.NAMES_COMPARED]


def _name(rows: Rows, block: Block) -> str:
    if block.first == block.header:
        return f"Rows {block.header} to {block.last}"
    title = [text(cell) for cell in grid.filled_cells(rows[block.header - 1])]
    return ([each for each in title if not each.endswith(":")] or title)[-1].rstrip(":")


def _stacking_remedy(sheet: grid.Sheet, first: Block, others: list[Block]) -> list[Any]:
    """The way to read plates or pages with the same columns, and other subjects, as one table."""
    rows = dict(enumerate(sheet.records(), 1))
    if any(_words(rows[each.header]) != _words(rows[first.header]) for each in others):
        return []
    if key(rows[first.header + 1][0]) == key(rows.get(others[0].header + 1, [""])[0]):
        return []
    between = [n for each in others for n in range(each.first, each.header + 1)]
    return [skip_remedy(between, "if they are parts of one table, leave out the later headers")]
