"""A coloured grid with named rows and columns, and its values written where they fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize

from concordwidgets.output import formats
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.ticks import round_ticks

# Vermilion through white to blue, whose ends stay apart under every common colour blindness.
DIVERGING = LinearSegmentedColormap.from_list(
    "difference", ["#8A3A00", "#E8934F", "#F7F7F7", "#62AAD6", "#004A78"]
).with_extremes(bad="#BDBDBD")
CELL = 0.44  # inches that a written value needs


def paint(
    ax: Axes,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    room: Sequence[float],
    scale: Normalize,
    label: str,
    opacity: np.ndarray | None = None,
) -> bool:
    """Draw a matrix on axes of `room` inches. Returns whether its cells can take marks."""
    font = panels.name_rows(ax, rows, "Markers, in order", room[1])
    column_font = panels.font_for(len(columns), room[0])
    if column_font and panels.text_width(columns) < 0.95 * room[0] / len(columns):
        ax.set_xticks(range(len(columns)), columns)
    elif column_font:
        angle = 45 if room[0] / len(columns) > 0.19 else 90
        slant: style.Look = {"ha": "right", "va": "center", "rotation_mode": "anchor"}
        ax.set_xticks(range(len(columns)), columns, fontsize=column_font, rotation=angle, **slant)
    else:
        ax.set_xticks(*panels.counting_ticks(len(columns)))
    ax.tick_params(axis="x", length=0 if column_font else 3, pad=6)
    ax.spines[:].set_visible(False)

    large = bool(font and column_font)
    if large:
        edges = [np.arange(size + 1) - 0.5 for size in values.shape[::-1]]
        look: style.Look = {"edgecolors": "white", "linewidth": 0.6}
        image: Any = ax.pcolormesh(*edges, values, cmap=DIVERGING, norm=scale, **look)
    else:
        shown = values if opacity is None else values * opacity
        image = ax.imshow(shown, DIVERGING, scale, aspect="auto", interpolation="nearest")
    length = min(1.0, 2.6 / room[1])
    bar_axes = ax.inset_axes((1 + 0.12 / room[0], 1 - length, 0.13 / room[0], length))
    bar = style.figure_of(ax).colorbar(image, cax=bar_axes, ticks=round_ticks(4))
    bar.set_label(label, fontsize=style.FONT, color=style.INK)
    bar_axes.spines[:].set_visible(False)
    bar_axes.tick_params(labelsize=style.SMALL_FONT, color=style.GREY, labelcolor=style.INK)
    bar_axes.yaxis.get_offset_text().set(fontsize=style.SMALL_FONT, ha="left")
    return large


def inks(values: np.ndarray, scale: Normalize) -> np.ndarray:
    """White on dark cells and black on light ones."""
    return np.where(
        np.abs(np.nan_to_num(scale(values).data, nan=0.5) - 0.5) > 0.34, "white", "black"
    )


def write(
    ax: Axes,
    values: np.ndarray,
    scale: Normalize,
    digits: int,
    signs: np.ndarray,
    skip: np.ndarray,
) -> None:
    """Write each cell's value, with its `signs` after it, but for the cells to `skip`."""
    colours = inks(values, scale)
    for row, column in zip(*np.nonzero(~skip), strict=True):
        ax.text(
            column,
            row,
            formats.number(values[row, column], digits).replace("-", "−") + signs[row, column],
            ha="center",
            va="center_baseline",
            color=colours[row, column],
            fontsize=style.SMALL_FONT,
            in_layout=False,
        )


def around(centre: float, values: np.ndarray, least: float) -> Normalize:
    """A colour scale that is white at `centre`, and reaches at `least` so far on each side."""
    reach = max(least, np.nan_to_num(np.abs(values - centre)).max())
    return Normalize(centre - reach, centre + reach)


def square_room(
    rows: Sequence[str], columns: Sequence[str], names: float
) -> tuple[list[float], tuple[float, float]]:
    """The inches of a matrix, and of its panel with names that are `names` inches long."""

    def side(count: int, written: float) -> float:
        """Up to 12 cells have room for their values, and up to 60 for their names."""
        if count > panels.MOST_NAMES:
            return 5.0
        return count * written if count <= 12 else max(min(6.0, 0.2 * count), 0.14 * count)

    room = [
        max(1.6, side(len(columns), 0.6 if len(columns) <= 6 else 0.48)),
        max(1.2, side(len(rows), 0.36)),
    ]
    left, below = (names if len(each) <= panels.MOST_NAMES else 0.6 for each in (rows, columns))
    return room, (room[0] + left + 1.2, room[1] + 0.75 * below + 0.7)
