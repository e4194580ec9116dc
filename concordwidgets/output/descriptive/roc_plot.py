"""ROC curves."""

from collections.abc import Hashable

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.descriptive import phrases
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.results import Grid, choose, keep_top, labels_of


@shareable("roc")
def roc(
    result: xr.Dataset,
    biomarker: Hashable | list | None = None,
    outcome: Hashable | None = None,
    *,
    top: int | None = 5,
    ax: Axes | None = None,
) -> Figure:
    """Draw the ROC curves of the leading markers, with their AUCs, and their cut-offs as points.

    Parameters
    ----------
    result : xarray.Dataset
        From `cw.roc`.
    biomarker : name or list of names, optional
        These are drawn, whatever `top` is.
    outcome : name, optional
        By default each has a panel.
    top : int or None
        How many markers, by their AUC.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    result = choose(result, biomarker=biomarker, outcome=outcome)
    for part, each in panels.panels(result, ["outcome"], ax, (4.4, 4.6)):
        shown = keep_top(part, top if biomarker is None else None)
        count, of = (len(labels_of(some, "biomarker")) for some in (shown, part))
        setting = f"{labels_of(part, 'outcome')[0]} {follow_up.horizon(part)}".strip()
        leaders = f"the leading {count} of {of:,} markers" if count < of else ""
        panels.heading(each, setting, leaders, phrases.design_heading(part))
        _curves(each, shown)
    return style.figure_of(each)


def _curves(ax: Axes, result: xr.Dataset) -> None:
    areas, cuts = Grid(result, "biomarker"), Grid(result, "biomarker", "cut")
    curves = Grid(result.sortby("point"), "biomarker", "point")
    names, lines, texts = style.labels(areas.labels["biomarker"], 18), [], []
    ax.plot([0, 1], [0, 1], **style.REFERENCE)
    for k in np.flatnonzero(~np.isnan(areas["c"])):
        look = panels.line_look(int(k))
        rates = curves["false_positive_rate"][k], curves["true_positive_rate"][k]
        lines += ax.plot(*rates, lw=1.5, clip_on=False, **look)
        points = 1 - cuts["specificity"][k], cuts["sensitivity"][k]
        ax.plot(*points, "o", ms=4.5, mec="white", mew=0.6, color=look["color"], zorder=3)
        area = formats.interval(areas["c"][k], areas["c_low"][k], areas["c_high"][k])
        texts.append(f"{names[k]}: {area}")
        for x, y, text in zip(*points, cuts["positive"][k], strict=True):
            if len(names) == 1 and not np.isnan(x):
                below: style.Look = {"textcoords": "offset points", "va": "top", "color": style.INK}
                ax.annotate(text, (x, y), (5, -3), fontsize=style.SMALL_FONT, **below)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect=1, xlabel="1 − specificity", ylabel="Sensitivity")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    if lines:
        title = {"title": f"AUC ({wording.confidence(result)})", "title_fontsize": style.SMALL_FONT}
        backed = {"frameon": True, "edgecolor": "none", "framealpha": 0.8}
        style.legend(ax, lines, texts, loc="lower right", handlelength=2.6, **title, **backed)
    else:
        note = areas["note"][0]
        panels.notice(ax, note if isinstance(note, str) else "Left out of the result.")
