"""The tables of predicted risks against outcomes, which `validate` and `combine` share."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.models.risk_variables import with_base, with_errors
from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.journal import (
    TextColumns,
    assemble,
    blank_if_missing,
    counts,
    intervals,
    numbers,
)
from concordwidgets.output.labels import label_of
from concordwidgets.output.models import phrases
from concordwidgets.output.presentation import Block, Picture, TableForms
from concordwidgets.output.results import SETTINGS, Grid, analysis_of, dims_of, slices, with_limits

PATIENTS = 1000  # Decisions are counted for so many.
MODEL, BASE, NO_BASE = "Model", "Base model", "No predictors"
EXPECTED = "Expected: the mean prediction. Observed: what came true, allowing for any censoring."
MOST_PANELS = 6  # of groups, in a figure of a report


def rows_with(
    result: xr.Dataset, columns: Iterable[str], dim: str | None = None, having: str = "note"
) -> pd.DataFrame:
    """Give a row for each setting, and each label of `dim`, at which there is a `having`.

    A result that an earlier version saved lacks some variables, and their columns are NaN.
    """
    columns, dims = list(columns), [*SETTINGS, *filter(None, [dim])]
    if dim and having not in result:
        return pd.DataFrame(columns=["outcome", dim, *columns], dtype=float)
    grid = Grid(result, *dims)
    frame = grid.frame(grid.kept(columns), grid.present(having))
    return frame.reindex(columns=[*grid.labels, *columns])


def has(result: xr.Dataset, name: str) -> bool:
    """Say whether the variable has a value anywhere in the result."""
    return name in result and bool(result[name].notnull().any())


def is_held_out(result: xr.Dataset) -> bool:
    """Say whether the risks come from cross-validation, and not from another cohort."""
    return analysis_of(result) == "combine"


def model_names(result: xr.Dataset) -> tuple[str, str]:
    """Name the risks and those that they are compared with, for a column's head or a legend."""
    base = BASE if ModelProvenance.of(result).base else NO_BASE
    return _list_given_risks(result, "risk_column") or MODEL, _list_given_risks(
        result, "base_risk_column"
    ) or base


def _list_given_risks(result: xr.Dataset, variable: str) -> str:
    """List the columns of given risks, of which each horizon has its own."""
    names = dict.fromkeys(result[variable].values.ravel().tolist() if variable in result else [])
    return formats.listing(label_of(result, x) for x in names if isinstance(x, str) and x)


def within_a_head(name: str) -> str:
    """Our own names lose their capital after the first word of a head; the user's stay."""
    return name.lower() if name in (MODEL, BASE, NO_BASE) else name


def by_when(part: xr.Dataset) -> str:
    """Give the time of a setting's risks, such as " by 5 years"; nothing if they have none."""
    horizon = np.fmax.reduce(part["risk_horizon"].values, axis=None)
    return f" by {follow_up.time(part, horizon)}" if np.isfinite(horizon) else ""


def risk_note(result: xr.Dataset) -> str:
    """Write the footnote that says by when the risks are."""
    if result.sizes.get("horizon", 1) > 1:
        return "Risks are those by each horizon."
    parts = slices(result, ["outcome"])
    timed = [f"{part['outcome'].item()}{by_when(part)}" for part in parts if by_when(part)]
    return f"Risks are those of {formats.listing(timed)}." if timed else ""


def percent(share: float) -> str:
    """Write a threshold or a cut, such as "7.5%"."""
    return formats.percent(round(share, 10))


def class_label(low: float, high: float) -> str:
    """Name a class of risk, such as "10% to <30%"."""
    if low == 0:
        return "All" if high == 1 else f"<{percent(high)}"
    return f"≥{percent(low)}" if high == 1 else f"{percent(low)} to <{percent(high)}"


def error_name(result: xr.Dataset) -> str:
    """Name the Brier score, which for a measured outcome is the mean squared error."""
    return "Mean squared error" if phrases.models(result) == [LEAST_SQUARES] else "Brier score"


def without_empty(columns: TextColumns) -> TextColumns:
    return {head: cells for head, cells in columns.items() if set(cells) != {formats.MISSING}}


def brier_columns(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> TextColumns:
    """Print the Brier scores of the model, of its base and of no model."""
    error = error_name(result)
    return {
        error: numbers(tidy["brier"], digits),
        f"{error}, base": numbers(tidy["base_brier"], digits),
        f"{error}, no model": numbers(tidy["brier_null"], digits),
    }


def _tidy_decisions(result: xr.Dataset) -> pd.DataFrame:
    estimates = with_errors(*with_base("net_benefit"), "net_benefit_gain", "gain_over_all")
    columns = [*estimates, "treat_all", *with_base("cases_treated", "controls_treated")]
    return rows_with(result, columns, "threshold", "net_benefit")


def _journal_decisions(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """At each threshold there is a row for treating everyone, for the base and for the model."""
    confidence, (model, base) = wording.confidence(result), model_names(result)
    cases = tidy["treat_all"] * (1 - tidy["threshold"]) + tidy["threshold"]
    everyone = tidy.assign(all_cases_treated=cases, all_controls_treated=1 - cases)
    everyone = everyone.rename(columns={"treat_all": "all_net_benefit"})
    own = ["cases_treated", "controls_treated", *with_limits("net_benefit")]
    ways = [
        ("Treat all", "all_", "gain_over_all"),
        (base, "base_", "net_benefit_gain"),
        (model, "", ""),
    ]
    parts = []
    for way, prefix, gain in ways:
        part = everyone.reindex(columns=[*(prefix + name for name in own), *with_limits(gain)])
        part = part.set_axis([*own, *with_limits("gain")], axis=1).assign(way=way)
        parts.append(tidy.filter([*SETTINGS, "threshold"]).join(part))
    rows = pd.concat(parts).sort_index(kind="stable").dropna(subset="net_benefit")
    columns = {
        "Threshold": [percent(each) for each in rows["threshold"]],
        "Decided by": rows["way"].tolist(),
        "Cases treated": counts(PATIENTS * rows["cases_treated"]),
        "Treated needlessly": counts(PATIENTS * rows["controls_treated"]),
        f"Net benefit ({confidence})": intervals(rows, "net_benefit", digits),
        f"Gain of {within_a_head(model)} ({confidence})": blank_if_missing(
            intervals(rows, "gain", digits)
        ),
    }
    footnotes = [
        f"Patients are counted for each {PATIENTS:,}. The net benefit at a threshold p is the "
        "share who are treated cases, less p/(1 − p) times the share who are treated needlessly; "
        "that of treating nobody is 0. The gain is over that row's way of deciding, and has no "
        "interval where no decision differs.",
        risk_note(result),
    ]
    source = "held-out" if is_held_out(result) else "predicted"
    return assemble(rows, columns, f"Treating from thresholds of the {source} risk", footnotes)


def _name_description(prefix: str) -> list[str]:
    names = ("n", "events", "predicted", *with_limits("observed", se=True))
    return [f"{prefix}_{name}" for name in names]


def _observed_columns(
    tidy: pd.DataFrame, result: xr.Dataset, prefix: str, digits: int
) -> TextColumns:
    observed = intervals(tidy, f"{prefix}_observed", digits)
    columns = {
        "n": counts(tidy[f"{prefix}_n"]),
        "Events": counts(tidy[f"{prefix}_events"]),
        "Expected": numbers(tidy[f"{prefix}_predicted"], digits),
        f"Observed ({wording.confidence(result)})": observed,
    }
    return without_empty(columns)


def _tidy_groups(result: xr.Dataset) -> pd.DataFrame:
    return rows_with(result, _name_description("group"), "risk_group", "group_n")


def _journal_groups(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {"Predicted group": counts(tidy["risk_group"])}
    columns |= _observed_columns(tidy, result, "group", digits)
    kind = "Apparent calibration" if is_held_out(result) else "Calibration"
    caption = f"{kind} in groups of predicted value, from the lowest"
    return assemble(tidy, columns, caption, [EXPECTED, risk_note(result)])


def _tidy_classes(result: xr.Dataset) -> pd.DataFrame:
    columns = ["class_from", "class_to", *_name_description("class")]
    return rows_with(result, columns, "risk_class", "class_from")


def _journal_classes(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {"Predicted risk": list(map(class_label, tidy["class_from"], tidy["class_to"]))}
    columns |= _observed_columns(tidy, result, "class", digits)
    footnotes = [EXPECTED, risk_note(result)]
    if tidy["class_n"].isna().any():
        footnotes.append("A class of fewer than five subjects is not described.")
    source = "held-out" if is_held_out(result) else "predicted"
    return assemble(tidy, columns, f"The outcome in classes of the {source} risk", footnotes)


DECISIONS = TableForms(_tidy_decisions, _journal_decisions)
GROUPS = TableForms(_tidy_groups, _journal_groups)
CLASSES = TableForms(_tidy_classes, _journal_classes)


def risk_exhibits(result: xr.Dataset) -> Iterator[Block]:
    """Give a report's figures and tables of calibration, decisions and classes of risk."""
    confidence = wording.confidence(result)
    source = "held-out" if is_held_out(result) else "predicted"
    calibration = "Apparent calibration" if is_held_out(result) else "Calibration"
    captions = {
        ("calibration", "group_n"): (
            f"{calibration}: observed against predicted, with {confidence}. The dashed diagonal "
            "is perfect calibration."
        ),
        ("decision_curve", "decision_curve"): (
            f"Decision curves: the net benefit of treating from each threshold of the {source} "
            "risk. The highest curve is the best way to decide."
        ),
        ("risk_classes", "class_curve"): (
            f"The outcome over time in classes of the {source} risk, with {confidence}. Diamonds "
            "mark what was predicted."
        ),
    }
    for (plot, variable), caption in captions.items():
        for part in slices(result, ["outcome", "horizon"]):
            if has(part, variable) and part.sizes.get("group", 1) <= MOST_PANELS:
                yield Picture(f"{caption} {_name_setting(part)}", plot, part)
    tables = [DECISIONS, CLASSES] if ModelProvenance.of(result).thresholds else [CLASSES]
    if not dims_of(result, ["group", "horizon"]):
        tables.append(GROUPS)
    for forms in tables:
        if len(frame := forms.printed(result)):
            frame.attrs["caption"] += _in_cohort(result)
            frame.attrs["supplementary"] = forms is GROUPS  # The figure shows the same groups.
            yield frame


def _in_cohort(result: xr.Dataset) -> str:
    if is_held_out(result):
        return ", in the development cohort"
    return f", in {result.attrs.get('cohort') or 'the validation cohort'}"


def _name_setting(part: xr.Dataset) -> str:
    return f"Outcome: {part['outcome'].item()}{by_when(part)}{_in_cohort(part)}."
