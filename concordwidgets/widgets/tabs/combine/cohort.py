"""The second cohort, which is opened as the first was, by a Data panel on a state of its own."""

import threading
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.data import layout
from concordwidgets.output import formats
from concordwidgets.widgets.model import host
from concordwidgets.widgets.model.saved import Saved
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.tabs.data.opening import Opening
from concordwidgets.widgets.tabs.data.waiting import Waiting


@dataclass(eq=False)
class Cohort(Step):
    """The step that makes it, with what a saved analysis keeps: its file and roles."""

    made_from: Step | None = field(default=None, repr=False)

    @classmethod
    def of(cls, source: Step, stored: dict[str, Any] | None = None) -> "Cohort":
        cohort = cls("cohort", source.code, source.run, source.needs, source.comment)
        cohort.value, cohort.stored, cohort.made_from = source.run(), stored, source
        return cohort


def check_cohort(state: State, given: Any) -> Any:
    """A dataset, or the record of a saved analysis, which waits until its file has been read."""
    if isinstance(given, xr.Dataset):
        source = host.source_of(given, state, "cohort.value")
        source.value = layout.validate(given)
        return Cohort.of(source)
    if isinstance(given, dict):
        Waiting.of(Saved(given), None)
        return given or None
    if not isinstance(given, Cohort | None):
        raise TypeError(f"The cohort is a dataset, not {given!r}.")
    return given


def absent(model: xr.Dataset, cohort: xr.Dataset) -> dict[Any, list[Any]]:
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


def renamed(cohort: Step, model: xr.Dataset, names: dict[Any, Any]) -> Step:
    """The cohort under the model's names. `names` gives its own, for those that differ."""
    data = cohort.run()
    lacking = absent(model, data)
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


class Second(State):
    """It compares nothing, and keeps the first state's setting `cohort` and its own data equal."""

    def __init__(self, first: State) -> None:
        self.first, self._following = first, True
        self._agreed: Any = None  # the value of the setting that this state answers
        super().__init__()
        self.opening = self.companion(Opening)
        self._follow()
        first.observe(self._follow, "cohort")

    def new_lock(self) -> threading.Condition:
        return self.first.lock  # With two, each state could wait for the other.

    def prepare(self) -> None:
        """Have the first file's roles ready for the second, for the user to confirm."""
        own, theirs = self.opening, self.first.companion(Opening)
        own.paths = theirs.paths
        if own.draft is None and self.first.cohort is None:
            choices = theirs.draft.choices if theirs.draft and theirs.in_use() else None
            own.waiting = Waiting(choices=choices, apply=False)

    def forget(self) -> None:
        self._following = True
        with self.changing():
            self.opening.close()
            self.opening.waiting, self.opening.set_aside, self.opening.notice = None, None, ""
            self.use(None)
            self._agreed = None
        self._following = False

    def _follow(self, change: Any = None) -> None:
        wanted = self.first.cohort
        if change and wanted is self._agreed:
            return
        if not isinstance(wanted, Cohort) or wanted.made_from is not self.source:
            self.forget()
        self._agreed, self._following = wanted, True
        self.prepare()
        if isinstance(wanted, Cohort):
            self.use(wanted.made_from)
        self._following = False
        if isinstance(wanted, dict):
            self.opening.reopen(Saved(wanted))

    def changed(self) -> None:
        self._announce()
        agreed = self._agreed.made_from if isinstance(self._agreed, Cohort) else None
        if not self._following and self.source is not agreed:
            self._agreed = self.source and Cohort.of(self.source, self.opening.saved().source)
            self.first.cohort = self._agreed

    def close(self) -> None:
        self.first.unobserve(self._follow, "cohort")
        self._following = True
        super().close()
