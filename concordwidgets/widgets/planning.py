"""The sample size that the settings ask for."""

from typing import Any

from concordwidgets.widgets import subgroups
from concordwidgets.widgets.selection import Selection
from concordwidgets.widgets.state import State
from concordwidgets.widgets.steps import call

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


def ask_for_power(state: State) -> None:
    with state.lock:
        arguments: list[Any] = []
        given = {name: value for name, value in options(state).items() if value is not None}
        key: Any = given
        whom = ""
        if uses_pilot(state):
            view = Selection.of(state)
            if view is None or view.pair is None:
                state.planning.put(None)
                return
            pilot, whom = view.plan.result, view.whom()
            if view.groups:
                pilot = call("pilot", ".sel", pilot, group=view.group)
            arguments, key = (
                [pilot, *view.pair, view.outcome],
                (given, view.plan, view.pair, view.at),
            )
        study = subgroups.naming(call("study", "power", *arguments, **given), whom)
        state.planning.ask(key, study.done)
