"""From the cells' records, in memory or chunked, to the labelled result."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from concordwidgets.analysis.oakes.cells import TEXT, Panel
from concordwidgets.analysis.oakes.inputs import term_names
from concordwidgets.engine.inference.multiplicity import adjust
from concordwidgets.engine.oakes.estimators.exponential_components import COMPONENTS

CELL = ("predictor", "response")


def as_result(records: Any, panel: Panel, attrs: dict[str, Any]) -> xr.Dataset:
    values = {name: records[name].copy() for name in records.dtype.names}
    if not isinstance(
        records, np.ndarray
    ):  # To save lazy objects, xarray would compute them twice.
        values |= {name: values[name].astype(np.dtypes.StringDType()) for name in TEXT}
    coefficient, terms = values["coefficient"], range(values["coefficient"].shape[-1])
    error = np.sqrt(np.stack([values["covariance"][..., k, k] for k in terms], axis=-1))
    low, high, p = _tests(values["slope"], values["slope_se"], attrs["level"])
    term_low, term_high, term_p = _tests(coefficient, error, attrs["level"])
    complete_low, complete_high, _ = _tests(
        values["complete_case_slope"], values["complete_case_se"], attrs["level"]
    )
    on_cells = {
        "slope": values.pop("slope"),
        "slope_se": values.pop("slope_se"),
        "slope_low": low,
        "slope_high": high,
        "p": p,
        "p_adjusted": _adjusted(p, attrs["correction"]),
        "intercept": coefficient[..., 0].copy(),
        "complete_case_slope": values.pop("complete_case_slope"),
        "complete_case_se": values.pop("complete_case_se"),
        "complete_case_low": complete_low,
        "complete_case_high": complete_high,
        **{name: values.pop(name) for name in ("n", "n_censored", *TEXT)},
    }
    on_terms = {
        "coefficient": values.pop("coefficient"),
        "coefficient_se": error,
        "coefficient_low": term_low,
        "coefficient_high": term_high,
        "coefficient_p": term_p,
    }
    variables: dict[str, Any] = {name: (CELL, array) for name, array in on_cells.items()}
    variables |= {name: ((*CELL, "term"), array) for name, array in on_terms.items()}
    variables |= {name: ((*CELL, *panel.fields[name]), array) for name, array in values.items()}

    names = ["(intercept)", *(map(str, panel.predictors) if panel.joint else ["(predictor)"])]
    for name, categories in panel.covariates.coding.items():
        names += term_names(name, categories)
    text = {
        "predictor": panel.predictors,
        "response": list(panel.responses),
        "term": names,
        "term_2": names,
    }
    if "component_slope" in variables:
        text["component"] = list(COMPONENTS)
    coords = {name: _labels(each) for name, each in text.items()}
    if panel.options.per_subject:
        coords["subject"] = panel.subjects
    return xr.Dataset(variables, coords, attrs)


def _labels(names: list[Any]) -> np.ndarray:
    return np.array(names, object if any(isinstance(name, str) for name in names) else None)


def _tests(estimate: Any, error: Any, level: float) -> tuple[Any, Any, Any]:
    margin = ndtri(0.5 + level / 2) * error
    statistic = np.abs(estimate) / np.where(error > 0, error, np.nan)
    return estimate - margin, estimate + margin, 2 * ndtr(-statistic)


def _adjusted(p: Any, correction: str) -> Any:
    if isinstance(p, np.ndarray):
        return adjust(p.ravel(), correction).reshape(p.shape)
    return p.rechunk(-1).map_blocks(_adjusted, correction, meta=p._meta).rechunk(p.chunks)
