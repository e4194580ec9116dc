"""Reading a result, whole or as a user has sliced it."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.provenance import Provenance, made_by, verify_stamp
from concordwidgets.data.layout import OUTCOME_COORDINATES
from concordwidgets.data.times import in_own_unit, time_units
from concordwidgets.output.formats import label, listing
from concordwidgets.output.labels import unit_of

Result = xr.Dataset | xr.DataArray | pd.DataFrame  # as the analyses return them
# What tells how tests were corrected: a result, or its provenance with another family's fields.
Tests = xr.Dataset | ConcordanceProvenance

SETTINGS = ("outcome", "group", "horizon")
PAIR = ("biomarker", "versus")
WITH_C = ("concordance", "compare", "rank", "contrast")
TEST = ("delta", "delta_se", "delta_low", "delta_high", "statistic", "df", "p", "p_adjusted")
BLANKED = "This part of the result was blanked by where, so nothing can be said of it."
_LOWEST = -1.0  # of any C or gain, and so the place of one that is missing
_OPTIONAL = ("group", "horizon", "group_2", "horizon_2")
_SPREAD_BY_WHERE = (*PAIR, "versus_outcome", "versus_group", "term", "place", "subject")


def as_dataset(given: Any) -> Any:
    """The matrix of `covariance` or the DataFrame of `describe`, in the form of other results."""
    if isinstance(given, xr.DataArray) and made_by(given) == "covariance":
        return given.to_dataset(name="covariance", promote_attrs=True)
    if not isinstance(given, pd.DataFrame) or "median_follow_up" not in given:
        return given
    numbers = dict.fromkeys(given.select_dtypes("number"), float)
    attrs = Provenance(analysis="describe").attrs() | given.attrs
    columns = given.reset_index().astype(numbers).items()
    return xr.Dataset({name: ("row", column.to_numpy()) for name, column in columns}, attrs=attrs)


def analysis_of(result: object, *accepted: str) -> str:
    """The name of the function that made `result`, which must be among `accepted` if given."""
    name = made_by(result) if isinstance(result, xr.Dataset) else None
    if name is None or (accepted and name not in accepted):
        wanted = " or ".join(f"cw.{each}" for each in accepted) or "an analysis"
        found = f"a result of cw.{name}" if name else f"a {type(result).__name__}"
        if isinstance(result, xr.Dataset | xr.DataArray) and not name:
            found += " that has no attrs['analysis']"
        raise ValueError(f"This needs a result of {wanted}, not {found}.")
    return str(name)


def check_result(given: object, *accepted: str) -> xr.Dataset:
    """The result as all output reads it; an error if it could no longer be described truly.

    It must be of one of the `accepted` analyses, if any are named.
    """
    analysis_of(result := as_dataset(given), *accepted)
    result = verify_stamp(result)
    # The data's own annotations ride along as coordinates, and may bear one of these names.
    made = provenance(result)
    ours = {"group": bool(made.by), "horizon": isinstance(made.horizon, list)}
    if foreign := [n for n in ours if n in result and n not in result.dims and not ours[n]]:
        result = result.drop_vars(foreign)
    # `concat` leaves as a scalar what its parts have alike.
    alike = [n for n in OUTCOME_COORDINATES if n in result.coords and not result.variables[n].dims]
    if alike and (count := result.sizes.get("outcome")):
        spread = {name: result.variables[name].set_dims({"outcome": count}) for name in alike}
        result = result.assign_coords(spread)
    for dim in {*SETTINGS, *_SPREAD_BY_WHERE} & set(result.coords):
        if result.variables[dim].dims not in ((), (dim,)):
            raise ValueError(f"The result's {dim} is no longer a dimension. Slice it by labels.")
        if dim in result.dims and not (labels := result.variables[dim].to_index()).is_unique:
            raise ValueError(f"The result has the {dim} {labels[labels.duplicated()][0]!r} twice.")
    return choose(result)


@contextmanager
def naming_lost_variables() -> Iterator[None]:
    """Explain the KeyError of output that was given only some of a result's variables."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"The result has lost a variable that this needs: {error}.") from error


def provenance(result: Tests) -> ConcordanceProvenance:
    """How a result was made, with the defaults for whatever it does not record."""
    return ConcordanceProvenance.of(result) if isinstance(result, xr.Dataset) else result


def alpha_of(result: Tests) -> float:
    """The significance level that goes with the result's intervals."""
    return provenance(result).alpha


def labels_of(result: xr.Dataset, dim: str) -> np.ndarray:
    """The labels along `dim`, even where `sel` has left only one as a scalar."""
    if dim not in result.coords:
        raise ValueError(
            f"The result has lost its {dim!r} labels. Slice it without drop=True, and keep a "
            "variable that has them."
        )
    return np.atleast_1d(result.variables[dim].values)


def group_name(result: xr.Dataset, group: object) -> str:
    """Such as "sex = f" or "age >60". A group of several covariates names them already."""
    by, text = provenance(result).by, label(group)
    if len(by) != 1:
        return text
    if is_range(text):
        return f"{by[0]} {name_class(result, by[0], text)}"
    return f"{by[0]} = {text}"


def is_range(text: str) -> bool:
    """Whether a group is a class of values, such as "<20" or "20 to <50"."""
    return bool(re.match(r"[<>≤≥]|-?[\d.,]+ to <", text))


def name_class(result: xr.Dataset, variable: object, text: str) -> str:
    """A class of values with its unit, such as "<20 mm". A category stays as it is."""
    lacks_unit = is_range(text) and text[-1].isdigit()
    return f"{text} {unit_of(result, variable)}".strip() if lacks_unit else text


def choose(result: xr.Dataset, **labels: Any) -> xr.Dataset:
    """`sel` that skips None, accepts a label that is already chosen, and lists the choices."""
    for dim, size in result.sizes.items():
        if not size:
            raise ValueError(f"The result is empty: no {dim} is left in it.")
    for dim, wanted in labels.items():
        if wanted is None:
            continue
        if dim not in result.coords:
            raise ValueError(f"The result has no {dim!r} to choose from.")
        if dim == "horizon" and isinstance(wanted, str):
            unit = max(time_units(result))  # A list's outcomes share one.
            wanted = in_own_unit(wanted, unit, labels_of(result, "outcome")[0])
        known = labels_of(result, dim).tolist()
        for each in np.atleast_1d(np.asarray(wanted, dtype=object)):
            if each not in known:
                choices = listing(map(repr, known))
                raise ValueError(f"The result has no {dim} {each!r}; it has {choices}.")
        if dim in result.dims:
            result = result.sel({dim: wanted})
    return result


def slices(result: xr.Dataset, dims: Iterable[str] = SETTINGS) -> list[xr.Dataset]:
    """The result at each combination of those `dims` that it has."""
    present = [dim for dim in dims if dim in result.dims]
    places = itertools.product(*(range(result.sizes[dim]) for dim in present))
    return [result.isel(dict(zip(present, place, strict=True))) for place in places]


def single(result: xr.Dataset, dims: Iterable[str] = SETTINGS) -> xr.Dataset:
    """The result at its only combination of `dims`."""
    dims = tuple(dims)
    for dim in dims:
        if result.sizes.get(dim, 1) != 1:
            choices = listing(map(repr, labels_of(result, dim).tolist()))
            raise ValueError(f"Choose one with {dim}=, from {choices}.")
    return slices(result, dims)[0]


def check_top(top: int | None) -> None:
    """Refuse a number of rows that slicing would misread."""
    if top is not None and top < 1:
        raise ValueError(f"top must be at least 1, or None for all, not {top!r}.")


def keep_top(result: xr.Dataset, top: int | None, sort: bool = True, by: str = "c") -> xr.Dataset:
    """The `top` markers by C or a gain in it. Over several settings, each one's come in turn.

    Markers that `where` has blanked everywhere are left out.
    """
    check_top(top)
    if "biomarker" not in result.dims:
        return result
    grid, count = Grid(result, "biomarker", *SETTINGS), result.sizes["biomarker"]
    values = np.nan_to_num(grid[by].reshape(count, -1), nan=_LOWEST)
    present, highest = grid.present().reshape(count, -1), values.max(axis=1)
    best_place = np.argsort(np.argsort(-values, axis=0, kind="stable"), axis=0).min(axis=1)
    kept = np.lexsort((-highest, np.where(highest == _LOWEST, count, best_place)))
    kept = kept[present[kept].any(axis=1)][:top]
    if not len(kept):
        raise ValueError(BLANKED)
    kept = kept[np.argsort(-values[kept].mean(axis=1), kind="stable")] if sort else np.sort(kept)
    return result.isel(biomarker=kept)


def top_remark(shown: xr.Dataset, whole: xr.Dataset) -> str:
    """Such as "Leading 30 of 200 markers", where some were left out for want of room."""
    kept, total = (part.sizes.get("biomarker", 1) for part in (shown, whole))
    if kept < total:
        present = Grid(whole, "biomarker", *SETTINGS).present()
        total = present.reshape(total, -1).any(axis=1).sum()
    return f"Leading {kept:,} of {total:,} markers" if kept < total else ""


def without_pairs(result: xr.Dataset) -> xr.Dataset:
    """The markers' own variables, which are quick to slice however wide the panel is."""
    if "c" not in result or "versus" in result.variables["c"].dims:  # as after `where`
        return result
    return result.drop_dims("versus", errors="ignore")


def leading_pairs(result: xr.Dataset, top: int | None, sort: bool = True) -> xr.Dataset:
    """The pairs among the `top` markers; or, after `versus=`, of those against the named ones."""
    shown = keep_top(result, top, sort)
    rows, columns = (labels_of(result, dim) for dim in PAIR)
    if set(rows) != set(columns) or not set(PAIR) <= set(result.dims):
        return shown
    # A blanked row's column may still hold pairs, so the other columns follow if there is room.
    return shown.sel(versus=list(dict.fromkeys([*labels_of(shown, "biomarker"), *columns]))[:top])


class Grid:
    """A result's variables as plain arrays on fixed dimensions, however it was sliced."""

    def __init__(self, result: xr.Dataset, *dims: str) -> None:
        self.result = result
        self.labels = {
            dim: labels_of(result, dim)
            for dim in dims
            if dim in result.coords or dim not in _OPTIONAL
        }
        self.sizes = {dim: len(labels) for dim, labels in self.labels.items()}
        self.shape = tuple(self.sizes.values())

    def __getitem__(self, name: str) -> np.ndarray:
        if (variable := self.result.variables.get(name)) is None:
            raise ValueError(f"The result has lost its variable {name!r}, which this needs.")
        for dim in [str(dim) for dim in variable.dims if dim not in self.sizes]:
            variable = _one_copy(variable.to_base_variable().compute(), dim)
        # As `set_dims` would, but faster.
        own = [variable.dims.index(dim) for dim in self.sizes if dim in variable.dims]
        spread = tuple(slice(None) if dim in variable.dims else None for dim in self.sizes)
        return np.broadcast_to(variable.values.transpose(own)[(*spread, ...)], self.shape)

    def kept(self, names: Iterable[str]) -> list[str]:
        """Those of the variables that the user has not dropped."""
        return [name for name in names if name in self.result.variables]

    def present(self, *witnesses: str) -> np.ndarray:
        """The cells that `where` has left.

        The first of the `witnesses` that the result has tells. The analysis fills every cell of
        a note or a count, so one of those is NaN only where it was blanked.
        """
        if not witnesses:
            variables = self.result.data_vars.variables.items()
            fitting = [str(name) for name, each in variables if {*each.dims} <= {*self.sizes}]
            witnesses = ("note", "n", "c", *fitting)
        return pd.notna(self[(self.kept(witnesses) or witnesses)[0]])

    def present_pairs(self) -> np.ndarray:
        """Mark the differences that the result still holds."""
        note = [] if "versus" in self.sizes else ["note"]  # a contrast has none for its pairs
        return self.present("pair_note", "pair_n", *note, *TEST)

    def frame(self, columns: Iterable[str], keep: np.ndarray | bool = True) -> pd.DataFrame:
        """One row for each cell where `keep` holds."""
        kept = np.broadcast_to(keep, self.shape)
        keys = {
            dim: pd.Index(labels).take(places)
            for (dim, labels), places in zip(self.labels.items(), np.nonzero(kept), strict=True)
        }
        return pd.DataFrame(keys | {name: self[name][kept] for name in columns}, copy=False)

    def distinct(self, first: str, second: str) -> np.ndarray:
        """The cells that hold each pair once: no label against itself, and no mirror image.

        A mirror image does count where `sel` has dropped its twin, or `where` has blanked it.
        """
        ones, others = pd.Index(self.labels[first]), pd.Index(self.labels[second])
        twin_row, twin_column = ones.get_indexer(others), others.get_indexer(ones)
        rows = np.arange(len(ones))[:, None]
        has_earlier_twin = (twin_column[:, None] >= 0) & (twin_row >= 0) & (twin_row <= rows)
        axes = [list(self.sizes).index(dim) for dim in (first, second)]
        present = np.moveaxis(self.present_pairs(), axes, (-2, -1))
        if not present.all():
            twin_present = present[..., twin_row, twin_column[:, None]]
            has_earlier_twin = has_earlier_twin & (twin_present | (twin_row == rows))
        return np.moveaxis(present & ~has_earlier_twin, (-2, -1), axes)


def rows_of(
    result: xr.Dataset, dims: Iterable[str], columns: Iterable[str], having: str = "note"
) -> pd.DataFrame:
    """A tidy table: a row for each cell of `dims` in which the variable `having` is not missing.

    Every cell has a note or a count, unless `where` has blanked it.
    """
    grid = Grid(result, *dims)
    return grid.frame(columns, grid.present(having))


def with_limits(name: str, se: bool = False) -> list[str]:
    """The names of an estimate, of its standard error if `se`, and of its two limits."""
    return [name, *([f"{name}_se"] if se else []), f"{name}_low", f"{name}_high"]


def limits(source: Any, name: str) -> tuple[Any, Any, Any]:
    """An estimate and its two limits, from a grid, a table, a row or a result."""
    return source[name], source[f"{name}_low"], source[f"{name}_high"]


def _one_copy(variable: xr.Variable, dim: str) -> xr.Variable:
    """`where` copies a variable along its condition's dimensions, and blanks some copies."""
    if variable.sizes[dim] == 1:
        return variable.squeeze(dim)
    if dim not in _SPREAD_BY_WHERE:
        raise ValueError(f"Choose one {dim} first, with result.sel({dim}=...).")
    if not variable.size:
        return variable.count(dim)
    filled = variable.notnull()
    copy = variable.isel({dim: filled.argmax(dim)})
    if ((variable != copy) & filled).any():
        raise ValueError(f"The result joins separate analyses along {dim}. Give each by itself.")
    return copy


def dims_of(result: xr.Dataset, dims: Iterable[str]) -> list[str]:
    """Those of `dims` along which the result has more than one label."""
    return [dim for dim in dims if result.sizes.get(dim, 1) > 1]
