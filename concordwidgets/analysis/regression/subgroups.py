"""The subgroups of a forest plot: the categories of some factors, or the classes of a number."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.descriptive.classes import FEWEST_DESCRIBED, few_values
from concordwidgets.analysis.descriptive.grouping import NOT_KNOWN, groups_of
from concordwidgets.analysis.descriptive.sample import Described
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import quote
from concordwidgets.runtime.errors import InputError, Remedy

HALVES = 2
MOST_FACTORS = 20


@dataclass(frozen=True)
class Subgroups:
    """The lists run over the subgroups of all the factors."""

    factor: list[str]
    level: list[str]
    members: list[np.ndarray]  # the numbers of its subjects

    def by_factor(self) -> list[dict[int, np.ndarray]]:
        """Give each factor's subgroups, as their members by their numbers."""
        return [
            {k: each for k, each in enumerate(self.members) if self.factor[k] == name}
            for name in dict.fromkeys(self.factor)
        ]

    def coordinates(self) -> dict[str, Any]:
        labels = [
            f"{name}{level}" if level.startswith(("<", ">", "≤", "≥")) else f"{name}={level}"
            for name, level in zip(self.factor, self.level, strict=True)
        ]
        coords = {"subgroup": labels, "factor": self.factor, "factor_level": self.level}
        return {name: ("subgroup", values) for name, values in coords.items() if labels}


def read_factors(subgroups: Any) -> dict[str, Any]:
    """Give each factor's name with its cuts, or None for its categories or its halves."""
    return dict(subgroups) if isinstance(subgroups, Mapping) else dict.fromkeys(as_list(subgroups))


def form_subgroups(
    data: xr.Dataset, factors: Mapping[str, Any], effect: str, subjects: Described
) -> Subgroups:
    """Split the subjects by each factor. Those who lack a factor are in none of its subgroups."""
    if len(factors) > MOST_FACTORS:
        raise InputError(
            f"There are {len(factors)} factors for subgroups, and the limit is {MOST_FACTORS}.",
            Remedy("name fewer", "subgroups"),
        )
    found = Subgroups([], [], [])
    for name, cuts in factors.items():
        if name == effect or name in data.get_index("outcome"):
            what = "the term whose effect is shown" if name == effect else "an outcome"
            raise InputError(
                f"{quote(name)} is {what}, so it cannot form subgroups.",
                Remedy("take it out", "subgroups"),
            )
        for level, members in _split(data, name, cuts, subjects).items():
            found.factor.append(name)
            found.level.append(level)
            found.members.append(np.flatnonzero(members))
    return found


def _split(data: xr.Dataset, name: str, cuts: Any, subjects: Described) -> dict[str, np.ndarray]:
    """Mark the members of each of one factor's subgroups, by its label."""
    if cuts is None and name in data.get_index("biomarker"):
        marker = data["marker"].sel(biomarker=name).values
        if (grades := few_values(marker)) is not None:  # Table 1 would cut a marker all the same.
            members = {x: subjects.present & (grades == x) for x in grades.categories}
            return {x: each for x, each in members.items() if each.sum() >= FEWEST_DESCRIBED}
    try:
        groups = groups_of(data, name, subjects, HALVES, None if cuts is None else as_list(cuts))
    except InputError as why:
        raise InputError(why.problem, Remedy("take it out, or cut it", "subgroups")) from None
    groups.pop(f"({NOT_KNOWN})" if f"({NOT_KNOWN})" in groups else NOT_KNOWN, None)
    return groups
