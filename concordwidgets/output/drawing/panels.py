"""Laying out figures: a panel for each outcome, a row for each marker, and text that fits."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Literal

import numpy as np
import xarray as xr
from matplotlib.artist import Artist, getp
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from concordwidgets.output.drawing import style
from concordwidgets.output.results import dims_of, single, slices

MOST_PANELS = 24
MOST_NAMES = 60
NO_SYMBOL = Line2D([], [], linestyle="none")  # for a legend's entry that is all text
_SMALLEST_FONT = 5.5
_CHARACTER = 0.072  # inches, on average, at the usual font size
_RELATION = re.compile(r" ([=<>≤≥]) ")


def text_width(texts: Sequence[str]) -> float:
    """About how many inches the longest text needs."""
    return _CHARACTER * max((len(line) for text in texts for line in text.split("\n")), default=0)


def rows_height(rows: int, each: float = 0.22) -> float:
    """Inches for so many rows; past the number that can be named, they are squeezed."""
    return 4.5 if rows > MOST_NAMES else max(0.7, rows * each)


def panels(
    result: xr.Dataset,
    dims: Sequence[str],
    ax: Axes | None,
    size: tuple[float, float],
    margin: float = 0.0,
    *,
    share: bool = False,
) -> list[tuple[xr.Dataset, Axes]]:
    """Each slice along `dims` with its axes, of `size` inches; `margin` is for shared names."""
    if ax is not None:
        return [(single(result, dims), style.axes(ax))]
    parts = slices(result, dims)
    if len(parts) > MOST_PANELS:
        choices = " or ".join(f"{dim}=" for dim in dims_of(result, dims))
        raise ValueError(f"That would be {len(parts)} panels. Choose fewer with {choices}.")
    width, height = size
    rows = math.ceil(len(parts) / max(1, int((11.5 - margin) // width)))
    columns = math.ceil(len(parts) / rows)
    figure = style.new_figure(margin + columns * width, rows * height)
    grid = figure.subplots(rows, columns, sharey=share, squeeze=False).ravel()
    for spare in grid[len(parts) :]:
        spare.remove()
    return [(part, style.axes(each)) for part, each in zip(parts, grid, strict=False)]


def same_limits(axes: Sequence[Axes], which: Literal["xlim", "ylim"]) -> None:
    """Give all panels the range that holds each one's."""
    ends = np.array([getp(ax, which) for ax in axes])
    for ax in axes:
        ax.set(**{which: (ends.min(), ends.max())})


def inches(ax: Axes) -> np.ndarray:
    """The width and height of the axes, before any layout engine has moved them."""
    return np.asarray(ax.bbox.size) / style.figure_of(ax).dpi


def wrap_title(lines: Sequence[str], width: float, most_lines: int = 5) -> str:
    """Users' text for a title. Each line is wrapped to `width` inches, and cut if it runs on."""
    most = max(16, int(width / (1.1 * _CHARACTER)))
    # `textwrap` does not break at a no-break space, so "p = 0.017" stays on one line.
    bound = [
        _RELATION.sub("\u00a0\\1\u00a0", style.shorten(line, most_lines * most))
        for line in lines
        if line
    ]
    filled = "\n".join(textwrap.fill(line, most) for line in bound)
    return style.literal(filled.replace("\u00a0", " "))


def heading(ax: Axes, *lines: str, width: float | None = None) -> None:
    """A title of users' text, wrapped to `width` inches or to the axes."""
    style.title(ax, wrap_title(lines, width or inches(ax)[0]))


def name_rows(ax: Axes, names: Sequence[str], instead: str, room: float | None = None) -> float:
    """Put row 0 at the top and name the rows, or number them where names would collide.

    `room` is the height of the axes in inches. Returns the font size, or 0 without names.
    """
    font = font_for(len(names), room or inches(ax)[1])
    if font:
        ax.set_yticks(range(len(names)), names, fontsize=font)
        ax.tick_params(axis="y", length=0)
    else:
        ax.set_yticks(*counting_ticks(len(names)))
        if (place := ax.get_subplotspec()) is None or place.is_first_col():
            ax.set_ylabel(instead)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return font


def font_for(count: int, room: float) -> float:
    """The size at which `count` lines of text fit in `room` inches; 0 if it is too small."""
    size = min(style.FONT, 0.85 * 72 * room / count)
    return size if size >= _SMALLEST_FONT and count <= MOST_NAMES else 0.0


def counting_ticks(count: int) -> tuple[list[int], list[str]]:
    """Places and labels that count rows from 1."""
    step = 10 ** math.floor(math.log10(count))
    step = max(1, step // 2) if count < 3 * step else step
    numbers = sorted({1, *range(step, count + 1, step)})
    return [number - 1 for number in numbers], [f"{number:,}" for number in numbers]


def series_look(place: int) -> style.Look:
    """A colour and a shape, so that neither alone has to tell series apart."""
    lap, turn = divmod(place, len(style.COLOURS))
    return {"color": style.COLOURS[turn], "marker": style.SHAPES[(turn + lap) % len(style.SHAPES)]}


def line_look(place: int) -> style.Look:
    """A colour and a dash, so that curves can be told apart in grey too."""
    return {"color": series_look(place)["color"], "ls": style.DASHES[place % len(style.DASHES)]}


def dot(colour: str, marker: str = "o", filled: bool = True, line: bool = True) -> Line2D:
    """A legend's symbol."""
    face = colour if filled else "white"
    return Line2D(
        [], [], color=colour, marker=marker, markerfacecolor=face, ms=5, lw=1.2 if line else 0
    )


def key(ax: Axes, entries: Sequence[tuple[Artist, str]], own_figure: bool, **look: float) -> None:
    """A legend under a figure of our own, or inside the user's axes."""
    if not entries:
        return
    handles, texts = zip(*entries, strict=True)
    if not own_figure:
        style.legend(ax, handles, texts, frameon=True, edgecolor="none", loc="best", **look)
        return
    figure = style.figure_of(ax)
    columns = max(1, min(len(texts), int(figure.get_figwidth() // (0.6 + 0.9 * text_width(texts)))))
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.19 * math.ceil(len(texts) / columns))
    style.legend(figure, handles, texts, loc="outside lower center", ncols=columns, **look)


def notice(ax: Axes, text: str) -> None:
    """Say in an empty panel why it is empty."""
    place = {"ha": "center", "va": "center", "transform": ax.transAxes}
    ax.text(0.5, 0.5, textwrap.fill(text, 40), place, color=style.GREY, fontsize=style.FONT)
