"""Errors and warnings that carry their problem and their remedies as data.

Python words a remedy as an argument. The workbench words the same remedy as a control, so neither
the problem nor the action may name an argument.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Remedy:
    """One way on, such as `Remedy("name the event's code", "event", "event=2")`."""

    action: str  # an imperative without a capital or a full stop
    setting: str = ""  # what does it: an argument's name; none if the action needs no setting
    code: str = ""  # how Python spells that, if not as "setting="
    value: Any = None  # what the setting should become, where a front end could offer it

    def in_python(self) -> str:
        if not self.setting:
            return self.action
        return f"{self.action} with {self.code or self.setting + '='}"


class Explained(Exception):
    """A problem, in whole sentences, and the alternative ways on."""

    def __init__(self, problem: str, *remedies: Remedy) -> None:
        super().__init__(problem, *remedies)
        self.problem, self.remedies = problem, remedies

    def worded(self, word: Callable[[Remedy], str | None]) -> str:
        """The message, with each remedy as `word` puts it. None leaves a remedy out."""
        ways = ", or ".join(way for way in map(word, self.remedies) if way)
        return f"{self.problem} {ways[0].upper()}{ways[1:]}." if ways else self.problem

    def __str__(self) -> str:
        return self.worded(Remedy.in_python)


class InputError(Explained, ValueError):
    """The data or an option cannot be used as given."""


class TooLarge(Explained, MemoryError):
    """The request was refused before it could exhaust the memory."""


class NoFit(Exception):
    """These rows cannot be fitted. The message says why, and becomes that result's note."""
