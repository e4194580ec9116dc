"""The flow of subjects from the file to any result, as a table and in a finding."""

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.subjects import MARKER_DIMS, OUTCOME_DIMS, Flow, read_flow
from concordwidgets.output import formats, journal
from concordwidgets.output.formats import listing
from concordwidgets.output.presentation import TableForms
from concordwidgets.output.results import labels_of

WORTH_SAYING = 0.1  # the share of subjects left out, past which a finding says so

# Each step's column in a journal table, and what a sentence says of those who fail it.
_BEFORE = {"not_read": "Left out on reading", "outside_subgroup": "Outside the subgroup"}
_DROPPED = {
    "without_weight": ("No weight", "had no weight"),
    "without_outcome": ("No outcome", "lacked the outcome"),
    "without_covariate": ("Lacking a covariate", "lacked {covariates}"),
    "without_marker": ("Lacking the marker", "lacked the marker"),
    "beyond_limit": ("Beyond a limit", "had a value beyond a limit"),
    "other": ("Other", "could not be used"),
}


def count_steps(result: xr.Dataset) -> pd.DataFrame:
    """A row for each outcome and marker: `in_file` less each step's count is `analysed`."""
    flow = read_flow(result)
    if flow is None:
        raise ValueError(
            "This result has no record of its subjects: it was saved by an earlier version, joined "
            "from several, or made without data. Run the analysis again."
        )
    by_marker = MARKER_DIMS if flow.each_marker else ()
    dims = [dim for dim in (*OUTCOME_DIMS, *by_marker) if dim in result.coords]
    names = {dim: labels_of(result, dim) for dim in dims}
    if not set(dims) & set(OUTCOME_DIMS):
        names = {"outcome": np.array(list(flow.by_outcome), object), **names}
    rows = pd.MultiIndex.from_product(list(names.values()), names=list(names)).to_frame(index=False)
    outcomes = rows.iloc[:, 0].astype(str)
    lost = np.array([flow.by_outcome[name] for name in outcomes]).T
    steps = rows.assign(
        in_file=flow.in_file,
        not_read=sum(flow.not_read.values()),
        outside_subgroup=flow.outside_subgroup,
        without_weight=flow.without_weight,
        without_outcome=lost[0],
        without_covariate=lost[1],
        without_marker=_count_without_marker(flow, rows),
    )
    remaining = flow.in_file - steps.loc[:, "not_read":].sum(axis=1)
    taken = _total(result, "n", names).fillna(remaining)
    # A regression may take a subject with a value beyond a limit, and give it no weight.
    used = _total(result, "n_used", names)
    analysed = used.where(used > 0, taken)
    if "imputation" in result.attrs and "band" in result.dims:
        # A group's size is a rounded mean over the imputations, so the sizes need not add up.
        groups = result.sizes["band"] * result.sizes.get("group", 1)
        analysed = taken = taken.mask((taken - remaining).abs() <= groups / 2, remaining)
    steps["beyond_limit"] = taken - analysed
    steps["other"] = remaining - taken
    if flow.without_marker is None:
        steps["without_marker"], steps["other"] = steps["other"], 0
    steps = steps.assign(analysed=analysed, not_joined=flow.not_joined)
    return steps.astype(dict.fromkeys(steps.columns[len(names) :], int))


def _count_without_marker(flow: Flow, rows: pd.DataFrame) -> list[int]:
    if not flow.without_marker or rows.shape[1] < 2:
        return [0] * len(rows)
    place = {outcome: k for k, outcome in enumerate(flow.by_outcome)}
    nobody = [0] * len(place)
    pairs = rows.astype(str).itertuples(index=False, name=None)
    return [flow.without_marker.get(marker, nobody)[place[outcome]] for outcome, marker in pairs]


def _total(result: xr.Dataset, name: str, labels: dict[str, np.ndarray]) -> pd.Series:
    """A count of subjects for each row of the table: over all groups, in the fullest fit."""
    sizes = {dim: len(each) for dim, each in labels.items()}
    if name not in result.data_vars or "row" in result.dims:
        return pd.Series(np.nan, range(int(np.prod(list(sizes.values())))))
    counts = result.variables[name].astype(float)
    shared_out = [dim for dim in counts.dims if dim in ("group", "band")]
    others = tuple(k for k, dim in enumerate(counts.dims) if dim not in (*sizes, *shared_out))
    kept = [dim for k, dim in enumerate(counts.dims) if k not in others]
    counts = xr.Variable(kept, np.fmax.reduce(counts.values, axis=others))
    counts = counts.sum(shared_out, min_count=1) if shared_out else counts
    return pd.Series(counts.set_dims(sizes).transpose(*sizes).values.ravel())


def print_steps(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The steps that anyone failed. Markers with the same counts share a row."""
    flow, counted = read_flow(result), list(tidy.loc[:, "in_file":].columns)
    assert flow
    outcome, *marker = tidy.columns[: -len(counted)]
    if marker:
        markers = tidy[marker[0]].nunique()

        def name_markers(names: pd.Series) -> str:
            return "Every marker" if len(names) == markers > 1 else listing(names, 4)

        alike = tidy.groupby([outcome, *counted], sort=False)[marker[0]].agg(name_markers)
        tidy = alike.reset_index()[tidy.columns]
    heads = _BEFORE | {step: head for step, (head, _) in _DROPPED.items()}
    columns = {"In the file": journal.counts(tidy["in_file"])}
    columns |= {
        head: journal.counts(tidy[step]) for step, head in heads.items() if tidy[step].any()
    }
    columns["Analysed"] = journal.counts(tidy["analysed"])

    notes = ["A subject who was left out counts under the first reason that applies."]
    if flow.not_read:
        reasons = listing(f"{count:,} {reason}" for reason, count in flow.not_read.items())
        notes.append(f"Left out on reading: {reasons}.")
    if flow.not_joined:
        notes.append(
            f"Not joined: {flow.not_joined:,} in the file had no row of assays, and so lack those "
            "markers."
        )
    if flow.unmatched_samples:
        notes.append(f"Assays of {flow.unmatched_samples:,} ids belonged to no subject.")
    if tidy["without_covariate"].any():
        notes.append(f"Covariates with missing values: {listing(flow.covariates)}.")
    if tidy["other"].any():
        notes.append(
            "Other: in a group that is not shown or is too small, in a stratum with nobody to "
            "compare, outside a marker's subsample, or without a result."
        )
    return journal.assemble(tidy, columns, "The flow of subjects", notes)


FLOW = TableForms(count_steps, print_steps)


def loses_subjects(result: xr.Dataset) -> bool:
    """Whether the flow is known, and has anything to show."""
    flow = read_flow(result)
    if flow is None:
        return False
    steps = count_steps(result)
    return bool((steps["analysed"] < steps["in_file"]).any() or flow.not_joined)


def say_who_was_left_out(result: xr.Dataset) -> str:
    """How many subjects the analysis dropped, and why; empty unless that is over a tenth."""
    flow = read_flow(result)
    if flow is None:
        return ""
    subjects = flow.in_file - sum(flow.not_read.values()) - flow.outside_subgroup
    counts = [
        result.variables[x].values for x in ("n", "n_used", "pair_n") if x in result.data_vars
    ]
    if counts and all((each >= (1 - WORTH_SAYING) * subjects).all() for each in counts):
        return ""  # The usual case needs no table.
    steps = count_steps(result)
    steps = steps[steps["analysed"] > 0]  # Without any result, a note gives the reason.
    if result.sizes.get("group", 1) < flow.groups:  # The counts are of all groups together.
        steps = steps.assign(other=0)
    if _is_one_pair(result) and result["p"].isnull().all():
        return ""
    if _is_one_pair(result) and not flow.groups and len(steps) == 1:
        steps["without_marker"] += steps["analysed"] - int(result["pair_n"].max())
    dropped = steps[list(_DROPPED)].sum(axis=1)
    if steps.empty or dropped.max() <= WORTH_SAYING * subjects:
        return ""

    worst, covariates = steps.loc[dropped.idxmax()], listing(flow.covariates, 4)
    lost = {step: worst[step] for step in _DROPPED if worst[step]}
    phrases = {step: _DROPPED[step][1] for step in lost}
    if _is_one_pair(result) and "without_marker" in phrases:
        phrases["without_marker"] = "lacked one of the two markers"
    why = listing(
        f"{formats.count(count) if len(lost) > 1 else 'they'} "
        + phrases[step].format(covariates=covariates.replace(" and ", " or "))
        for step, count in lost.items()
    )
    how_many = f"{dropped.max():,} of the {subjects:,} subjects ({dropped.max() / subjects:.0%})"
    if dropped.nunique() == 1:
        return f"The analysis left out {how_many}: {why}."
    varying = [key for key in steps.loc[:, :"in_file"].columns[:-1] if steps[key].nunique() > 1]
    where = " and ".join(str(worst[key]) for key in reversed(varying))
    return f"The analysis left out up to {how_many}, for {where}: {why}."


def _is_one_pair(result: xr.Dataset) -> bool:
    pairwise = result.attrs.get("missing") == "pairwise"
    tested = "pair_n" in result and "p" in result
    return pairwise and tested and result.sizes.get("versus", 1) == 1
