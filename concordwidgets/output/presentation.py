"""How one analysis is presented. Its record is listed in analyses.py, and read by `table`,
`sentence`, `methods` and `report`, which know nothing else of it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd
import xarray as xr

from concordwidgets.output.formats import listing
from concordwidgets.output.journal import times
from concordwidgets.output.labels import show_labels
from concordwidgets.output.results import group_name, keep_top, provenance
from concordwidgets.output.wording import qualifiers, subgroup

_LEADING_ROWS = 40  # of a wide panel's table in a report; the supplement has the rest


@dataclass(frozen=True)
class TableForms:
    """One table of a result, in its two forms."""

    tidy: Callable[[Any], pd.DataFrame]  # the numbers in full, under the result's own names
    journal: Callable[[pd.DataFrame, Any, int], pd.DataFrame]  # given that, the result and digits

    def printed(self, result: Any, digits: int = 3) -> pd.DataFrame:
        """The journal form, whose caption names the groups, the design and the subgroup."""
        tidy = self.tidy(result := show_labels(result))
        for name in {"horizon", "horizon_2"} & set(tidy):
            tidy[name] = times(tidy, result, name)
        frame = self.journal(tidy, result, digits)
        if "Group" in frame and (by := provenance(result).by):
            word = "within classes of" if " by " in frame.attrs["caption"] else "by"
            frame.attrs["caption"] += f", {word} {listing(by)}"
            frame.attrs["groups"] = {x: group_name(result, x) for x in frame["Group"].unique()}
        frame.attrs["caption"] = ", ".join([frame.attrs["caption"], *qualifiers(result)])
        frame.attrs["caption"] += subgroup(result)
        return frame

    def of_leaders(self, result: xr.Dataset, variable: str, by: str = "c") -> pd.DataFrame:
        """For a report: the leading markers first, as many as keep a table of `variable` short."""
        rows_each = result[variable].size // result.sizes.get("biomarker", 1)
        most = max(1, _LEADING_ROWS // rows_each)
        frame = self.printed(shown := keep_top(result, most, by=by))
        if say_if_cut(frame, shown, result, most):
            frame.attrs["make_whole"] = lambda: self.printed(keep_top(result, None, by=by))
        return frame


def say_if_cut(frame: pd.DataFrame, shown: xr.Dataset, whole: xr.Dataset, most: int) -> bool:
    """Add to the caption that only the `most` leading markers are shown, if others were cut."""
    kept, total = (each.sizes.get("biomarker", 1) for each in (shown, whole))
    if cut := most == kept < total:
        frame.attrs["caption"] += f"; the leading {kept:,} of {total:,} markers"
    return cut


class Picture:
    """A call of a figure's function, made only if the report has room for it.

    A public one is best given by its name in `cw.plots`, so that tables need not load matplotlib.
    """

    def __init__(self, caption: str, plot: str | Callable, *arguments: Any, **options: Any) -> None:
        self.caption, self.plot, self.arguments, self.options = caption, plot, arguments, options


# A finding, a figure, or a table in its journal form.
Block: TypeAlias = str | Picture | pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """Each function is given the result, computed, whole or as the user has sliced it."""

    heading: str  # of its section in a report
    tables: Mapping[str, TableForms]  # by what a row is, the default first
    # What a table must say to stand alone, such as {"Estimator": ..., "Horizon": ...}.
    basis: Callable[[Any], Mapping[str, str]] = lambda result: {}
    # The finding in plain words. It also gets the labels that the caller of `sentence` named.
    sentence: Callable[..., str] | None = None
    # The sentences of the methods paragraph, citing works as references.py or `works` do.
    methods: Callable[[Any], Iterable[str]] | None = None
    # The full reference of each work that only this analysis cites, by the words that cite it.
    works: Mapping[str, str] = field(default_factory=dict)
    # None if the result names single subjects, which no report may hold.
    section: Callable[[Any], Iterable[Block]] | None
    # Its shorter section beside another result that shows part of it; None if that one does not.
    beside: Callable[[Any, Any], Iterable[Block] | None] = lambda result, other: None
    # Each outcome's definition, for a report's Methods.
    outcomes: Callable[[Any], Mapping[str, str]] = lambda result: {}
