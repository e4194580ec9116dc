"""Tables and words for power and sample size."""

import json
from collections.abc import Iterator

import pandas as pd
import xarray as xr

from concordwidgets.data.layout import UNCENSORED
from concordwidgets.output import formats, journal, wording
from concordwidgets.output.presentation import Block, Picture, Presentation, Table
from concordwidgets.output.results import Grid, listed

_DESIGNS = {
    "strata": "strata of",
    "cluster": "clusters defined by",
    "weights": "the sampling weights in",
    "censoring_by": "censoring that could depend on",
}


def has_events(result: xr.Dataset) -> bool:
    """A score has none, and the count for a yes/no outcome would be read as that of its cases."""
    return result.attrs.get("kind") != UNCENSORED


def plan(result: xr.Dataset) -> pd.DataFrame:
    """One row, for the planned study."""
    row = {name: result[name].item() for name in ("n", "events", "delta", "power")}
    if not has_events(result):
        del row["events"]
    return pd.DataFrame([row | {name: result.attrs[name] for name in ("alpha", "comparisons")}])


def curve(result: xr.Dataset) -> pd.DataFrame:
    """A row for each size on the power curve."""
    frame = Grid(result, "curve_n").frame(["curve_power"])
    return frame.rename(columns={"curve_n": "n", "curve_power": "power"})


def _chance(power: float) -> str:
    return ">99.9" if power > 0.999 else f"{100 * power:.1f}"


def _test(result: xr.Dataset) -> str:
    alpha, tests = result.attrs["alpha"], result.attrs["comparisons"]
    shared = f", divided equally among {tests:,} tests" if tests > 1 else ""
    return f"a two-sided significance level of {alpha:g}{shared}"


def journal_power(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Either table."""
    columns = {"Subjects": journal.each(formats.count, tidy["n"])}
    if "events" in tidy:
        columns["Expected events"] = journal.each(formats.count, tidy["events"])
    columns["Power (%)"] = journal.each(_chance, tidy["power"])
    difference = formats.number(abs(float(result["delta"])), digits)
    caption = f"Power to detect a difference in C of {difference}"
    return journal.assemble(tidy, columns, caption, [f"At {_test(result)}."])


def finding(result: xr.Dataset) -> str:
    """The plan in one sentence."""
    events = f" and about {float(result['events']):,.0f} events" * has_events(result)
    return (
        f"With {int(result['n']):,} subjects{events}, the "
        f"power is {_chance(float(result['power']))}% to detect a difference in C of "
        f"{abs(float(result['delta'])):.3f}, at {_test(result)}."
    )


def sentences(result: xr.Dataset) -> Iterator[str]:
    """The methods."""
    attrs = result.attrs
    estimator = {
        "harrell": "Harrell's C (Harrell et al. 1982)",
        "ipcw": "the censoring-weighted C (Uno et al. 2011)",
    }[attrs["method"] if has_events(result) else "harrell"]
    yield (
        f"Power was calculated for the paired test (Liu et al. 2012) of the difference in "
        f"{estimator}, with the markers' directions known in advance."
    )
    if attrs["basis"] == "assumed":
        assumed = formats.listing(map(formats.plain, json.loads(attrs["c"])))
        yield (
            f"It came from simulated studies (seed {attrs['seed']}) in which the markers had a "
            f"true C of {assumed} and a Spearman correlation of {attrs['correlation']:.2f}, and "
            f"{formats.percent(attrs['censored'])} of times were censored."
        )
    else:
        yield (
            f"It scaled the standard error ({attrs['pilot_se']:.3g}) from a pilot comparison of "
            f"{attrs['biomarker']} with {attrs['versus']} on {attrs['outcome']} in "
            f"{attrs['pilot_n']:,} subjects, where the difference was {attrs['pilot_delta']:.3f}."
        )
        if design := formats.listing(_pilot_design(result)):
            yield f"The pilot and the planned analysis have {design}."
    if "target_power" in attrs:
        target = formats.percent(attrs["target_power"])
        yield f"The number of subjects is the smallest that gave a power of {target}."
    yield finding(result)


def _pilot_design(result: xr.Dataset) -> Iterator[str]:
    attrs = result.attrs
    if "group" in attrs:
        yield f"only subjects with {wording.group_name(result, attrs['group'])}"
    if "pilot_horizon" in attrs:
        yield f"a horizon of {formats.plain(attrs['pilot_horizon'])}"
    for option, words in _DESIGNS.items():
        if names := formats.listing(listed(result, option)):
            yield f"{words} {names}"
    if attrs.get("ties") == "strict":
        yield "marker ties counted as discordant"


def section(result: xr.Dataset) -> Iterator[Block]:
    """What a report shows."""
    yield finding(result)
    yield POWER.tables["plan"].printed(result)
    yield Picture("Power against the number of subjects.", "power", result)


POWER = Presentation(
    heading="Power and sample size",
    tables={"plan": Table(plan, journal_power), "curve": Table(curve, journal_power)},
    sentence=finding,
    methods=sentences,
    section=section,
)
