"""The Data tab's controls for the remedies of `cw.dataset`, and those that one click can apply."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from concordwidgets.data.messages import quote, quote_all
from concordwidgets.runtime.errors import Remedy
from concordwidgets.widgets.tabs.data.choices import MissingCodes

CONTROLS = {
    "header": "Header row, in Reading options",
    "skip": "Skip rows, in Reading options",
    "separator": "Separator, in Reading options",
    "decimal": "Decimal mark, in Reading options",
    "encoding": "Encoding, in Reading options",
    "row_names": "First column, in Reading options",
    "sheet": "Sheet",
    "biomarker": "Marker column",
    "assay_subject": "Id column",
    "join_on": "Join on",
    "repeats": "Repeats",
    "qc_warnings": "QC warnings",
    "late_events": "Late events",
    "labels": "Labels and units",
    "subject": "Role",
    "cluster": "Clusters, in Method and design",
    "missing": "Add a code for no value",
    "not_missing": "Add a code for no value",
    "time": "Or else, beside Time",
    "status": "Add a time to event",
    "event": "Event",
    "competing": "Competing event",
    "censored": "Censored",
    "start": "Start date",
    "dayfirst": "Date order",
    "entry": "Entry time",
    "unit": "Unit",
    "levels": "Grades, with the role Outcome",
    "limit": "Add a detection limit",
    "side": "Add a detection limit",
    "flag": "Flag",
    "categories": "Codes that are categories",
    "cuts": "Cut at",
}


def answers(loader: Any, remedies: Iterable[Remedy]) -> dict[str, Callable[[], None]]:
    """For each remedy that brings its value, the label of a button and what that does."""
    buttons: dict[str, Callable[[], None]] = {}
    for remedy in [*remedies, *loader.joining.remedies]:
        name, value = remedy.setting, remedy.value
        if name in ("missing", "not_missing") and value and loader.draft:
            real = name == "not_missing"
            codes = quote_all(dict.fromkeys(code for each in value.values() for code in each), 3)
            label = f"Treat {codes} as {'real' if real else 'missing'} in {quote_all(value, 2)}"
            buttons[label] = partial(_declare, loader, value, real)
        # With two files open, a remedy does not say of which it speaks.
        elif name in ("skip", "row_names") and value is not None and not loader.assays:
            label = remedy.action.capitalize()
            if name == "skip":
                label = f"Leave out row{'s' if len(value) > 1 else ''} {quote_all(value, 3)}"
                value = [*loader.file.reading.get(name, ()), *value]
            buttons[label] = partial(loader.read_with, loader.file, name, value)
        elif name in ("join_on", "repeats", "qc_warnings") and value and loader.assays:
            label = f"Join on {quote(value)}" if name == "join_on" else remedy.action.capitalize()
            buttons[label] = partial(_join_with, loader, name, value)
    return buttons


def _join_with(loader: Any, option: str, value: str) -> None:
    loader.assays.columns[option] = value
    loader.join()


def _declare(loader: Any, codes: dict[str, list[Any]], real: bool) -> None:
    for name, values in codes.items():
        loader.draft.choices.codes.append(MissingCodes(name, [*values], real=real))
    loader.apply()
