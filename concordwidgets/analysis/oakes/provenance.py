"""What a regression's result records of how it was made."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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

    covariates: Sequence[str] = as_json()  # with the strata, for which the model also adjusts
    coding: Coding | None = as_json(None)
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

    def transform_of(self, name: Any, *, covariate: bool = False) -> Transform | None:
        chosen = (self.transforms or {}).get(str(name), None if covariate else self.transform)
        return None if chosen is None else TRANSFORMS[chosen]

    def option(self, name: str) -> Any:
        """A method's own option: one value, or a mapping by predictor."""
        value = getattr(self, name)
        return json.loads(value) if isinstance(value, str) and value.startswith("{") else value


def as_attr(option: Any) -> Any:
    """A method's own option as text or a number; None if it was not used."""

    def plain(value: Any) -> Any:
        if value is None or isinstance(value, str | bool):
            return value or None
        return "function" if callable(value) else float(value)

    if isinstance(option, Mapping):
        return json.dumps({str(key): plain(each) for key, each in option.items()})
    return plain(option)
