"""Logarithms of predictors. A censored value is held at its limit, so the limit moves with it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.data.messages import quote, quote_all
from concordwidgets.runtime.errors import InputError, Remedy


class Transform(NamedTuple):
    log: Callable[[np.ndarray], np.ndarray]
    base: float
    step: str  # what one unit of the log is, as in "per doubling"

    def of(self, values: np.ndarray, name: Any, subjects: np.ndarray | None = None) -> np.ndarray:
        if (bad := values <= 0).any():
            who = "" if subjects is None else f" for subjects {quote_all(subjects[bad])}"
            raise InputError(
                f"{quote(name)} is {quote_all(np.unique(values[bad]), 3)}{who}, and only a "
                f"positive value has a logarithm.",
                Remedy("mark such values as under a detection limit"),
                Remedy("leave it unlogged", "transform"),
            )
        return self.log(values)

    def invert(self, logs: np.ndarray) -> np.ndarray:
        return self.base**logs


TRANSFORMS = {
    "log": Transform(np.log, np.e, "2.72-fold increase"),
    "log2": Transform(np.log2, 2.0, "doubling"),
    "log10": Transform(np.log10, 10.0, "tenfold increase"),
}
