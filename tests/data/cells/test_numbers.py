import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from concordwidgets.data.cells.forms import as_printed
from concordwidgets.data.cells.numbers import NumberMarks, lab_values, read_cell

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)
finite = st.floats(allow_nan=False, allow_infinity=False)
spaces = st.sampled_from(["", " ", "  ", "\u00a0", "\t"])
signs = st.sampled_from([("", 0), ("<", -1), (">", 1), ("<=", -1), ("≥", 1), ("＜", -1)])
styles = st.sampled_from([(".", ","), (",", "."), (",", " "), (",", "\u202f"), (".", "'")])


@quick
@given(finite, signs, spaces, st.sampled_from(".,"))
def test_a_written_value_reads_back_exactly(value, sign, space, decimal):
    cell = f"{space}{sign[0]}{space}{repr(value).replace('.', decimal)}{space}"
    read = lab_values([cell], NumberMarks.of_file([], decimal))
    assert (read.value[0], read.side[0]) == (value, sign[1])
    assert not read.unreadable[0] and not read.ambiguous[0]


@quick
@given(st.lists(st.tuples(st.integers(0, 10**9), st.integers(0, 4)), min_size=1), styles)
def test_a_column_in_one_style_is_right_or_called_ambiguous(numbers, style):
    decimal, thousands = style
    plain = [f"{digits / 10**places:,.{places}f}" for digits, places in numbers]
    cells = [cell.translate({ord("."): decimal, ord(","): thousands}) for cell in plain]
    truth = [float(cell.replace(",", "")) for cell in plain]
    # Elsewhere in the file there is an ordinary decimal.
    read = lab_values(cells, NumberMarks.of_file([f"0{decimal}5"], None))
    assert not read.unreadable.any()
    assert all(read.ambiguous | (read.value == truth))
    assert list(lab_values(cells, NumberMarks.of_file([], decimal)).value) == truth


@quick
@given(finite, st.sampled_from("lOox#*_/)²"), st.data())
def test_a_stray_character_is_never_a_number(value, stray, data):
    cell = repr(value)
    place = data.draw(st.integers(0, len(cell)))
    assert read_cell(cell[:place] + stray + cell[place:]) is None


@quick
@given(st.text() | st.text("0123456789.,<>-+e %'"))
def test_any_text_is_read_or_refused_and_agrees_with_python(cell):
    read = read_cell(cell)
    try:
        expected = float(cell)
    except ValueError:
        return
    assert read is None or math.isnan(expected) or read.value == expected


@pytest.mark.parametrize(
    "cell", ["1.2.3", "1,23,4", "12 34", "1-2", "<<5", "5<", "1..2", "0x10", "10³", "None", "5 mg"]
)
def test_typos_are_refused(cell):
    assert read_cell(cell) is None


@pytest.mark.parametrize(
    "cell, side",
    [("<LOD", -1), ("< lloq", -1), ("ND", -1), ("n.d.", -1), ("BLQ", -1), (">ULOQ", 1), ("NA", 0)],
)
def test_words_have_a_side_and_no_value(cell, side):
    read = read_cell(cell)
    assert read.side == side and math.isnan(read.value)


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["1,234", "5"], None),
        (["1,234", "0.5"], None),
        (["1,234", "<0,5", "2.5"], None),
        (["1,234", "0,5"], 1.234),
        (["1,234", "2,345.6"], 1234),
        (["1,234", "1,234,567"], 1234),
        (["1.234", "5"], 1.234),
        (["1.234", "0,5"], None),
        (["1.234", "<0,5", "2.5"], 1.234),
        (["1.234", "2.345,6"], 1234),
    ],
)
def test_other_cells_settle_a_mark_or_leave_it_open(cells, expected):
    read = lab_values(cells, NumberMarks())
    assert (None if read.ambiguous[0] else read.value[0]) == expected


@quick
@given(st.lists(st.from_regex(r"-?[0-9]{1,20}([.,][0-9]{1,4})?", fullmatch=True)), st.booleans())
def test_a_column_read_at_once_equals_its_cells_read_one_by_one(cells, declared):
    marks = NumberMarks.of_file([], "," if declared else None)
    # A space keeps a cell out of the pass that reads ordinary numbers together.
    at_once, one_by_one = (
        lab_values([*(cell + space for cell in cells), "<0.3", None], marks) for space in ("", " ")
    )
    for ours, theirs in zip(at_once, one_by_one, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_float32_is_read_as_it_prints():
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 2**32, 5000, dtype=np.uint32).view(np.float32)
    edges = np.array([0.0, -0.0, 1e-45, -1e-40, np.inf, np.nan, 3e38, 0.7], np.float32)
    for values in (any_bits, edges, rng.lognormal(0, 4, 5000).round(3).astype(np.float32)):
        np.testing.assert_array_equal(as_printed(values), [float(str(x)) for x in values])
