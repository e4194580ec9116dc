"""A combined score, applied to new subjects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES
from concordwidgets.analysis.models.frozen import Frozen, check_horizon, models_of, read_markers
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.provenance import Provenance
from concordwidgets.data.layout import entry_times, validate
from concordwidgets.data.messages import unknown
from concordwidgets.data.roles.build import dataset
from concordwidgets.data.times import in_own_unit, time_units


def predict_score(
    model: xr.Dataset,
    at: xr.Dataset | pd.DataFrame | Mapping[Any, Any],
    horizon: Any = None,
    rescale: bool = False,
) -> xr.Dataset:
    """See `predict`."""
    parts = list(models_of(model))
    outcomes = np.atleast_1d(model["outcome"].values)
    for name in horizon if isinstance(horizon, Mapping) else ():
        if name not in outcomes.tolist():
            raise unknown("outcome", name, outcomes)
    made, fitted = ModelProvenance.of(model), [frozen for _, frozen in parts if frozen]
    data = at if isinstance(at, xr.Dataset) else _as_dataset(at, fitted, made.limited_base)
    data = validate(data)
    subjects = data.sizes["subject"]
    entries = dict(zip(data.get_index("outcome"), entry_times(data), strict=True))
    found = {
        name: np.full((subjects, len(parts)), np.nan) for name in ("score", "base_score", "risk")
    }
    filled, times = np.zeros((subjects, len(parts)), np.int64), np.full(len(parts), np.nan)
    for k, (part, frozen) in enumerate(parts):
        if frozen is None:
            continue
        name = part["outcome"].item()
        scores = frozen.scores(frozen.columns(data, np.ones(subjects) if rescale else None))
        found["score"][:, k], found["base_score"][:, k] = scores[:2]
        filled[:, k] = np.isnan(read_markers(data, list(frozen.grids))[0]).sum(axis=0)
        entry: Any = None
        if frozen.model == COX:
            asked = horizon.get(name) if isinstance(horizon, Mapping) else horizon
            asked = part["risk_horizon"].item() if asked is None else asked
            times[k] = in_own_unit(asked, time_units(part)[0], name)
            check_horizon(part, frozen, times[k])
            if name in made.delayed_entry:  # A risk needs its starting time.
                entry = np.nan if entries.get(name) is None else entries[name]
        if frozen.model != LEAST_SQUARES:
            found["risk"][:, k] = frozen.predicted(scores, times[k], entry)

    dims = ("subject", "outcome")
    variables: dict[str, Any] = {name: (dims, values) for name, values in found.items()}
    variables |= {"markers_filled": (dims, filled), "risk_horizon": ("outcome", times)}
    labels = at.index if isinstance(at, pd.DataFrame) else data["subject"].values
    coords = {"subject": np.asarray(labels), "outcome": outcomes}
    return xr.Dataset(variables, coords, Provenance(analysis="predict").attrs())


def _as_dataset(
    at: pd.DataFrame | Mapping[Any, Any], models: list[Frozen], limited: Sequence[str]
) -> xr.Dataset:
    """New subjects have no outcome yet, so the reader of tables is given a stand-in."""
    if not isinstance(at, pd.DataFrame | Mapping):
        raise TypeError("New subjects come as a dataset, a DataFrame or a dict of columns.")
    if isinstance(at, Mapping):
        at = pd.DataFrame(at, index=None if any(map(np.ndim, at.values())) else [0])
    markers = list(dict.fromkeys(name for model in models for name in model.grids))
    base = list(dict.fromkeys(term.name for model in models for term in model.terms))
    markers += [name for name in base if name in limited]  # so that "<0.5" is read as a limit
    base = [name for name in base if name not in limited]
    for name in (*base, *markers):
        if name not in at.columns:
            raise unknown("column", name, at.columns)
    table = at[[*base, *markers]].reset_index(drop=True)
    outcome = "_" * (1 + max(len(str(name)) for name in table.columns))
    table[outcome] = np.arange(len(table)) + 0.5
    return dataset(table, markers, outcomes=[outcome], covariates=base)
