"""A combined score, applied to new subjects."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, Names
from concordwidgets.analysis.models.final_model import BASE, MODEL, read_models
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.models.scoring import score_subjects
from concordwidgets.analysis.provenance import Provenance
from concordwidgets.data.cells.numbers import is_number
from concordwidgets.data.messages import unknown, warn
from concordwidgets.data.roles.build import dataset
from concordwidgets.data.roles.declared import Ordered
from concordwidgets.data.times import in_own_unit, time_units


def predict_score(
    model: xr.Dataset,
    at: xr.Dataset | pd.DataFrame | Mapping[Any, Any],
    horizon: Any = None,
    rescale: bool = False,
    accept: Names = None,
) -> xr.Dataset:
    """Give each subject's scores and risks; see `predict`."""
    outcomes = np.atleast_1d(model["outcome"].values)
    asked = horizon if isinstance(horizon, Mapping) else dict.fromkeys(outcomes.tolist(), horizon)
    for name in asked:
        if name not in outcomes.tolist():
            raise unknown("outcome", name, outcomes)
    data = at if isinstance(at, xr.Dataset) else _read_table(at, model)
    scored = score_subjects(model, data, rescale, accept)

    times = np.full(len(scored), np.nan)
    risks = np.full((len(scored), 2, data.sizes["subject"]), np.nan)
    for number, (each, unit) in enumerate(zip(scored, time_units(model), strict=True)):
        if each.fitted and each.kind == COX:
            time = asked.get(each.name)
            times[number] = in_own_unit(
                each.risk_horizon if time is None else time, unit, each.name
            )
        if each.kind != LEAST_SQUARES:
            risks[number] = each.risks(times[number])
    for note in dict.fromkeys(note for each in scored if each.fitted for note in each.notes):
        warn(note)

    by_subject: dict[str, Any] = {
        "score": [each.scores[MODEL] for each in scored],
        "base_score": [each.scores[BASE] for each in scored],
        "risk": risks[:, MODEL],
        "base_risk": risks[:, BASE],
        "markers_filled": [each.filled for each in scored],
        "beyond_range": [each.beyond_range for each in scored],
    }
    variables: dict[str, Any] = {
        name: (("subject", "outcome"), np.transpose(rows)) for name, rows in by_subject.items()
    }
    variables["risk_horizon"] = "outcome", times
    variables["note"] = "outcome", np.array([" ".join(each.notes) for each in scored], object)
    labels = at.index if isinstance(at, pd.DataFrame) else data["subject"].values
    coords = {"subject": np.asarray(labels), "outcome": outcomes}
    return xr.Dataset(variables, coords, Provenance(analysis="predict").attrs())


def _read_table(at: pd.DataFrame | Mapping[Any, Any], model: xr.Dataset) -> xr.Dataset:
    """Read the columns that the model needs. New subjects have no outcome, so one is made up."""
    if not isinstance(at, pd.DataFrame | Mapping):
        raise TypeError("New subjects come as a dataset, a DataFrame or a dict of columns.")
    if isinstance(at, Mapping):
        at = pd.DataFrame(at, index=None if any(map(np.ndim, at.values())) else [0])
    made, fitted = ModelProvenance.of(model), [final for _, final in read_models(model) if final]
    references = {name: each for final in fitted for name, each in final.references.items()}
    for name in references:
        if name not in at.columns:
            raise unknown("column", name, at.columns)
    table = at[list(references)].reset_index(drop=True)
    markers: dict[Any, Any] = {}
    for name, reference in references.items():
        if reference.grades and not all(map(is_number, table[name].dropna().unique())):
            words = pd.unique(table[name].dropna().astype(str).str.strip()).tolist()
            markers[name] = Ordered(name, words if len(words) > 1 else [*words, "\0"])
        elif name not in made.base or name in made.limited_base:  # so that "<0.5" is a limit
            markers[name] = name
    outcome = "_" * (1 + max((len(str(name)) for name in table.columns), default=0))
    table[outcome] = np.arange(len(table)) + 0.5
    covariates = [name for name in references if name not in markers]
    return dataset(table, markers or [outcome], outcomes=[outcome], covariates=covariates)
