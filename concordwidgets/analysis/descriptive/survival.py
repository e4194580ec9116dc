"""`survival`: how each outcome goes in the groups of a marker, an arm or any other column."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis import time_axis
from concordwidgets.analysis.checks import check_level
from concordwidgets.analysis.descriptive import classes
from concordwidgets.analysis.descriptive.bands import (
    Column,
    describe_bands,
    read_columns,
    split_subjects,
)
from concordwidgets.analysis.descriptive.curves import Curves, Distributions
from concordwidgets.analysis.descriptive.markers import numbers_by_marker
from concordwidgets.analysis.descriptive.result import (
    Found,
    estimate_names,
    measure_sizes,
    stack_parts,
)
from concordwidgets.analysis.descriptive.sample import Described
from concordwidgets.analysis.imputation.completed import (
    completed_datasets,
    observed_data,
    recorded_imputation,
)
from concordwidgets.analysis.imputation.unimputed import keeps_unimputed
from concordwidgets.analysis.provenance import Provenance, add_stamp, as_json
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import as_entered
from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.inference.wald import Scale
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, track_steps
from concordwidgets.runtime.threads import in_threads, serial_blas

GRAY, FINE_GRAY, CAUSE_SPECIFIC = "Gray's test", "Fine-Gray test", "cause-specific log-rank"
MOST_DETAILED = 30  # columns, past which a panel is a screen
_SCALES = {"probability": Scale.LOG_LOG, "mean": Scale.IDENTITY, "share": Scale.WILSON}
_DETAILS = [
    *("median_time", "median_time_low", "median_time_high"),
    *estimate_names("ratio"),
    *estimate_names("competing_ratio"),
]
_DIMS = {
    **dict.fromkeys(["p", "start", "note"], ()),
    **dict.fromkeys(["label", "n", "events", "competing", *by_group.SPREAD], ("band",)),
    **dict.fromkeys(estimate_names("mean"), ("band",)),
    **dict.fromkeys(estimate_names("share"), ("band", "category")),
    **dict.fromkeys([*estimate_names("probability"), "at_risk"], ("band", "tick")),
    **dict.fromkeys(["curve", "curve_low", "curve_high"], ("band", "point")),
}
_COORDS = {"shows": (), "time": ("tick",), "curve_time": ("point",), "category_name": ("category",)}


@dataclass(frozen=True, kw_only=True)
class SurvivalProvenance(Provenance):
    groups: int = 3  # into which a marker was cut, unless it had cuts of its own
    cuts: Mapping[str, Any] | None = as_json(None)
    delayed_entry: Sequence[str] = as_json()  # the outcomes that have it
    # What compared curves of cumulative incidence. Earlier results have the cause-specific test.
    incidence_test: str = CAUSE_SPECIFIC
    times: bool | None = None  # whether they were asked for
    categories: Sequence[str] = as_json()  # the columns that needed no cutting


@records_subjects("by")
@keeps_unimputed
def survival(
    data: xr.Dataset,
    *,
    by: Hashable | Sequence[Hashable] | None = None,
    within: Hashable | None = None,
    groups: int = 3,
    cuts: Mapping[Any, Sequence[float]] | Sequence[float] | None = None,
    times: Any = None,
    details: bool | None = None,
    weights: str | None = None,
    cluster: str | Sequence[str] | None = None,
    level: float = 0.95,
    progress: Progress = True,
) -> xr.Dataset:
    """Describe each outcome in the groups of each marker, or of any column such as the arm.

    A time to event gets survival curves, or cumulative incidence where events compete. An
    uncensored outcome gets its distribution. Each uses the subjects who have it and the column.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset` or `impute`. Select the markers and outcomes wanted with `sel`.
    by : name or list of names, optional
        The markers or covariates whose groups get a curve each. By default, every marker.
    within : name, optional
        A marker or covariate in each of whose classes the curves are drawn again, as in
        ``by="arm", within="pgr"``.
    groups : int
        Groups of equal weight for a measurement: 3 for thirds, 4 for quarters. Ties can leave
        fewer. A covariate with up to six values keeps them as its groups.
    cuts : mapping by column, or list if there is one column
        The values at which the second and later groups start. Other columns follow `groups`.
    times : list, or mapping by outcome
        When to give estimates and numbers at risk, such as ``["1 year", "5 years"]``.
    details : bool, optional
        Give median survival and hazard ratios, which take longer than all the rest. By default
        they are given for up to 30 columns.
    weights, cluster, level, progress
        As in `compare`. A survey's design is used without being named.

    Returns
    -------
    xarray.Dataset
        On `biomarker`, which holds the columns of `by`, on `outcome`, and with `within` on `group`:
        the curves' test `p`, uncorrected, and any `note`. On `band` too, which numbers a column's
        groups from the lowest: their `label`, `n` and `events`.

        - For a time: `probability` with its error and limits, and `at_risk`, at each `time`; and
          `curve` with its limits at each `curve_time`. The coordinate `shows` says of what.
        - As details, each with its limits: `median_time`, which is NaN if it was not reached; the
          hazard `ratio` against the first band; and the `competing_ratio` of any competing events.
        - For an uncensored outcome: `mean` with its error and limits; `p10`, `q1`, `median`, `q3`
          and `p90`; and for grades the `share` of each `category_name`.

    Notes
    -----
    Curves are the estimates of Kaplan and Meier, or of Aalen and Johansen, with pointwise intervals
    on the log(-log) scale from each subject's influence. They are read on a regular grid, so that
    they hold nobody's own time. With delayed entry they begin at `start`, when every group has ten
    at risk, and describe those who are free of the event then.

    Survival is compared by the log-rank test, and cumulative incidence by Gray's test. Under
    weights, clusters or a survey, that becomes a Wald test in Fine and Gray's model. Cumulative
    incidence with delayed entry gets no test.

    References
    ----------
    Kaplan and Meier (1958), JASA 53, 457-481. Aalen and Johansen (1978), Scandinavian Journal of
    Statistics 5, 141-150. Binder (1992), Biometrika 79, 139-147. Gray (1988), Annals of
    Statistics 16, 1141-1154.

    Examples
    --------
    >>> curves = cw.survival(cw.examples.gbsg(), by="hormon", within="pgr", cuts={"pgr": [20]})
    >>> cw.plots.survival(curves)
    """
    classes.check_groups(groups)
    check_level(level)
    observed, splits = layout.validate(observed_data(data)), as_list(within)
    names = pd.Index(as_list(by) or observed.get_index("biomarker"), dtype=object).unique()
    if len(splits) > 1 or set(splits) & set(names):
        raise InputError(
            "Curves are drawn within the classes of one column, which gives no curves itself.",
            Remedy("name the curves' own column", "by", 'by="arm", within="pgr"'),
        )
    # Groups that were imputed together would look alike in how another column acts in them.
    apart = (
        [x for x in (*splits, *names) if x in layout.covariate_names(observed)] if splits else []
    )
    datasets = completed_datasets(data, by=apart[:1], design=weights, classes=cluster)
    given = numbers_by_marker(cuts, names.append(pd.Index(splits, dtype=object)), "cuts")
    present = ~np.isnan(observed.variables["response"].values).all(axis=1)
    sample = Described(observed, present, weights=weights, cluster=cluster)
    details = len(names) <= MOST_DETAILED if details is None else details
    outcomes = [
        Curves(observed, k, sample.present, asked, level, details)
        if observed["kind"].values[k] == layout.TIME_TO_EVENT
        else Distributions(observed, k, level)
        for k, asked in enumerate(time_axis.asked_times(times, observed))
    ]
    panels: dict[str, list[np.ndarray] | None] = {"": None}
    categories = []
    for name in splits:
        (column,) = read_columns(observed, datasets, [name], given)
        panels = split_subjects(column, sample, groups, given.get(name))
        categories += [str(name)] if isinstance(column.observed, pd.Categorical) else []
    check_memory(
        64 * len(names) * len(outcomes) * len(panels) * groups * time_axis.POINTS,
        f"The curves of {len(names):,} markers",
        Remedy("choose fewer markers", "biomarkers", "data.sel(biomarker=[...])"),
    )

    def describe_column(column: Column) -> tuple[Column, list[Found]]:
        sampling, own_cuts = sample.sampling(column.name), given.get(column.name)
        return column, [
            describe_bands(column, outcome, inside, sampling, groups, own_cuts)
            for outcome, inside in product(outcomes, panels.values())
        ]

    found, columns = [], read_columns(observed, datasets, as_list(by) and names, given)
    with track_steps(progress, "Curves", len(names)) as tick, serial_blas():
        for column, parts in in_threads(describe_column, columns, worthwhile=len(present) > 10_000):
            categories += [str(column.name)] if isinstance(column.observed, pd.Categorical) else []
            found += parts
            tick(1)

    entries = zip(observed["outcome"].values, layout.entry_times(observed), strict=True)
    design = sample.sampling()
    made = SurvivalProvenance(
        analysis="survival",
        level=level,
        by=[as_entered(name) for name in splits],
        groups=int(groups),
        cuts={str(name): each for name, each in given.items()} or None,
        categories=categories,
        times=True if times is not None else None,
        delayed_entry=[str(name) for name, entry in entries if entry is not None],
        incidence_test=FINE_GRAY if design.clustered or design.weight is not None else GRAY,
        scales=_SCALES | ({"ratio": Scale.LOG, "competing_ratio": Scale.LOG} if details else {}),
        imputation=recorded_imputation(data),
        **sample.recorded,
    )
    labels = {"biomarker": names if as_list(by) else observed.variables["biomarker"]}
    labels |= {"outcome": observed.variables["outcome"]}
    labels |= {"group": pd.Index(panels, dtype=object)} if splits else {}
    return _assemble(observed, made, labels, found, [each.coords for each in outcomes])


def _assemble(
    data: xr.Dataset,
    made: SurvivalProvenance,
    labels: dict[str, Any],
    found: list[Found],
    by_outcome: list[Found],
) -> xr.Dataset:
    dims = dict(_DIMS)
    if "ratio" in (made.scales or {}):
        dims |= dict.fromkeys(_DETAILS, ("band",))
    if made.imputation:
        dims |= {f"{name}_fmi": dims[name] for name in made.scales or ()}
    sizes = measure_sizes(found, dims)
    for dim, size in measure_sizes(by_outcome, _COORDS).items():
        sizes[dim] = max(sizes[dim], size)
    variables = stack_parts(found, {dim: len(each) for dim, each in labels.items()}, dims, sizes)
    coords = labels | {
        x: data.variables[x] for x in layout.OUTCOME_COORDINATES if x in data.variables
    }
    coords |= {dim: np.arange(1, size + 1) for dim, size in sizes.items()}
    coords |= stack_parts(by_outcome, {"outcome": len(by_outcome)}, _COORDS, sizes)
    return add_stamp(xr.Dataset(variables, coords, made.attrs()), like="note")
