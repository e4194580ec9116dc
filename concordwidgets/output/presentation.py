"""How one analysis is presented. Its record is listed in analyses.py, and read by `table`,
`sentence`, `methods` and `report`, which know nothing else of it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from concordwidgets.output.formats import listing
from concordwidgets.output.results import naming_lost_variables, provenance
from concordwidgets.output.wording import qualifiers, subgroup

MOST_ROWS = 5000  # of a table in a report


@dataclass(frozen=True)
class Table:
    """One table of a result, in its two forms."""

    tidy: Callable[[Any], pd.DataFrame]  # the numbers in full, under the result's own names
    journal: Callable[[pd.DataFrame, Any, int], pd.DataFrame]  # given that, the result and digits

    def printed(self, result: Any, digits: int = 3) -> pd.DataFrame:
        """The journal form, whose caption names the groups, the design and the subgroup."""
        with naming_lost_variables():
            frame = self.journal(self.tidy(result), result, digits)
        if "Group" in frame and (by := provenance(result).by):
            frame.attrs["caption"] += f", by {listing(by)}"
        frame.attrs["caption"] = ", ".join([frame.attrs["caption"], *qualifiers(result)])
        frame.attrs["caption"] += subgroup(result)
        return frame


class Picture:
    """A call of `cw.plots.<plot>`, made only if the report has room for it."""

    def __init__(self, caption: str, plot: str, *arguments: Any, **options: Any) -> None:
        self.caption, self.plot, self.arguments, self.options = caption, plot, arguments, options


# A finding, a figure, or a table in its journal form.
Block: TypeAlias = str | Picture | pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """Each function is given the result, computed, whole or as the user has sliced it."""

    heading: str  # of its section in a report
    tables: Mapping[str, Table]  # by what a row is, the default first
    # What a table must say to stand alone, such as {"Estimator": ..., "Horizon": ...}.
    basis: Callable[[Any], Mapping[str, str]] = lambda result: {}
    # The finding in plain words. It also gets the labels that the caller of `sentence` named.
    sentence: Callable[..., str] | None = None
    # The sentences of the methods paragraph, citing works as references.py spells them.
    methods: Callable[[Any], Iterable[str]] | None = None
    # None if the result names single subjects, which no report may hold.
    section: Callable[[Any], Iterable[Block]] | None = None
    # Its shorter section beside another result that shows part of it; None if that one does not.
    beside: Callable[[Any, Any], Iterable[Block] | None] = lambda result, other: None
    # Each outcome's definition and counts, for the report.
    outcomes: Callable[[Any], Mapping[str, str]] = lambda result: {}
