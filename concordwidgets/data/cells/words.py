"""What the words in a cell mean."""

import json
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.messages import plain, shown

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
        return "" if cell is None or pd.isna(cell) is True else shown(cell)
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())


def key(cell: Any) -> str:
    """A cell in the form in which names and words are compared."""
    word = text(cell)
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()


def distinct(values: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each cell's place among the distinct cells, so that each of those is read only once.

    The last distinct cell is None, for all the empty ones.
    """
    places, cells = pd.factorize(values)
    return np.where(places < 0, len(cells), places), [
        *(pd.Index(cells) if cells.dtype.kind in "Mm" else cells.tolist()),
        None,
    ]


def as_objects(cells: Iterable[Any]) -> np.ndarray:
    return np.fromiter(cells, object)


def as_json(labels: Iterable[Any]) -> str:
    return json.dumps([plain(label) for label in labels], ensure_ascii=False)


def as_list(given: Any) -> list[Any]:
    """An option that takes one value or several."""
    if given is None:
        return []
    return list(given) if pd.api.types.is_list_like(given) else [given]


class Names:
    """Finds a name as it is spelled, or else without regard to spaces and letter case."""

    def __init__(self, names: Iterable[Any], parts: bool = False) -> None:
        self._parts = parts  # whether "IL6 (OID00482)" also answers to either of its parts
        self._exact: dict[Any, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        self._names = list(names)
        for place, name in enumerate(self._names):
            self._exact.setdefault(name, []).append(place)

    def find(self, name: Any) -> list[int]:
        if name in self._exact:
            return self._exact[name]
        if not self._loose:
            for place, known in enumerate(self._names):
                self._loose.setdefault(key(known).replace(" ", ""), []).append(place)
        found = self._loose.get(key(name).replace(" ", ""), [])
        return self._by_part.get(key(name), []) if self._parts and not found else found

    @cached_property
    def _by_part(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, known in enumerate(self._names):
            if (word := key(known)).endswith(")"):
                for part in word[:-1].rsplit(" (", 1):
                    places.setdefault(part, []).append(place)
        return places
