"""The Data tab's controls for the remedies of `cw.dataset`, and those that one click can apply."""

from collections.abc import Iterable

from concordwidgets.data.messages import listed
from concordwidgets.runtime.errors import Remedy
from concordwidgets.widgets.tabs.data.choices import Codes

CONTROLS = {
    "header": "Header row, in Reading options",
    "skip": "Skip rows, in Reading options",
    "separator": "Separator, in Reading options",
    "decimal": "Decimal mark, in Reading options",
    "encoding": "Encoding, in Reading options",
    "sheet": "Sheet",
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


def answers(remedies: Iterable[Remedy]) -> dict[str, list[Codes]]:
    """For each remedy that says what to declare, a button's label and the rows that it adds."""
    buttons = {}
    for remedy in remedies:
        if remedy.setting in ("missing", "not_missing") and isinstance(remedy.value, dict):
            real, columns = remedy.setting == "not_missing", remedy.value
            codes = listed(dict.fromkeys(code for each in columns.values() for code in each), 3)
            label = f"Treat {codes} as {'real' if real else 'missing'} in {listed(columns, 2)}"
            buttons[label] = [Codes(name, list(each), real=real) for name, each in columns.items()]
    return buttons
