"""From a table to the labelled dataset."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.files import read_table
from concordwidgets.data.roles import Censored, Ordered, TimeToEvent


def dataset(
    table: Any,
    biomarkers: Any,
    outcomes: Any,
    covariates: Any = (),
    subject: Any = None,
    *,
    assays: Any = None,
    limits: Mapping[str, float] | None = None,
    **reading: Any,
) -> xr.Dataset:
    """Build the labelled dataset from a DataFrame or a file."""
    frame = table if isinstance(table, pd.DataFrame) else read_table(table, **reading)

    def column(source: Any) -> pd.Series:
        return frame[source] if isinstance(source, str) else pd.Series(source, frame.index)

    def named(given: Any) -> dict[str, Any]:
        given = [given] if isinstance(given, str) else given
        return dict(given) if isinstance(given, Mapping) else {name: name for name in given}

    biomarkers, outcomes = named(biomarkers), named(outcomes)
    marker = np.empty((len(frame), len(biomarkers)), order="F")
    censoring = np.zeros(marker.shape, np.int8, order="F")
    for j, role in enumerate(biomarkers.values()):
        marker[:, j] = column(role.value if isinstance(role, Censored) else role)
        if isinstance(role, Censored):
            flag = (column(role.flag) == 1).to_numpy()
            censoring[flag, j] = -1 if role.side == "left" else 1
            if role.limit is not None:
                marker[flag, j] = role.limit
    response = np.empty((len(frame), len(outcomes)), order="F")
    event = np.ones(response.shape, np.int8, order="F")
    labels = {name: np.full(len(outcomes), "[]", object) for name in layout.OUTCOME_COORDINATES}
    labels["kind"][:] = layout.UNCENSORED
    for k, role in enumerate(outcomes.values()):
        if isinstance(role, TimeToEvent):
            response[:, k], status = column(role.time), column(role.status)
            events = np.atleast_1d(1 if role.event is None else role.event).tolist()
            competing = np.atleast_1d([] if role.competing is None else role.competing).tolist()
            event[:, k] = status.isin(events) + 2 * status.isin(competing)
            labels["kind"][k] = layout.TIME_TO_EVENT
            labels["event_codes"][k] = json.dumps(events)
            labels["competing_codes"][k] = json.dumps(competing)
            labels["censored_codes"][k] = json.dumps(sorted(set(status[event[:, k] == 0])))
        elif isinstance(role, Ordered):
            response[:, k] = column(role.value).map({x: i for i, x in enumerate(role.levels)})
            labels["levels"][k] = json.dumps(list(role.levels))
        else:
            response[:, k] = column(role)
    coords: dict[str, Any] = {
        "subject": np.asarray(frame.index if subject is None else column(subject)),
        "biomarker": np.array(list(biomarkers), object),
        "outcome": np.array(list(outcomes), object),
        **{name: ("outcome", values) for name, values in labels.items()},
    }
    for name, source in named(covariates).items():
        values = np.asarray(column(source))
        coords[layout.escaped(name, coords)] = ("subject", values, {"covariate": name})
    arrays = {"marker": marker, "response": response, "event": event}
    if censoring.any():
        arrays["marker_censoring"] = censoring
    return layout.validate(
        xr.Dataset({name: (layout.DIMENSIONS[name], a) for name, a in arrays.items()}, coords)
    )
