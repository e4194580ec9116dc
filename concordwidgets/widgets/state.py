"""The one state that all panels observe. It needs no browser."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import traitlets
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.messages import unknown
from concordwidgets.output.results import analysis_of
from concordwidgets.runtime.compiled import compile_quietly
from concordwidgets.widgets import host, regression
from concordwidgets.widgets.jobs import Job, Report
from concordwidgets.widgets.plan import Plan, Planner
from concordwidgets.widgets.settings import OF_THE_DATA, Settings
from concordwidgets.widgets.steps import Step, call
from concordwidgets.widgets.uploads import Uploads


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

    def __init__(self, data: xr.Dataset | None = None, **settings: Any) -> None:
        # One lock for all: JupyterLab runs widget callbacks on a thread of their own.
        self.lock = threading.Condition()
        self.analysis = Job("Comparing the markers", self.lock)
        self.best_sets = Job("Finding the best set", self.lock)
        self.fitting = Job("Fitting the regression", self.lock)
        self.planning = Job("Planning the study", self.lock)
        self.uploads = Uploads()
        self.source: Step | None = None
        self._terms: regression.Terms | None = None
        self._planner: Planner | None = None
        self._labels: dict[str, list[Any]] = {}
        self.selection: Any = None  # kept by `Selection.of` until the next change
        self._depth = 0
        self._told: tuple[Any, xr.Dataset | None] = (None, None)
        compile_quietly()  # The notice would print from a worker thread.
        super().__init__()
        self.analysis.observe(self._analysis_arrived, "delivered")
        for job in (self.best_sets, self.fitting, self.planning):
            job.observe(lambda change: self._announce(), "delivered")
        with self._changing():
            if isinstance(data, xr.Dataset) and "analysis" in data.attrs:
                self.result = data
            else:
                self.data = data
            self.update(**settings)

    @property
    def data(self) -> xr.Dataset | None:
        """The whole dataset. Setting it clears the choices that named parts of the old one."""
        return self.source.run() if self.source else None

    @data.setter
    def data(self, data: xr.Dataset | None) -> None:
        self.use(None if data is None else host.source_of(data, self))

    @property
    def result(self) -> xr.Dataset | None:
        """What the workbench shows, as from `cw.compare`, once pending work has finished.

        It is None without data, after an error (see `error`) and after cancelling. Setting it
        shows a finished result in place of the data.
        """
        with self.lock:
            plan = self.wait()
            return self.visible(plan.result).run() if plan else None

    @result.setter
    def result(self, result: xr.Dataset | None) -> None:
        self.show_result(None if result is None else host.source_of(result, self, "result"))

    @property
    def ranking(self) -> xr.Dataset | None:
        """The same from `cw.rank`: best sets, rank intervals and each winner's corrected C."""
        with self.lock:
            self.settle()
            return self.visible(self.best_sets.value).run() if self.best_sets.value else None

    @property
    def fit(self) -> xr.Dataset | None:
        """The regression of the Oakes panel, as from `cw.oakes`; None if it failed."""
        with self.lock:
            self.ask_for_fit()
            fits = self.fitting.wait()
            return fits.chosen.run() if fits else None

    @property
    def error(self) -> str:
        """Why there is no result; otherwise empty."""
        with self.lock:
            self.wait()
            return self.analysis.error

    def update(self, **settings: Any) -> None:
        """Change several settings, and compute once. If one is refused, none changes."""
        known = set(self.trait_names()) - {"revision"}
        for name in settings.keys() - known:
            raise TypeError(str(unknown("setting", name, sorted(known))))
        with self._changing():
            for name, value in settings.items():
                self.traits()[name]._validate(self, value)
            for name, value in settings.items():
                setattr(self, name, value)

    def use(self, source: Step | None) -> None:
        """Start afresh on the dataset that this step makes."""
        if source is not None:
            source.value = layout.validate(source.run())
        old = self.data
        with self._changing():
            self.source, self._planner = source, Planner(source) if source else None
            self._start_afresh(self.data)
            self._notify("data", old, self.data)

    def show_result(self, source: Step | None) -> None:
        """Show a finished result, for which there is no data to slice."""
        if source is not None:
            analysis_of(source.run(), "compare", "concordance", "rank")
            if "horizon" in source.run().dims or not {"biomarker", "outcome"} <= set(
                source.run().dims
            ):
                raise ValueError(
                    "The workbench shows a result with the dimensions biomarker and outcome, at "
                    "one horizon. Slice with lists, as in result.sel(outcome=['death'])."
                )
        with self._changing():
            self.use(None)
            if source is not None:
                self._start_afresh(source.run())
                ranking = source if "in_best_set" in source.run() else None
                self.analysis.put(Plan(source, ranking))

    def wait(self) -> Plan | None:
        """The plan of the current choices, carried out."""
        with self.lock:
            self._recompute()
            return self.analysis.wait()

    def settle(self) -> None:
        """Wait until everything on show answers the current choices."""
        with self.lock:
            while True:
                self._recompute()
                if self.fitting.status != "idle":
                    self.ask_for_fit()
                jobs = (self.analysis, self.best_sets, self.fitting, self.planning)
                if (busy := next((job for job in jobs if job.pending), None)) is None:
                    return
                busy.wait()

    def close(self) -> None:
        """Stop all work, and release the data, the results and any upload."""
        self.use(None)
        self.uploads.close()

    def terms(self) -> regression.Terms:
        self._terms = self._terms or regression.Terms(self.dataset())
        return self._terms

    def ask_for_fit(self) -> None:
        """The regression runs only while someone looks at it."""
        with self.lock:
            if self.source is None:
                return
            asked = (self.subgroup, self.by, self.group, regression.request(self, self.terms()))
            asked = copy.deepcopy(asked)
            self.fitting.ask(asked, partial(regression.fit, self.source, *asked))

    @property
    def plan(self) -> Plan | None:
        """The last plan that was carried out, which panels show until the next one is."""
        return self.analysis.value

    def labels(self, dim: str) -> list[Any]:
        return self._labels.get(dim, [])

    def label(self, dim: str, text: str) -> Any:
        """The biomarker or outcome that the browser knows by this text."""
        return next((label for label in self.labels(dim) if str(label) == text), text)

    def dataset(self) -> xr.Dataset:
        if self.data is None:
            raise ValueError("This needs a dataset, and the workbench has none yet.")
        return self.data

    def shown(self, dim: str) -> list[Any]:
        """The biomarkers or outcomes that are not hidden, in the order of the data."""
        chosen = self.markers if dim == "biomarker" else self.outcomes
        wanted = set(self.labels(dim) if chosen is None else chosen)
        return [label for label in self.labels(dim) if label in wanted]

    def visible(self, step: Step) -> Step:
        """A result without the markers and outcomes that are hidden."""
        dims = [dim for dim in self._labels if len(self.shown(dim)) < len(self.labels(dim))]
        kept = {dim: self.shown(dim) for dim in dims}
        paired = self.plan is not None and step is self.plan.result
        columns = step.run().indexes.get("versus", []) if paired else []
        if "biomarker" in kept and np.array_equal(columns, self.labels("biomarker")):
            kept["versus"] = kept["biomarker"]
        if not kept:
            return step
        hidden = call(step.name, ".sel", step, **kept)
        hidden.comment = "Hidden afterwards, so that the correction still counts every test."
        return hidden

    def notify_change(self, change: Any) -> None:
        if change["name"] == "revision":
            super().notify_change(change)
            return
        with self._changing():
            if change["name"] == "outcome":
                self.response = None
            if change["name"] == "pair" and change["new"] and self.marker not in change["new"]:
                self.marker = change["new"][0]
            if change["name"] == "marker" and change["new"] is not None:
                self.predictor = change["new"]
                if self.pair and change["new"] not in self.pair:
                    self.pair = None
            super().notify_change(change)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.lock:
            self._depth += 1
            self.selection = None
            try:
                yield
            finally:
                self._depth -= 1
                if not self._depth:
                    self._recompute()
                    self._announce()

    def _start_afresh(self, labelled: xr.Dataset | None) -> None:
        dims = () if labelled is None else ("biomarker", "outcome")
        self._labels = {dim: labelled[dim].values.tolist() for dim in dims}  # type: ignore[index]
        for name in OF_THE_DATA:
            setattr(self, name, self.trait_defaults(name))
        self._terms = None
        self.analysis.put(None)
        self.fitting.put(None)
        self.planning.put(None)

    def _recompute(self) -> None:
        if (planner := self._planner) is None:
            return
        choices = copy.deepcopy((self.subgroup, self.options(), self.versus))

        def work(report: Report) -> Plan:
            plan = planner.plan(*choices)
            plan.result.run(report)
            return plan

        self.analysis.ask(choices, work)
        if self.analysis.pending and self.best_sets.pending:
            self.best_sets.put(None)

    def _analysis_arrived(self, change: Any) -> None:
        ranking = self.plan and self.plan.ranking
        with self._changing():
            self.best_sets.put(None)
            if ranking:
                self.best_sets.submit(ranking.done)

    def _announce(self) -> None:
        self.selection = None
        if self._depth:
            return
        self.revision += 1
        key = (self.plan, self.markers, self.outcomes)
        if key != self._told[0] and self.analysis.status != "running":
            old, new = self._told[1], self.visible(self.plan.result).run() if self.plan else None
            self._told = key, new
            if new is not old:
                self._notify("result", old, new)

    def _notify(self, name: str, old: Any, new: Any) -> None:
        change = traitlets.Bunch(name=name, old=old, new=new, owner=self, type="change")
        Settings.notify_change(self, change)
