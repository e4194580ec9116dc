"""The open pair's two figures as live charts. Each takes the arguments of the exported figure."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import to_hex

from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.concordance import phrases
from concordwidgets.output.concordance.plots.follow_up import spaced_places, still_followed
from concordwidgets.output.concordance.plots.one_pair import PairValues, is_long_tailed
from concordwidgets.output.concordance.sentence import one_pair
from concordwidgets.output.drawing import style
from concordwidgets.output.labels import label_of
from concordwidgets.output.names import shorten_names
from concordwidgets.output.results import Grid, choose
from concordwidgets.widgets.parts.charts import Axis, Chart
from concordwidgets.widgets.tabs.pairs import steps

_MOST_COLOURS = 5
_CROWDING = 1.3  # A chart has room for fewer ticks than the exported figure.
_DARKEST, _LIGHTEST = 0.25, 0.95  # of the colour map, whose ends would vanish in one theme


def draw_values(data: xr.Dataset, first: Any, second: Any, outcome: Any, **options: Any) -> str:
    """The two markers against each other, as `cw.plots.scatter` draws them."""
    pair = PairValues.of(data, first, second, outcome, **options)
    x, y = (
        Axis(name, values, log=is_long_tailed(values))
        for name, values in zip(pair.names, (pair.x, pair.y), strict=True)
    )
    chart = Chart(steps.VALUES, pair.title + wording.subgroup(data), x, y)
    radius = round(float(np.clip(55 / np.sqrt(len(pair.x) or 1), 1.2, 2.8)), 1)
    for label, colour, shape, members in pair.fates or _colour_by_response(pair.response):
        chart.add_dots(pair.x[members], pair.y[members], colour, shape, radius, label)
    if pair.limited.any():
        limited = pair.x[pair.limited], pair.y[pair.limited]
        chart.add_dots(*limited, None, radius=radius + 0.5, label="At a limit")
    return chart.html()


def _colour_by_response(response: Any) -> Iterator[tuple[str, str, str, np.ndarray]]:
    """A colour for each of a few grades, or else for each fifth of a score."""
    classes, distinct = pd.factorize(response, sort=True)
    if len(distinct) > _MOST_COLOURS:
        cuts = np.quantile(response, np.arange(1, _MOST_COLOURS) / _MOST_COLOURS)
        classes, distinct = pd.factorize(np.searchsorted(cuts, response), sort=True)
    for place, shade in enumerate(np.linspace(_DARKEST, _LIGHTEST, len(distinct))):
        members = classes == place
        ends = dict.fromkeys(
            map(formats.plain_number, (response[members].min(), response[members].max()))
        )
        yield " to ".join(ends), to_hex(colormaps["viridis"](shade)), "o", members


def draw_horizons(result: xr.Dataset, first: Any, second: Any, **at: Any) -> str:
    """Their difference at each horizon, as `cw.plots.horizons` draws it."""
    chosen = choose(result, **at)
    pair = Grid(one_pair(chosen, first, second), "horizon")
    times = np.fmin(pair.labels["horizon"], pair["horizon_used"])
    times[np.isinf(times)] = np.nan
    label, scale = follow_up.scaled_axis(chosen, times, "Horizon")
    ticks = spaced_places(times, _CROWDING * (np.fmax.reduce(times) - np.fmin.reduce(times)))
    delta, low, high = (pair[name] for name in ("delta", "delta_low", "delta_high"))

    x = Axis(label, times / scale, ticks=[float(f"{t:.4g}") for t in times[ticks] / scale])
    y = Axis(phrases.difference_label(result), np.r_[0, delta, low, high])
    names = [label_of(result, name) for name in (first, second)]
    where = [label_of(result, at["outcome"]), wording.setting(chosen, ["group"])]
    title = ", ".join(filter(None, [" minus ".join(names), *where])) + wording.subgroup(result)
    chart = Chart(steps.HORIZONS, title, x, y)
    chart.add_level(0)
    chart.add_curve(times / scale, delta, low, high, style.BLUE)

    own = Grid(choose(chosen, biomarker=[first, second]), "biomarker", "horizon")
    counts = still_followed(own, times)[:, ticks]
    if np.array_equal(counts[0], counts[1], equal_nan=True):
        chart.add_counts("At risk", counts[0])
    else:
        for name, row in zip(shorten_names(names), counts, strict=True):
            chart.add_counts(f"At risk, with {name}", row)
    return chart.html()
