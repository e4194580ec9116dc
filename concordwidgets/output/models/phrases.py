"""The phrases and footnotes that the results of models have in common."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, LOGISTIC
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.output import designs, follow_up, formats, wording
from concordwidgets.output.concordance import phrases
from concordwidgets.output.journal import TextColumns, counts, horizon_note, intervals, numbers
from concordwidgets.output.results import SETTINGS, labels_of

EFFECTS = {COX: "hazard ratio", LOGISTIC: "odds ratio", LEAST_SQUARES: "slope"}
PESSIMISTIC = (
    "Folds train on fewer subjects than the final model, so the cross-validated gain and its "
    "interval err on the low side."
)


def base(result: xr.Dataset) -> str:
    """List the base, such as "age, sex and edema". Without a base model it is empty."""
    return formats.listing(ModelProvenance.of(result).base, 30)


def describe_success(result: xr.Dataset) -> str:
    """Say what a useful marker did, such as "added to age and sex"."""
    return f"added to {base(result)}" if base(result) else "predicted the outcome"


def is_cut(result: xr.Dataset) -> bool:
    """Whether a horizon that the user gave has cut the follow-up of any of the result's models."""
    asked = (follow_up.asked_for(result, name) for name in follow_up.timed_outcomes(result))
    is_given = any(each not in (None, np.inf, "auto") for each in asked)
    return is_given and ModelProvenance.of(result).follow_up == "horizon"


def basis(result: xr.Dataset) -> dict[str, str]:
    return {"Base model": base(result) or "none", **phrases.basis(result)}


def models(result: xr.Dataset) -> list[str]:
    """The kinds of model among the result's outcomes."""
    return list(dict.fromkeys(labels_of(result, "model").tolist()))


def effect(result: xr.Dataset, but: str = "") -> str:
    """Name the effect of each kind of model `but` one, such as "hazard ratio or slope"."""
    cause = {COX: "cause-specific "} if designs.has_competing_events(result) else {}
    return " or ".join(cause.get(x, "") + EFFECTS[x] for x in models(result) if x != but)


def subjects(row: Any) -> str:
    """Count the subjects, such as "418 subjects with 161 events"."""
    events = "" if row["model"] == LEAST_SQUARES else f" with {formats.count(row['events'])} events"
    return f"{formats.count(row['n'])} subjects{events}"


def count_pairs(gain: float) -> str:
    """Say what a gain in C or in the AUC means."""
    pairs = 100 * gain
    more = f"{pairs:.0f}" if pairs >= 1.5 else f"only about {pairs:.1g}"
    return f"{more} more of every 100 pairs in the right order"


def describe_discrimination(result: xr.Dataset, ranked: str) -> str:
    """Write the methods' sentences on the measure, of the values by which subjects are `ranked`."""
    estimand = ModelProvenance.of(result).estimand
    estimator = phrases.estimator(result)
    sources = f" ({'; '.join(estimand.sources)})" if estimand.weighted in estimator else ""
    return (
        f"Discrimination was that of {ranked}: {estimator}{sources}. The {estimand.name} is the "
        "share of pairs of subjects that are put in the right order, where chance gives one half."
    )


def follow_up_note(result: xr.Dataset) -> str:
    """Give the horizon, and say whether the events and the fit stop there too."""
    if not (note := horizon_note(result)):
        return ""
    span = "up to that horizon" if is_cut(result) else "of all follow-up"
    return f"{note} Events and coefficients are those {span}."


def count_columns(tidy: pd.DataFrame) -> TextColumns:
    columns = {"n": counts(tidy["n"])}
    if (has_events := tidy["model"] != LEAST_SQUARES).any():
        columns["Events"] = counts(tidy["events"].where(has_events))
    return columns


def gain_columns(tidy: pd.DataFrame, result: xr.Dataset, digits: int, larger: str) -> TextColumns:
    """The base's C, the larger model's, and the gain."""
    name, confidence = wording.measure(result), wording.confidence(result)
    c = {f"{name} {larger}": numbers(tidy["c"], digits)}
    if "c_low" in tidy:
        c = {f"{name} {larger} ({confidence})": intervals(tidy, "c", digits)}
    return {
        f"Base {name}": numbers(tidy["base_c"], digits),
        **c,
        f"Gain ({confidence})": intervals(tidy, "gain", digits),
    }


def where(part: xr.Dataset) -> str:
    """Name the setting of a model that no horizon has cut, such as "death, sex = f"."""
    return wording.setting(part, SETTINGS[:2])
