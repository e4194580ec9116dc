"""What an option is: one record of its default, check, help, control and words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_choice
from concordwidgets.data.cells.words import as_list

# The drawers of the workbench's bar that hold options, and the bar itself.
METHOD, ADJUST, BAR = "Method and design", "Adjust for", ""


@dataclass(frozen=True, kw_only=True)
class Option:
    takes: str  # the values, as the help of a function lists them
    help: str
    default: Any = None
    check: Callable[[Any], Any] | None = None  # gives the value in its plain form, or raises
    label: str = ""  # of its control in the workbench, if that is of a usual kind
    tooltip: str = ""
    place: str = METHOD

    def field(self) -> Any:
        """Declare it as a field of a dataclass."""
        return field(default=self.default, metadata={"option": self})

    def checked(self, name: str, value: Any) -> Any:
        return self.check(value) if self.check else value


@dataclass(frozen=True, kw_only=True)
class Choice(Option):
    """One of a few values. A `check` of its own may allow more than the workbench offers."""

    values: Mapping[Any, str]  # each with its label

    def checked(self, name: str, value: Any) -> Any:
        if not self.check:
            check_choice(name, value, self.values)
        return super().checked(name, value)


@dataclass(frozen=True, kw_only=True)
class Covariates(Option):
    """Names of covariates, kept as a tuple. The workbench offers those whose values `suit`."""

    takes: str = "covariate or list"
    suit: Callable[[np.ndarray], bool] = lambda values: True
    applies: Callable[[xr.Dataset], Any] = lambda data: True
    several: bool = True
    or_markers: bool = False
    within: str = ""  # another option, among whose columns these are chosen
    # In a caption, and in the methods unless another sentence says it. `{}` stands for the names.
    brief: str = ""
    methods: str = ""

    def field(self) -> Any:
        return field(default=(), metadata={"option": self, "json": True})

    def checked(self, name: str, value: Any) -> tuple[str, ...]:
        names = as_list(value)
        if not all(isinstance(each, str) for each in names):
            raise TypeError(
                f"{name} takes the names of covariates. To make one, use "
                "data.assign_coords(older=data.age > 50)."
            )
        return tuple(map(str, names))
