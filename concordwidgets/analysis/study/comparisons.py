"""Who is compared with whom: groups, strata and censoring groups, refused if wasteful."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from concordwidgets.analysis.design import classes
from concordwidgets.analysis.study.options import Options
from concordwidgets.data.messages import quote, quote_all
from concordwidgets.engine.concordance.horizon import events_by, last_supported_time
from concordwidgets.engine.concordance.notes import FEWEST_AT_RISK, FEWEST_IN_A_GROUP
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.runtime.errors import InputError, Remedy

MOST_GROUPS, MOST_CENSORING_GROUPS = 500, 50
MOST_LEFT_OUT = 0.25
CUT = Remedy("cut a number into a few classes first", "cuts", "cw.Classes")


@dataclass(frozen=True)
class Comparisons:
    """Arrays by subject, or None where the option was not given."""

    group: np.ndarray | None  # -1 for those who are absent
    group_labels: np.ndarray | None
    stratum: np.ndarray | None
    censoring_group: np.ndarray | None


def comparisons_of(data: xr.Dataset, present: np.ndarray, options: Options) -> Comparisons:
    group = labels = stratum = censoring_group = None
    if options.by:
        if options.cluster and set(options.cluster) <= set(options.by):
            raise InputError(
                f"{quote_all(options.cluster)} cannot name both the clusters and the groups: each "
                "group would be one cluster."
            )
        group, labels = classes(data, present, "by", options.by)
        _check_count(options.by, "groups", len(labels), MOST_GROUPS)
        small = np.bincount(group[present])[group[present]] < FEWEST_IN_A_GROUP
        if small.mean() > MOST_LEFT_OUT:
            raise InputError(
                f"Grouping by {quote_all(options.by)} leaves {small.sum():,} of {len(small):,} "
                f"subjects in groups of fewer than {FEWEST_IN_A_GROUP}, which have no result and "
                "would single out their members.",
                Remedy("choose a column with a few values", "by"),
                CUT,
            )
        group[~present] = -1
    if options.strata:
        stratum = classes(data, present, "strata", options.strata)[0]
    if options.censoring_by:
        censoring_group, names = classes(data, present, "censoring_by", options.censoring_by)
        _check_count(options.censoring_by, "censoring groups", len(names), MOST_CENSORING_GROUPS)
    return Comparisons(group, labels, stratum, censoring_group)


def _check_count(names: Sequence[str], what: str, count: int, most: int) -> None:
    if count > most:
        raise InputError(
            f"{quote_all(names)} makes {count:,} {what}, and the limit is {most}.", CUT
        )


def check_strata(name: object, groups: list[SortedOutcome], options: Options) -> None:
    """Refuse strata that leave many of an outcome's subjects with nobody to be compared with."""
    sizes = np.concatenate([np.bincount(each.stratum[each.weight > 0]) for each in groups])
    if (alone := np.count_nonzero(sizes == 1)) > MOST_LEFT_OUT * sizes.sum():
        raise InputError(
            f"Strata of {quote_all([*options.strata, *options.adjust])} leave {alone:,} of the "
            f"{sizes.sum():,} subjects with {quote(name)} alone, with nobody to be compared with.",
            CUT,
        )


def censoring_refusal(
    data: xr.Dataset, name: object, outcome: SortedOutcome, horizon: float, options: Options
) -> InputError:
    """Explain that censoring groups end the analysis of `outcome` before half of its events."""
    end, position = last_supported_time(outcome, outcome.weight)
    member = np.arange(data.sizes["subject"]) == outcome.subject[position]
    columns = list(dict.fromkeys([*options.by, *options.strata, *options.censoring_by]))
    label = classes(data, member, "censoring_by", columns, named=True)[1][0]
    same = (outcome.stratum == outcome.stratum[position]) & (
        outcome.group == outcome.group[position]
    )
    kept, asked = (events_by(outcome, outcome.weight, time) for time in (end, horizon))
    problem = f"Each censoring group needs {FEWEST_AT_RISK} subjects at risk, and {label}"
    remedies = [Remedy("merge the small groups"), Remedy("use fewer columns", "censoring_by")]
    if not np.isfinite(end):
        return InputError(f"{problem} has only {same.sum()} with {quote(name)}.", *remedies)
    return InputError(
        f"{problem} ({same.sum():,} subjects) runs short first. The analysis of {quote(name)} "
        f"would stop at {quote(end)}, with {kept:,} of its {asked:,} events.",
        *remedies,
        Remedy("accept that end", "horizon", f"horizon={quote(end)}", end),
    )
