"""Risks that the user supplies as columns of a dataset, such as those of a published score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, Base, read_covariate
from concordwidgets.analysis.study.horizons import horizon_times
from concordwidgets.data import layout
from concordwidgets.data.imputed import OUTCOME_LEAKS, refuse_imputed
from concordwidgets.data.messages import quote, quote_all
from concordwidgets.runtime.errors import InputError, Remedy

PER_CENT = 100


@dataclass(frozen=True)
class GivenRisks:
    """The risks by one horizon, with the methods of a model's `ScoredOutcome`."""

    name: str
    versus: str  # empty if there are no risks to compare with
    kind: str
    values: np.ndarray  # (the risks to compare with, the risks) x subject; NaN if there are none
    notes: list[str]
    fitted: bool = True
    last_time: float = np.inf

    def risks(self, horizon: float = np.nan) -> np.ndarray:
        return self.values

    def ranking(self, horizon: float = np.inf) -> np.ndarray:
        """Without other risks to compare with, the base ties all subjects, and has a C of 0.5."""
        return np.nan_to_num(self.values)


def read_given_risks(
    data: xr.Dataset, names: list[Any], versus: list[Any], horizon: Any
) -> tuple[xr.Dataset, list[GivenRisks]]:
    """Give the dataset, blank for subjects who lack any of the risks, and each horizon's risks."""
    refuse_imputed(data, OUTCOME_LEAKS)
    data = layout.validate(data)
    kind = _check_outcome(data)
    _check_horizons(data, names, versus, horizon, kind)
    present = ~np.isnan(data.variables["response"].values[:, 0])
    columns = {name: _read_risks(data, name, present) for name in [*names, *versus]}
    complete = present & ~np.isnan(list(columns.values())).any(axis=0)
    if not complete.any():
        raise InputError(f"No subject has both the outcome and {quote_all(columns)}.")
    notes = []
    if lacking := np.count_nonzero(present & ~complete):
        notes.append(f"Subjects who lacked a risk were left out: {lacking:,} of {present.sum():,}.")
    none = np.full(len(present), np.nan)
    given = [
        GivenRisks(name, other, kind, np.array([columns.get(other, none), columns[name]]), notes)
        for name, other in zip(names, versus or [""] * len(names), strict=True)
    ]
    return data.assign(response=data.variables["response"].where(complete[:, None])), given


def _check_outcome(data: xr.Dataset) -> str:
    outcomes = data.get_index("outcome")
    if len(outcomes) > 1:
        raise InputError(
            f"A risk is that of one outcome, and these subjects have {quote_all(outcomes)}.",
            Remedy("select its outcome", "outcomes", f"data.sel(outcome={quote(outcomes[0])})"),
        )
    if (kind := Base(data, None).model(0)) == LEAST_SQUARES:
        raise InputError(
            f"A risk needs a time to event or a yes/no outcome with both values, and "
            f"{quote(outcomes[0])} is neither."
        )
    return kind


def _check_horizons(
    data: xr.Dataset, names: list[Any], versus: list[Any], horizon: Any, kind: str
) -> None:
    times = horizon_times(horizon, data)[0][0]
    if kind == COX and not np.isfinite(times).all():
        raise InputError(
            f"A risk of {quote(data['outcome'].item())} is a risk by some time, and none is given "
            f"for {quote_all(names)}.",
            Remedy("give the time that it predicts", "horizon", 'horizon="10 years" or a number'),
        )
    if len(names) != len(times) or len(versus) not in (0, len(times)):
        raise InputError(
            f"Each horizon needs one column of risks, and one to compare it with or none. There "
            f"are {len(times)}, {len(names)} and {len(versus)} of them.",
            Remedy(
                "list them in the same order", "horizon", '["risk5", "risk10"], horizon=[5, 10]'
            ),
            Remedy("compare two models", "versus", '"new risk", versus="old risk"'),
        )
    if same := [name for name, other in zip(names, versus, strict=False) if name == other]:
        raise InputError(f"{quote_all(same)} cannot be compared with itself.")


def _read_risks(data: xr.Dataset, name: Any, present: np.ndarray) -> np.ndarray:
    """A risk beyond a limit, such as ">0.4", counts as that limit."""
    column = read_covariate(data, name)
    if column.categorical:
        raise InputError(
            f"{quote(name)} holds text, such as {quote_all(column.values[:3])}, and not risks.",
            Remedy("give each subject's risk as a number between 0 and 1"),
        )
    risk = np.where(present, np.append(column.values, np.nan)[column.codes], np.nan)
    if (outside := (risk < 0) | (risk > 1)).any():
        problem = (
            f"A risk is between 0 and 1, but {quote(name)} is {quote_all(risk[outside][:3])} for "
            f"subjects {quote_all(data['subject'].values[outside][:3])}"
            + (
                f", and outside that range for {outside.sum():,} in all."
                if outside.sum() > 3
                else "."
            )
        )
        remedies = [Remedy("turn a score into the risk that its model gives")]
        if np.nanmin(risk) >= 0 and np.nanmax(risk) <= PER_CENT:
            remedies.insert(0, Remedy("if these are per cent, divide them by 100"))
        raise InputError(problem, *remedies)
    return risk
