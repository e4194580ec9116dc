"""What a report shows of each concordance analysis: findings, figures and tables."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.output import follow_up, wording
from concordwidgets.output.concordance import tables, tidy
from concordwidgets.output.concordance.censoring import CENSORING_TESTS, censoring_finding
from concordwidgets.output.concordance.headline import WIDE, explain_measure, headline
from concordwidgets.output.concordance.sentence import first_pair, only_pair, pair_sentence
from concordwidgets.output.journal import horizon_note
from concordwidgets.output.presentation import Block, Picture, say_if_cut
from concordwidgets.output.results import (
    PAIR,
    SETTINGS,
    Grid,
    analysis_of,
    dims_of,
    labels_of,
    leading_pairs,
    provenance,
    slices,
    without_pairs,
)

_LISTED_MARKERS = 20
_PAIRED_MARKERS = 9
_MOST_COVARIANCES = 50_000
_MOST_PAIRS = 50_000  # in the supplement, past which only the leading markers' pairs are given
_DRAWN_OF_A_SCREEN = 6


def _at_last_horizon(result: xr.Dataset) -> xr.Dataset:
    if "horizon" not in result.dims:
        return result
    return result.isel(horizon=int(np.argmax(labels_of(result, "horizon"))))


def _parts(result: xr.Dataset, dims: Sequence[str] = SETTINGS) -> list[xr.Dataset]:
    """The slices along `dims`, but for those that `where` has blanked."""
    inner = [*SETTINGS, *(["biomarker"] if "biomarker" in result.coords else [])]
    return [part for part in slices(result, dims) if Grid(part, *inner).present().any()]


def _by_outcome(result: xr.Dataset) -> list[xr.Dataset]:
    """A slice for each figure: groups share one, unless they are many."""
    return _parts(result, SETTINGS[: 2 if result.sizes.get("group", 1) > 6 else 1])


def _is_wide(result: xr.Dataset) -> bool:
    return result.sizes.get("biomarker", 1) > WIDE


def _has_follow_up(result: xr.Dataset) -> bool:
    return bool(pd.notna(result.variables["horizon_used"].values).any())


def _estimates(result: xr.Dataset) -> Iterator[Block]:
    result = without_pairs(result)
    latest, name = _at_last_horizon(result), wording.measure(result)
    screen = _is_wide(result) and "c_p_adjusted" in result and provenance(result).ties == "half"
    for part in _parts(latest) if screen else []:
        yield Picture(f"Every marker for {wording.setting(part)}.", "volcano", part)
    # A heat map repeats the forests, so it is drawn only where they are too many to compare.
    several = len(_by_outcome(latest)) > 2 or (screen and dims_of(latest, ["outcome"]))
    if several:
        yield Picture(f"{name} of each marker for each outcome.", "heatmap", latest)
    for part in [] if screen and several else _by_outcome(latest):
        caption = f"{name} for {wording.setting(part)}. The dashed line is chance."
        yield Picture(caption, "forest", part)
    if dims_of(result, ["horizon"]):
        for part in filter(_has_follow_up, _by_outcome(result)):
            caption = f"{name} over horizons for {wording.setting(part, SETTINGS[:2])}."
            yield Picture(f"{caption} Intervals are pointwise.", "horizons", part)
    table = tables.RANKS if "rank" in result else tables.MARKERS
    yield table.of_leaders(result, "c")


def concordance(result: xr.Dataset) -> Iterator[Block]:
    yield from map(headline, _parts(_at_last_horizon(result)))
    yield explain_measure(result)
    yield from _estimates(result)


def _leading_pair(part: xr.Dataset) -> tuple[str, str] | None:
    """The marker with the highest C, and the best of those that it was tested against."""
    return first_pair(leading_pairs(part, 3)) if Grid(part, "biomarker").present().any() else None


def _pairs(result: xr.Dataset) -> Iterator[Block]:
    name, parts = wording.measure(result), _parts(_at_last_horizon(result))
    grid = Grid(result, *SETTINGS, *PAIR)
    if (distinct := grid.distinct(*PAIR)).sum() > 1:
        yield wording.count_significant(result, grid["p_adjusted"][distinct])
    for part in parts:
        where = wording.setting(part)
        if only_pair(part):
            yield pair_sentence(part)
            yield Picture(f"The difference in {name} for {where}.", "pair", part)
        elif len(dims_of(part, PAIR)) == 2:
            caption = f"Differences in {name} for {where}, row minus column."
            top = _DRAWN_OF_A_SCREEN if _is_wide(part) else WIDE
            yield Picture(caption, "pairs", part, top=top)
        elif first_pair(part):
            yield Picture(f"Differences in {name} for {where}.", "differences", part)
    for part in _parts(result, SETTINGS[:2]):
        timed = dims_of(part, ["horizon"]) and _has_follow_up(part)
        if timed and (leaders := _leading_pair(_at_last_horizon(part))):
            caption = "The difference between the two leading markers, over horizons."
            yield Picture(caption, "horizons", part, *leaders)
        few_named = min(part.sizes.get(dim, 1) for dim in PAIR) <= 3
        most = _LISTED_MARKERS if few_named else _PAIRED_MARKERS
        frame = tables.PAIRS.printed(shown := leading_pairs(part, most))
        frame.attrs["caption"] += f": {wording.setting(part, SETTINGS[:2])}"
        if say_if_cut(frame, shown, part, most) and part["delta"].size <= 2 * _MOST_PAIRS:
            frame.attrs["make_whole"] = partial(tables.PAIRS.printed, part)
        if len(frame):
            yield frame


def compare(result: xr.Dataset) -> Iterator[Block]:
    yield from concordance(result)
    yield from _pairs(result)


def compare_beside(result: xr.Dataset, other: xr.Dataset) -> Iterator[Block] | None:
    """The pairs alone, where a ranking of the same estimates says which marker is best."""
    same = analysis_of(other) == "rank" and all(
        name in result and name in other and result[name].equals(other[name])
        for name in ("c", "c_low")
    )
    return _pairs(result) if same and wording.subgroup(result) == wording.subgroup(other) else None


def rank(result: xr.Dataset) -> Iterator[Block]:
    yield from map(headline, _parts(_at_last_horizon(result)))
    yield explain_measure(result)
    if dims_of(result, SETTINGS):  # The finding says it all for a single outcome.
        yield tables.WINNERS.printed(result)
    yield from _estimates(result)


def contrast(result: xr.Dataset) -> Iterator[Block]:
    across = str(provenance(result).across)
    sides = (across, f"versus_{across}")
    grid = Grid(result, *SETTINGS, "biomarker", sides[1])
    if (distinct := grid.distinct(*sides)).any():
        yield wording.count_significant(result, grid["p_adjusted"][distinct])
        caption = f"Each marker's difference in {wording.measure(result)} between {across}s."
        others = [dim for dim in SETTINGS[:2] if dim != across]
        for part in _parts(_at_last_horizon(result), others):
            if Grid(part, *SETTINGS, "biomarker", sides[1]).distinct(*sides).any():
                yield Picture(caption, "differences", part)
        yield tables.CONTRASTS.of_leaders(result, "delta")
    yield from _estimates(result)


def covariance(result: xr.Dataset) -> Iterator[Block]:
    caption = f"Covariance of the estimates of {wording.measure(result)}."
    yield Picture(f"{caption} {horizon_note(result)}".strip(), "covariance", result)
    if result["covariance"].size <= _MOST_COVARIANCES:
        yield tables.COVARIANCES.printed(result)
    else:
        yield f"The matrix has {result['covariance'].size:,} entries, too many to list here."


def diagnostics(result: xr.Dataset) -> Iterator[Block]:
    yield tables.FOLLOW_UP.printed(result)
    if "censoring_c" in result:
        yield censoring_finding(result)
        yield CENSORING_TESTS.printed(result)
    made = provenance(result)
    for part in _parts(_at_last_horizon(result), SETTINGS[:2]):
        where, timed = wording.setting(part), follow_up.timed_outcomes(part)
        if timed and _has_follow_up(part) and tidy.with_points(part)["curve"].size:
            yield Picture(f"The censoring curve for {where}.", "censoring", part)
        if (timed and made.method == "ipcw") or made.weights or made.survey:
            yield Picture(f"The largest event weights for {where}.", "weights", part)
