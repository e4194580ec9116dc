"""What every public figure gets: a checked result, the house style, and its subgroup and design."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from matplotlib.axes import Axes
from matplotlib.colors import same_color, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from concordwidgets.output import wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.labels import HOLD_NAMES, label_choices, show_labels
from concordwidgets.output.results import check_result, naming_lost_variables

Plot = TypeVar("Plot", bound=Callable[..., Figure])

# The names of the figures that draw or name single subjects, which no report may hold.
SINGLE_SUBJECTS: set[str] = set()
_WAITED_FOR = ("pair", "scatter")  # the workbench draws these at every click


def shareable(*analyses: str) -> Callable[[Plot], Plot]:
    """Make a public figure of a function whose first argument is a result of one of `analyses`.

    With none named, that argument is the data.
    """
    return functools.partial(_public, analyses, False)


def shows_subjects(*analyses: str) -> Callable[[Plot], Plot]:
    """As `shareable`, for a figure that draws or names single subjects."""
    return functools.partial(_public, analyses, True)


def _public(analyses: tuple[str, ...], of_subjects: bool, plot: Plot) -> Plot:
    if of_subjects:
        SINGLE_SUBJECTS.add(plot.__name__)

    @functools.wraps(plot)
    def public(*arguments: Any, **options: Any) -> Figure:
        drawn, *rest = arguments or [options.pop("result" if analyses else "data", None)]
        ax, lines = options.get("ax"), []
        if analyses:
            drawn = check_result(drawn, *analyses)
            rest = [label_choices(drawn, each) for each in rest]
            options |= {dim: label_choices(drawn, options[dim]) for dim in HOLD_NAMES & {*options}}
            drawn = show_labels(drawn)
            lines.append(", ".join(wording.qualifiers(drawn)))
        with style.house_style(), naming_lost_variables():
            figure = plot(drawn, *rest, **options)
            if subgroup := wording.subgroup_of(drawn):
                lines.insert(0, f"subgroup: {subgroup}")
            if text := "; ".join(filter(None, lines)):
                _head(figure, ax, text[0].upper() + text[1:])
            if plot.__name__ in _WAITED_FOR and ax is None:
                style.lay_out_once(figure.axes[0])
        if ax is not None:
            _suit_background(ax)
        return figure

    return cast(Plot, public)


def _suit_background(ax: Axes) -> None:
    """The user's own axes may be on a dark figure, where our ink and paper must change places."""
    paper = to_rgba(style.figure_of(ax).get_facecolor())
    if not paper[3] or sum(paper[:3]) >= 1.5:
        return
    for each in (ax, *ax.child_axes):
        each.tick_params(which="both", labelcolor="white", grid_alpha=0.25)
    for text in ax.findobj(Text):
        if same_color(text.get_color(), style.INK):
            text.set_color("white")
    for points in ax.findobj(Line2D):
        if same_color(points.get_markerfacecolor(), "white"):  # hollow
            points.set_markerfacecolor(paper)
    for stripe in ax.patches:
        if same_color(stripe.get_facecolor()[:3], style.FAINT):
            stripe.set_alpha(0.12)
    if legend := ax.get_legend():
        legend.get_frame().set_facecolor(paper)


def _head(figure: Figure, ax: Any, text: str) -> None:
    width = figure.get_figwidth() if ax is None else panels.inches(ax)[0]
    text = panels.wrap_title([text], width, most_lines=20)
    if ax is not None:
        style.title(ax, f"{text}\n{ax.get_title('left')}".strip())
        return
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.16 * len(text.splitlines()))
    figure.suptitle(text, x=0.08 / width, ha="left", fontsize=style.FONT, color=style.INK)
