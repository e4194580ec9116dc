"""Estimates with their intervals, a row for each marker: C, ranks and differences."""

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
from concordwidgets.output.results import (
    SETTINGS,
    TEST,
    WITH_C,
    Grid,
    alpha_of,
    analysis_of,
    check_top,
    choose,
    dims_of,
    labels_of,
    leading,
    leading_pairs,
    provenance,
    top_remark,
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
    shown, ranked = leading(result, top, sort).compute(), "in_best_set" in result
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
        Draw only so many rows, those with the smallest p-values, and say so.
    ax : matplotlib.axes.Axes, optional
    **at
        Labels to keep, such as `versus="bili"` or `outcome="death"`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    paired = analysis_of(result) == "compare"
    check_top(top)
    first = "biomarker" if paired else str(provenance(result).across)
    second = "versus" if paired else f"versus_{first}"
    chosen = choose(result, **at)
    if paired:
        unused = ["delta_se", "statistic", "df", "pair_c", "pair_c_se", "pair_horizon"]
        # Sorted, so that each pair has its stronger marker first.
        chosen = leading_pairs(chosen.drop_vars(unused, errors="ignore"), None)
    keys = list(dict.fromkeys([first, second, "biomarker"]))
    others = [dim for dim in SETTINGS if dim != first]
    grid = Grid(chosen, *keys, *others)
    shape = tuple(grid.sizes.values())
    cells = int(np.prod(shape[len(keys) :]))
    candidates = np.flatnonzero(grid.distinct(first, second).reshape(-1, cells).any(axis=1))
    if not len(candidates):
        raise ValueError("The result holds no pair of two different labels.")
    smallest_p = np.fmin.reduce(grid["p"].reshape(-1, cells), axis=1)[candidates]
    kept = candidates[np.argsort(smallest_p, kind="stable")[:top]]
    delta = np.nan_to_num(grid["delta"].reshape(-1, cells)[kept]).mean(axis=1)
    places = np.unravel_index(kept[np.argsort(-delta, kind="stable")], shape[: len(keys)])

    rows = _settings_of(chosen, first)
    rest = {dim: chosen.sizes[dim] for dim in others if dim in chosen.dims}
    values = {name: grid[name] for name in grid.kept(TEST)} | {"present": grid.present_pairs()}
    for name, array in values.items():
        rows[name] = ("row", *rest), array[places].reshape(-1, *rest.values())
    ones, twos, *marker = (grid.labels[dim][k] for dim, k in zip(keys, places, strict=True))
    sides = [wording.group_name(result, g) if first == "group" else g for g in (*ones, *twos)]
    short = style.distinct_names(sides, 28)
    minus = "minus" if first == "group" else "−"  # a group's label is often a range
    names = [f"{a} {minus} {b}" for a, b in zip(short, short[len(ones) :], strict=False)]
    remarks = []
    if marker and len(set(names)) == 1:
        remarks, names = [f"{sides[0]} minus {sides[-1]}"], style.distinct_names(marker[0])
    elif marker:
        markers = style.distinct_names(marker[0], 28)
        names = [f"{name}: {pair}" for name, pair in zip(markers, names, strict=True)]
    if len(kept) < len(candidates):
        remarks.append(f"{len(kept):,} smallest p-values of {len(candidates):,}")
    if first == "outcome":
        remarks.append(follow_up.horizons(chosen))

    label = f"Difference in {wording.measure(result)} ({wording.delta_confidence(result)})"
    if phrases.pairs_lose_subjects(chosen):
        label += f"\n{phrases.SHARED_SUBJECTS_BRIEF}"

    def read(series: xr.Dataset) -> Rows:
        rejects = series["p_adjusted"].values <= alpha_of(result)
        return Rows.of(series, "delta", rejects, present=series["present"].values)

    drawn = draw_rows(
        rows,
        [style.literal(name) for name in names],
        read,
        ax,
        label=label,
        reference=0.0,
        remark="; ".join(filter(None, remarks)),
        marks=(wording.significance(result), "Not significant"),
    )
    return style.figure_of(drawn[0])


def _settings_of(result: xr.Dataset, compared: str) -> xr.Dataset:
    """The labels and horizons of the panels, without the dimension that is being `compared`."""
    names = [name for name in ("horizon_used", "horizon_cut") if name in result]
    kept = {*SETTINGS} - {compared}
    about = ["kind", "time_unit"] if "outcome" in kept else []
    coords = {name: result.variables[name] for name in (*kept, *about) if name in result.coords}
    ends = {name: result.variables[name].astype(float) for name in names if about}
    latest = {
        name: end.max([dim for dim in end.dims if dim not in kept]) for name, end in ends.items()
    }
    return xr.Dataset(latest, coords, result.attrs)
