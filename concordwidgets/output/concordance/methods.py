"""The methods of the concordance analyses, written from the options that a result records."""

import json
from collections.abc import Iterator
from itertools import chain

import numpy as np
import xarray as xr

from concordwidgets.data.layout import TIME_TO_EVENT
from concordwidgets.output import wording
from concordwidgets.output.formats import listing, percent, plain
from concordwidgets.output.results import SETTINGS, Grid, Result, labels_of, listed

Sentences = Iterator[str]


def _timed_outcomes(result: Result) -> list[str]:
    kinds = labels_of(result, "kind") if "kind" in result.coords else TIME_TO_EVENT
    outcomes = labels_of(result, "outcome")
    return outcomes[np.broadcast_to(kinds == TIME_TO_EVENT, outcomes.shape)].tolist()


def _estimator(result: Result) -> Sentences:
    timed = _timed_outcomes(result)
    opening = "Each marker's discrimination was measured by the concordance index C"
    if not timed:
        yield (
            f"{opening}: the probability that, of two subjects with different outcomes, the marker "
            "puts them in the right order (Harrell et al. 1982)."
        )
    elif result.attrs["method"] == "harrell":
        yield f"{opening}, with no weighting for censoring (Harrell et al. 1982)."
    else:
        yield (
            f"{opening}, with pairs of subjects weighted by the inverse of their Kaplan-Meier "
            "probability of remaining uncensored (Uno et al. 2011; Liu et al. 2012)."
        )
    if timed and (others := [o for o in labels_of(result, "outcome") if o not in timed]):
        yield f"No censoring applied to {listing(others)}."
    half = result.attrs["ties"] == "half"
    yield f"Pairs tied on the marker counted {'one half' if half else 'as discordant'}."
    if "detection_limits" in result.attrs:
        yield (
            "Any value beyond a detection limit was taken as an interval, and as tied with the "
            "values that it overlapped."
        )


def _direction(result: Result) -> Sentences:
    automatic = "taken from the data, as the sign that gave a C of at least 0.5"
    if "directions_from" in result.attrs:
        automatic += f" in {result.attrs['directions_from']}"
    automatic += " when half of the ties were credited" * (result.attrs["ties"] == "strict")
    automatic += " in all groups together" * ("by" in result.attrs)
    automatic += " at the longest horizon" * wording.by_horizon(result)
    automatic += ", which slightly favours uninformative markers"
    if result.attrs["direction"] == "declared":
        yield "The direction of each marker was declared, not taken from the data."
    elif result.attrs["direction"] == "auto":
        yield f"The direction of each marker for each outcome was {automatic}."
    else:
        yield f"Directions were declared for {_declared(result)}; the rest were {automatic}."


def _declared(result: Result) -> str:
    if not isinstance(result, xr.Dataset):
        return "some markers"
    grid = Grid(result, "biomarker", *SETTINGS)
    declared = (grid["direction_declared"] == 1).reshape(grid.sizes["biomarker"], -1)
    names = [
        name if row.all() else f"{name} (on some outcomes)"
        for name, row in zip(grid.labels["biomarker"], declared, strict=True)
        if row.any()
    ]
    return listing(names) or "some markers"


def _times(horizon: object) -> str:
    times = np.atleast_1d(np.asarray(horizon, float))
    return listing(plain(time) if np.isfinite(time) else "the end of follow-up" for time in times)


def _follow_up(result: Result) -> Sentences:
    timed = _timed_outcomes(result)
    if not timed:
        return
    horizon = json.loads(str(result.attrs.get("horizon", "null")))
    if isinstance(horizon, dict):
        horizon = {o: horizon[str(o)] for o in timed if horizon.get(str(o)) not in (None, np.inf)}
    if horizon and isinstance(horizon, dict):
        limits = listing(f"{_times(time)} for {o}" for o, time in horizon.items())
        rest = "; other outcomes used all follow-up" * (len(horizon) < len(timed))
        yield f"Events counted up to a horizon of {limits}{rest}."
    elif isinstance(horizon, list):
        yield f"C was estimated with events counted up to each of the horizons {_times(horizon)}."
    elif horizon not in (None, np.inf, {}):
        yield f"Events counted up to a horizon of {_times(horizon)}."
    elif "censoring_by" not in result.attrs:
        yield "No horizon was set, so C describes the outcome as far as follow-up reached."

    estimands = dict(zip(labels_of(result, "outcome"), labels_of(result, "estimand"), strict=True))
    if specific := listing(o for o in timed if "cause-specific" in estimands[o]):
        yield (
            f"For {specific}, every other status counted as censored, so C is cause-specific with "
            "respect to any other kind of event."
        )
    if competing := listing(o for o in timed if "competing" in estimands[o]):
        yield (
            f"For {competing}, subjects with a competing event stayed comparable with those who "
            "had the event later (Wolbers et al. 2014)."
        )


def _design(result: Result) -> Sentences:
    if names := listing(listed(result, "censoring_by")):
        yield (
            f"Censoring was allowed to depend on {names}, with a curve for each group "
            "(Gerds et al. 2013), and the horizon went no further than the last time at which "
            "every group had five subjects at risk."
        )
    if names := listing(listed(result, "strata")):
        yield f"Subjects were compared only within strata of {names}."
    if names := listing(listed(result, "weights")):
        yield f"Subjects were weighted by the sampling weights in {names}."
    if names := listing(listed(result, "by")):
        yield f"The analysis was done within each group of {names}, in the same directions."


def _variance(result: Result) -> Sentences:
    variance = result.attrs["variance"]
    weighted = result.attrs["method"] == "ipcw" and _timed_outcomes(result)
    text = "Standard errors came from each subject's influence on C"
    if weighted and variance == "fixed_weights":
        text += ", with the censoring weights taken as known"
    elif weighted:
        text += ", including that on the censoring weights"
    if names := listing(listed(result, "cluster")):
        text += f", summed within the {result.attrs['clusters']:,} clusters defined by {names}"
    if variance == "jackknife":
        yield (
            f"{text}. They had a jackknife correction for small samples, and were referred to "
            "Student's t with degrees of freedom from the effective number of "
            f"{'clusters' if names else 'events'}."
        )
        if {"weights", "censoring_by"} & result.attrs.keys():
            yield "These were lowered where a few heavy weights carried most of a variance."
    else:
        yield f"{text}, and were referred to the normal distribution."


def _intervals(result: Result) -> Sentences:
    level = percent(result.attrs["level"])
    yield f"The {level} confidence intervals for C were formed on the logit scale."


def _missing(result: Result) -> Sentences:
    if result.attrs.get("missing") == "complete":
        yield "Only subjects with every marker were used."
    else:
        yield "Each marker's C used all subjects who had that marker and the outcome."


def _paired(result: Result) -> Sentences:
    yield "Markers were compared by a two-sided paired test of the difference (Liu et al. 2012)."
    if result.attrs["missing"] == "pairwise":
        yield (
            "Each difference used the subjects who had both markers, so with missing values it "
            "can differ from the difference of the two markers' own values of C."
        )
    elif result.attrs["missing"] == "available":
        yield (
            "Each difference was that of the two markers' own values of C, which assumes that "
            "values were missing completely at random."
        )


def _ranking(result: xr.Dataset) -> Sentences:
    level = percent(result.attrs["level"])
    yield (
        f"For each outcome{' and group' * ('by' in result.attrs)}, a marker stayed in the best set "
        "unless a one-sided comparison with the best showed another to be better (Hsu 1984), so "
        f"that the set holds the truly best marker with {level} confidence. Limits for the ranks "
        f"came from simultaneous {level} intervals for all differences, and the largest statistic "
        "tested whether any markers differed."
    )
    if any("Bonferroni" in str(note) for note in result["rank_note"].values.flat):
        yield "With so many markers, the critical values were Bonferroni's, which are conservative."
    else:
        draws = wording.draws(result)
        yield f"Critical values came from the max-T method (Hothorn et al. 2008; {draws})."
    yield (
        "The highest C was corrected for selection by repeatedly picking the winner on one "
        "Gaussian perturbation of the estimates and scoring it on an independent one."
    )


def _contrast(result: Result) -> Sentences:
    yield (
        f"Each marker's C was compared between {result.attrs['across']}s by a two-sided test that "
        "used the joint covariance of the estimates."
    )
    if result.attrs["across"] == "group" and _timed_outcomes(result):
        yield "In every group, follow-up ended at the last time that all groups reached."


def _diagnostics(result: Result) -> Sentences:
    yield (
        "The concordance analysis was checked by the Kaplan-Meier curve of the censoring times, "
        "the largest event weights, and the effective number of events: the number of equally "
        "weighted events that would carry as much information."
    )


def _estimate(result: Result) -> Sentences:
    for part in (_estimator, _direction, _follow_up, _design, _missing):
        yield from part(result)


def concordance(result: Result) -> Sentences:
    return chain(_estimate(result), _variance(result), _intervals(result))


def compare(result: Result) -> Sentences:
    return chain(concordance(result), _paired(result), wording.correction_methods(result))


def rank(result: xr.Dataset) -> Sentences:
    return chain(concordance(result), _paired(result), _ranking(result))


def contrast(result: Result) -> Sentences:
    return chain(concordance(result), _contrast(result), wording.correction_methods(result))


def covariance(result: Result) -> Sentences:
    yield from _estimate(result)
    yield "The joint covariance of the estimates came from each subject's influence on them."


def diagnostics(result: Result) -> Sentences:
    return chain(_diagnostics(result), _follow_up(result), _design(result))
