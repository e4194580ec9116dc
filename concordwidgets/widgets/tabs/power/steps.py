"""The sample size that the settings ask for."""

from copy import deepcopy
from functools import partial
from typing import Any

from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.jobs import Request
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings

_SHARED = {"power": 0.8, "n": None, "alpha": 0.05, "comparisons": 1}
_ASSUMED = {"c": [0.75, 0.7], "correlation": 0.5, "censored": 0.3}
_PILOT = {"delta": 0.05}


def uses_pilot(state: State) -> bool:
    """The pair on show is the pilot, unless there is none or values of C were assumed."""
    return "c" not in state.power_options and len(state.labels("biomarker")) > 1


def options(state: State) -> dict[str, Any]:
    """The arguments of `cw.power`, with defaults for those that were not set."""
    defaults = _SHARED | (_PILOT if uses_pilot(state) else _ASSUMED)
    foreign = (_ASSUMED | _PILOT).keys() - defaults.keys()
    chosen = {k: v for k, v in (defaults | state.power_options).items() if k not in foreign}
    return chosen | ({"power": None} if chosen["n"] is not None else {})


def request(state: State) -> Request | None:
    given = {name: deepcopy(x) for name, x in options(state).items() if x is not None}
    if not uses_pilot(state):
        return given, _make_findings(call("study", "power", **given)).evaluate
    if (view := Selection.of(state)) is None or view.pair is None:
        return None
    pilot = view.step
    if view.plan.subjects:  # Kept, so that typing another difference does not compare them again.
        key = view.plan, view.pair, view.outcome
        pilot = state.cached("pilot", partial(view.compare_pair, "pilot", observed=True), key)
    if view.groups:
        pilot = call("pilot", ".sel", pilot, group=view.group)
    study = call("study", "power", pilot, *view.pair, view.outcome, **given)
    study = subgroups.record_subgroup(study, view.made.subgroup)
    return (given, view.plan, view.pair, view.at), _make_findings(study).evaluate


def _make_findings(study: Step) -> Findings:
    return Findings([study], {"Power curve": call("", "plots.power", study)})
