"""How a result was made: one typed record, written to its attrs and read back from them.

Attrs are text or numbers, so that any file format keeps them. A list or mapping is JSON text, and
a field that is None or empty is absent.
"""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import xarray as xr

from concordwidgets.version import __version__

STAMP = "stamp"
_HALF = 2**24  # of the stamp's 48 bits
_TINY = 2.0**-120  # any rounding erases a stamp, and results with the same numbers are still close
_COUNTS = ("subjects", "clusters", "family_size", "c_family_size")
_OF_ONE_RUN = (*_COUNTS, "markers", "version")


def as_json(default: Any = ()) -> Any:
    """Declare a field that holds a list or a mapping."""
    return field(default=default, metadata={"json": True})


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What every result records. Each family of analyses adds its own fields in a subclass."""

    analysis: str  # the function that made the result
    version: str = __version__
    level: float = 0.95
    subgroup: str | None = None  # in words, if the subjects were selected in the workbench
    subjects: int | None = None
    joined: bool | None = None  # several runs with these options, each with its own family of tests

    # The design, as the names of covariates.
    by: Sequence[str] = as_json()
    weights: Sequence[str] = as_json()
    cluster: Sequence[str] = as_json()
    strata: Sequence[str] = as_json()
    survey: Mapping[str, Any] | None = as_json(None)  # its "weights", "strata" and "psu"
    clusters: int | None = None  # how many, or how many sampling units a survey has
    survey_df: int | None = None

    correction: str | None = None
    family_size: int | None = None  # the tests that were corrected together
    intervals: str | None = None  # "pointwise" or "simultaneous"
    seed: int | None = None
    draws: int | None = None

    # The variables that are estimates, each with the scale on which its limits were formed.
    scales: Mapping[str, str] | None = as_json(None)
    # If imputations were pooled: their number "m", the counts of "filled" values, and their model.
    imputation: Mapping[str, Any] | None = as_json(None)

    @property
    def alpha(self) -> float:
        """The significance level that goes with the intervals."""
        return round(1 - self.level, 10)

    def attrs(self) -> dict[str, Any]:
        attrs: dict[str, Any] = {"analysis": self.analysis, "version": self.version}  # these first
        for each in fields(self):
            value = getattr(self, each.name)
            if value is None or (isinstance(value, tuple | list) and not value):
                continue
            if each.metadata.get("json"):
                value = json.dumps(value, default=lambda array: np.asarray(array).tolist())
            attrs[each.name] = int(value) if isinstance(value, bool) else value
        return attrs

    @classmethod
    def of(cls, result: xr.Dataset | xr.DataArray) -> Self:
        values = {}
        for each in fields(cls):
            if each.name in result.attrs:
                value = result.attrs[each.name]
                value = value.item() if isinstance(value, np.generic) else value
                is_json = each.metadata.get("json") and isinstance(value, str)
                values[each.name] = json.loads(value) if is_json else value
        return cls(**values)


def made_by(given: object) -> str | None:
    """The name of the analysis whose result this is; None for data, or anything else."""
    return given.attrs.get("analysis") if isinstance(given, xr.Dataset | xr.DataArray) else None


def stamp_name(attrs: Mapping[Any, Any]) -> str:
    """Each analysis has its own, so that results of two can be merged."""
    return f"{attrs.get('analysis')}_{STAMP}"


def add_stamp(result: xr.Dataset, like: str) -> xr.Dataset:
    """Add the stamp, on the dimensions of the variable `like`, once attrs are final.

    `xr.concat` keeps the first result's attrs, and rounding keeps them all. The stamp travels with
    the numbers, so either leaves one that disagrees with the attrs' own. It holds two checksums:
    of the options, and below that of the counts and labels, which tell one run from another.
    """
    result.update(stamp_for(result.attrs, result.variables[like], result.variables))
    return result


def stamp_for(attrs: dict[Any, Any], model: Any, coords: Mapping[Any, Any]) -> dict[str, Any]:
    """Make the stamp of a result that is yet to be assembled, and record it in `attrs`."""
    options = {name: value for name, value in attrs.items() if name not in _OF_ONE_RUN}
    labels = [coords[dim].to_numpy().tolist() for dim in model.dims if dim in coords]
    run = [attrs.get(name) for name in _OF_ONE_RUN], labels
    attrs[STAMP] = stamp = (_checksum(sorted(options.items())) * _HALF + _checksum(run)) * _TINY
    return {stamp_name(attrs): (model.dims, np.full(model.data.shape, stamp))}


def amend_attrs(result: xr.Dataset, **fields: Any) -> xr.Dataset:
    """Record more options in a finished result, and move its stamp with them."""
    result, name = result.assign_attrs(fields), stamp_name(result.attrs)
    if STAMP in result.attrs and name in result.variables:
        step = _checksum(fields) * _HALF * _TINY
        result[name], result.attrs[STAMP] = (
            result.variables[name] + step,
            result.attrs[STAMP] + step,
        )
    return result


def _checksum(part: object) -> int:
    return 1 + zlib.crc32(repr(part).encode()) % (_HALF - 1)


def verify_stamp(result: xr.Dataset) -> xr.Dataset:
    """The result with attrs that are true of all its numbers, or an error if there are none."""
    stamp = result.variables.get(stamp_name(result.attrs))
    if stamp is None or STAMP not in result.attrs:
        return result
    stamps, own = stamp.values, result.attrs[STAMP]
    if np.isnan(stamps).any():  # blanked by `where`, or the cells of another analysis
        for name, other in result.variables.items():
            if str(name).endswith(f"_{STAMP}") and other.dims == stamp.dims:
                stamps = np.where(np.isnan(stamps), other.values, stamps)
    others = stamps[(stamps != stamps.dtype.type(own)) & ~np.isnan(stamps)].astype(np.float64)
    if not others.size:
        return result
    if (others / _TINY // _HALF != own / _TINY // _HALF).any():
        raise ValueError(
            "This result was joined with one that had other options, or its numbers were rounded "
            "or changed, so its captions would be false. Give each result as the analysis "
            "returned it, or sliced with sel or where, and join or round the tables."
        )
    ranked = "rank" in result and "biomarker" in stamp.dims
    if ranked and (stamp.max("biomarker") > stamp.min("biomarker")).any():
        raise ValueError("Separate rankings cannot be joined. Rank all markers at once.")
    joined = result.assign_attrs(joined=1)
    for name in _COUNTS:
        joined.attrs.pop(name, None)
    return joined
