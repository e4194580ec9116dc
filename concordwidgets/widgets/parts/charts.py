"""Small charts as SVG, for a view that must follow each click. It takes a tenth of the time of a
matplotlib figure, and has the theme's colours. Exported figures are always matplotlib's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from concordwidgets.output import formats
from concordwidgets.output.drawing.ticks import LogTicks, round_ticks
from concordwidgets.output.names import shorten

# In pixels: the whole width, the edges of the plotting area, and a line of text.
WIDTH, LEFT, RIGHT, TOP, BOTTOM, LINE = 380, 62, 366, 8, 248, 15
_MARGIN = 0.04  # of an axis's range, left free at each end
_LETTERS_ON_AXIS = 42
# The outline of each of matplotlib's markers, from its centre, for a radius r.
_SHAPES = {
    "o": "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0 -{d} 0",
    "s": "m-{r} -{r}h{d}v{d}h-{d}z",
    "^": "m0 -{r}l{r} {d}h-{d}z",
    "X": "m0 -{r}l{r} {r}l-{r} {r}l-{r} -{r}z",
}


@dataclass
class Axis:
    """An axis that holds `values`. Its ticks are round numbers, unless they are given."""

    label: str
    values: np.ndarray
    log: bool = False
    ticks: Sequence[float] | None = None

    def __post_init__(self) -> None:
        known = self._scale(self.values[np.isfinite(self.values)])
        low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
        margin = _MARGIN * (high - low) or 0.5
        self.low, self.high = low - margin, high + margin

    def _scale(self, values: np.ndarray) -> np.ndarray:
        return np.log10(values) if self.log else values

    def shares(self, values: np.ndarray | Sequence[float]) -> np.ndarray:
        """How far along the axis these values lie, from 0 to 1."""
        return (self._scale(np.asarray(values, float)) - self.low) / (self.high - self.low)

    def tick_values(self) -> list[float]:
        if self.ticks is not None:
            return list(self.ticks)
        if self.log:
            ticks = LogTicks().tick_values(10**self.low, 10**self.high)
        else:
            ticks = round_ticks(6).tick_values(self.low, self.high)
        ticks = [float(f"{tick:.10g}") for tick in ticks if tick > 0 or not self.log]
        return [tick for tick in ticks if 0 <= self.shares([tick])[0] <= 1]


class Chart:
    """Marks on two axes. Every text is escaped here."""

    def __init__(self, name: str, title: str, x: Axis, y: Axis) -> None:
        self.name, self.title, self.x, self.y = name, title, x, y
        self._marks: list[str] = []
        self._key: list[str] = []
        self._bottom = BOTTOM + 2 * LINE + 4  # the baseline of the last line of text
        for tick in x.tick_values():
            self._write(formats.plain_number(tick), self._across([tick])[0], BOTTOM + LINE)
            self._path(f"M{self._across([tick])[0]:.1f} {BOTTOM}v3", 'class="cw-frame-line"')
        for tick in y.tick_values():
            height = self._up([tick])[0]
            self._write(formats.plain_number(tick).replace("-", "−"), LEFT - 5, height + 4, "end")
            self._path(f"M{LEFT} {height:.1f}H{RIGHT}", 'class="cw-grid-line"')
        self._path(f"M{LEFT} {TOP}V{BOTTOM}H{RIGHT}", 'class="cw-frame-line"')
        self._write(shorten(x.label, _LETTERS_ON_AXIS), (LEFT + RIGHT) / 2, self._bottom)
        self._marks.append('<g transform="rotate(-90)">')
        self._write(shorten(y.label, _LETTERS_ON_AXIS), -(TOP + BOTTOM) / 2, 11)
        self._marks.append("</g>")

    def _across(self, values: np.ndarray | Sequence[float]) -> np.ndarray:
        return LEFT + (RIGHT - LEFT) * self.x.shares(values)

    def _up(self, values: np.ndarray | Sequence[float]) -> np.ndarray:
        return BOTTOM - (BOTTOM - TOP) * self.y.shares(values)

    def _write(self, text: str, left: float, top: float, anchor: str = "middle") -> None:
        place = f'x="{left:.1f}" y="{top:.1f}" text-anchor="{anchor}"'
        self._marks.append(f"<text {place}>{escape(text)}</text>")

    def _path(self, outline: str, look: str) -> None:
        self._marks.append(f'<path d="{outline}" {look}/>')

    def _join(self, x: np.ndarray, y: np.ndarray) -> str:
        return "M" + "L".join(map("{:.1f} {:.1f}".format, self._across(x), self._up(y)))

    def add_dots(
        self,
        x: np.ndarray,
        y: np.ndarray,
        colour: str | None,
        shape: str = "o",
        radius: float = 2.5,
        label: str = "",
    ) -> None:
        """Draw a dot for each point; without a colour, a ring."""
        look = f'fill="{colour}" fill-opacity="0.75"' if colour else 'class="cw-ring"'
        # One dot for each pixel, so that a large study is drawn as quickly as a small one.
        places = np.unique(np.round(self._across(x)) + 1j * np.round(self._up(y))).tolist()
        outline = _SHAPES[shape].format(r=radius, d=2 * radius)
        self._path("".join(f"M{at.real:.0f} {at.imag:.0f}{outline}" for at in places), look)
        if label:
            sample = f'<path d="M5 5{_SHAPES[shape].format(r=4, d=8)}" {look}/>'
            self._key.append(
                f'<span><svg width="10" height="10">{sample}</svg>{escape(label)}</span>'
            )

    def add_curve(
        self, x: np.ndarray, y: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str
    ) -> None:
        """Draw estimates with the band of their limits. Both break where they are missing."""
        for run in _runs(np.isfinite(x + low + high)):
            band = self._join(np.r_[x[run], x[run][::-1]], np.r_[low[run], high[run][::-1]])
            self._path(f"{band}z", f'fill="{colour}" stroke="{colour}" opacity="0.2"')
        for run in _runs(known := np.isfinite(x + y)):
            self._path(
                self._join(x[run], y[run]), f'fill="none" stroke="{colour}" stroke-width="2"'
            )
        self.add_dots(x[known], y[known], colour, radius=3)

    def add_level(self, y: float) -> None:
        """Draw a dashed line across the chart."""
        look = 'class="cw-frame-line" stroke-dasharray="4 3"'
        self._path(f"M{LEFT} {self._up([y])[0]:.1f}H{RIGHT}", look)

    def add_counts(self, name: str, counts: np.ndarray) -> None:
        """Write a row under the chart, with a count for each tick."""
        self._bottom += LINE
        self._write(name, 0, self._bottom, "start")
        if len(name) > len("At risk"):  # It needs a line of its own.
            self._bottom += LINE
        for left, count in zip(self._across(self.x.tick_values()), counts, strict=True):
            self._write("" if np.isnan(count) else formats.count(count), left, self._bottom)

    def html(self) -> str:
        size = f'viewBox="0 0 {WIDTH} {self._bottom + 5}" width="{WIDTH}"'
        svg = (
            f'<svg {size} role="img" aria-label="{escape(self.name)}">{"".join(self._marks)}</svg>'
        )
        key = f'<div class="cw-key">{"".join(self._key)}</div>'
        return f'<div class="cw-chart"><p>{escape(self.title)}</p>{svg}{key}</div>'


def _runs(known: np.ndarray) -> list[np.ndarray]:
    """The places of each unbroken run of true values."""
    places = np.flatnonzero(known)
    return np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(places) else []
