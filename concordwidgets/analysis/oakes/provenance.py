"""What a regression's result records of how it was made."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes.transforms import TRANSFORMS, Transform
from concordwidgets.analysis.provenance import Provenance, as_json

Coding = Mapping[str, list[str] | None]  # Each covariate's categories, or None for a number.


@dataclass(frozen=True, kw_only=True)
class OakesProvenance(Provenance):
    method: str = "auto"  # as asked for
    family: str = "gaussian"
    joint: bool = False
    predictors: Sequence[str] = as_json()  # of a joint model
    assumptions: str | None = None
    errors: str | None = None  # None in a result of 0.1.0, whose errors were HC3 alone
    sensitivity: bool | None = None
    in_small_groups: int | None = None  # the subjects left out for being in a tiny group of `by`

    covariates: Sequence[str] = as_json()  # with the strata, for which the model also adjusts
    coding: Coding | None = as_json(None)
    models: Mapping[str, list[str]] | None = as_json(None)  # several adjustment sets, by name
    with_small_categories: Sequence[str] = as_json()  # the covariates with some that have no name
    # Each covariate that enters as a curve, with its quartiles and its columns on a grid.
    curves: Mapping[str, Mapping[str, Any]] | None = as_json(None)
    in_days: Sequence[str] = as_json()  # the covariates that are dates or durations
    censored_covariates: Sequence[str] = as_json()
    independent: bool | None = None
    transform: str | None = None  # of every predictor
    transforms: Mapping[str, str] | None = as_json(None)  # or by predictor and covariate

    # The methods' own options. One that was given by predictor is JSON text.
    distribution: str | None = None
    em: bool | None = None
    residual_mean: float | str | None = None
    residual_variance: float | str | None = None
    rate: float | str | None = None
    second_moment: bool | None = None
    resamples: int | None = None

    @property
    def repeated_along(self) -> list[str]:
        """The dimensions along which each predictor and response has several fits."""
        return [dim for dim, used in (("group", self.by), ("fit", self.models)) if used]

    def transform_of(self, name: Any, *, covariate: bool = False) -> Transform | None:
        chosen = (self.transforms or {}).get(str(name), None if covariate else self.transform)
        return None if chosen is None else TRANSFORMS[chosen]

    def option(self, name: str) -> Any:
        """A method's own option: one value, or a mapping by predictor."""
        value = getattr(self, name)
        return json.loads(value) if isinstance(value, str) and value.startswith("{") else value


def name_term(variable: str, level: str) -> str:
    """Such as "sex=male", or "age" for a number, whose level is empty."""
    return f"{variable}={level}" if level else variable


def variables_of_terms(result: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Each term's variable, and its category or "". A result of 0.1.0 has only the terms' names."""
    if "term_variable" in result.coords:
        variable, level = (
            result.variables[f"term_{part}"].values for part in ("variable", "level")
        )
        return np.atleast_1d(variable), np.atleast_1d(level)
    coding = OakesProvenance.of(result).coding or {}
    known = {name_term(name, x): (name, x) for name, levels in coding.items() for x in levels or ()}
    terms = np.atleast_1d(result.variables["term"].values)
    parts = np.array([known.get(term, (term, "")) for term in terms], object).reshape(-1, 2)
    return parts[:, 0], parts[:, 1]


def as_attr(option: Any) -> Any:
    """A method's own option as text or a number; None if it was not used."""

    def plain(value: Any) -> Any:
        if value is None or isinstance(value, str | bool):
            return value or None
        return "function" if callable(value) else float(value)

    if isinstance(option, Mapping):
        return json.dumps({str(key): plain(each) for key, each in option.items()})
    return plain(option)
