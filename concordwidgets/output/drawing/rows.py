"""Estimates with their intervals, a row for each, as in a forest plot."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.transforms import offset_copy

from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.ticks import round_ticks
from concordwidgets.output.results import SETTINGS, dims_of, limits, slices

_MOST_SERIES = 14
_MOST_LINES = 70  # of numbers beside one panel
_MOST_NUMBERS = 300  # in a figure
_LONGEST_LABEL = 29  # characters, under one of several panels


def _tint(colour: str, strength: float) -> str:
    """Paler but opaque, so that thousands of overlapping lines do not darken it."""
    return to_hex(tuple(1 - strength * (1 - part) for part in to_rgb(colour)))  # type: ignore[arg-type]


@dataclass
class Rows:
    """One series of estimates; those that are not `marked` are drawn hollow."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    marked: np.ndarray | bool = True
    texts: Sequence[str] = ()  # written beside the panel
    shift: np.ndarray | float = 0.0  # down from the middle of each row, in rows
    color: str = style.BLUE
    marker: str = "o"

    @classmethod
    def of(
        cls,
        source: Any,
        name: str,
        marked: np.ndarray | bool = True,
        digits: int = 3,
        remarks: Sequence[str] = (),
        present: np.ndarray | bool = True,
    ) -> Self:
        """The variable `name` of a grid or table, with its numbers and `remarks` as the texts.

        A row that is not `present` was left out by the user, and so is not called "NA".
        """
        estimate, low, high = map(np.asarray, limits(source, name))
        rows = zip(estimate, low, high, strict=True)
        texts = [formats.interval(*row, digits).replace("-", "−") for row in rows]
        if remarks:
            texts = [f"{text}  {remark}" for text, remark in zip(texts, remarks, strict=True)]
        return cls(estimate, low, high, marked, np.where(present, texts, "").tolist())

    @property
    def places(self) -> np.ndarray:
        return np.arange(len(self.estimate)) + self.shift

    def draw(self, ax: Axes, small: bool = False) -> None:
        marked, color = np.broadcast_to(self.marked, self.estimate.shape), self.color
        for chosen, face, strength in ((marked, color, 1.0), (~marked, "white", 0.45)):
            x, y = self.estimate[chosen], self.places[chosen]
            line = _tint(color, strength * (0.4 if small else 1))
            ax.hlines(y, self.low[chosen], self.high[chosen], [line], lw=0.6 if small else 1.3)
            look: style.Look = {"marker": self.marker, "color": color, "ms": 5, "mfc": face}
            if small:
                look |= {"ms": 2, "mew": 0, "mfc": _tint(color, strength)}
            ax.plot(x, y, ls="none", clip_on=False, in_layout=False, **look)


def beside(
    ax: Axes, texts: Sequence[str], font: float = style.FONT, places: np.ndarray | None = None
) -> None:
    """Write a text to the right of each row, or at each of the `places`."""
    shifted = offset_copy(ax.get_yaxis_transform(), style.figure_of(ax), x=8, units="points")
    look: style.Look = {"va": "center", "fontsize": min(font, style.SMALL_FONT + 0.5)}
    for row, text in zip(range(len(texts)) if places is None else places, texts, strict=True):
        ax.text(1, row, text, transform=shifted, color=style.INK, **look)


def draw_panel(
    ax: Axes,
    names: Sequence[str],
    series: Sequence[Rows],
    reference: float | None,
    instead: str,
    room: float | None,
) -> bool:
    """One panel of a forest plot. Returns whether its rows have room for their names and texts.

    `instead` and `room` are as for `panels.name_rows`.
    """
    font = panels.name_rows(ax, names, instead, room)
    crowded = sum(bool(rows.texts) for rows in series) > 1
    for rows in series:
        rows.draw(ax, small=not font)
        if font and crowded:
            beside(ax, rows.texts, min(font, 7.5), rows.places)
        elif font:
            beside(ax, rows.texts, font)
    if reference is not None:
        ax.axvline(reference, **style.REFERENCE, zorder=1 if font else 3)
    ax.spines["left"].set_visible(not font)
    style.grid(ax, "x")
    ax.xaxis.set_major_locator(round_ticks())
    return bool(font)


def draw_rows(
    result: xr.Dataset,
    names: list[str],
    read: Callable[[xr.Dataset], Rows],
    ax: Axes | None,
    *,
    label: str,
    reference: float | None,
    remark: str,
    marks: tuple[str, str] | None,
    key: Sequence[str] = (),
) -> list[Axes]:
    """A forest plot, in which `read` gives the series of one outcome, group and horizon.

    Groups go side by side. So do outcomes on a user's axes; otherwise each has a panel. `marks`
    explain filled and hollow points, and `key` the symbols in the rows' texts.
    """
    apart, together = _arrangement(result, own_figure=ax is None)
    count, panel_count = (math.prod(result.sizes[d] for d in dims) for dims in (together, apart))
    lines = count * len(names)
    with_texts = len(names) <= panels.MOST_NAMES and lines <= _MOST_LINES
    with_texts &= lines * panel_count <= _MOST_NUMBERS
    with_texts &= ax is None or count == 1 or panels.inches(ax)[1] > 0.14 * lines

    # In inches: the rows, a panel with the texts beside it, and the names.
    row_height = max(0.22, (0.15 if with_texts else 0.11) * count + 0.08)
    height = panels.rows_height(len(names), row_height)
    width = 3.4 if panel_count == 1 else 2.2 if with_texts else 2.7
    if with_texts:
        width += 0.1 + 0.9 * panels.text_width(read(slices(result)[0]).texts)
    margin = 0.3 + (panels.text_width(names) if len(names) <= panels.MOST_NAMES else 0.6)
    drawn = panels.panels(result, apart, ax, (width, height + 1.0), margin, share=True)
    if panel_count > 1 and len(label.partition("\n")[0]) > _LONGEST_LABEL:
        label = label.replace(" (", "\n(", 1)

    for part, panel in drawn:
        series = [
            replace(read(each), shift=(k - (count - 1) / 2) * 0.8 / count, **panels.series_look(k))
            for k, each in enumerate(slices(part))
        ]
        all_missing = count == 1 and np.isnan(series[0].estimate).all() and all(series[0].texts)
        series = series if with_texts else [replace(rows, texts=()) for rows in series]
        room = height if ax is None else None
        named = draw_panel(panel, names, series, reference, "Place in order", room)
        if all_missing and not (with_texts and named):
            panels.notice(panel, "No estimate")
        if count > 1 and named:
            for row in range(0, len(names), 2):
                panel.axhspan(row - 0.5, row + 0.5, color=style.FAINT, alpha=0.4, lw=0, zorder=0)
        panel.set_xlabel(label)
        where = wording.setting(part, [dim for dim in SETTINGS if dim not in together])
        above = where, follow_up.list_horizons(part), *remark.split("\n")
        panels.heading(panel, *above, width=width - 0.2 if ax is None else None)
    axes = [panel for _, panel in drawn]
    panels.same_limits(axes, "xlim")

    entries = []
    if count > 1:
        texts = style.labels([wording.setting(each, together) for each in slices(part)], 50)
        entries = [(panels.dot(s.color, s.marker), t) for s, t in zip(series, texts, strict=True)]
    if marks:
        colour = style.BLUE if count == 1 else style.GREY
        entries += [(panels.dot(colour), marks[0]), (panels.dot(colour, filled=False), marks[1])]
    if with_texts:
        entries += [(panels.NO_SYMBOL, text) for text in key]
    if ax is None or not entries:
        panels.key(axes[0], entries, own_figure=True)
    else:  # Inside the axes it would hide estimates, so it goes under the label.
        drop = 30 + 11 * label.count("\n")
        under = offset_copy(ax.transAxes, style.figure_of(ax), y=-drop, units="points")
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under}
        handles, texts = map(list, zip(*entries, strict=True))
        style.legend(ax, handles, texts, ncols=2, **place)
    return axes


def _arrangement(result: xr.Dataset, own_figure: bool) -> tuple[list[str], list[str]]:
    """The dimensions whose labels each get a panel, and those whose labels share one."""
    several = dims_of(result, SETTINGS)
    together = dims_of(result, ["group"]) if own_figure else several
    if (count := math.prod(result.sizes[dim] for dim in together)) > _MOST_SERIES:
        if not own_figure:
            raise ValueError(f"That would be {count} series. Choose fewer with {together[0]}=.")
        together = []
    return [dim for dim in several if dim not in together], together
