"""The forest plot of a panel of regressions."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.output import wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.rows import Rows, beside
from concordwidgets.output.drawing.ticks import plain_log_ticks
from concordwidgets.output.oakes import phrases
from concordwidgets.output.results import Grid, check_top, choose


@shareable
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
        font = panels.name_rows(panel, names, "Predictor", height if ax is None else None)
        _draw(panel, part, paired, font)
        label = f"{family.effect} per {step}" if step else family.effect
        panel.set_xlabel(f"{label} ({wording.confidence(result)})")
        remark = f"The {len(names)} of {total:,} with the smallest p" if len(names) < total else ""
        panels.heading(panel, *phrases.response_names(part).values(), remark, width=4.0)

    test = f"{'Corrected p' if wording.correction(result) else 'p'} ≤ {made.alpha:g}"
    entries: list[tuple[Artist, str]] = [
        (panels.dot(style.BLUE), test),
        (panels.dot(style.BLUE, filled=False), test.replace("≤", ">")),
    ]
    if paired:
        entries.append((panels.dot(style.GREY, "s"), "Complete case"))
    panels.key(drawn[0][1], entries, ax is None)
    return style.figure_of(drawn[0][1])


def _draw(ax: Axes, result: xr.Dataset, paired: bool, font: float) -> None:
    grid, family = Grid(result, "predictor"), phrases.family_of(result)

    def limits(name: str, prefix: str) -> list[np.ndarray]:
        return [grid[each] for each in (name, f"{prefix}_low", f"{prefix}_high")]

    own, places = limits("slope", "slope"), np.arange(grid.sizes["predictor"])
    other = paired & (grid["method"] != "complete_case")
    rejects = grid["p_adjusted"] <= OakesProvenance.of(result).alpha
    value, low, high = map(family.reported, own)
    Rows(value, low, high, rejects).draw(ax, places - 0.12 * other, style.BLUE, "o", not font)
    if other.any():
        complete = limits("complete_case_slope", "complete_case")
        value, low, high = (family.reported(each)[other] for each in complete)
        Rows(value, low, high, other[other]).draw(
            ax, places[other] + 0.2, style.GREY, "s", not font
        )
    if font:
        texts = [phrases.effect(family, a, b, c, 2) for a, b, c in zip(*own, strict=True)]
        blanked = np.isnan(grid["n"].astype(float))
        beside(ax, np.where(blanked, "", [text.replace("-", "−") for text in texts]).tolist(), font)
    ax.axvline(float(family.is_ratio), **style.REFERENCE, zorder=1)
    ax.spines["left"].set_visible(not font)
    ax.grid(axis="x", color=style.FAINT, lw=0.6)
    if family.is_ratio:
        ax.set_xscale("log")
        plain_log_ticks(ax.xaxis)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
