"""The forest plot of a panel of regressions."""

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
from concordwidgets.output.oakes import phrases
from concordwidgets.output.results import Grid, check_top, choose, limits


@shareable("oakes")
def slopes(
    result: xr.Dataset,
    outcome: Any = None,
    *,
    response: Any = None,
    predictor: Any = None,
    top: int | None = 30,
    sort: bool = False,
    ax: Axes | None = None,
) -> Figure:
    """A panel for each response and a row for each predictor, filled where its test rejects."""
    check_top(top)
    result = choose(result, response=outcome if response is None else response, predictor=predictor)
    result, total = result.compute(), result.sizes.get("predictor", 1)
    if "predictor" in result.dims:
        p = Grid(result, "predictor", "response")["p"]
        kept = np.argsort(np.nan_to_num(p, nan=2).min(axis=1), kind="stable")[:top]
        result = result.isel(predictor=kept if sort else np.sort(kept))
    made, family = OakesProvenance.of(result), phrases.family_of(result)
    step, steps = phrases.common_step(result), phrases.steps(result)
    names = style.labels(
        name if step else f"{name}, per {steps[predictor]}"
        for predictor, name in phrases.predictor_names(result).items()
    )
    methods = Grid(result, "predictor", "response")["method"]
    paired = any(each not in ("complete_case", "none") for each in methods.ravel() if each == each)
    height = panels.rows_height(len(names), 0.34 if paired else 0.26)
    margin = 0.3 + panels.text_width(names)
    drawn = panels.panels(result, ["response"], ax, (4.3, height + 1.0), margin, share=True)
    for part, panel in drawn:
        series, room = _series(part, paired), height if ax is None else None
        draw_panel(panel, names, series, float(family.is_ratio), "Predictor", room)
        panel.xaxis.set_major_locator(round_ticks(4))
        if family.is_ratio:
            log_scale(panel.xaxis)
        label = f"{family.effect} per {step}" if step else family.effect
        panel.set_xlabel(f"{label} ({wording.confidence(result)})")
        remark = f"The {len(names)} of {total:,} with the smallest p" if len(names) < total else ""
        panels.heading(panel, *phrases.response_names(part).values(), remark, width=4.0)

    test = "Corrected p" if wording.correction(result) else "p"
    entries: list[tuple[Artist, str]] = [
        (panels.dot(style.BLUE), f"{test} ≤ {made.alpha:g}"),
        (panels.dot(style.BLUE, filled=False), f"{test} > {made.alpha:g}"),
    ]
    if paired:
        entries.append((panels.dot(style.GREY, "s"), "Complete case"))
    panels.key(drawn[0][1], entries, ax is None)
    return style.figure_of(drawn[0][1])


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
    series = [Rows(value, low, high, rejects, texts, shift=-0.12 * other)]
    if other.any():
        complete = (grid[f"complete_case_{part}"] for part in ("slope", "low", "high"))
        value, low, high = (np.where(other, family.reported(each), np.nan) for each in complete)
        series.append(Rows(value, low, high, shift=0.2, color=style.GREY, marker="s"))
    return series
