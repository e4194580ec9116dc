"""The forest plots of `regress`: every term, or one term within subgroups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.output import formats, wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.rows import Rows, beside
from concordwidgets.output.drawing.ticks import log_scale, round_ticks
from concordwidgets.output.labels import with_unit
from concordwidgets.output.regression import phrases, tidy
from concordwidgets.output.regression.findings import choose_variables
from concordwidgets.output.results import BLANKED, alpha_of, choose, group_name, slices

MOST_SERIES, MOST_LINES = 6, 80
WIDEST_RATIO = 100.0  # An interval that goes further runs off the axis, and its text says how far.
_INDENT = "    "


class Line(NamedTuple):
    """One line of the figure: a heading, or a row of the tidy table for each series."""

    label: str
    rows: dict[str, Any]  # by the name of the series
    remark: str = ""  # beside a heading


@shareable("regress")
def forest(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    term: str | Sequence[str] | None = None,
    subgroups: bool = True,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw each term's ratio or slope, or the first term's within subgroups if it has them."""
    chosen = choose_variables(choose(result, outcome=outcome, **at), term)
    in_subgroups = subgroups and len(tidy.subgroups(chosen)) > 0
    lay_out = _lay_out_subgroups if in_subgroups else _lay_out_terms
    laid_out = [lay_out(part) for part in slices(chosen, ["outcome"])]
    heights = [sum(_height(line) for line in lines) for lines, _ in laid_out]
    if max(len(lines) for lines, _ in laid_out) > MOST_LINES:
        raise ValueError(f"That would be over {MOST_LINES} lines. Choose fewer with term=.")
    names = style.labels([line.label for lines, _ in laid_out for line in lines], 44)
    size = 5.0 + panels.text_width(names), 1.1 + max(heights)
    series = list(dict.fromkeys(x for lines, _ in laid_out for line in lines for x in line.rows))
    drawn = panels.panels(chosen, ["outcome"], ax, size)
    for (part, panel), (lines, remark) in zip(drawn, laid_out, strict=True):
        _draw_lines(panel, part, lines, series)
        setting = " ".join(
            [wording.setting(part, ["outcome", "group"]), phrases.name_horizons(part)]
        )
        panels.heading(panel, setting.strip(), remark, width=4.8 if ax is None else None)
    if len(series) > 1:
        looks = map(panels.series_look, range(len(series)))
        keys = [panels.dot(look["color"], look["marker"]) for look in looks]
        entries = [each for each in zip(keys, style.labels(series, 40), strict=True) if each[1]]
        panels.key(drawn[0][1], entries, own_figure=ax is None)
    return style.figure_of(drawn[0][1])


def _lay_out_terms(part: xr.Dataset) -> tuple[list[Line], str]:
    """The series are the groups, else the hazards where events compete, else the fits."""
    rows, words, remark = tidy.terms(part), phrases.describe_terms(part), ""
    if rows.empty:
        raise ValueError(BLANKED)
    by_group = "group" in rows and rows["group"].nunique() > 1
    if by_group or "hazard" in rows or phrases.has_one_term(part):
        rows = tidy.last_fit(rows)
    if by_group:
        remark = "cause-specific, " if "hazard" in rows else ""
        rows = rows[rows["hazard"] == "event"] if "hazard" in rows else rows
        series = [group_name(part, each) for each in rows["group"]]
    elif "hazard" in rows:
        series = rows["hazard"].map(phrases.HAZARD_NAMES).tolist()
    else:
        series = rows["fit"].map(phrases.name_fit).tolist()
    if len(set(series)) == 1:
        series = [""] * len(series)
    if len(set(series)) > MOST_SERIES:
        choice = "group" if by_group else "fit"
        raise ValueError(f"That would be {len(set(series))} series. Choose fewer with {choice}=.")
    if rows["fit"].nunique() == 1:
        remark += phrases.in_fit(part, rows["fit"].iloc[0])

    rows, lines = rows.assign(series=series), []
    for variable in dict.fromkeys(each.variable for each in words.values()):
        own = rows[(rows["variable"] == variable) & ~rows["is_reference"].astype(bool)]
        terms = [(words[term], _by_series(each)) for term, each in own.groupby("term", sort=False)]
        test = _write_interaction(part, own) if by_group and terms else ""
        if len(terms) == 1 and not test:
            lines.append(Line(terms[0][0].in_full(), terms[0][1]))
        elif terms:
            lines.append(Line(variable, {}, test))
            lines += [Line(_INDENT + said.against(), each) for said, each in terms]
    return lines, formats.capitalise(remark)


def _lay_out_subgroups(part: xr.Dataset) -> tuple[list[Line], str]:
    """The series are the term's categories, if it has several. All subjects come first."""
    rows, overall = tidy.last_fit(tidy.subgroups(part)), tidy.terms(part)
    if rows.empty:
        raise ValueError(BLANKED)
    words = phrases.describe_terms(part)
    remark = "cause-specific, " if "hazard" in rows else ""
    remark += phrases.in_fit(part, rows["fit"].iloc[0])
    overall = overall[overall["term"].isin(rows["term"]) & overall["fit"].isin(rows["fit"])]
    rows = pd.concat([overall.assign(factor="", factor_level="All subjects"), rows])
    rows = rows[~rows["is_reference"].astype(bool) & (rows.get("hazard", "event") == "event")]
    rows = rows.assign(series=[words[term].against() for term in rows["term"]])
    lines = []
    for factor, own in rows.groupby("factor", sort=False):
        if factor:
            lines.append(Line(with_unit(part, factor), {}, _write_interaction(part, own)))
        for level, each in own.groupby("factor_level", sort=False):
            counts = [formats.count(x) for x in each.iloc[0][["events", "n"]] if not np.isnan(x)]
            label = f"{_INDENT if factor else ''}{level} ({'/'.join(counts)})"
            lines.append(Line(label, _by_series(each)))
    first = words[rows["term"].iloc[0]]
    what = first.variable if rows["term"].nunique() > 1 else first.in_full()
    counted = "subjects" if rows["events"].isna().all() else "events/subjects"
    return lines, f"{what}, {remark} ({counted})"


def _by_series(rows: pd.DataFrame) -> dict[str, Any]:
    return {row["series"]: row for row in rows.to_dict("records")}


def _write_interaction(part: xr.Dataset, rows: pd.DataFrame) -> str:
    p = rows["interaction_p"].iloc[0]
    return "" if np.isnan(p) else f"Interaction: {formats.p_phrase(p, alpha_of(part))}"


def _height(line: Line) -> float:
    """Give the inches that a line needs."""
    return 0.08 + 0.15 * max(len(line.rows), 1)


def _draw_lines(ax: Axes, part: xr.Dataset, lines: list[Line], series: list[str]) -> None:
    model = part["model"].item()
    name, null = ("coefficient", 0.0) if model == LEAST_SQUARES else ("ratio", 1.0)
    heights = np.array([_height(line) for line in lines])
    middles = heights.cumsum() - heights / 2
    ends = np.array(
        [
            [row[f"{name}{end}"] for end in ("", "_low", "_high")]
            for line in lines
            for row in line.rows.values()
        ]
        + [[null] * 3]
    )
    if name == "ratio":
        low, high = np.clip([np.nanmin(ends), np.nanmax(ends)], 1 / WIDEST_RATIO, WIDEST_RATIO)
        room = max(high / low, 1.01) ** 0.05
        ax.set_xlim(low / room, high * room)
        log_scale(ax.xaxis)
    else:
        low, high = np.nanmin(ends), np.nanmax(ends)
        ax.xaxis.set_major_locator(round_ticks())

    for k, label in enumerate(series):
        held = [j for j, line in enumerate(lines) if label in line.rows]
        rows = [lines[j].rows[label] for j in held]
        shifts = [list(lines[j].rows).index(label) - (len(lines[j].rows) - 1) / 2 for j in held]
        places = middles[held] + 0.15 * np.array(shifts)
        value, lower, upper = (
            np.array([row[f"{name}{end}"] for row in rows], float) for end in ("", "_low", "_high")
        )
        value[(value < low) | (value > high)] = np.nan
        drawn = Rows(
            value,
            lower.clip(low / 2 if null else low),
            upper.clip(max=2 * high if null else high),
            shift=places - np.arange(len(rows)),
        )
        replace(drawn, **panels.series_look(k)).draw(ax)
        beside(ax, [phrases.write_interval(row).replace("-", "−") for row in rows], places=places)
    if max(len(line.rows) for line in lines) > 1:  # Stripes show which series belong together.
        for middle, height in list(zip(middles, heights, strict=True))[::2]:
            edges = middle - height / 2, middle + height / 2
            ax.axhspan(*edges, color=style.FAINT, alpha=0.4, lw=0, zorder=0)
    beside(ax, [line.remark for line in lines], places=middles)

    # Labels start at one margin, so that an indent shows what stands under a heading.
    labels = [
        (_INDENT if line.label.startswith(_INDENT) else "") + style.literal(line.label, 44)
        for line in lines
    ]
    ax.set_yticks(middles, labels, ha="left")
    width = max(each.get_window_extent().width for each in ax.get_yticklabels())
    ax.tick_params(axis="y", length=0, pad=6 + width * 72 / style.figure_of(ax).dpi)
    ax.set_ylim(max(heights.sum(), 0.2), 0)
    ax.axvline(null, **style.REFERENCE, zorder=1)
    ax.spines["left"].set_visible(False)
    style.grid(ax, "x")
    effect = formats.capitalise(phrases.name_effects([model]))
    ax.set_xlabel(f"{effect} ({wording.confidence(part)})")
