"""The points and names of a volcano plot, whatever its effect is."""

import numpy as np
from matplotlib.axes import Axes

from concordwidgets.output.drawing import panels, style
from concordwidgets.output.names import shorten_names

_LINE = 0.06  # of the panel's height, between two names


def draw_volcano(
    ax: Axes,
    x: np.ndarray,
    p: np.ndarray,
    found: np.ndarray,
    markers: np.ndarray,
    top: int,
    least_reach: float,
) -> float:
    """Draw effects about zero against p, and name the `top` that were `found`. Gives x's limit."""
    y = -np.log10(np.maximum(p, np.finfo(float).tiny))
    look: style.Look = {"ls": "none", "ms": 3 if len(x) > 100 else 5, "rasterized": len(x) > 500}
    ax.plot(x[~found], y[~found], "o", mec=style.GREY, mfc="none", mew=0.5, **look)
    ax.plot(x[found], y[found], "o", color=style.VERMILION, mew=0, **look)
    ax.axvline(0, **style.REFERENCE, zorder=1)

    reach, height = (
        np.fmax.reduce(v, initial=least) for v, least in ((abs(x), least_reach), (y, 2.0))
    )
    named = np.flatnonzero(found)[np.argsort(-y[found], kind="stable")][: max(0, top)]
    short = shorten_names(markers, 18)
    names = [style.literal(short[marker]) for marker in named]
    # The names stand in a margin on each side, clear of the points.
    edge = 1.08 * reach / (1 - 2 * min(0.3, (panels.text_width(names) + 0.2) / 4.8))
    ax.set(xlim=(-edge, edge), ylim=(0, 1.06 * height))
    lowest = {-1.0: np.inf, 1.0: np.inf}
    for marker, name in zip(named, names, strict=True):
        side = np.copysign(1, x[marker])
        lowest[side] = min(y[marker], lowest[side] - _LINE * height)
        ax.annotate(
            name,
            (x[marker], y[marker]),
            (1.12 * side * reach, max(lowest[side], 0)),
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=style.SMALL_FONT,
            color=style.INK,
            arrowprops={
                "arrowstyle": "-",
                "color": style.GREY,
                "lw": 0.4,
                "relpos": (float(side < 0), 0.5),
            },
        )
    ax.set_ylabel("−log₁₀ p, uncorrected")
    return float(edge)


def volcano_key(ax: Axes, significant: str, own_figure: bool) -> None:
    entries = [
        (panels.dot(style.VERMILION, line=False), significant),
        (panels.dot(style.GREY, filled=False, line=False), "Not significant"),
    ]
    panels.key(ax, entries, own_figure)
