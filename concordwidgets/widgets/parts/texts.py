"""Numbers as people type them, and long names in little room."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from concordwidgets.data.cells.numbers import read_cell
from concordwidgets.data.messages import plain

_WORD = re.compile(r"[^\W_]+[\W_]*|[\W_]+")


def number(text: str) -> float:
    """Also as the workbench prints it, "1,826" or "40%", and with a decimal comma, "0,4"."""
    read = read_cell(text)
    # A point is always decimal here, so "1.826,5" would disagree with "1.826".
    if read is None or read.side or read.thousands == "." or not math.isfinite(read.value):
        raise ValueError(f"{text!r} is not a number such as 0.25, 25% or 1,826.")
    value = read.as_thousands if read.either == "," else read.value
    return plain(float(f"{value / 100:.15g}") if read.percent else value)


def numbers(text: str) -> list[float]:
    """Several, with spaces or semicolons between."""
    return [number(each.rstrip(",")) for each in text.replace(";", " ").split()]


def shorten_names(names: Sequence[object], room: int) -> list[str]:
    """Names that would look alike in `room` letters lose the words that most of them share."""
    texts = [str(name) for name in names]
    distinct = len(set(texts))
    if len({text[:room] for text in texts}) == distinct:
        return texts
    words = [_WORD.findall(text) for text in texts]
    shared = Counter(word for each in words for word in set(each))
    for letters in (room, 3 * room // 2, 2 * room):
        short = [_without_common(each, shared, letters) for each in words]
        if len(set(short)) == distinct:
            return short
    return texts


def _without_common(words: list[str], shared: Counter[str], room: int) -> str:
    kept, text = list(words), "".join(words)
    for place in sorted(range(len(words)), key=lambda place: -shared[words[place]])[:-1]:
        if len(text) <= room or shared[words[place]] == 1:
            break
        kept[place] = "…"
        text = re.sub(r"[ _.-]?…+", "…", "".join(kept))
    return text
