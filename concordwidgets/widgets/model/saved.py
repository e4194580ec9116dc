"""A saved analysis: a small JSON file of choices, with no data in it.

`source` is the Data tab's record of the files and their roles, and `settings` holds every setting
that differs from its default, whichever tab it belongs to.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

FORMAT, VERSION = "concordwidgets analysis", 2
SUFFIX = ".json"
FINGERPRINT_DIGITS = 16  # of the SHA-256 by which data are recognised; version 1 has none
# JSON has no tuples, which here are ranges and pairs, and no keys but text.
_TUPLE, _ITEMS = "$tuple", "$items"


@dataclass
class SavedAnalysis:
    """The content of the file, which `bytes` writes and `load` reads."""

    source: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def __bytes__(self) -> bytes:
        content = {"format": FORMAT, "version": VERSION} | vars(self)
        return json.dumps(_encode(content), indent=1, ensure_ascii=False).encode() + b"\n"

    @classmethod
    def load(cls, path: Path) -> "SavedAnalysis":
        try:
            stored = json.loads(path.read_bytes(), object_hook=_decode)
        except json.JSONDecodeError as error:
            raise _refusal(
                path, error.doc, f"at line {error.lineno}, column {error.colno}"
            ) from None
        except UnicodeDecodeError as error:
            text = error.object[: error.start].decode(error.encoding)
            line = text.count("\n") + 1
            raise _refusal(path, text, f"at line {line}, which is not UTF-8 text") from None
        except (ValueError, TypeError, RecursionError):
            stored = None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise _refusal(path)
        if isinstance(version := stored.get("version"), int | float) and version > VERSION:
            raise ValueError(
                f"{path.name} was saved by a newer concordwidgets. Upgrade to open it."
            )
        for name, kind in {"version": int | float, "source": dict, "settings": dict}.items():
            if not isinstance(stored.get(name), kind):
                raise _refusal(path, FORMAT, f"in {name!r}")
        return cls(stored["source"], stored["settings"])


def _refusal(path: Path, text: str = "", where: str = "") -> ValueError:
    """A file is a damaged analysis if its `text` still says that it is one."""
    if FORMAT in text:
        return ValueError(f"{path.name} is damaged {where}, and cannot be opened.")
    return ValueError(f"{path.name} is not an analysis that the workbench has saved.")


def _encode(value: Any) -> Any:
    value = getattr(value, "stored", value)  # A second cohort is kept as its file and roles.
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list):
        return list(map(_encode, value))
    if isinstance(value, tuple):
        return {_TUPLE: _encode(list(value))}
    if not isinstance(value, dict):
        return value
    if all(isinstance(key, str) and key not in (_TUPLE, _ITEMS) for key in value):
        return {key: _encode(item) for key, item in value.items()}
    return {_ITEMS: _encode(list(map(list, value.items())))}


def _decode(stored: dict[str, Any]) -> Any:
    if _TUPLE in stored:
        return tuple(stored[_TUPLE])
    return dict(stored[_ITEMS]) if _ITEMS in stored else stored
