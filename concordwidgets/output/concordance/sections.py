"""What a report shows of each concordance analysis, as a list of findings, figures and tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.output import formats, wording
from concordwidgets.output.concordance import tables, tidy
from concordwidgets.output.concordance.sentence import pair_sentence
from concordwidgets.output.presentation import MOST_ROWS, Block, Picture, Table
from concordwidgets.output.results import (
    SETTINGS,
    Grid,
    dims_of,
    labels_of,
    leading,
    leading_pairs,
    slices,
)

_PAIRED_MARKERS = 15


def _at_last_horizon(result: xr.Dataset) -> xr.Dataset:
    if "horizon" not in result.dims:
        return result
    return result.isel(horizon=int(np.argmax(result["horizon"].values)))


def _by_outcome(result: xr.Dataset) -> list[xr.Dataset]:
    """A slice for each figure: groups share one, unless they are many."""
    return slices(result, SETTINGS[: 2 if result.sizes.get("group", 1) > 6 else 1])


def _has_follow_up(result: xr.Dataset) -> bool:
    return bool(result["horizon_used"].notnull().any())


def _table(result: xr.Dataset, table: Table) -> pd.DataFrame:
    """A table with the leading markers first, cut short if it would be too long."""
    markers = result.sizes.get("biomarker", 1)
    cells = result["delta" if table is tables.CONTRASTS else "c"].size // markers
    most = max(1, MOST_ROWS // cells)
    frame = table.printed(leading(result, most))
    if most < markers:
        frame.attrs["caption"] += f": the leading {most:,} of {markers:,} markers"
    return frame


def _estimates(result: xr.Dataset) -> Iterator[Block]:
    latest = _at_last_horizon(result)
    if dims_of(latest, SETTINGS):
        yield Picture("C of each marker for each outcome.", "heatmap", latest)
    for part in _by_outcome(latest):
        caption = f"C for {wording.setting(part)}, with {wording.confidence(result)}."
        yield Picture(f"{caption} The dashed line is chance.", "forest", part)
    if dims_of(result, ["horizon"]):
        for part in filter(_has_follow_up, _by_outcome(result)):
            caption = f"C over horizons for {wording.setting(part, SETTINGS[:2])}."
            yield Picture(f"{caption} Intervals are pointwise.", "horizons", part)
    yield _table(result, tables.RANKS if "rank" in result else tables.MARKERS)


def _leader(part: xr.Dataset) -> str:
    best = Grid(leading(part, 1), "biomarker").frame(["c", "c_low", "c_high"]).iloc[0]
    if np.isnan(best["c"]):
        return f"For {wording.setting(part)}, no marker has a C."
    estimate = formats.interval(best["c"], best["c_low"], best["c_high"])
    estimate = estimate.replace("(", f"({wording.confidence(part)} ")
    verb = "has the highest C here," if dims_of(part, ["biomarker"]) else "has a C of"
    return f"For {wording.setting(part)}, {best['biomarker']} {verb} {estimate}."


def concordance(result: xr.Dataset) -> Iterator[Block]:
    yield from map(_leader, slices(_at_last_horizon(result)))
    yield from _estimates(result)


def _leading_pair(part: xr.Dataset) -> tuple[str, str] | None:
    """The marker with the highest C, and the best of those that it was tested against."""
    order, named = labels_of(leading(part, None), "biomarker"), set(labels_of(part, "versus"))
    rivals = [*(name for name in order if name in named), *sorted(named - set(order))]
    return next(((first, second) for first in order for second in rivals if first != second), None)


def compare(result: xr.Dataset) -> Iterator[Block]:
    pair = ("biomarker", "versus")
    parts = slices(_at_last_horizon(result))
    for part in parts:
        leaders = _leading_pair(part)
        yield f"{_leader(part)} {pair_sentence(part, *leaders)}" if leaders else _leader(part)
    grid = Grid(result, *SETTINGS, *pair)
    if grid.distinct(*pair).sum() > 1:
        yield wording.count_significant(result, grid["p_adjusted"][grid.distinct(*pair)])
    yield from _estimates(result)

    for part in parts:
        count = Grid(part, *pair).distinct(*pair).sum()
        where = wording.setting(part)
        if count == 1:
            yield Picture(f"The difference in C for {where}.", "pair", part)
        elif count and len(dims_of(part, pair)) < 2:
            yield Picture(f"Differences in C for {where}.", "differences", part)
        elif count:
            yield Picture(f"Differences in C for {where}, row minus column.", "pairs", part)
    for part in slices(result, SETTINGS[:2]):
        leaders = _leading_pair(_at_last_horizon(part))
        if leaders and dims_of(part, ["horizon"]) and _has_follow_up(part):
            caption = "The difference between the two leading markers, over horizons."
            yield Picture(caption, "horizons", part, *leaders)
        few_named = min(part.sizes.get(dim, 1) for dim in pair) <= 3
        shown = leading_pairs(part, 200 if few_named else _PAIRED_MARKERS)
        frame = tables.PAIRS.printed(shown)
        frame.attrs["caption"] += f" for {wording.setting(part, SETTINGS[:2])}"
        kept, total = (each.sizes.get("biomarker", 1) for each in (shown, part))
        if kept < total:
            frame.attrs["caption"] += f": the leading {kept:,} of {total:,} markers"
        if len(frame):
            yield frame


def _best_set(part: xr.Dataset) -> str:
    rows, winners = tidy.ranking(part), tidy.winners(part)
    if winners.empty or not winners["winner"].item():
        return f"For {wording.setting(part)}, no marker has a C."
    winner, c, corrected = winners[["winner", "winner_c", "winner_c_corrected"]].iloc[0]
    best = rows["biomarker"][rows["in_best_set"] == 1]
    text = f"For {wording.setting(part)}, {winner} has the highest C: {formats.number(c)}"
    if np.isfinite(corrected):
        text += f", or {formats.number(corrected)} once corrected for having been picked"
    text += "."
    # A slice may have lost members of the set, so speak only of the markers that are here.
    if len(rows) == len(best) > 1:
        text += f" All {len(rows):,} markers here are in the best set, so none can be ruled out."
    elif len(rows) > 1:
        text += f" Of the {len(rows):,} markers here, the best set holds "
        text += f"{formats.listing(best, 8) or 'none'}."
    return text


def rank(result: xr.Dataset) -> Iterator[Block]:
    latest = _at_last_horizon(result)
    yield from map(_best_set, slices(latest))
    yield tables.WINNERS.printed(result)
    yield from _estimates(result)
    for part in _by_outcome(latest):
        yield Picture(f"Ranks for {wording.setting(part)}; 1 is the best.", "ranks", part)


def contrast(result: xr.Dataset) -> Iterator[Block]:
    across = result.attrs["across"]
    grid = Grid(result, *SETTINGS, "biomarker", f"versus_{across}")
    if (distinct := grid.distinct(across, f"versus_{across}")).any():
        yield wording.count_significant(result, grid["p_adjusted"][distinct])
        caption = f"Each marker's difference in C between {across}s."
        others = [dim for dim in SETTINGS[:2] if dim != across]
        for part in slices(_at_last_horizon(result), others):
            yield Picture(caption, "differences", part)
        yield _table(result, tables.CONTRASTS)
    yield from _estimates(result)


def covariance(result: xr.DataArray) -> Iterator[Block]:
    yield Picture("Covariance of the estimates of C.", "covariance", result)
    if result.size <= MOST_ROWS:
        yield tables.COVARIANCES.printed(result)
    else:
        yield f"The matrix has {result.size:,} entries, too many to list here."


def diagnostics(result: xr.Dataset) -> Iterator[Block]:
    yield tables.FOLLOW_UP.printed(result)
    for part in slices(_at_last_horizon(result), SETTINGS[:2]):
        where = wording.setting(part)
        if _has_follow_up(part):
            yield Picture(f"The censoring curve for {where}.", "censoring", part)
        if _has_follow_up(part) or "weights" in result.attrs:
            yield Picture(f"The largest event weights for {where}.", "weights", part)
