"""Tidy tables rewritten as a journal prints them, with a caption and footnotes in `attrs`."""

from collections.abc import Callable, Iterable
from functools import cache

import pandas as pd
import xarray as xr

from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.results import Tests, alpha_of, labels_of, limits, provenance

TextColumns = dict[str, list[str]]

_KEYS = {
    "outcome": "Outcome",
    "versus_outcome": "Versus outcome",
    "group": "Group",
    "versus_group": "Versus group",
    "horizon": "Horizon",
    "curve": "Curve",
    "biomarker": "Marker",
    "versus": "Versus",
    "outcome_2": "Second outcome",
    "group_2": "Second group",
    "horizon_2": "Second horizon",
    "biomarker_2": "Second marker",
    "response": "Response",
    "predictor": "Predictor",
    "term": "Term",
    "place": "Place",
    "subject": "Subject",
    "cluster": "Cluster",
}


def assemble(
    tidy: pd.DataFrame, columns: TextColumns, caption: str, footnotes: Iterable[str] = ()
) -> pd.DataFrame:
    """The tidy table's labels, then `columns`, then its notes if it has any.

    The labels along a dimension that is an analysis's own belong among its `columns`.
    """
    keys = {_KEYS[name]: each(cache(formats.label), tidy[name]) for name in tidy if name in _KEYS}
    notes = {"Note": tidy["note"]} if "note" in tidy and (tidy["note"] != "").any() else {}
    text = {name: list(cells) for name, cells in {**keys, **columns, **notes}.items()}
    frame = pd.DataFrame(text, dtype=str)
    frame.attrs = {"caption": caption, "footnotes": [note for note in footnotes if note]}
    return frame


def each(write: Callable[..., str], *columns: pd.Series, **options: object) -> list[str]:
    """Write each row's values."""
    return [write(*row, **options) for row in zip(*(c.tolist() for c in columns), strict=True)]


def counts(column: pd.Series) -> list[str]:
    return each(formats.count, column)


def numbers(column: pd.Series, digits: int) -> list[str]:
    return each(formats.number, column, digits=digits)


def times(tidy: pd.DataFrame, result: xr.Dataset, name: str) -> list[str]:
    """The column `name`, with each time in the unit of its row's outcome."""
    units = dict(zip(labels_of(result, "outcome"), follow_up.units(result), strict=True))
    return each(cache(formats.time), tidy[name], tidy["outcome"].map(units))


def intervals(tidy: pd.DataFrame, name: str, digits: int) -> list[str]:
    """The column `name` with its limits."""
    return each(formats.interval, *limits(tidy, name), digits=digits)


def p_column(column: pd.Series, result: Tests) -> list[str]:
    """P-values, with the digits that tell which side of the result's level each is on."""
    return each(formats.p_value, column, alpha=alpha_of(result))


def blank_if_missing(cells: list[str]) -> list[str]:
    """For a column that does not apply to every row."""
    return ["" if cell == formats.MISSING else cell for cell in cells]


def p_values(tidy: pd.DataFrame, result: Tests, name: str = "p") -> TextColumns:
    """The p-value, and the corrected one where there was a correction."""
    columns = {"p": p_column(tidy[name], result)}
    if wording.correction(result):
        columns["Corrected p"] = p_column(tidy[f"{name}_adjusted"], result)
    return columns


def correction_note(result: Tests) -> str:
    """The footnote that goes with `p_values`."""
    if corrected := wording.correction(result):
        pointwise = provenance(result).intervals != "simultaneous"
        return f"Corrected p: {corrected}." + (" Intervals are not corrected." if pointwise else "")
    return "The p-values are not corrected." if provenance(result).family_size not in (0, 1) else ""


def horizon_note(result: xr.Dataset) -> str:
    """The footnote of a table that has no column for the horizon."""
    return f"Horizon: {horizons}." if (horizons := follow_up.horizons(result)) else ""
