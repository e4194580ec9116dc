"""What the words in a cell mean."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.messages import as_entered, quote, unknown

# "None", "nil" and "ND" are not here: in a laboratory they can also mean too little to measure.
MISSING = frozenset(
    {"", ".", "..", "-", "--", "---", "\u2013", "\u2014", "?"}
    | {"na", "n/a", "n.a.", "n.a", "#n/a", "<na>", "nan", "nat", "null", "missing"}
    # The Genomic Data Commons, and cBioPortal.
    | {"'--", "[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[pending]"}
    | {"[discrepancy]", "[completed]", "[null]"}
)
TRUE_FALSE = {"true": 1.0, "false": 0.0}
YES_NO = {
    **TRUE_FALSE,
    **dict.fromkeys(["yes", "y", "positive", "pos", "present"], 1.0),
    **dict.fromkeys(["no", "n", "negative", "neg", "absent"], 0.0),
}
# A unit of measurement, in the form of `key`.
UNIT = re.compile(
    r"[(\[]?(?:[^/]*[^\W\d][^/]*/ ?\d*[^\W\d].*|/\w+|%|units?|days?|weeks?|months?|years?|yrs?"
    r"|kg|g|cm|mm|m|mmhg|s|sec|seconds|fl|pg)[)\]]?"
)
UNCALCULATED = "#FORMULA!"  # our own mark for a formula whose result was never stored
SHEET_ERRORS = frozenset(
    {UNCALCULATED, "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)


def text(cell: Any) -> str:
    """A cell as text, without stray spaces and with one way to write each accent."""
    if type(cell) is str and cell.isascii():
        return " ".join(cell.split())
    if isinstance(cell, bytes):  # as pandas reads SAS files
        cell = cell.decode(errors="backslashreplace")
    if not isinstance(cell, str):
        return "" if cell is None or pd.isna(cell) is True else quote(cell)
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())


def key(cell: Any) -> str:
    """A cell in the form in which names and words are compared."""
    if type(cell) is str and cell.isascii():
        return " ".join(cell.lower().split())
    return unicodedata.normalize("NFKC", text(cell)).casefold()


def numbers_first(code: Any) -> tuple[bool, Any]:
    """A key by which to sort codes of which some are numbers and some words."""
    return isinstance(code, str), code


def as_objects(cells: Iterable[Any]) -> np.ndarray:
    return np.fromiter(cells, object)


def as_json(labels: Iterable[Any]) -> str:
    return json.dumps([as_entered(label) for label in labels], ensure_ascii=False)


def as_list(given: Any) -> list[Any]:
    """An option that takes one value or several."""
    if given is None:
        return []
    return list(given) if pd.api.types.is_list_like(given) else [given]


def unique_names(cells: Iterable[Any], place: str = "column") -> list[str]:
    """Names, with empty and repeated ones told apart by their place."""
    names = [text(cell) for cell in cells]
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else f"{name} ({place} {number})".lstrip()
        for number, name in enumerate(names, 1)
    ]


class NameLookup:
    """Finds a name as it is spelled, or else without regard to spaces and letter case."""

    def __init__(self, names: Iterable[Any], parts: bool = False) -> None:
        self._parts = parts  # whether "IL6 (OID00482)" also answers to either of its parts
        self._names = list(names)

    def find(self, name: Any) -> list[int]:
        found = self._exact.get(name) or self._loose.get(key(name).replace(" ", ""), [])
        return self._by_part.get(key(name), []) if self._parts and not found else found

    def place(self, name: Any, what: str) -> int:
        if not (found := self.find(name)):
            raise unknown(what, name, self._names)
        return found[0]

    # Each is made when first needed, since a table may have 50,000 names.
    @cached_property
    def _exact(self) -> dict[Any, list[int]]:
        return _places(enumerate(self._names))

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return _places(enumerate(key(name).replace(" ", "") for name in self._names))

    @cached_property
    def _by_part(self) -> dict[str, list[int]]:
        words = ((j, x) for j, x in enumerate(map(key, self._names)) if x.endswith(")"))
        return _places((j, part) for j, word in words for part in word[:-1].rsplit(" (", 1))


def _places(names: Iterable[tuple[int, Any]]) -> dict[Any, list[int]]:
    places: dict[Any, list[int]] = {}
    for place, name in names:
        places.setdefault(name, []).append(place)
    return places
