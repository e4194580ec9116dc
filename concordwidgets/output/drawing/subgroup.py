"""Naming the subgroup on every figure, so that it cannot pass for one of the whole study."""

import functools
import textwrap
from collections.abc import Callable
from typing import Any, ParamSpec

from matplotlib.figure import Figure

from concordwidgets.output.drawing import panels, style

Arguments = ParamSpec("Arguments")


def naming_subgroup(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """The same plot, headed by the `subgroup` in the attrs of what it draws, if there is one."""

    @functools.wraps(plot)
    def named(*arguments: Arguments.args, **options: Arguments.kwargs) -> Figure:
        figure = plot(*arguments, **options)
        drawn: Any = arguments[0] if arguments else options.get("result", options.get("data"))
        if subgroup := drawn.attrs.get("subgroup"):
            _head(figure, options.get("ax"), f"Subgroup: {subgroup}")
        return figure

    return named


def _head(figure: Figure, ax: Any, text: str) -> None:
    width = figure.get_figwidth() if ax is None else panels.inches(ax)[0]
    lines = textwrap.wrap(text, max(16, int(width / (1.1 * panels.text_width(["x"])))))
    text = style.literal("\n".join(lines))
    if ax is not None:
        style.title(ax, f"{text}\n{ax.get_title('left')}".strip())
        return
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.16 * len(lines))
    figure.suptitle(text, x=0.08 / width, ha="left", fontsize=style.FONT, color=style.INK)
