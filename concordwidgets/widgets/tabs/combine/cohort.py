"""The second cohort, which is opened as the first was, by a Data panel on a state of its own."""

import threading
from collections.abc import Collection
from typing import Any

import xarray as xr

from concordwidgets.analysis.models.final_model import read_models
from concordwidgets.analysis.provenance import made_by
from concordwidgets.data import layout
from concordwidgets.data.roles.guesses import Role
from concordwidgets.widgets.model import host
from concordwidgets.widgets.model.saved import SavedAnalysis
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.tabs.combine import matching
from concordwidgets.widgets.tabs.data.files import File, hash_file
from concordwidgets.widgets.tabs.data.loader import Loader
from concordwidgets.widgets.tabs.data.pending import PendingChoices

# What was said of one cohort, and must not pass to the next.
_OF_ONE_COHORT = (*matching.SETTINGS.values(), "cohort_by", "accept", "rescale")
_OF_ONE_COHORT += ("cohort_title", "external")


def check_cohort(state: State, given: Any) -> Any:
    """The step that gives a dataset; or a saved analysis's record, until its file has been read."""
    if isinstance(given, xr.Dataset):
        source = host.source_of(given, state, "cohort.value")
        source.name, source.value = "cohort", layout.validate(given)
        source.stored = host.record_of(source.value)
        return source
    if isinstance(given, dict):
        PendingChoices.of(SavedAnalysis(given))
        return given or None
    if not isinstance(given, Step | None):
        raise TypeError(f"The cohort is a dataset, not {given!r}.")
    return given


def check_model(state: State, given: Any) -> Step | None:
    """The step that gives a model from Python, or that opens the one of a saved analysis."""
    if isinstance(given, xr.Dataset):
        list(read_models(given))
        step = host.source_of(given, state, "saved_model.value")
        step.name, step.value, step.stored = "saved", given, {"name": "a model from Python"}
        return step
    if isinstance(given, dict):
        loader = state.companion(Loader)
        file = loader.finder.find(given) if "fingerprint" in given else None
        if file is None or not file.matches(given):
            raise ValueError(f"The model {given.get('name')} was not found.")
        return open_model(file, loader)
    if not isinstance(given, Step | None):
        raise TypeError(f"A saved model is a result of cw.combine, not {given!r}.")
    return given


def open_model(file: File, loader: Loader) -> Step:
    """Read a saved model now, so that a file which is none changes nothing."""
    if not loader.paths:  # A netCDF file can name other files to take its values from.
        raise ValueError("This app opens tables, not saved .nc files.")
    step = call("saved", "load", str(file.path))
    if file.path.suffix.lower() != ".nc" or made_by(step.run()) != "combine":
        raise ValueError(f"{file.path.name} is not a model from Download model or cw.combine.")
    list(read_models(step.run()))
    file.fingerprint = hash_file(file.path)
    loader.finder.opened.append(file)
    step.stored = file.record()
    return step


class _SameColumns(PendingChoices):
    """The first file's roles, which a second takes over only if it has all of their columns."""

    def fits(self, columns: Collection[str]) -> bool:
        roles = self.choices.roles if self.choices else {}
        return all(name in columns for name, role in roles.items() if role != Role.UNUSED)


class SecondCohort(State):
    """It compares nothing, and keeps its own source and the first state's `cohort` the same."""

    def __init__(self, first: State) -> None:
        self.first = first
        self._agreed: Step | None = None  # its source, as far as the first state knows
        self._opened: Any = None  # what tells its data from other data, but not from a mend
        super().__init__()
        self.loader = self.companion(Loader)
        self.loader.follow(first.companion(Loader))
        self.follow()
        first.observe(self._cohort_changed, "cohort")

    def new_lock(self) -> threading.Condition:
        return self.first.lock  # With two, each state could wait for the other.

    def prepare(self) -> None:
        """Have the first file's roles ready for the second, for the user to confirm."""
        own, theirs = self.loader, self.first.companion(Loader)
        if own.draft is None and self.first.cohort is None:
            choices = theirs.draft.choices if theirs.draft and theirs.in_use() else None
            own.waiting = _SameColumns(choices=choices, apply=False)

    def follow(self) -> None:
        """Drop any file that is open here, and take the first state's cohort."""
        wanted, loader = self.first.cohort, self.loader
        with self.changing():
            loader.clear()
            self._opened = None
            self._agreed = wanted if isinstance(wanted, Step) else None
            self.use(self._agreed)
            self.prepare()
        if isinstance(wanted, dict):
            loader.reopen(SavedAnalysis(wanted))

    def remove(self) -> None:
        """Drop the cohort, and all that was said of it."""
        with self.first.changing():
            self.first.reset("cohort", *_OF_ONE_COHORT)
            self.follow()

    def _cohort_changed(self, change: Any) -> None:
        given_up = isinstance(change.old, dict) and change.new is None  # while its file was awaited
        if given_up or change.new is not self._agreed:
            self.follow()

    def changed(self) -> None:
        self._announce()
        self._forget_other_cohort()
        # No validation may stand under the name of a file that was refused.
        source = None if self._is_outdated() else self.source
        if source is not self._agreed:
            self._agreed = source
            if source and source.function:  # One from Python has its name and record already.
                source.name, source.stored = "cohort", self.loader.snapshot().source
            self.first.cohort = source

    def _forget_other_cohort(self) -> None:
        loader = self.companion(Loader)
        if loader.draft:
            earlier = loader.set_aside and loader.set_aside.source["file"]["fingerprint"]
            opened: Any = loader.draft.file.path.name, earlier
        else:
            opened = self.source
        if opened is not None and opened != self._opened:
            is_replaced, self._opened = self._opened is not None, opened
            if is_replaced:
                self.first.reset(*_OF_ONE_COHORT)

    def _is_outdated(self) -> bool:
        loader = self.companion(Loader)
        return loader.shows_other_file() or bool(loader.building.error)

    def close(self) -> None:
        self.first.unobserve(self._cohort_changed, "cohort")
        with self.changing():
            super().close()
            self._agreed = None
