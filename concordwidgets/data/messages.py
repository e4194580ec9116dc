"""Wording shared by the errors about users' data."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np


def shown(value: Any) -> str:
    """A value as the user typed it: 2 and not np.float64(2.0)."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return repr(value[:80]) if isinstance(value, str) else str(value)


def some(texts: Iterable[str], most: int = 8) -> str:
    """The first few of a list, and how many more there are."""
    texts = list(texts)
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def listed(values: Iterable[Any], most: int = 8) -> str:
    return some(map(shown, values), most)


def unknown(what: str, name: Any, known: Iterable[Any]) -> ValueError:
    names = [str(each) for each in known]
    close = get_close_matches(str(name), names[:5000], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return ValueError(
        f"There is no {what} {shown(name)}.{hint} The {what}s are: {listed(names, 30) or 'none'}."
    )
