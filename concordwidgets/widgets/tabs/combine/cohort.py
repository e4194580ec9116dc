"""The second cohort, which is opened as the first was, by a Data panel on a state of its own."""

import threading
from typing import Any

import xarray as xr

from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.data import layout
from concordwidgets.output import formats
from concordwidgets.widgets.model import host
from concordwidgets.widgets.model.saved import SavedAnalysis
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.tabs.data.loader import Loader
from concordwidgets.widgets.tabs.data.pending import PendingChoices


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


def absent_columns(model: xr.Dataset, cohort: xr.Dataset) -> dict[Any, list[Any]]:
    """The model's columns that the cohort lacks by name, each with its possible stand-ins."""
    outcomes, markers = (cohort[dim].values.tolist() for dim in ("outcome", "biomarker"))
    covariates, base = layout.covariate_names(cohort), ModelProvenance.of(model).base
    kinds = [
        (model["outcome"].values.tolist(), outcomes),
        (model["kept_marker"].values.tolist(), markers),
        (base, [*covariates, *markers]),
    ]
    needed = {name for names, _ in kinds for name in names}
    return {
        name: [other for other in known if other not in needed]
        for names, known in kinds
        for name in names
        if name not in known
    }


def rename_columns(cohort: Step, model: xr.Dataset, names: dict[Any, Any]) -> Step:
    """The cohort under the model's names. `names` gives its own, for those that differ."""
    data = cohort.run()
    lacking = absent_columns(model, data)
    new = {names[name]: name for name, others in lacking.items() if names.get(name) in others}
    if open_ := [name for name in lacking if name not in new.values()]:
        raise ValueError(
            f"The second cohort has no {formats.listing(open_)}. Give its column the same role as "
            "in the first, and choose it above if its name differs."
        )
    labels = {dim: data[dim].values.tolist() for dim in ("outcome", "biomarker")}
    dims = {dim: [new.get(x, x) for x in old] for dim, old in labels.items() if new.keys() & old}
    if dims:
        cohort = call("renamed", ".assign_coords", cohort, **dims)
    if covariates := {old: new[old] for old in layout.covariate_names(data) if old in new}:
        cohort = call("renamed", ".rename", cohort, covariates)
    return cohort


class SecondCohort(State):
    """It compares nothing, and keeps its own source and the first state's `cohort` the same."""

    def __init__(self, first: State) -> None:
        self.first = first
        self._agreed: Step | None = None  # its source, as far as the first state knows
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
            own.waiting = PendingChoices(choices=choices, apply=False)

    def follow(self) -> None:
        """Drop any file that is open here, and take the first state's cohort."""
        wanted, loader = self.first.cohort, self.loader
        with self.changing():
            loader.clear()
            self._agreed = wanted if isinstance(wanted, Step) else None
            self.use(self._agreed)
            self.prepare()
        if isinstance(wanted, dict):
            loader.reopen(SavedAnalysis(wanted))

    def _cohort_changed(self, change: Any) -> None:
        given_up = isinstance(change.old, dict) and change.new is None  # while its file was awaited
        if given_up or change.new is not self._agreed:
            self.follow()

    def changed(self) -> None:
        self._announce()
        # No validation may stand under the name of a file that was refused.
        source = None if self._is_outdated() else self.source
        if source is not self._agreed:
            self._agreed = source
            if source and source.function:  # One from Python has its name and record already.
                source.name, source.stored = "cohort", self.loader.snapshot().source
            self.first.cohort = source

    def _is_outdated(self) -> bool:
        loader = self.companion(Loader)
        return loader.shows_other_file() or bool(loader.building.error)

    def close(self) -> None:
        self.first.unobserve(self._cohort_changed, "cohort")
        with self.changing():
            super().close()
            self._agreed = None
