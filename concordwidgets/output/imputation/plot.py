"""The imputed values of each variable beside its observed ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.imputed import (
    IMPUTATION,
    count_filled,
    is_imputed,
    observed_data,
    stored_names,
)
from concordwidgets.data.labels import read_labels
from concordwidgets.data.messages import quote_all, unknown
from concordwidgets.output import formats
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shows_subjects

MOST_PANELS, MOST_CURVES, IN_A_ROW = 12, 20, 4
WIDTH = 2.6  # of a panel, in inches
MOST_CATEGORIES = 6  # A number with more values is drawn as a curve.
SKEWED = 4  # A log axis is taken if the upper tail is so many times as long as the lower.
SHARES = np.linspace(0.01, 0.99, 99)


class Values(NamedTuple):
    observed: np.ndarray
    imputed: np.ndarray  # imputation x subject who lacked a value
    levels: Sequence[object]  # in order, if there are few


@shows_subjects()
def imputed(
    data: xr.Dataset, variables: str | Sequence[str] | None = None, *, ax: Axes | None = None
) -> Figure:
    """Draw each variable's imputed values beside its observed ones.

    The two need not agree: if the sicker subjects lack a value, its imputations should look sicker.
    Look for a difference that you cannot explain in that way.

    Parameters
    ----------
    data : xarray.Dataset
        From `impute` or `read_imputations`.
    variables : name or list, optional
        Markers and covariates. By default, the twelve with the most imputed values.
    ax : matplotlib.axes.Axes, optional
        For one variable.

    Returns
    -------
    matplotlib.figure.Figure
        A number is drawn as the share of values up to each point, and categories as their shares.
    """
    counts = count_filled(data) if is_imputed(data) else {}
    if not counts:
        raise ValueError("This figure needs data from cw.impute in which some value was imputed.")
    names = as_list(variables) or sorted(counts, key=lambda name: -counts[name])[:MOST_PANELS]
    for name in names:
        if name not in counts:
            raise unknown("imputed variable", name, counts)
    if ax is not None and len(names) > 1:
        raise ValueError(f"Choose one with variables=, from {quote_all(names)}.")

    axes = [style.axes(ax)] if ax is not None else _lay_out(len(names))
    observed, labels = layout.validate(observed_data(data)), read_labels(data)
    for name, each in zip(names, axes, strict=True):
        values = _read_values(data, observed, name)
        (_draw_shares if values.levels else _draw_curves)(each, values)
        count = f"{len(values.observed):,} observed, {counts[name]:,} imputed"
        panels.heading(each, labels.label_with_unit(name), count, width=None if ax else WIDTH)
        each.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        each.set(ylim=(0, 1), ylabel="Share" if values.levels else "Share up to the value")
        style.grid(each, "y")
    entries = [
        (Line2D([], [], color=style.INK, lw=1.8), "Observed"),
        (Line2D([], [], color=style.VERMILION, lw=0.7), "Imputed, in each imputation"),
    ]
    panels.key(axes[0], entries, own_figure=ax is None)
    return style.figure_of(axes[0])


def _lay_out(count: int) -> list[Axes]:
    rows = math.ceil(count / IN_A_ROW)
    columns = math.ceil(count / rows)
    figure = style.new_figure(max(WIDTH * columns, 3.5), 2.3 * rows)
    return [style.axes(figure.add_subplot(rows, columns, k + 1)) for k in range(count)]


def _read_values(data: xr.Dataset, observed: xr.Dataset, name: str) -> Values:
    markers = [str(each) for each in observed["biomarker"].values]
    if name in markers:
        known = observed["marker"].values[:, markers.index(name)]
        variable = data["marker"].isel(biomarker=markers.index(name), missing_dims="ignore")
    else:
        known, variable = layout.covariate(observed, name), data[stored_names(data, [name])[0]]
    completed = variable.transpose(IMPUTATION, "subject").values[:MOST_CURVES]
    filled = completed[:, pd.isna(known) & pd.notna(completed[0])]
    known = known[pd.notna(known)]
    levels = np.unique(known) if name in markers else layout.categories(observed, name).categories
    is_text = any(isinstance(level, str) for level in levels)
    if is_text or len(levels) <= MOST_CATEGORIES:
        return Values(known, filled, list(levels))
    if known.dtype == object:
        known, filled = known.astype(float), filled.astype(float)
    return Values(known, filled, [])


def _draw_curves(ax: Axes, values: Values) -> None:
    def quantiles(column: np.ndarray) -> np.ndarray:
        return np.sort(column)[(SHARES * len(column)).astype(int)]

    for each in values.imputed:
        ax.plot(quantiles(each), SHARES, color=style.VERMILION, lw=0.6, alpha=0.5)
    ax.plot(known := quantiles(values.observed), SHARES, color=style.INK, lw=1.8)
    low, middle, high = known[[0, len(known) // 2, -1]]
    if known.dtype.kind != "f":
        ax.tick_params(axis="x", labelrotation=30)
    elif values.observed.min() > 0 and high - middle > SKEWED * (middle - low) and high > 5 * low:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 3)))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda tick, _: formats.plain_number(tick)))
        ax.xaxis.set_minor_formatter(NullFormatter())


def _draw_shares(ax: Axes, values: Values) -> None:
    for place, level in enumerate(values.levels):
        ends = place - 0.3, place + 0.3
        shares = (values.imputed == level).mean(axis=1)
        ax.hlines(shares, *ends, color=style.VERMILION, lw=0.6, alpha=0.5)
        ax.hlines((values.observed == level).mean(), *ends, color=style.INK, lw=1.8)
    names = style.labels(map(formats.label, values.levels), 14)
    crowded = panels.text_width(names) * len(names) > panels.inches(ax)[0]
    ax.set_xticks(range(len(names)), names, rotation=90 if crowded else 0)
