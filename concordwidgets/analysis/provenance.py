"""How a result was made: one typed record, written to its attrs and read back from them.

Attrs are text or numbers, so that any file format keeps them. A list or mapping is JSON text, and
a field that is None or empty is absent.
"""

import json
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import xarray as xr

from concordwidgets.version import __version__


def as_json(default: Any = ()) -> Any:
    """Declare a field that holds a list or a mapping."""
    return field(default=default, metadata={"json": True})


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What every result records. Each family of analyses adds its own fields in a subclass."""

    analysis: str  # the function that made the result
    version: str = __version__
    level: float = 0.95
    subgroup: str | None = None  # in words, if the subjects were selected in the workbench

    @property
    def alpha(self) -> float:
        """The significance level that goes with the intervals."""
        return round(1 - self.level, 10)

    def attrs(self) -> dict[str, Any]:
        attrs = {}
        for each in fields(self):
            value = getattr(self, each.name)
            if value is None or (isinstance(value, tuple | list) and not value):
                continue
            if each.metadata.get("json"):
                value = json.dumps(value, default=lambda array: np.asarray(array).tolist())
            attrs[each.name] = int(value) if isinstance(value, bool) else value
        return attrs

    @classmethod
    def of(cls, result: xr.Dataset | xr.DataArray) -> Self:
        values = {}
        for each in fields(cls):
            if each.name in result.attrs:
                value = result.attrs[each.name]
                value = value.item() if isinstance(value, np.generic) else value
                values[each.name] = json.loads(value) if each.metadata.get("json") else value
        return cls(**values)
