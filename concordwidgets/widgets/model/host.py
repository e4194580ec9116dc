"""What the workbench needs to know of the notebook or app that it runs in."""

import hashlib
import os
import sys
from collections.abc import Collection
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.data import examples
from concordwidgets.widgets.model.saved import FINGERPRINT_DIGITS
from concordwidgets.widgets.model.steps import Step


def is_app() -> bool:
    """Whether this kernel was started by Voilà, for a visitor who cannot run code in it."""
    return "VOILA_PREHEAT" in os.environ


def check_supported() -> None:
    """Refuse a host in which the workbench would silently never update."""
    if "google.colab" in sys.modules:
        raise RuntimeError(
            "The workbench does not work in Google Colab, which drops what a background thread "
            "sends to a widget. Use JupyterLab, Notebook or Binder. The functions, such as "
            "cw.compare and cw.report, do not need it."
        )


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def running_cell() -> tuple[str, str] | None:
    """The ids of the notebook cell that is running and of this run, if the front end gives them."""
    parent = getattr(_shell(), "parent_header", None) or {}
    cell = parent.get("metadata", {}).get("cellId")
    return (cell, parent["header"]["msg_id"]) if cell else None


def variable_holding(value: object, assigned: Collection[str]) -> str | None:
    """The user's name for this object; failing that IPython's, such as `_3` for an output.

    A name to which the shown code assigns something else will not do: that may happen before it
    is read, and does if the cell is run twice.
    """
    variables = dict(getattr(_shell(), "user_ns", {}))
    names = [name for name, held in variables.items() if held is value and name.strip("_")]
    usable = [name for name in names if name not in assigned]
    return min(usable, key=lambda name: name.startswith("_"), default=None)


def source_of(dataset: xr.Dataset, owner: object, name: str = "data") -> Step:
    """The step by which shown code gets at a dataset that was given from Python."""

    def code(assigned: Collection[str]) -> str:
        if variable := variable_holding(dataset, assigned):
            return variable
        if example := find_example(dataset):
            return f"cw.examples.{example}()"
        return f"{variable_holding(owner, assigned) or 'workbench'}.{name}"

    return Step(name, code, lambda report: dataset)


def find_example(dataset: xr.Dataset) -> str | None:
    """The name of the example that this dataset is, if it is one, unchanged."""
    for example, credit in examples.SOURCES.items():
        credited = str(dataset.attrs.get("source", "")).startswith(credit)
        if credited and dataset.identical(getattr(examples, example)()):
            return example
    return None


def record_of(dataset: xr.Dataset) -> dict[str, str]:
    """What a saved analysis keeps of a dataset that came from Python: enough to recognise it."""
    if example := find_example(dataset):
        return {"example": example}
    digest = hashlib.sha256()
    for name in ("response", "event", "marker"):
        if dataset[name].chunks is None:  # Markers on disk would take long to read.
            digest.update(np.ascontiguousarray(dataset[name].values).data)
    return {"dataset": digest.hexdigest()[:FINGERPRINT_DIGITS]}
