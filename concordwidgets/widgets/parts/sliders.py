"""Sliders over a limit or a range, where an end of the track means no limit."""

import math
from collections.abc import Callable
from typing import Any

import ipywidgets

from concordwidgets.data.messages import as_entered
from concordwidgets.widgets.parts.controls import Binding, Controls, Widget

NOTCHES = 200


def limits_slider(
    controls: Controls,
    label: str,
    help: str,
    span: Callable[[], tuple[float, float]],
    *limits: Binding,
) -> Widget:
    """A handle for an upper limit, or for a lower and an upper, that stops at round values.

    It counts whole notches. Given a typed limit between two, the browser would round it and send
    it back as if the user had dragged it there.
    """
    is_range = len(limits) == 2
    ends = (0, NOTCHES) if is_range else (NOTCHES,)
    notches = list(ends)

    def value_at(handle: int) -> float | None:
        if notches[handle] == ends[handle]:
            return None
        low, high = span()
        decimals = 2 - math.floor(math.log10(high - low or 1))  # three digits of the span
        return as_entered(round(low + (high - low) * notches[handle] / NOTCHES, decimals))

    def read() -> Any:
        low, high = span()
        for handle, limit in enumerate(limits):
            if (value := limit.get()) is None:
                notches[handle] = ends[handle]
            elif value != value_at(handle):
                share = (value - low) / (high - low or 1)
                notches[handle] = round(NOTCHES * min(max(share, 0), 1))
        notches.sort()
        return tuple(notches) if is_range else notches[0]

    def drag(value: Any) -> None:
        for handle, notch in enumerate(value if is_range else [value]):
            if notch != notches[handle]:
                notches[handle] = notch
                limits[handle].set(value_at(handle))

    kind = ipywidgets.IntRangeSlider if is_range else ipywidgets.IntSlider
    slider = controls.field(kind, label, help, 120, readout=False, max=NOTCHES, value=read())
    slider.layout.flex = "1 1 120px"
    return controls.bind(slider, Binding(read, drag))
