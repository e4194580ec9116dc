"""The one state that all panels observe. It needs no browser."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import traitlets
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.output.results import analysis_of
from concordwidgets.runtime.compiled import compile_quietly
from concordwidgets.widgets.model import host
from concordwidgets.widgets.model.comparison import Comparison, Plan, finished
from concordwidgets.widgets.model.jobs import Job
from concordwidgets.widgets.model.options import CONTROLS, SHARED, given
from concordwidgets.widgets.model.settings import Setting, Settings, one_of
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import EXPORT

Kept = TypeVar("Kept")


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
    _result_is_observed = False

    def __init__(self, data: xr.Dataset | None = None, **settings: Any) -> None:
        from concordwidgets.widgets.tabs import TABS  # whose panels import this module

        host.check_supported()
        compile_quietly()  # The notice would print from a worker thread.
        own = {name: each for tab in TABS.values() for name, each in tab.settings.items()}
        super().__init__(SHARED | own | {"tab": Setting("Data", one_of(TABS), of_data=False)})
        self.tabs = TABS
        self.source: Step | None = None
        self._comparison = Comparison(self)
        self.analysis, self.best_sets = self._comparison.analysis, self._comparison.best_sets
        self.pairs = self._comparison.pairs
        self.jobs = {
            name: Job(tab.working, self.lock, CONTROLS | dict(tab.controls))
            for name, tab in TABS.items()
            if tab.request
        }
        self._asked: set[str] = set()
        self._labels: dict[str, list[Any]] = {}
        self._kept: dict[Any, Any] = {}
        self._companions: dict[Any, Any] = {}
        self._told: tuple[Any, xr.Dataset | None] = (None, None)
        self.selections: dict[Plan, Any] = {}  # kept by `Selection.of` until the next change
        for job in (self.analysis, self.best_sets, self.pairs, *self.jobs.values()):
            job.observe(lambda change: self._announce(), "delivered")
        with self.changing():
            if isinstance(data, xr.Dataset) and "analysis" in data.attrs:
                self.result = data
            else:
                self.data = data
            self.update(**settings)

    def __getattr__(self, name: str) -> Any:
        for tab in self.__dict__.get("tabs", {}).values():
            if name == tab.attribute:
                return self.result_of(tab.name)
            if name in tab.further:
                return self.result_of(tab.name, name)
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
        if self.data is None:
            raise ValueError("This needs a dataset, and the workbench has none yet.")
        return self.data

    def about_data(self, find: Callable[[xr.Dataset], Kept]) -> Kept:
        """`find(data)`, computed once for each dataset."""
        if find not in self._kept:
            self._kept[find] = find(self.dataset())
        return self._kept[find]

    def companion(self, kind: Callable[["State"], Kept]) -> Kept:
        """The one `kind(state)` of this state, which is closed with it."""
        with self.lock:
            if kind not in self._companions:
                self._companions[kind] = kind(self)
            return self._companions[kind]

    def labels(self, dim: str) -> list[Any]:
        """All the biomarkers or outcomes, hidden or not."""
        return self._labels.get(dim, [])

    def columns(self, *kinds: str) -> list[Any]:
        """The names of the "covariate", "biomarker" or "outcome" columns, in that order."""
        covariates = [] if self.data is None else layout.covariate_names(self.data)
        each = (covariates if kind == "covariate" else self.labels(kind) for kind in kinds)
        return list(dict.fromkeys(name for names in each for name in names))

    def label(self, dim: str, text: str) -> Any:
        """The biomarker or outcome that the browser knows by this text."""
        return next((label for label in self.labels(dim) if str(label) == text), text)

    def shown(self, dim: str) -> list[Any]:
        """The biomarkers or outcomes that are not hidden, in the order of the data."""
        chosen = self.markers if dim == "biomarker" else self.outcomes
        wanted = set(self.labels(dim) if chosen is None else chosen)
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
                self.analysis.put(finished(source))

    def close(self) -> None:
        """Stop all work, and release the data, the results and any upload."""
        while self._companions:
            self._companions.popitem()[1].close()
        self.use(None)

    def _start_afresh(self, labelled: xr.Dataset | None) -> None:
        dims = () if labelled is None else ("biomarker", "outcome")
        self._labels = {dim: labelled[dim].values.tolist() for dim in dims}  # type: ignore[index]
        self._kept, self._asked, self.selections = {}, set(), {}
        self.reset(*(name for name, each in self.settings.items() if each.of_data))
        for job in (self.analysis, self.best_sets, self.pairs, *self.jobs.values()):
            job.put(None)

    # The results

    @property
    def result(self) -> xr.Dataset | None:
        """What the workbench shows, as from `cw.compare`, once pending work has finished.

        It is None without data, after an error (see `error`) and after cancelling. Setting it
        shows a finished result in place of the data.
        """
        with self.lock:
            self.settle("Pairs")
            plan = self.pairs.value
            return self.visible(plan.result).run() if plan else None

    @result.setter
    def result(self, result: xr.Dataset | None) -> None:
        self.show_result(None if result is None else host.source_of(result, self, "result"))

    @property
    def ranking(self) -> xr.Dataset | None:
        """The same from `cw.rank`: best sets, rank intervals and each winner's corrected C."""
        with self.lock:
            self.settle("Overview")
            return self.visible(self.best_sets.value).run() if self.best_sets.value else None

    @property
    def error(self) -> str:
        """Why there is no result; otherwise empty."""
        with self.lock:
            return "" if self.result is not None else self.analysis.error or self.pairs.error

    @property
    def plan(self) -> Plan | None:
        """The last plan that was carried out, which panels show until the next one is."""
        return self.analysis.value

    def result_of(self, tab: str, name: str | None = None) -> xr.Dataset | None:
        """A tab's main result, or the named one, once pending work has finished; or None."""
        with self.lock:
            self.settle(tab)
            steps = self.tabs[tab].results(self)
            return next((step.run() for step in steps if name in (None, step.name)), None)

    def options(self) -> dict[str, Any]:
        """The options of the analysis that differ from their defaults."""
        return given(self.chosen())

    def visible(self, step: Step) -> Step:
        """A result without the markers and outcomes that are hidden."""
        dims = [dim for dim in self._labels if len(self.shown(dim)) < len(self.labels(dim))]
        kept = {dim: self.shown(dim) for dim in dims}
        columns = step.value.indexes.get("versus", []) if step.value is not None else []
        if "biomarker" in kept and np.array_equal(columns, self.labels("biomarker")):
            kept["versus"] = kept["biomarker"]
        if not kept:
            return step
        hidden = call(step.name, ".sel", step, **kept)
        hidden.comment = "Hidden afterwards, so that the correction still counts every test."
        return hidden

    # The work

    def ask(self, *tabs: str) -> None:
        """Start the work that these tabs show. Nothing is computed for a tab that does not ask."""
        with self.lock:
            tabs = self._standing_for(tabs)
            self._asked |= set(tabs)
            self._comparison.ask(*self._follow_ups(tabs))
            for name in self.jobs.keys() & tabs:
                request = self.tabs[name].request(self)
                self.jobs[name].ask(*request) if request else self.jobs[name].put(None)

    def _standing_for(self, tabs: tuple[str, ...]) -> tuple[str, ...]:
        """Export shows every tab that has been opened or read on this dataset."""
        return (*tabs, *self._asked) if EXPORT in tabs else tabs

    def work_of(self, *tabs: str) -> list[Job]:
        """The jobs whose values these tabs show."""
        tabs = self._standing_for(tabs)
        own = [self.jobs[name] for name in tabs if name in self.jobs]
        return [self.analysis, *self._follow_ups(tabs), *own]

    def _follow_ups(self, tabs: Iterable[str]) -> list[Job]:
        return [getattr(self, job) for name in tabs for job in self.tabs[name].follows]

    def settle(self, *tabs: str) -> None:
        """Wait until these tabs, or else all that were asked for, answer the current choices."""
        with self.lock:
            tabs = tabs or tuple(self._asked)
            while True:
                self.ask(*tabs)
                if (busy := next((x for x in self.work_of(*tabs) if x.pending), None)) is None:
                    return
                busy.wait()

    def changed(self) -> None:
        self._comparison.ask(*[self.pairs] * self._result_is_observed)
        self._announce()
        for name, job in self.jobs.items():  # The tabs on show have asked again by now.
            if job.pending and job.key != (self.tabs[name].request(self) or [None])[0]:
                job.stop()

    def observe(self, handler: Any, names: Any = traitlets.All, type: Any = "change") -> None:
        super().observe(handler, names, type)
        if names is traitlets.All or "result" in as_list(names):
            self._result_is_observed = True
            self._comparison.ask(self.pairs)

    def notify_change(self, change: Any) -> None:
        if change["name"] != "revision":
            self.selections = {}
        if change["name"] == "pair" and change["new"] and self.marker not in change["new"]:
            self.update(marker=change["new"][0])
        if change["name"] == "marker" and self.pair and change["new"] not in (None, *self.pair):
            self.reset("pair")
        super().notify_change(change)

    def _announce(self) -> None:
        self.selections = {}
        if self._depth:
            return
        self.revision += 1
        plan = self.pairs.value
        key = (plan, self.markers, self.outcomes)
        current = not self.pairs.pending and (plan is None or self.pairs.key == self.analysis.asked)
        if current and key != self._told[0]:
            old, new = self._told[1], self.visible(plan.result).run() if plan else None
            self._told = key, new
            if new is not old:
                self._notify("result", old, new)

    def _notify(self, name: str, old: Any, new: Any) -> None:
        super().notify_change(
            traitlets.Bunch(name=name, old=old, new=new, owner=self, type="change")
        )
