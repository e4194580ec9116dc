"""Which jobs answer which tabs. Nothing is computed for a tab that does not ask."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from concordwidgets.widgets.model import comparison
from concordwidgets.widgets.model.jobs import Request, StandingJob
from concordwidgets.widgets.model.options import CONTROLS
from concordwidgets.widgets.model.tab import EXPORT


class Scheduler:
    """The state's jobs. `analysis` finds the estimates, and `best_sets` and `pairs` follow it.

    A tab with work of its own has a job in `own`.
    """

    def __init__(self, state: Any) -> None:
        def job(
            label: str, request: Callable[[Any], Request | None], controls: Mapping[str, str] = {}
        ) -> StandingJob:
            return StandingJob(label, state.lock, {**CONTROLS, **controls}, partial(request, state))

        self.state = state
        self.analysis = job("Comparing the markers", comparison.request_estimates)
        self.best_sets = job("Finding the best set", comparison.request_best_sets)
        self.pairs = job("Testing the pairs", comparison.request_pairs)
        self.own = {
            name: job(tab.working, tab.request, tab.controls)
            for name, tab in state.tabs.items()
            if tab.request
        }
        self.jobs = [self.analysis, self.best_sets, self.pairs, *self.own.values()]
        self._asked: set[str] = set()  # the tabs that have been opened or read on this dataset

    def followed_by(self, tab: str) -> list[StandingJob]:
        """The jobs of the comparison that a tab shows besides the estimates."""
        return [getattr(self, job) for job in self.state.tabs[tab].follows]

    def jobs_of(self, *tabs: str) -> list[StandingJob]:
        """The jobs whose values these tabs show. Export shows every tab that has been asked for."""
        tabs = (*tabs, *self._asked) if EXPORT in tabs else tabs
        following = [job for tab in tabs for job in self.followed_by(tab)]
        return [self.analysis, *following, *(self.own[tab] for tab in tabs if tab in self.own)]

    def ask(self, *tabs: str) -> None:
        """Start the work that these tabs show, and the estimates, which all have in the bar."""
        with self.state.lock:
            self._asked |= set(tabs)
            for job in dict.fromkeys(self.jobs_of(*tabs)):
                # Without data the analysis may hold a finished result, which must stay.
                if job is not self.analysis or self.state.source:
                    job.ask()

    def was_asked(self, tab: str) -> bool:
        return tab in self._asked

    def settle(self, *tabs: str) -> None:
        """Wait until these tabs, or all that were asked for, answer the current choices."""
        with self.state.lock:
            tabs = tabs or tuple(self._asked)
            while True:
                self.ask(*tabs)
                if (busy := next((x for x in self.jobs_of(*tabs) if x.pending), None)) is None:
                    return
                busy.wait()

    def stop_outdated(self) -> None:
        """Stop the work behind other tabs whose answer would no longer hold."""
        for job in (self.best_sets, self.pairs, *self.own.values()):
            job.stop_if_outdated()

    def clear(self) -> None:
        """Drop all results, as for a new dataset."""
        self._asked = set()
        for job in self.jobs:
            job.put(None)
