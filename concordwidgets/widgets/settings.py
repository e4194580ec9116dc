"""Everything that a user can choose in the workbench, as traits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import traitlets
import xarray as xr
from traitlets import Any as Anything
from traitlets import Dict, Enum, Unicode

from concordwidgets.analysis.study.directions import declared_directions, locate
from concordwidgets.analysis.study.options import Options, horizon_value
from concordwidgets.data import layout
from concordwidgets.data.messages import unknown
from concordwidgets.widgets import subgroups

SORTS = {"c": "Highest C", "name": "Name", "data": "Order in the data"}
FILTERS = {
    "all": "All markers",
    "best": "The best set",
    "informative": "Better than chance",
    "noted": "Those with a note",
}
OPTIONS = [name for name in Options.__dataclass_fields__ if name != "progress"]
# These name parts of a dataset, so new data starts without them.
OF_THE_DATA = (
    *("subgroup", "direction", "horizon", "by", "weights", "cluster", "strata", "censoring_by"),
    *("versus", "markers", "outcomes", "outcome", "group", "marker", "pair", "search"),
    *("predictor", "response", "covariates", "oakes_options", "oakes_method", "family"),
)


def as_list(names: Any) -> list[Any]:
    return [] if names is None else np.asarray(names, object).ravel().tolist()


class Settings(traitlets.HasTraits):
    """Each is checked as it is set, and a refused value changes nothing."""

    # What is computed
    subgroup = Dict()
    versus = Anything(None)
    method = Anything(Options.method)
    direction = Anything(Options.direction)
    ties = Anything(Options.ties)
    horizon = Anything(None)
    variance = Anything(Options.variance)
    level = Anything(Options.level)
    missing = Anything(Options.missing)
    correction = Anything(Options.correction)
    seed = Anything(Options.seed)
    by = Anything(None)
    weights = Anything(None)
    cluster = Anything(None)
    strata = Anything(None)
    censoring_by = Anything(None)

    # What is shown of it. None stands for all, or for the first or the best.
    markers = Anything(None)
    outcomes = Anything(None)
    outcome = Anything(None)
    group = Anything(None)
    marker = Anything(None)
    pair = Anything(None)
    sort = Enum(list(SORTS), "c")
    only = Enum(list(FILTERS), "all")
    search = Unicode()

    # The regression
    predictor = Anything(None)
    response = Anything(None)
    covariates = Anything(None)
    oakes_method = Unicode("auto")
    oakes_options = Dict()
    family = Enum(["gaussian", "binomial", "poisson"], "gaussian")

    # Arguments of `cw.power`. With `c` they are assumed values; otherwise the pair is the pilot.
    power_options = Dict()

    def labels(self, dim: str) -> list[Any]:
        """All the biomarkers or outcomes, hidden or not."""
        raise NotImplementedError

    def dataset(self) -> Any:
        raise NotImplementedError

    def options(self) -> dict[str, Any]:
        """The options of the analysis that differ from their defaults."""
        chosen = {name: getattr(self, name) for name in OPTIONS}
        return {name: value for name, value in chosen.items() if value != getattr(Options, name)}

    def _known(self, dim: str, names: list[Any]) -> list[Any]:
        labels = self.labels(dim)
        index = pd.Index(labels)
        return [labels[locate(dim, name, index)] for name in dict.fromkeys(names)]

    @traitlets.validate("method", "ties", "variance", "level", "missing", "correction", "seed")
    def _check_option(self, proposal: Any) -> Any:
        Options(**{proposal.trait.name: proposal.value})
        return proposal.value

    @traitlets.validate("direction")
    def _check_direction(self, proposal: Any) -> Any:
        value = proposal.value
        if self.labels("biomarker"):
            indexes = (pd.Index(self.labels(dim)) for dim in ("biomarker", "outcome"))
            signs = declared_directions(value, *indexes)
            if isinstance(value, xr.DataArray | pd.Series):  # which shown code could not spell
                rows = zip(self.labels("biomarker"), signs.tolist(), strict=True)
                outcomes = self.labels("outcome")
                return {
                    m: {o: x for o, x in zip(outcomes, row, strict=True) if x} for m, row in rows
                }
        return (dict(value) or "auto") if isinstance(value, Mapping) else value

    @traitlets.validate("horizon")
    def _check_horizon(self, proposal: Any) -> Any:
        value = proposal.value
        if isinstance(value, Mapping):
            self._known("outcome", list(value))
            value = {name: time for name, time in value.items() if time is not None} or None
        elif np.ndim(value):
            raise ValueError("The workbench takes one horizon, or one for each outcome.")
        for time in value.values() if isinstance(value, dict) else [value]:
            horizon_value(time)
        return value

    @traitlets.validate("by", "weights", "cluster", "strata", "censoring_by", "covariates")
    def _check_covariates(self, proposal: Any) -> Any:
        names = as_list(proposal.value)
        for name in names:
            layout.covariate(self.dataset(), name)
        if proposal.trait.name == "by" and len(names) > 1:
            raise ValueError("The workbench sets the groups of one covariate side by side.")
        return names if len(names) > 1 else names[0] if names else None

    @traitlets.validate("subgroup")
    def _check_subgroup(self, proposal: Any) -> Any:
        return subgroups.checked(self.dataset(), proposal.value) if proposal.value else {}

    @traitlets.validate("markers", "outcomes", "versus")
    def _check_several(self, proposal: Any) -> Any:
        if proposal.value is None:
            return None
        dim = "outcome" if proposal.trait.name == "outcomes" else "biomarker"
        names = self._known(dim, as_list(proposal.value))
        return (names or None) if proposal.trait.name == "versus" else names

    @traitlets.validate("marker", "outcome")
    def _check_one(self, proposal: Any) -> Any:
        dim = "outcome" if proposal.trait.name == "outcome" else "biomarker"
        return None if proposal.value is None else self._known(dim, [proposal.value])[0]

    @traitlets.validate("pair")
    def _check_pair(self, proposal: Any) -> Any:
        if proposal.value is None:
            return None
        names = self._known("biomarker", as_list(proposal.value))
        if len(names) != 2:
            raise ValueError(f"A pair is two different markers, not {proposal.value!r}.")
        return tuple(names)

    @traitlets.validate("predictor", "response")
    def _check_term(self, proposal: Any) -> Any:
        known = [*self.labels("biomarker"), *self.labels("outcome")]
        if proposal.value is not None and proposal.value not in known:
            raise unknown(proposal.trait.name, proposal.value, known)
        return proposal.value
