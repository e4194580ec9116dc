"""The forest plot of a panel of regressions."""

import math
import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.output import wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.rows import Rows, draw_panel
from concordwidgets.output.drawing.ticks import log_scale, round_ticks
from concordwidgets.output.oakes import phrases, tables
from concordwidgets.output.oakes.adjustment import adjusted_for, describe_adjustment
from concordwidgets.output.results import Grid, check_top, choose, dims_of, limits, slices


@shareable("oakes")
def slopes(
    result: xr.Dataset,
    outcome: Any = None,
    *,
    response: Any = None,
    predictor: Any = None,
    group: Any = None,
    top: int | None = 30,
    sort: bool = False,
    ax: Axes | None = None,
) -> Figure:
    """A panel for each response and a row for each predictor, filled where its test rejects.

    The groups of `by`, and several adjustment sets, stand under each other in a predictor's row.
    """
    check_top(top)
    response = outcome if response is None else response
    result = choose(result, response=response, predictor=predictor, group=group).compute()
    total, made = result.sizes.get("predictor", 1), OakesProvenance.of(result)
    together = dims_of(result, made.repeated_along)
    count = math.prod(result.sizes[dim] for dim in together)
    if "predictor" in result.dims:
        p = Grid(result, "predictor", "response", *together)["p"].reshape(total, -1)
        kept = np.argsort(np.nan_to_num(p, nan=2).min(axis=1), kind="stable")
        kept = kept[: top and max(top // count, 1)]
        result = result.isel(predictor=kept if sort else np.sort(kept))
    family, step, steps = (
        phrases.family_of(result),
        phrases.common_step(result),
        phrases.steps(result),
    )
    names = style.labels(
        name if step else f"{name}, per {steps[predictor]}"
        for predictor, name in phrases.predictor_names(result).items()
    )
    methods = tables.fits(result)["method"]
    paired = count == 1 and not methods.isin(["complete_case", "none"]).all()
    height = panels.rows_height(len(names), 0.34 if paired else 0.1 + 0.16 * count)
    margin = 0.3 + panels.text_width(names)
    drawn = panels.panels(result, ["response"], ax, (4.3, height + 1.2), margin, share=True)
    for part, panel in drawn:
        series = _stack_series(part, together) if together else _series(part, paired)
        room = height if ax is None else None
        draw_panel(panel, names, series, float(family.is_ratio), "Predictor", room)
        panel.xaxis.set_major_locator(round_ticks(4))
        if family.is_ratio:
            log_scale(panel.xaxis)
        label = f"{family.effect} per {step}" if step else family.effect
        panel.set_xlabel(f"{label} ({wording.confidence(result)})")
        remark = f"The {len(names)} of {total:,} with the smallest p" if len(names) < total else ""
        title = ", ".join(
            [*phrases.response_names(part).values(), wording.setting(part, ["group"])]
        )
        title = title.removesuffix(", ") + ("" if "fit" in together else adjusted_for(part))
        panels.heading(panel, title, remark, width=4.0)

    entries: list[tuple[Artist, str]] = []
    for rows, part in zip(series, slices(result, together), strict=True) if together else ():
        entries.append((panels.dot(rows.color, rows.marker), _name_series(part, together)))
    test, colour = (
        "Corrected p" if wording.correction(result) else "p",
        style.GREY if together else style.BLUE,
    )
    entries.append((panels.dot(colour), f"{test} ≤ {made.alpha:g}"))
    entries.append((panels.dot(colour, filled=False), f"{test} > {made.alpha:g}"))
    if paired:
        entries.append((panels.dot(style.GREY, "s"), "Complete case"))
    panels.key(drawn[0][1], entries, ax is None)
    return style.figure_of(drawn[0][1])


def _stack_series(result: xr.Dataset, dims: list[str]) -> list[Rows]:
    parts = slices(result, dims)
    shifts = (np.arange(len(parts)) - (len(parts) - 1) / 2) * 0.8 / len(parts)
    return [
        replace(_series(part, paired=False)[0], shift=shift, **panels.series_look(k))
        for k, (part, shift) in enumerate(zip(parts, shifts, strict=True))
    ]


def _name_series(part: xr.Dataset, dims: list[str]) -> str:
    words = [wording.setting(part, ["group"])] if "group" in dims else []
    if "fit" in dims:
        words += [str(part["fit"].item()), describe_adjustment(part) or "unadjusted"]
    return style.literal(textwrap.fill(", ".join(words), 50))


def _series(result: xr.Dataset, paired: bool) -> list[Rows]:
    """The slopes and, under any that another method gave, that of the complete cases."""
    grid, family = Grid(result, "predictor"), phrases.family_of(result)
    own, other = limits(grid, "slope"), paired & (grid["method"] != "complete_case")
    texts = [
        phrases.effect(family, a, b, c, 2).replace("-", "−") for a, b, c in zip(*own, strict=True)
    ]
    texts = np.where(grid.present("n"), texts, "").tolist()
    rejects = grid["p_adjusted"] <= OakesProvenance.of(result).alpha
    value, low, high = map(family.reported, own)
    series = [Rows(value, low, high, rejects, texts, shift=np.where(other, -0.12, 0.0))]
    if other.any():
        complete = (grid[f"complete_case_{part}"] for part in ("slope", "low", "high"))
        value, low, high = (np.where(other, family.reported(each), np.nan) for each in complete)
        series.append(Rows(value, low, high, shift=0.2, color=style.GREY, marker="s"))
    return series
