"""Estimates with their intervals, a row for each, as in a forest plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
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
    """Groups go side by side. So do outcomes on a user's axes; otherwise each has a panel.

    `marks` explain filled and hollow points, and `key` the symbols in the rows' remarks.
    """
    apart = [] if ax is not None else ["outcome", "horizon"]
    together = [dim for dim in dims_of(result, SETTINGS) if dim not in apart]
    count = int(np.prod([result.sizes[dim] for dim in together]))
    if count > _MOST_SERIES:
        if ax is not None:
            raise ValueError(f"That would be {count} series. Choose fewer with {together[0]}=.")
        apart, together, count = list(SETTINGS), [], 1
    alone = not dims_of(result, apart)
    lines = count * len(names)
    numbered = len(names) <= panels.MOST_NAMES and lines <= _MOST_LINES
    numbered &= lines * int(np.prod([result.sizes.get(dim, 1) for dim in apart])) <= _MOST_NUMBERS
    numbered &= ax is None or count == 1 or panels.inches(ax)[1] > 0.14 * lines
    height = panels.rows_height(len(names), max(0.22, (0.15 if numbered else 0.11) * count + 0.08))
    column = 0.1 + 0.9 * panels.text_width(read(slices(result)[0]).texts) if numbered else 0
    width = (3.4 if alone else 2.2 if numbered else 2.7) + column
    margin = 0.3 + (panels.text_width(names) if len(names) <= panels.MOST_NAMES else 0.6)
    drawn = panels.panels(result, apart, ax, (width, height + 1.0), margin, share=True)

    for part, panel in drawn:
        series = [
            replace(read(each), shift=(k - (count - 1) / 2) * 0.8 / count, **panels.series_look(k))
            for k, each in enumerate(slices(part))
        ]
        untold = count == 1 and np.isnan(series[0].estimate).all() and all(series[0].texts)
        series = series if numbered else [replace(rows, texts=()) for rows in series]
        room = height if ax is None else None
        named = draw_panel(panel, names, series, reference, "Place in order", room)
        if untold and not (numbered and named):
            panels.notice(panel, "No estimate")
        if count > 1 and named:
            for row in range(0, len(names), 2):
                panel.axhspan(row - 0.5, row + 0.5, color=style.FAINT, alpha=0.4, lw=0, zorder=0)
        panel.set_xlabel(label if alone else label.replace(" (simul", "\n(simul"))
        where = wording.setting(part, [dim for dim in SETTINGS if dim not in together])
        lines_above = where, follow_up.unshared(part), remark
        panels.heading(panel, *lines_above, width=width - 0.2 if ax is None else None)

    ends = np.array([panel.get_xlim() for _, panel in drawn])
    for _, panel in drawn:
        panel.set_xlim(ends.min(), ends.max())
    entries: list[tuple[Artist, str]] = []
    if count > 1:
        texts = style.labels([wording.setting(s, together) for s in slices(drawn[0][0])], 50)
        looks = [panels.series_look(place).values() for place in range(count)]
        entries = [(panels.dot(*look), text) for look, text in zip(looks, texts, strict=True)]
    if marks:
        colour = style.BLUE if count == 1 else style.GREY
        entries += [(panels.dot(colour), marks[0]), (panels.dot(colour, filled=False), marks[1])]
    if numbered:
        entries += [(panels.NO_SYMBOL, text) for text in key]
    panels.key(drawn[0][1], entries, ax is None)
    return [panel for _, panel in drawn]
