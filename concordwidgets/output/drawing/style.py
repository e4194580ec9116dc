"""What all figures share: the canvas, the colours, users' text as text, and rendering.

Nothing here touches pyplot, so figures do not pile up.
"""

import io
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, cast

import matplotlib.figure
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import ScalarFormatter
from matplotlib.transforms import Bbox
from PIL import Image

from concordwidgets.output.names import shorten as shorten
from concordwidgets.output.names import shorten_names

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY = "#E69F00", "#56B4E9"
INK, GREY, FAINT = "#222222", "#767676", "#E4E4E4"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK)
SHAPES = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)), (0, (9, 2)))
FONT, SMALL_FONT = 9.0, 8.0
SCREEN_DPI = 96

Look = dict[str, Any]  # keywords for an artist
REFERENCE: Look = {"color": GREY, "lw": 0.8, "ls": (0, (4, 3))}


_NOT_STYLE = ("backend", "interactive", "toolbar", "keymap.", "webagg.", "svg.", "savefig.dir")
_HOUSE = {
    name: matplotlib.rcParamsDefault[name]
    for name in matplotlib.rcParamsDefault
    if not name.startswith(_NOT_STYLE)
} | {"pdf.fonttype": 42, "ps.fonttype": 42}  # TrueType: journals refuse Type 3 fonts
_GENERIC_FONTS = {"serif", "sans-serif", "cursive", "fantasy", "monospace"}
_styling = threading.RLock()


@contextmanager
def house_style() -> Iterator[None]:
    """Set aside the user's matplotlib style, but for fonts that supply letters which ours lacks.

    `rc_context` would put back every setting, and so undo what a notebook changed meanwhile if
    this is a worker's thread. Only those that differ are touched.
    """
    settings: Any = matplotlib.rcParams
    with _styling:
        fonts = dict.fromkeys(["DejaVu Sans", *settings["font.family"]])
        house = _HOUSE | {"font.family": [font for font in fonts if font not in _GENERIC_FONTS]}
        theirs = {name: settings[name] for name in house if settings[name] != house[name]}
        settings.update({name: house[name] for name in theirs})
        try:
            yield
        finally:
            settings.update(theirs)


class Figure(matplotlib.figure.Figure):
    """A figure that keeps the house style whenever it is drawn, and shows in a notebook."""

    draw = house_style()(matplotlib.figure.Figure.draw)
    get_tightbbox = house_style()(matplotlib.figure.Figure.get_tightbbox)
    savefig = house_style()(matplotlib.figure.Figure.savefig)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return render(self), {"width": round(self.get_figwidth() * SCREEN_DPI)}


def new_figure(width: float = 6.5, height: float = 4.0) -> Figure:
    """An empty figure of this size in inches, for those that need several axes."""
    layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06, wspace=0.04, hspace=0.04)
    with house_style():
        figure = Figure(figsize=(width, height), layout=layout)
    FigureCanvasAgg(figure)
    return figure


def axes(ax: Axes | None, width: float = 6.5, height: float = 4.0) -> Axes:
    """The caller's axes, or those of a new figure of this size in inches, in the house style."""
    if ax is None:
        with house_style():
            ax = new_figure(width, height).add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=FONT, length=3)
    for label in (ax.xaxis.label, ax.yaxis.label):
        label.set(fontsize=FONT, color=INK)
    ax.set_axisbelow(True)
    return ax


def grid(ax: Axes, axis: Literal["x", "y", "both"]) -> None:
    """Faint lines from the ticks of `axis`."""
    ax.grid(axis=axis, color=FAINT, lw=0.6)


def lay_out_once(ax: Axes) -> None:
    """Fit the only axes of our own figure between its heading and its legend, for good.

    A layout engine measures twice and draws twice at every rendering, which is half of the time
    that the workbench waits for a small figure.
    """
    figure = figure_of(ax)
    figure.set_layout_engine(None)
    pad, (width, height) = 0.08 * figure.dpi, figure.bbox.size
    floor = max((key.get_window_extent().y1 for key in figure.legends), default=0)
    ceiling = min((text.get_window_extent().y0 for text in figure.texts), default=height)
    outer = ax.get_tightbbox(for_layout_only=True)
    assert outer
    limits = np.array([pad, floor + pad, width - pad, ceiling - pad])
    inner = (limits + ax.bbox.extents - outer.extents) / [width, height, width, height]
    ax.set_position(Bbox.from_extents(*inner))


def figure_of(ax: Axes) -> matplotlib.figure.Figure:
    """The whole figure that holds `ax`, even from within a subfigure."""
    return cast(matplotlib.figure.Figure, cast(Any, ax.figure).figure)


def title(ax: Axes, text: str, above: float | None = None) -> None:
    """Set a title, in which users' names have been through `literal`, `above` so many points."""
    # Unless it is given a place, a title measures the axis at every step of drawing, to clear a
    # multiplier such as 1e6. Only plain numbers can have one.
    in_the_way = isinstance(ax.yaxis.get_major_formatter(), ScalarFormatter) and above is None
    ax.set_title(
        text, loc="left", pad=above, y=None if in_the_way else 1, fontsize=FONT + 1, color=INK
    )


def legend(
    ax: Axes | matplotlib.figure.Figure,
    handles: Sequence[Artist],
    texts: Sequence[str],
    **options: Any,
) -> None:
    """A frameless legend; `texts` have been through `literal`."""
    # Matplotlib before 3.10 drops an entry that starts with an underscore.
    shown = [f"\u200b{text}" if text.startswith("_") else text for text in texts]
    defaults: Look = {"frameon": False, "fontsize": SMALL_FONT, "labelcolor": INK}
    ax.legend(handles, shown, **(defaults | options))


def literal(text: object, most: int | None = None) -> str:
    """Text that matplotlib draws as typed, cut in the middle if longer than `most`.

    Dollar signs pair up into mathematics, so pass each whole label, not its pieces.
    """
    shown = str(text) if most is None else shorten(text, most)
    return shown.replace("$", r"\$") if shown.count("$") > 1 or r"\$" in shown else shown


def labels(names: Iterable[object], most: int = 36) -> list[str]:
    """Literal labels, shortened but still distinct."""
    return [literal(name) for name in shorten_names(names, most)]


@contextmanager
def _laid_out(figure: matplotlib.figure.Figure, dpi: float) -> Iterator[None]:
    """Run the layout engine and set it aside, or `savefig` would draw once more for its sake."""
    engine, own_dpi = figure.get_layout_engine(), figure.dpi
    if engine is None or not isinstance(figure, Figure):  # A window would follow its figure's dpi.
        yield
        return
    try:
        figure.set_dpi(dpi)
        engine.execute(figure)
        figure.set_layout_engine(None)
        yield
    finally:
        figure.set_layout_engine(engine)
        figure.set_dpi(own_dpi)


@house_style()
def render(
    figure: matplotlib.figure.Figure,
    format: str = "png",
    *,
    dark: bool = False,
    dpi: float = 2 * SCREEN_DPI,
) -> bytes:
    """Any figure as the bytes of a file.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        It is left as it was.
    format : {"png", "svg", "pdf"}
    dark : bool
        For a dark page: a transparent PNG with every colour's lightness reversed and its hue kept.
    dpi : float
        Pixels to the inch; the default suits a sharp screen when shown at half size.

    Returns
    -------
    bytes
    """
    if dark and format != "png":
        raise ValueError(f"Only a PNG can be rendered dark, not {format!r}.")
    file = io.BytesIO()
    if format != "png":
        figure.savefig(file, format=format, dpi=dpi)
        return file.getvalue()
    level = 0 if dark else 2  # of compression, which is lost on what is read straight back
    with _laid_out(figure, dpi):
        figure.savefig(
            file, format=format, dpi=dpi, transparent=dark, pil_kwargs={"compress_level": level}
        )
    if not dark:
        return file.getvalue()
    red, green, blue, opacity = (np.asarray(band) for band in Image.open(file).split())
    brightest = np.maximum(np.maximum(red, green), blue)
    dimmest = np.minimum(np.minimum(red, green), blue)
    bands = [band - dimmest + (255 - brightest) for band in (red, green, blue)]
    file = io.BytesIO()
    Image.fromarray(np.dstack([*bands, opacity])).save(file, format="png", compress_level=3)
    return file.getvalue()
