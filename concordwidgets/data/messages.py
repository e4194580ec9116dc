"""Wording shared by the errors about users' data."""

import inspect
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np

from concordwidgets.runtime.errors import Explained, InputError, Remedy


class DataWarning(Explained, UserWarning):
    """Something in a table was left out or needs a look. `subjects` lists all it concerns."""

    def __init__(self, problem: str, *remedies: Remedy, subjects: Iterable[Any] = ()) -> None:
        super().__init__(problem, *remedies)
        self.subjects = list(subjects)


def warn(problem: str, *remedies: Remedy, subjects: Iterable[Any] = ()) -> None:
    # Point at the user's own line, however deep in the package this is.
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("concordwidgets."):
        frame, level = frame.f_back, level + 1
    warnings.warn(DataWarning(problem, *remedies, subjects=subjects), stacklevel=level)


def warn_of_controls(names: list[str], file: str, kind: str) -> None:
    if names:
        warn(
            f"In {file or 'the assay table'}, {kind} are no markers unless you name them. "
            f"That leaves out {len(names):,}: {quote_all(names, 3)}."
        )


def as_entered(value: Any) -> Any:
    """A value as the user typed it: 2 and not np.float64(2.0). `str` of it is its label."""
    if isinstance(value, np.float32 | np.float16):
        value = float(str(value))
    elif isinstance(value, np.number | np.str_ | np.bool_):
        value = value.item()
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if whole else value


def quote(value: Any) -> str:
    """A value in a message, with quotes around text."""
    value = as_entered(value)
    return repr(value[:80]) if isinstance(value, str) else str(value)


def some(texts: Iterable[str], most: int = 8) -> str:
    """The first few of a list, and how many more there are."""
    texts = list(texts)
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def quote_all(values: Iterable[Any], most: int = 8) -> str:
    return some(map(quote, values), most)


def missing_remedy(column: Any, codes: Iterable[Any]) -> Remedy:
    """The way to say that these codes of a column stand for no value."""
    value = {as_entered(column): [as_entered(code) for code in codes]}
    return Remedy("if it means no value, declare it missing", "missing", f"missing={value}", value)


def skip_remedy(rows: Iterable[Any], action: str = "leave it out") -> Remedy:
    numbers = [int(row) for row in rows]
    return Remedy(action, "skip", f"skip={numbers}", numbers)


def unknown(what: str, name: Any, known: Iterable[Any], *remedies: Remedy) -> InputError:
    names = [str(each) for each in known]
    close = get_close_matches(str(name), names[:5000], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    plural = what.replace(" or ", "s and ") + "s"
    return InputError(
        f"There is no {what} {quote(name)}.{hint} The {plural} are: "
        f"{quote_all(names, 30) or 'none'}.",
        *remedies,
    )
