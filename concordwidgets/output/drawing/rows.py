"""Estimates with their intervals, a row for each, as in a forest plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.results import SETTINGS, dims_of, slices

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
    marked: np.ndarray
    remarks: Sequence[str] = ()  # written after each row's numbers
    present: np.ndarray | None = None  # a row that is not was left out, and is not "NA"

    def draw(self, ax: Axes, places: np.ndarray, color: str, marker: str, small: bool) -> None:
        for chosen, face, strength in ((self.marked, color, 1.0), (~self.marked, "white", 0.45)):
            x, y = self.estimate[chosen], places[chosen]
            line = _tint(color, strength * (0.4 if small else 1))
            ax.hlines(y, self.low[chosen], self.high[chosen], [line], lw=0.6 if small else 1.3)
            look: style.Look = (
                {"ms": 2, "mew": 0, "mfc": _tint(color, strength)}
                if small
                else {"ms": 5, "mfc": face}
            )
            ax.plot(
                x, y, marker=marker, color=color, ls="none", clip_on=False, in_layout=False, **look
            )

    def texts(self, digits: int) -> list[str]:
        rows = zip(self.estimate, self.low, self.high, strict=True)
        texts = [formats.interval(*row, digits).replace("-", "−") for row in rows]
        if self.remarks:
            texts = [f"{text}  {remark}" for text, remark in zip(texts, self.remarks, strict=True)]
        return texts if self.present is None else np.where(self.present, texts, "").tolist()


def beside(
    ax: Axes, texts: Sequence[str], font: float = style.FONT, places: np.ndarray | None = None
) -> None:
    """Write a text to the right of each row, or at each of the `places`."""
    shifted = offset_copy(ax.get_yaxis_transform(), style.figure_of(ax), x=8, units="points")
    look: style.Look = {"va": "center", "fontsize": min(font, style.SMALL_FONT + 0.5)}
    for row, text in zip(range(len(texts)) if places is None else places, texts, strict=True):
        ax.text(1, row, text, transform=shifted, color=style.INK, **look)


def draw_rows(
    result: xr.Dataset,
    names: list[str],
    read: Callable[[xr.Dataset], Rows],
    ax: Axes | None,
    *,
    label: str,
    reference: float | None,
    digits: int,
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
    column = 0.1 + 0.9 * panels.text_width(read(slices(result)[0]).texts(digits)) if numbered else 0
    width = (3.4 if alone else 2.2 if numbered else 2.7) + column
    margin = 0.3 + (panels.text_width(names) if len(names) <= panels.MOST_NAMES else 0.6)
    drawn = panels.panels(result, apart, ax, (width, height + 1.0), margin, share=True)

    for part, panel in drawn:
        font = panels.name_rows(panel, names, "Place in order", height if ax is None else None)
        for place, series in enumerate(slices(part)):
            rows = read(series)
            places = np.arange(len(names)) + (place - (count - 1) / 2) * 0.8 / count
            rows.draw(panel, places, **panels.series_look(place), small=not font)
            if numbered and font:
                beside(panel, rows.texts(digits), font if count == 1 else min(font, 7.5), places)
            elif count == 1 and np.isnan(rows.estimate).all() and np.all(rows.present):
                panels.notice(panel, "No estimate")
        if count > 1 and font:
            for row in range(0, len(names), 2):
                panel.axhspan(row - 0.5, row + 0.5, color=style.FAINT, alpha=0.4, lw=0, zorder=0)
        if reference is not None:
            panel.axvline(reference, **style.REFERENCE, zorder=1 if font else 3)
        panel.spines["left"].set_visible(not font)
        panel.grid(axis="x", color=style.FAINT, lw=0.6)
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=not digits))
        panel.set_xlabel(label if alone else label.replace(" (simul", "\n(simul"))
        where = wording.setting(part, [dim for dim in SETTINGS if dim not in together])
        lines_above = where, follow_up.unshared(part), remark
        panels.heading(panel, *lines_above, width=width - 0.2 if ax is None else None)

    limits = np.array([panel.get_xlim() for _, panel in drawn])
    for _, panel in drawn:
        panel.set_xlim(limits.min(), limits.max())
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
