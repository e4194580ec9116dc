"""Choices that wait for their data: those of a saved analysis, or of a file before its mend."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from concordwidgets.data import examples
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.roles.guesses import Role
from concordwidgets.output import formats
from concordwidgets.widgets.model import options
from concordwidgets.widgets.model.saved import SavedAnalysis
from concordwidgets.widgets.tabs.data.choices import Choices
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.files import LAYOUTS, File, Record

ASK_ROLES = (
    "To repeat the analysis on these data, check the roles and codes, and press Use these roles. "
    "Otherwise open the original file."
)
ASK_SETTINGS = "Open the original, or press Restore on these data."
NO_ROLES = (
    "This analysis was saved for a dataset from Python, so it holds no roles. Open the data and "
    "give the roles, and its settings will be restored."
)


@dataclass
class PendingChoices:
    """The settings and roles to restore, and how far the restoring has come."""

    settings: dict[str, Any] = field(default_factory=dict)
    choices: Choices | None = None
    file: Record | None = None
    assays: Record | None = None
    source: dict[str, Any] = field(default_factory=dict)  # as saved, so that it can be saved again
    apply: bool = True  # whether to make the dataset without being asked
    claimed: bool = False  # by a file, so that a further one does not get them too
    insisted: bool = False  # whether the user named the file that is to get them
    doubt: str = ""  # why the data may not be those that they were saved for
    remarks: list[str] = field(default_factory=list)  # on columns that are gone, or new

    def fits(self, columns: Collection[str]) -> bool:
        """Whether a table has at least half of the columns that were in use."""
        if self.choices is None:
            return True
        if self.assays:  # Most of the columns are then yet to come.
            return any(name in columns for name in self.choices.roles)
        used = [name in columns for name, role in self.choices.roles.items() if role != Role.UNUSED]
        return 2 * sum(used) >= len(used)

    @classmethod
    def of(cls, analysis: SavedAnalysis) -> "PendingChoices":
        """Read all of a saved analysis now, so that a damaged entry changes nothing."""
        source, choices = analysis.source, None
        for name, entry in source.items():
            try:
                if name == "choices":
                    choices = Choices.from_stored(entry)
                if name in ("file", "assays") and entry:
                    Path(entry["name"]), Path(entry["path"] or ""), dict(entry["reading"])
                if name == "assays" and entry:
                    LAYOUTS[entry["layout"] or "wide"], dict(entry["columns"])
                if name == "example" and entry:
                    examples.SOURCES[entry]
            except (KeyError, TypeError, ValueError, AttributeError):
                problem = f"This saved analysis is damaged in {name!r}, and cannot be opened."
                raise ValueError(problem) from None
        file, assays = source.get("file"), source.get("assays")
        return cls(dict(analysis.settings), choices, file, assays, source)


class EarlierWork:
    """The analysis of each file and sheet that the user has left, for when they come back to it."""

    def __init__(self) -> None:
        self._work: dict[tuple[str, Any], tuple[SavedAnalysis, bool]] = {}

    def keep(self, draft: Draft, analysis: SavedAnalysis, applied: bool) -> None:
        self._work[draft.file.fingerprint, draft.reading.get("sheet")] = analysis, applied

    def find(self, draft: Draft) -> tuple[SavedAnalysis, bool] | None:
        """The analysis that was kept for this table, and whether its roles had been applied."""
        sheet = draft.reading.get("sheet")
        for (fingerprint, earlier_sheet), (analysis, applied) in reversed(self._work.items()):
            if fingerprint != draft.file.fingerprint:
                continue
            # One sheet may have been chosen automatically, and then by its name.
            automatic = None in (sheet, earlier_sheet)
            if sheet == earlier_sheet or (
                automatic and PendingChoices.of(analysis).fits(draft.own)
            ):
                return analysis, applied
        return None


def name_setting(name: str, value: Any) -> str:
    label = options.CONTROLS.get(name, name.replace("_", " ")).partition(",")[0]
    return f"{label} ({formats.listing(as_list(value), 5)})"


def doubt_file(file: File | None, record: Record) -> str:
    """Why this may not be the file that an analysis was saved for; empty if it is."""
    if file and file.matches(record):
        return ""
    if file and file.path.name == record["name"]:
        return f"The content of {record['name']} is not what it was when the analysis was saved."
    return f"The analysis was saved for {record['name']}, which held other data."


def say_lost(things: list[str]) -> str:
    if not things:
        return ""
    return f"Not kept, since the data no longer have it: {formats.listing(things)}."


def say_new(columns: list[str]) -> str:
    if not columns:
        return ""
    return f"New in the file, and not used until you give a role: {formats.listing(columns)}."
