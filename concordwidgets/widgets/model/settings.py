"""Everything that a user can choose is a `Setting`, and a trait of `Settings`."""

import copy
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import traitlets

from concordwidgets.analysis import time_axis
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import quote_all, unknown

Check = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Setting:
    """Its values are plain: None, numbers, text, and lists, tuples and dicts of those."""

    default: Any = None
    # Given the state and a value, returns the value to keep, or raises an error.
    check: Check = lambda state, value: value
    of_data: bool = True  # whether it names a part of the dataset


def one_of(choices: Any) -> Check:
    def check(state: Any, value: Any) -> Any:
        if value not in list(choices):
            raise ValueError(f"This setting must be one of {quote_all(choices)}, not {value!r}.")
        return value

    return check


def of_type(kind: type) -> Check:
    def check(state: Any, value: Any) -> Any:
        if not isinstance(value, kind):
            raise TypeError(f"This setting takes a {kind.__name__}, not {value!r}.")
        return value

    return check


def names_of(*kinds: str) -> Check:
    """The check of a setting that lists columns of these kinds."""

    def check(state: Any, names: Any) -> list[Any]:
        known = {name: name for name in state.columns(*kinds)}
        for name in set(as_list(names)).difference(known):
            raise unknown(" or ".join(kinds), name, list(known))
        return [known[name] for name in dict.fromkeys(as_list(names))]

    return check


def name_of(*kinds: str) -> Check:
    """The same for one column, or None."""
    return lambda state, name: None if name is None else names_of(*kinds)(state, [name])[0]


def numbers_by(*kinds: str) -> Check:
    """The same for a dict that gives some columns a list of numbers."""

    def check(state: Any, given: Any) -> dict[Any, list[float]]:
        if not isinstance(given, Mapping):
            raise TypeError(f"This setting takes a dict of lists of numbers, not {given!r}.")
        names_of(*kinds)(state, list(given))
        lists = {name: sorted(set(map(float, as_list(x)))) for name, x in given.items()}
        return {name: values for name, values in lists.items() if values}

    return check


def times_by_outcome(state: Any, given: Any) -> dict[Any, list[Any]]:
    """Check a dict that gives each outcome its own times, since their units may differ."""
    times = {name: as_list(each) for name, each in of_type(dict)(state, given).items()}
    if times:
        time_axis.asked_times(times, state.dataset())
    return times


class Settings(traitlets.HasTraits):
    """Each is checked as it is set, and a refused value changes nothing."""

    def __init__(self, settings: Mapping[str, Setting]) -> None:
        super().__init__()
        # One lock for all: JupyterLab runs widget callbacks on a thread of their own.
        self.lock = self.new_lock()
        self._depth = 0
        self.add_traits(**{k: traitlets.Any(copy.deepcopy(v.default)) for k, v in settings.items()})
        self.settings = settings

    def new_lock(self) -> threading.Condition:
        return threading.Condition()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__.get("settings", ()):
            self.update(**{name: value})
        else:
            super().__setattr__(name, value)

    def update(self, **settings: Any) -> None:
        """Change several settings, and compute once. If one is refused, none changes."""
        for name in settings.keys() - self.settings.keys():
            raise TypeError(str(unknown("setting", name, sorted(self.settings))))
        with self.changing():
            checked = {name: self.settings[name].check(self, x) for name, x in settings.items()}
            for name, value in checked.items():
                self.set_trait(name, value)

    def reset(self, *names: str) -> None:
        with self.changing():
            for name in names:
                self.set_trait(name, copy.deepcopy(self.settings[name].default))

    def restore(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Set as much of these as still applies, and return the rest."""
        lost = {}
        with self.changing():
            for name, value in settings.items():
                kept = value if self._accepts(name, value) else self._part_of(name, value)
                if kept is not value:
                    lost[name] = [item for item in value if item not in kept] if kept else value
                if kept or kept is value:
                    self.update(**{name: kept})
        return lost

    def _part_of(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item for key, item in value.items() if self._accepts(name, {key: item})}
        return [x for x in value if self._accepts(name, [x])] if isinstance(value, list) else []

    def _accepts(self, name: str, value: Any) -> bool:
        try:
            self.settings[name].check(self, value)
        except (ValueError, TypeError, KeyError):
            return False
        return True

    def chosen(self, among: Iterable[str] = ()) -> dict[str, Any]:
        """The settings, of these or else of all, that differ from their defaults."""
        values = {name: getattr(self, name) for name in among or self.settings}
        return {name: x for name, x in values.items() if x != self.settings[name].default}

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Within this, any number of changes count as one."""
        with self.lock:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
                if not self._depth:
                    self.changed()

    def changed(self) -> None:
        raise NotImplementedError
