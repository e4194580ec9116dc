"""Choices that wait for their data: those of a saved analysis, or of a file before its mend."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from concordwidgets.data import examples
from concordwidgets.data.roles.guesses import Role
from concordwidgets.widgets.model.saved import SavedAnalysis
from concordwidgets.widgets.tabs.data.choices import Choices
from concordwidgets.widgets.tabs.data.files import LAYOUTS, Record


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
