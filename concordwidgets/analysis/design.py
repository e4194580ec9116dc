"""The study design, from the covariates that the options name."""

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.study.options import Options
from concordwidgets.data.layout import covariate
from concordwidgets.data.messages import listed
from concordwidgets.engine.concordance.outcome import Design

MOST_GROUPS = {"by": 500, "censoring_by": 50}


class Covariates:
    """Reads design columns, of which the subjects with an outcome must have every value."""

    def __init__(self, data: xr.Dataset, options: Options, present: np.ndarray) -> None:
        self.data, self.options, self.present = data, options, present

    def design(self) -> Design:
        subjects = len(self.present)
        weight = self._weight()
        unit, units = np.arange(subjects, dtype=np.uint32), subjects
        cluster = self.options.columns("cluster")
        if cluster:
            codes, labels = self.categories("cluster")
            unit, units = codes.astype(np.uint32), len(labels)
            if units < 2:
                raise ValueError(
                    f"cluster={listed(cluster)} gives one cluster, {listed(labels)}, for all "
                    f"{self.present.sum()} subjects. A standard error needs at least two."
                )
            if set(cluster) <= set(self.options.columns("by")):
                raise ValueError(
                    f"cluster cannot be combined with by on the same column, {listed(cluster)}: "
                    "each group would be one cluster."
                )
        stratum, censoring_group = (
            self.categories(option)[0] if self.options.columns(option) else None
            for option in ("strata", "censoring_by")
        )
        return Design(unit, units, bool(cluster), weight, stratum, censoring_group)

    def categories(self, *options: str, with_names: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Each subject's category number (0 for those who are absent), and the sorted labels."""
        option = options[0]
        names = list(dict.fromkeys(name for each in options for name in self.options.columns(each)))
        codes = np.zeros(len(self.present), np.int64)
        columns = [self._column(option, name)[self.present] for name in names]
        combined = codes[self.present]
        for column in columns:
            code, values = pd.factorize(column, sort=True)
            combined = pd.factorize(combined * len(values) + code, sort=True)[0]
        first = np.unique(combined, return_index=True)[1]
        if len(first) > MOST_GROUPS.get(option, np.inf):
            raise ValueError(
                f"{option}={listed(names)} makes {len(first)} groups, and the limit is "
                f"{MOST_GROUPS[option]}. Cut a continuous covariate into a few classes first."
            )
        codes[self.present] = combined
        if len(names) == 1 and not with_names:
            return codes, columns[0][first]
        labels = [
            ", ".join(f"{name}={_text(column[k])}" for name, column in zip(names, columns))  # noqa: B905
            for k in first
        ]
        return codes, np.array(labels, dtype=object)

    def _weight(self) -> np.ndarray | None:
        names = self.options.columns("weights")
        if not names:
            return None
        if len(names) > 1:
            raise ValueError(f"weights takes one covariate, not {listed(names)}.")
        column = self._column("weights", names[0])
        weight = np.asarray(pd.to_numeric(column, errors="coerce"), np.float64)
        if column.dtype.kind in "mM":
            weight[:] = np.nan
        for fault, rows in {
            "is not a finite number": ~np.isfinite(weight),
            "is negative": weight < 0,
        }.items():
            rows &= self.present
            if rows.any():
                self._refuse("weights", names[0], f"{fault} ({listed(column[rows])})", rows)
        self.present = self.present & (weight > 0)
        if not self.present.any():
            raise ValueError(f"The weights in {names[0]!r} are zero for every subject.")
        return np.where(self.present, weight / weight[self.present].mean(), 0.0)

    def _column(self, option: str, name: str) -> np.ndarray:
        column = covariate(self.data, name)
        if (missing := pd.isna(column) & self.present).any():
            self._refuse(option, name, "is missing", missing)
        return column

    def _refuse(self, option: str, name: str, fault: str, rows: np.ndarray) -> None:
        subjects = listed(self.data["subject"].values[rows])
        raise ValueError(
            f"The {option} column {name!r} {fault} for subjects {subjects}. Mend the values, or "
            "leave those subjects out with data.where(...)."
        )


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
