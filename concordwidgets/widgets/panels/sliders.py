"""Sliders over a limit or a range, where an end of the track means no limit."""

import math
from typing import Any

import ipywidgets

from concordwidgets.widgets.panels.controls import Controls, Tie, Widget


def _tidy(value: float) -> float:
    """Without the round-off that counting in steps leaves."""
    value = float(f"{value:.12g}")
    return int(value) if value.is_integer() else value


def limits_slider(
    controls: Controls, label: str, help: str, low: float, high: float, *limits: Tie
) -> Widget:
    """A handle for an upper limit, or for a lower and an upper, with 100 to 1,000 round steps.

    It counts whole steps. Given a typed limit between two, the browser would round it and send
    it back as if the user had dragged it there.
    """
    step = 10.0 ** (math.floor(math.log10(high - low or 1)) - 2)
    first, last = math.floor(low / step), math.floor(high / step) + 1
    ends = (first, last)[-len(limits) :]

    def places() -> list[int]:
        values = (limit.get() for limit in limits)
        steps = (end if x is None else x / step for x, end in zip(values, ends, strict=True))
        return sorted(round(min(max(place, first), last)) for place in steps)

    def drag(value: Any) -> None:
        moved = zip(value if len(limits) > 1 else [value], places(), limits, ends, strict=True)
        for place, before, limit, end in moved:
            if place != before:
                limit.set(None if place == end else _tidy(place * step))

    kind = ipywidgets.IntRangeSlider if len(limits) > 1 else ipywidgets.IntSlider
    slider = controls.field(kind, label, help, 120, readout=False, min=first, max=last)
    slider.layout.flex = "1 1 120px"
    return controls.tie(slider, Tie(lambda: tuple(places()) if limits[1:] else places()[0], drag))
