"""The one state that all panels observe. It needs no browser."""

from collections.abc import Callable
from typing import Any, TypeVar

import traitlets
import xarray as xr

from concordwidgets.analysis import time_axis
from concordwidgets.analysis.provenance import made_by
from concordwidgets.analysis.study.horizons import AUTO
from concordwidgets.analysis.study.option import Covariates
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.labels import Labels, read_labels
from concordwidgets.engine.concordance.estimands import ESTIMANDS
from concordwidgets.output.follow_up import timed_outcomes
from concordwidgets.output.names import shorten_names
from concordwidgets.output.results import analysis_of
from concordwidgets.runtime.compiled import compile_quietly
from concordwidgets.widgets.model import host
from concordwidgets.widgets.model.comparison import Plan, drop_hidden, plan_from_result
from concordwidgets.widgets.model.options import FORM, OPTIONS, SHARED
from concordwidgets.widgets.model.scheduler import Scheduler
from concordwidgets.widgets.model.settings import Setting, Settings, one_of
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.model.tab import TABS, Findings

Value = TypeVar("Value")


class State(Settings):
    """Data, choices and results. Changing a choice starts whatever has to be computed again.

    Parameters
    ----------
    data : xarray.Dataset, optional
        From `cw.dataset`, or a result of `cw.compare` to look through.
    **settings
        Any of the settings, as for `update`.
    """

    # Rises once for each change, however many settings it touched. Panels observe this.
    revision = traitlets.Int(0)
    _always_asked: tuple[str, ...] = ()  # the tab that gives `result`, once that is observed

    def __init__(self, data: xr.Dataset | None = None, **settings: Any) -> None:
        host.check_supported()
        compile_quietly()  # The notice would print from a worker thread.
        own = {name: each for tab in TABS.values() for name, each in tab.settings.items()}
        super().__init__(SHARED | own | {"tab": Setting("Data", one_of(TABS), of_data=False)})
        self.tabs = TABS
        self.source: Step | None = None
        self.scheduler = Scheduler(self)
        self._labels: dict[str, list[Any]] = {}
        self.variable_labels = Labels()
        self._findings: dict[str, Findings] = {}  # until the next change
        self._cache: dict[Any, tuple[Any, Any]] = {}
        self._companions: dict[Any, Any] = {}
        self._last_result: tuple[Any, xr.Dataset | None] = (None, None)
        for job in self.scheduler.jobs:
            job.observe(lambda change: self._announce(), "delivered")
        with self.changing():
            if isinstance(data, xr.Dataset) and made_by(data):
                self.result = data
            else:
                self.data = data
            self.update(**settings)

    def __getattr__(self, name: str) -> Any:
        for tab in self.__dict__.get("tabs", {}).values():
            if name in tab.attributes:
                with self.lock:
                    self.settle(tab.name)
                    return self.findings(tab.name).get(tab.attributes[name])
        raise AttributeError(f"The workbench has no attribute {name!r}.")

    # The data

    @property
    def data(self) -> xr.Dataset | None:
        """The whole dataset. Setting it clears the choices that named parts of the old one."""
        return self.source.run() if self.source else None

    @data.setter
    def data(self, data: xr.Dataset | None) -> None:
        self.use(None if data is None else host.source_of(data, self))

    def dataset(self) -> xr.Dataset:
        """The dataset, for code that cannot do without one."""
        if self.data is None:
            raise ValueError("This needs a dataset, and the workbench has none yet.")
        return self.data

    def labels(self, dim: str) -> list[Any]:
        """All the biomarkers or outcomes, hidden or not."""
        return self._labels.get(dim, [])

    def label(self, name: Any) -> str:
        """What a marker, outcome or covariate is called on screen. Its name still selects it."""
        return self.variable_labels.label(name)

    def short_labels(self, dim: str, room: int) -> dict[Any, str]:
        """The label of each biomarker or outcome in about `room` letters, unlike all the others."""

        def shorten() -> dict[Any, str]:
            names = self.labels(dim)
            return dict(zip(names, shorten_names(map(self.label, names), room), strict=True))

        return self.cached(("short labels", dim, room), shorten)

    def columns(self, *kinds: str) -> list[Any]:
        """The names of the "covariate", "biomarker" or "outcome" columns, in that order."""
        covariates = [] if self.data is None else layout.covariate_names(self.data)
        each = (covariates if kind == "covariate" else self.labels(kind) for kind in kinds)
        return list(dict.fromkeys(name for names in each for name in names))

    def shown(self, dim: str) -> list[Any]:
        """The biomarkers or outcomes that are not hidden, in the order of the data."""
        chosen = self.markers if dim == "biomarker" else self.outcomes
        if chosen is None:
            return list(self.labels(dim))
        wanted = set(chosen)
        return [label for label in self.labels(dim) if label in wanted]

    def use(self, source: Step | None) -> None:
        """Start afresh on the dataset that this step makes."""
        if source is not None:
            source.value = layout.validate(source.run())
        old = self.data
        with self.changing():
            self.source = source
            self._start_afresh(self.data)
            self._notify("data", old, self.data)

    def show_result(self, source: Step | None) -> None:
        """Show a finished result, for which there is no data to slice."""
        if source is not None:
            analysis_of(result := source.run(), "compare", "concordance", "rank")
            if "horizon" in result.dims or not {"biomarker", "outcome"} <= set(result.dims):
                raise ValueError(
                    "The workbench shows a result with the dimensions biomarker and outcome, at "
                    "one horizon. Slice with lists, as in result.sel(outcome=['death'])."
                )
        with self.changing():
            self.use(None)
            if source is not None:
                self._start_afresh(result)
                self.scheduler.analysis.put(plan_from_result(source))

    def close(self) -> None:
        """Stop all work, and release the data, the results and any upload."""
        while self._companions:
            self._companions.popitem()[1].close()
        self.use(None)

    def _start_afresh(self, labelled: xr.Dataset | None) -> None:
        """Take the names of this dataset or result, and forget all about the one before."""
        dims = () if labelled is None else ("biomarker", "outcome")
        self._labels = {dim: labelled[dim].values.tolist() for dim in dims}  # type: ignore[index]
        self.variable_labels = Labels() if labelled is None else read_labels(labelled)
        self._cache, self._findings = {}, {}
        self.reset(*(name for name, each in self.settings.items() if each.of_data))
        self.scheduler.clear()

    # What is made only once

    def cached(self, name: Any, make: Callable[[], Value], key: Any = None) -> Value:
        """The value of `make()`, kept under this name until the dataset or the `key` changes."""
        if (last := self._cache.get(name)) is None or last[0] != key:
            last = self._cache[name] = key, make()
        return last[1]

    def companion(self, kind: Callable[["State"], Value]) -> Value:
        """The one `kind(state)` of this state, which is closed with it."""
        with self.lock:
            if kind not in self._companions:
                self._companions[kind] = kind(self)
            return self._companions[kind]

    # The results

    @property
    def result(self) -> xr.Dataset | None:
        """What the workbench shows, as from `cw.compare`, once pending work has finished.

        It is None without data, after an error (see `error`) and after cancelling. Setting it
        shows a finished result in place of the data.
        """
        with self.lock:
            self.settle("Pairs")
            plan = self.scheduler.pairs.value
            return drop_hidden(self, plan.result).run() if plan else None

    @result.setter
    def result(self, result: xr.Dataset | None) -> None:
        self.show_result(None if result is None else host.source_of(result, self, "result"))

    @property
    def ranking(self) -> xr.Dataset | None:
        """The result of `cw.rank`: best sets, rank intervals and each winner's corrected C."""
        with self.lock:
            self.settle("Overview")
            ranking = self.scheduler.best_sets.value
            return drop_hidden(self, ranking).run() if ranking else None

    @property
    def error(self) -> str:
        """Why there is no result; otherwise empty."""
        with self.lock:
            scheduler = self.scheduler
            return (
                "" if self.result is not None else scheduler.analysis.error or scheduler.pairs.error
            )

    @property
    def plan(self) -> Plan | None:
        """The last plan that was carried out, which panels show until the next one is."""
        return self.scheduler.analysis.value

    def findings(self, tab: str) -> Findings:
        """What a tab has on show at this moment."""
        with self.lock:
            if tab not in self._findings:
                job = self.scheduler.own.get(tab)
                self._findings[tab] = self.tabs[tab].shows(self, (job and job.value) or Findings())
            return self._findings[tab]

    def options(self) -> dict[str, Any]:
        """The options of the analysis that differ from their defaults."""
        options = self.chosen(OPTIONS)
        for name, record in FORM.items():
            if isinstance(record, Covariates) and record.within:
                allowed = as_list(options.get(record.within))
                if names := [x for x in as_list(options.pop(name, None)) if x in allowed]:
                    options[name] = names
        if self.source and ESTIMANDS[self.measure].at_a_time and (times := self._times_for_auc()):
            options["horizon"] = times
        return options

    def _times_for_auc(self) -> Any:
        """An AUC is of one time. An outcome that was given none gets a round one."""
        if not isinstance(self.horizon, dict) and self.horizon not in (AUTO, None):
            return self.horizon
        given = self.horizon if isinstance(self.horizon, dict) else {}
        times = {name: given.get(name) for name in timed_outcomes(self.dataset())}
        return {name: self.round_time(name) if x is None else x for name, x in times.items()}

    def round_time(self, outcome: Any) -> float:
        """A round time near the middle of an outcome's follow-up."""
        one = self.dataset().drop_dims("biomarker")
        return self.cached(
            ("round time", outcome), lambda: time_axis.round_time(one.sel(outcome=[outcome]))
        )

    def settle(self, *tabs: str) -> None:
        """Wait until these tabs, or else all that were asked for, answer the current choices."""
        self.scheduler.settle(*tabs)

    # Telling the observers

    def changed(self) -> None:
        """Start the work that the new choices need, and tell the observers."""
        self.scheduler.ask(*self._always_asked)
        self._announce()
        self.scheduler.stop_outdated()  # The tabs on show have asked again by now.

    def observe(self, handler: Any, names: Any = traitlets.All, type: Any = "change") -> None:
        super().observe(handler, names, type)
        if names is traitlets.All or "result" in as_list(names):
            self._always_asked = ("Pairs",)
            self.scheduler.ask(*self._always_asked)

    def notify_change(self, change: Any) -> None:
        """Keep the picked marker in the open pair, whichever of the two was changed."""
        if change["name"] != "revision":
            self._findings = {}
        if change["name"] == "pair" and change["new"] and self.marker not in change["new"]:
            self.update(marker=change["new"][0])
        if change["name"] == "marker" and self.pair and change["new"] not in (None, *self.pair):
            self.reset("pair")
        super().notify_change(change)

    def _announce(self) -> None:
        """Tell the panels of a change, and the observers of `result` of a new result."""
        self._findings = {}
        if self._depth:
            return
        self.revision += 1
        pairs = self.scheduler.pairs
        key = (plan := pairs.value, self.shown("biomarker"), self.shown("outcome"))
        current = not pairs.pending and (plan is None or pairs.key == self.scheduler.analysis.asked)
        if current and key != self._last_result[0]:
            old, new = self._last_result[1], drop_hidden(self, plan.result).run() if plan else None
            self._last_result = key, new
            if new is not old:
                self._notify("result", old, new)

    def _notify(self, name: str, old: Any, new: Any) -> None:
        super().notify_change(
            traitlets.Bunch(name=name, old=old, new=new, owner=self, type="change")
        )
