"""The `direction` option, as a sign for each marker and outcome."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.messages import unknown
from concordwidgets.engine.concordance.influence import AUTOMATIC


def declared_directions(direction: Any, biomarkers: pd.Index, outcomes: pd.Index) -> np.ndarray:
    """Biomarker x outcome: +1, -1 or AUTOMATIC."""
    signs = np.full((len(biomarkers), len(outcomes)), AUTOMATIC, np.int8)
    if isinstance(direction, xr.DataArray):
        signs[:] = _from_array(direction, {"biomarker": biomarkers, "outcome": outcomes})
    elif isinstance(direction, Mapping | pd.Series):
        # What names an outcome too is the more specific, so it goes last.
        for key, value in sorted(direction.items(), key=lambda item: isinstance(item[0], tuple)):
            if isinstance(key, tuple) and len(key) == 2:
                key, value = key[0], {key[1]: value}
            row = locate("biomarker", key, biomarkers)
            if isinstance(value, Mapping):
                for outcome, sign in value.items():
                    signs[row, locate("outcome", outcome, outcomes)] = _sign(sign)
            else:
                signs[row] = _sign(value)
    else:
        signs[:] = _sign(direction)
    return signs


def locate(kind: str, label: Hashable, labels: pd.Index) -> int:
    if label not in labels:
        raise unknown(kind, label, labels)
    return int(labels.get_loc(label))


def _sign(value: Any) -> int:
    if isinstance(value, str) and value == "auto":
        return AUTOMATIC
    if isinstance(value, Real) and not isinstance(value, bool) and value in (1, -1):
        return 1 if value == 1 else -1
    raise ValueError(f'A direction must be "auto", +1 or -1, not {value!r}.')


def _from_array(direction: xr.DataArray, labels: dict[str, pd.Index]) -> np.ndarray:
    if extra := set(direction.dims) - set(labels):
        raise ValueError(f"direction may vary by biomarker and outcome, not by {extra.pop()!r}.")
    for dim, index in labels.items():
        if dim not in direction.dims:
            direction = direction.expand_dims(dim if dim in direction.coords else {dim: index})
        if len(absent := index.difference(direction[dim].values, sort=False)):
            raise ValueError(f"direction has no sign for the {dim} {absent[0]!r}.")
    signs = direction.sel({dim: index.to_numpy() for dim, index in labels.items()})
    values = signs.transpose(*labels).values
    for value in np.unique(values):
        _sign(value.item())
    return values
