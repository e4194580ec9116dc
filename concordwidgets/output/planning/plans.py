"""Tables and words for power and sample size."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from concordwidgets.analysis.planning.provenance import PowerProvenance
from concordwidgets.data.layout import UNCENSORED
from concordwidgets.output import designs, formats, journal, wording
from concordwidgets.output.labels import label_of
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import Grid, choose


def has_events(result: xr.Dataset) -> bool:
    """A score has none, and the count for a yes/no outcome would be read as that of its cases."""
    return PowerProvenance.of(result).kind != UNCENSORED and bool(result["events"].notnull())


def plan(result: xr.Dataset) -> pd.DataFrame:
    """One row, for the planned study."""
    made = PowerProvenance.of(result)
    row = {name: result[name].item() for name in ("n", "events", "delta", "power")}
    if not has_events(result):
        del row["events"]
    return pd.DataFrame([row | {"alpha": made.alpha, "comparisons": made.comparisons}])


def curve(result: xr.Dataset) -> pd.DataFrame:
    """A row for each size on the power curve."""
    frame = Grid(result, "curve_n").frame(["curve_power"])
    return frame.rename(columns={"curve_n": "n", "curve_power": "power"})


def _chance(power: float) -> str:
    return ">99.9" if power > 0.999 else f"{100 * power:.1f}"


def _level(made: PowerProvenance) -> str:
    shared = f", divided equally among {made.comparisons:,} tests" if made.comparisons > 1 else ""
    return f"a two-sided significance level of {made.alpha:g}{shared}"


def difference(result: xr.Dataset, digits: int = 3) -> str:
    """Such as "a difference in C of 0.050"."""
    size = formats.number(abs(float(result["delta"])), digits)
    return f"a difference in {wording.measure(result)} of {size}"


def journal_power(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Either table."""
    columns = {"Subjects": journal.counts(tidy["n"])}
    if "events" in tidy:
        columns["Expected events"] = journal.counts(tidy["events"])
    columns["Power (%)"] = journal.each(_chance, tidy["power"])
    footnotes = [f"At {_level(PowerProvenance.of(result))}.", _assumptions(result)]
    return journal.assemble(
        tidy, columns, f"Power to detect {difference(result, digits)}", footnotes
    )


def _estimator(made: PowerProvenance) -> tuple[str, str]:
    """Its name, and the work to cite."""
    estimand = made.estimand
    if estimand.at_a_time:
        return f"the {estimand.name}", estimand.sources[0]
    if made.kind == UNCENSORED or made.delayed_entry or made.method == "harrell":
        return estimand.unweighted, estimand.unweighted_source
    return f"the censoring-weighted {estimand.name}", estimand.sources[0]


def planned_horizon(made: PowerProvenance) -> str:
    """Such as "up to 5 years"; empty for an uncensored outcome."""
    if made.kind == UNCENSORED:
        return ""
    if made.pilot_horizon is not None:
        time = formats.time(made.pilot_horizon, made.time_unit or "")
        return f"at {time}" if made.estimand.at_a_time else f"up to {time}"
    if made.basis == "pilot" or made.horizon is None:
        return "over all follow-up"
    if made.horizon != "auto":
        return f"up to {formats.plain_number(made.horizon)} times the median time to event"
    return "up to the default horizon" if made.method == "ipcw" else "over all follow-up"


def _design(result: xr.Dataset) -> str:
    """Empty for independent, unweighted subjects."""
    made, parts = PowerProvenance.of(result), []
    if made.group is not None:
        parts.append(f"only subjects with {wording.group_name(result, made.group)}")
    design = designs.brief(replace(made, by=()))
    parts += [design] if design != designs.brief(PowerProvenance(analysis="power")) else []
    parts += ["delayed entry"] if made.delayed_entry else []
    parts += ["marker ties counted as discordant"] if made.ties == "strict" else []
    return "; ".join(parts)


def _assumptions(result: xr.Dataset) -> str:
    made = PowerProvenance.of(result)
    if made.basis == "assumed":
        both = formats.listing(map(formats.plain_number, made.c))
        return (
            f"This assumes that the markers have a C of {both} and a Spearman correlation of "
            f"{made.correlation:.2f}, and that {formats.percent(made.censored or 0)} of times are "
            "censored."
        )
    facts = [f"the difference was {made.pilot_delta:.3f}"]
    if made.c:
        first, second = map(formats.number, made.c)
        facts = [f"{wording.measure(result)} was {first} and {second}"]
    if made.pilot_correlation is not None:
        facts.append(f"the two estimates had a correlation of {made.pilot_correlation:.2f}")
    if made.censored is not None:
        by_then = " by the horizon" if made.pilot_horizon is not None else ""
        facts.append(f"{made.censored:.0%} of subjects had no observed event{by_then}")
    design = f" ({words})" if (words := _design(result)) else ""
    names = made.biomarker, made.versus, made.outcome
    first, second, outcome = (label_of(result, name) for name in names)
    return (
        f"This rests on a pilot of {first} and {second} for {outcome} in "
        f"{made.pilot_n:,} subjects{wording.subgroup(result)}{design}, in which "
        f"{formats.listing(facts)}."
    )


def finding(result: xr.Dataset, **labels: Any) -> str:
    """The plan, with all that a reader needs to check it."""
    made = PowerProvenance.of(choose(result, **labels))
    events = f" and about {float(result['events']):,.0f} events" if has_events(result) else ""
    test = f"a paired test of {_estimator(made)[0]} {planned_horizon(made)}".strip()
    return (
        f"With {int(result['n']):,} subjects{events}, {test} has "
        f"{_chance(float(result['power']))}% power to detect {difference(result)}, at "
        f"{_level(made)}. {_assumptions(result)}"
    )


def sentences(result: xr.Dataset) -> Iterator[str]:
    """The methods."""
    made = PowerProvenance.of(result)
    yield (
        "Power was calculated for the paired test (Liu et al. 2012) of the difference in "
        "{} ({}), with the markers' directions known in advance.".format(*_estimator(made))
    )
    if made.basis == "assumed":
        yield (
            f"It came from simulated studies (seed {made.seed}) with normal markers, log-normal "
            "times and uniform censoring. The difference is the one that they estimate, as far as "
            "follow-up and the horizon reach."
        )
    else:
        yield f"It scaled the pilot's standard error ({made.pilot_se:.3g}) to the planned size."
        if planned_horizon(made):
            yield "The planned analysis fixes its horizon in advance, at the pilot's."
        if made.cluster or made.survey:
            yield "The planned study's clusters are of the same size as the pilot's."
    if made.target_power is not None:
        target = formats.percent(made.target_power)
        yield f"The number of subjects is the smallest that gave a power of {target}."
    yield finding(result)


def basis(result: xr.Dataset) -> dict[str, str]:
    made = PowerProvenance.of(result)
    return {
        "Estimator": _estimator(made)[0],
        "Horizon": planned_horizon(made),
        "Design": _design(result),
    }


def section(result: xr.Dataset) -> Iterator[Block]:
    """What a report shows."""
    yield finding(result)
    yield POWER.tables["plan"].printed(result)
    yield Picture("Power against the number of subjects.", "power", result)


POWER = Presentation(
    heading="Power and sample size",
    tables={"plan": TableForms(plan, journal_power), "curve": TableForms(curve, journal_power)},
    basis=basis,
    sentence=finding,
    methods=sentences,
    section=section,
)
