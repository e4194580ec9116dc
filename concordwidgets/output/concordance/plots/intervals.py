"""Estimates with their intervals, a row for each marker: C, ranks and differences."""

import math
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.concordance import phrases
from concordwidgets.output.concordance.plots import directions
from concordwidgets.output.drawing import style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.rows import Rows, draw_rows
from concordwidgets.output.drawing.ticks import round_ticks
from concordwidgets.output.names import shorten_names
from concordwidgets.output.results import (
    PAIR,
    SETTINGS,
    WITH_C,
    Grid,
    alpha_of,
    check_top,
    choose,
    dims_of,
    keep_top,
    labels_of,
    leading_pairs,
    provenance,
    top_remark,
    with_limits,
    without_pairs,
)


def _by_marker(
    result: xr.Dataset, name: str, top: int | None, sort: bool, ax: Axes | None, **look: Any
) -> list[Axes]:
    def read(series: xr.Dataset) -> Rows:
        grid = Grid(series, "biomarker")
        marked = grid["in_best_set"] == 1 if ranked else True
        remarks = (directions.words if alone else directions.arrows)(series) if name == "c" else ()
        return Rows.of(grid, name, marked, 3 if name == "c" else 0, remarks, grid.present())

    result = without_pairs(result)
    shown, ranked = keep_top(result, top, sort).compute(), "in_best_set" in result
    alone = not dims_of(result, SETTINGS) and ax is None
    names = style.labels(labels_of(shown, "biomarker"))
    marks = ("In the best set", "Not in the best set") if ranked else None
    remark = top_remark(shown, result)
    if remark and ranked and not dims_of(result, SETTINGS):
        best = (Grid(result, "biomarker", *SETTINGS)["in_best_set"] == 1).sum()
        remark += f"; {best:,} in the best set"
    key = directions.arrow_key(result) if name == "c" and not alone else []
    return draw_rows(shown, names, read, ax, remark=remark, marks=marks, key=key, **look)


@shareable(*WITH_C)
def forest(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    top: int | None = 30,
    sort: bool = True,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw each marker's C with its interval and direction, and mark a ranking's best set.

    Parameters
    ----------
    result : xarray.Dataset
        From `concordance`, `compare`, `rank` or `contrast`. Groups are drawn side by side.
    outcome : str or list of str, optional
        By default each has a panel.
    top : int or None
        Draw only so many leading markers, and say so. Past 60, rows are numbered, not named.
    sort : bool
        Highest C first; False keeps the result's order.
    ax : matplotlib.axes.Axes, optional
        Draw here, with several outcomes side by side.
    **at
        `group=`, `horizon=` or `biomarker=`, as for `sel`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen = choose(result, outcome=outcome, **at)
    label = f"{wording.c_name(chosen)} ({wording.confidence(result)})"
    drawn = _by_marker(chosen, "c", top, sort, ax, label=label, reference=0.5)
    return style.figure_of(drawn[0])


@shareable("rank")
def ranks(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    top: int | None = 30,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw each marker's rank with its simultaneous limits.

    Parameters
    ----------
    result : xarray.Dataset
        From `rank`.
    outcome, top, ax, **at
        As for `forest`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    label = f"Rank (simultaneous {formats.percent(provenance(result).level)} limits)"
    chosen = choose(result, outcome=outcome, **at)
    drawn = _by_marker(chosen, "rank", top, True, ax, label=label, reference=None)
    for panel in drawn:
        panel.xaxis.set_major_locator(round_ticks(integer=True))
        last = max(2, panel.get_xlim()[1])
        ticks = [tick for tick in panel.get_xticks() if 1 + last / 10 < tick <= last]
        panel.set_xticks([1, *ticks], [formats.count(tick) for tick in [1, *ticks]])
        panel.set_xlim(1 - 0.04 * last, last)
    return style.figure_of(drawn[0])


@shareable("compare", "contrast")
def differences(
    result: xr.Dataset, *, top: int | None = 30, ax: Axes | None = None, **at: Any
) -> Figure:
    """Draw differences in C with their intervals, filled where the corrected test rejects.

    Parameters
    ----------
    result : xarray.Dataset
        From `contrast`, or from `compare`, at its best with `versus=`.
    top : int or None
        Draw only so many rows, and say so: after `versus=` those of the leading markers, and
        otherwise those with the smallest p-values.
    ax : matplotlib.axes.Axes, optional
    **at
        Labels to keep, such as `versus="bili"` or `outcome="death"`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    check_top(top)
    chosen = choose(result, **at)
    if across := provenance(result).across:
        keys = [across, f"versus_{across}", "biomarker"]
    else:
        keys = list(PAIR)
        unused = ["delta_se", "statistic", "df", "pair_c", "pair_c_se", "pair_horizon"]
        # Sorted, so that each pair has its stronger marker first.
        chosen = leading_pairs(chosen.drop_vars(unused, errors="ignore"), None)
    others = [dim for dim in SETTINGS if dim != across]
    grid = Grid(chosen, *keys, *others)
    # Against a strong marker, the smallest p-values are those of the worst ones.
    leaders = not across and grid.sizes["versus"] < grid.sizes["biomarker"]
    places, total = _choose_differences(grid, keys, top, leaders)

    # The chosen differences along one dimension, on the outcomes, groups and horizons of panels.
    rows = _settings_of(chosen, others)
    rest = {dim: chosen.sizes[dim] for dim in others if dim in chosen.dims}
    values = {name: grid[name] for name in (*with_limits("delta"), "p_adjusted")}
    for name, array in (values | {"present": grid.present_pairs()}).items():
        rows[name] = ("row", *rest), array[places].reshape(-1, *rest.values())

    def read(series: xr.Dataset) -> Rows:
        rejects = series["p_adjusted"].values <= alpha_of(result)
        return Rows.of(series, "delta", rejects, present=series["present"].values)

    names, title = _names(chosen, *(grid.labels[d][k] for d, k in zip(keys, places, strict=True)))
    if len(names) < total:
        which = "for the leading markers" if leaders else "with the smallest p"
        title += f"\nThe {len(names):,} of {total:,} {which}"
    label = phrases.difference_label(result)
    if phrases.pairs_lose_subjects(chosen):
        label += f"\n{phrases.SHARED_SUBJECTS_BRIEF}"
    marks = wording.significance(result), "Not significant"
    names = [style.literal(name) for name in names]
    drawn = draw_rows(rows, names, read, ax, label=label, reference=0.0, remark=title, marks=marks)
    return style.figure_of(drawn[0])


def _choose_differences(
    grid: Grid, keys: list[str], top: int | None, leaders: bool
) -> tuple[tuple, int]:
    """The places along `keys` of the `top` differences, largest first, and how many there are.

    They are those with the smallest p-values; or, for `leaders`, the first in the grid's order.
    """
    shape = grid.shape[: len(keys)]
    distinct, p, delta = (
        array.reshape(math.prod(shape), -1)
        for array in (grid.distinct(*keys[:2]), grid["p"], grid["delta"])
    )
    if not len(candidates := np.flatnonzero(distinct.any(axis=1))):
        raise ValueError("The result holds no pair of two different labels.")
    by_p = np.argsort(np.fmin.reduce(p[candidates], axis=1), kind="stable")
    kept = (candidates if leaders else candidates[by_p])[:top]
    kept = kept[np.argsort(-np.nan_to_num(delta[kept]).mean(axis=1), kind="stable")]
    return np.unravel_index(kept, shape), len(candidates)


def _names(
    result: xr.Dataset, ones: Any, twos: Any, markers: np.ndarray | None = None
) -> tuple[list[str], str]:
    """The rows' names, and a title of what they share. Only a contrast has `markers` too."""
    across, sides, minus = provenance(result).across, [*ones, *twos], "−"
    if across == "group":  # whose label is often a range
        sides, minus = [wording.group_name(result, side) for side in sides], "minus"
    short = shorten_names(sides, 28)
    pairs = [f"{a} {minus} {b}" for a, b in zip(short, short[len(ones) :], strict=False)]
    if markers is None:
        return pairs, ""
    # The panels of a list of horizons name their own.
    with_horizons = across == "outcome" and "horizon" not in result.coords
    if len(set(pairs)) > 1:
        names = map("{}: {}".format, shorten_names(markers, 28), pairs)
        return list(names), follow_up.horizons(result) if with_horizons else ""
    first, second = (
        _name_with_horizon(result, s) if with_horizons else s for s in (sides[0], sides[-1])
    )
    between = "\n" if with_horizons else " "
    return shorten_names(markers), f"{first}{between}minus {second}"


def _name_with_horizon(result: xr.Dataset, outcome: str) -> str:
    """Such as "death, up to 5 years"; the name alone if the result holds no horizon for it."""
    if outcome not in labels_of(result, "outcome"):
        return outcome
    reach = follow_up.horizons(choose(result, outcome=outcome), named=False)
    return f"{outcome}, {reach}" if reach else outcome


def _settings_of(result: xr.Dataset, dims: list[str]) -> xr.Dataset:
    """The labels along `dims`, which the panels and series stand for, with their horizons."""
    coords = {name: result.variables[name] for name in dims if name in result.coords}
    if "outcome" not in dims:
        return xr.Dataset({}, coords | {"time_unit": follow_up.unit(result)}, result.attrs)
    coords |= {name: result.variables[name] for name in ("kind", "time_unit") if name in result}
    ends = {n: result.variables[n] for n in ("horizon_used", "horizon_cut") if n in result}
    latest = {name: end.astype(float).max({*end.dims} - {*dims}) for name, end in ends.items()}
    return xr.Dataset(latest, coords, result.attrs)
