"""Categories that are ranges of numbers, such as "<=20", "20-50" and ">50"."""

import math
import re
from collections.abc import Iterable
from typing import Any

from concordwidgets.data.cells.words import key

MOST_CLASSES = 50
NUMBER = r"(-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+,\d+(?![\d\])])|\d+)(?:\.\d+)?)"
UNIT = r" ?(?:%|[^\W\d][\w/ ]*)?"
# Each form of a class, with the places of its lower and upper ends among the numbers in it.
FORMS = [
    (rf"(?:<=?|\u2264|under|below|less than|up to) ?{NUMBER}{UNIT}", None, 0),
    (rf"{NUMBER}{UNIT}(?:or|and) (?:less|fewer|under|below|younger)", None, 0),
    (rf"(?:>=?|\u2265|over|above|more than) ?{NUMBER}{UNIT}", 0, None),
    (rf"{NUMBER}{UNIT}(?:\+|(?:or|and) (?:more|over|above|older)){UNIT}", 0, None),
    (rf"[>\u2265]?=? ?{NUMBER}%? ?(?:[-\u2013]|to) ?[<\u2264]?=? ?{NUMBER}{UNIT}", 0, 1),
    (r"[(\[](-?[\d.]+(?:e[-+]\d+)?|-inf), ?(-?[\d.]+(?:e[-+]\d+)?|inf)[)\]]", 0, 1),  # from cut
    (rf"{NUMBER}{UNIT}", 0, 0),
]


def class_ends(label: Any) -> tuple[float, float] | None:
    """The lowest and highest number in a class, or None if the label is no class."""
    for pattern, low, high in FORMS:
        if match := re.fullmatch(pattern, key(label)):
            try:
                numbers = [_as_number(each) for each in match.groups()]
            except ValueError:
                return None
            ends = (
                -math.inf if low is None else numbers[low],
                math.inf if high is None else numbers[high],
            )
            return ends if ends[0] <= ends[1] else None
    return None


def order_classes(labels: Iterable[Any]) -> list[Any] | None:
    """The labels from the lowest class to the highest, with words such as "unknown" at the end.

    None unless most of them are classes, and one at least is a range and not a single number.
    """
    labels = list(labels)
    if not all(isinstance(label, str) for label in labels) or len(labels) > MOST_CLASSES:
        return None
    ends = {label: found for label in labels if (found := class_ends(label))}
    if 2 * len(ends) <= len(labels) or len(ends) < 2 or all(a == b for a, b in ends.values()):
        return None
    return sorted(ends, key=ends.__getitem__) + [label for label in labels if label not in ends]


def _as_number(digits: str) -> float:
    has_thousands = re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits)
    return float(digits.replace(",", "" if has_thousands else "."))
