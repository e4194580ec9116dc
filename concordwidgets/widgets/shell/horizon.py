"""The horizon of the current outcome. Each has its own, since their units of time may differ."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from concordwidgets.analysis.study.horizons import AUTO
from concordwidgets.data.times import in_own_unit, time_units
from concordwidgets.engine.concordance.estimands import ESTIMANDS
from concordwidgets.output import formats
from concordwidgets.output.follow_up import timed_outcomes
from concordwidgets.widgets.model.selection import Selection, current_outcome
from concordwidgets.widgets.parts import texts
from concordwidgets.widgets.parts.controls import Binding, Controls, Widget, row
from concordwidgets.widgets.parts.sliders import limits_slider
from concordwidgets.widgets.shell.count import own_result

_CHOSEN = "chosen"
_KINDS = {AUTO: "Automatic", None: "Whole follow-up", _CHOSEN: "A chosen time"}


def horizon_form(controls: Controls, applies: Callable[[], bool]) -> Widget:
    state, data = controls.state, controls.state.dataset()
    timed = timed_outcomes(data)
    units = dict(zip(state.labels("outcome"), time_units(data), strict=True))
    longest = {x: float(np.nanmax(data["response"].sel(outcome=x), initial=0)) for x in timed}

    def by_outcome() -> dict[Any, Any]:
        if isinstance(state.horizon, dict):
            return state.horizon
        return dict.fromkeys(longest, state.horizon)

    def asked() -> Any:
        time = by_outcome().get(current_outcome(state), AUTO)
        return AUTO if time is None and at_a_time() else time

    def at_a_time() -> bool:
        return ESTIMANDS[state.measure].at_a_time

    def ask(time: Any) -> None:
        times = by_outcome() | {current_outcome(state): time}
        if at_a_time():  # One time serves for all the outcomes that have none yet.
            for name in longest:
                if times.get(name, AUTO) == AUTO and units[name] == unit():
                    times[name] = time
        state.horizon = time if len(longest) == 1 else times

    def follow_up() -> float:
        """The longest of the current outcome, or 0 if it is not a time."""
        return longest.get(current_outcome(state), 0.0)

    def unit() -> str:
        return units[current_outcome(state)] if follow_up() else ""

    def in_effect() -> float | None:
        if kind() == _CHOSEN:
            with suppress(ValueError):  # which the analysis reports
                return in_own_unit(asked(), unit(), current_outcome(state))
        if at_a_time() and follow_up():
            return state.round_time(current_outcome(state))
        # A model finds its horizon among its own subjects, and an ROC curve always takes a time.
        view, own = Selection.of(state), own_result(state, "horizon_used")
        if asked() is None and not (own and ESTIMANDS[own.attrs.get("measure", "c")].at_a_time):
            return None
        if own and follow_up():
            at = {"outcome": current_outcome(state), "group": view and view.group}
            with suppress(KeyError):  # while it is still that of another outcome
                used = own["horizon_used"].sel({dim: at[dim] for dim in at if dim in own.dims})
                return float(used.max()) if used.notnull().any() else None
        return view.horizon_used() if view else None

    def kind() -> str | None:
        return asked() if asked() in (AUTO, None) else _CHOSEN

    def choose(new: str | None) -> None:
        ask(new if new != _CHOSEN else in_effect() or follow_up())

    def typed() -> str:
        time = asked() if kind() == _CHOSEN else ""
        return time if isinstance(time, str) else f"{time:.12g}"

    def type_in(text: str) -> None:
        if any(map(str.isalpha, text[-1:])):  # such as "5 years"
            in_own_unit(text, unit(), current_outcome(state))
            ask(text)
        else:
            ask(texts.number(text) if text else AUTO)

    def placeholder() -> str:
        if (time := in_effect()) is None:
            return "" if asked() == AUTO else "all"
        return formats.time(time, unit()) if at_a_time() else formats.spoken_time(time, unit())

    def kinds() -> dict[Any, str]:
        return {AUTO: "A round time", _CHOSEN: _KINDS[_CHOSEN]} if at_a_time() else _KINDS

    help = "Automatic stops before a few late events would outweigh all the others"
    menu = controls.dropdown("Follow-up", help, kinds, Binding(kind, choose), 135)
    help = "Only events up to this time count, for this outcome; at the far right, all do"
    slider = limits_slider(
        controls, "Horizon", help, lambda: (0, follow_up()), Binding(in_effect, ask)
    )
    help = "On the scale of the data; or, if the outcome has a unit, such as 5 years"
    field = controls.text(
        "Up to time", help, Binding(typed, lambda text: type_in(text.strip())), 100
    )
    controls.effect(field, placeholder, lambda text: setattr(field, "placeholder", text))
    return controls.when(
        lambda: applies() and follow_up(), row(menu, field, slider, look="flush horizon")
    )
