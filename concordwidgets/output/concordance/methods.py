"""The methods of the concordance analyses, written from the options that a result records."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import xarray as xr

from concordwidgets.output import designs, follow_up, wording
from concordwidgets.output.formats import listing, percent
from concordwidgets.output.results import SETTINGS, Grid, labels_of, provenance, slices

Sentences = Iterator[str]

_FIRST_SIMULATED = 1000  # markers, past which results that do not say so took Bonferroni's values


def _timed_slices(result: xr.Dataset) -> dict[str, xr.Dataset]:
    """The slice of each outcome that is a time to an event."""
    parts = filter(follow_up.timed_outcomes, slices(result, ["outcome"]))
    return {str(labels_of(part, "outcome")[0]): part for part in parts}


def _has_censoring_weights(result: xr.Dataset) -> bool:
    """Whether any outcome's pairs have censoring weights."""
    made = provenance(result)
    return made.method == "ipcw" and bool(set(_timed_slices(result)) - set(made.delayed_entry))


def _estimator(result: xr.Dataset) -> Sentences:
    made, timed = provenance(result), _timed_slices(result)
    estimand = made.estimand
    text = f"Each marker's discrimination was measured by {estimand.in_full}"
    text += estimand.of_times if timed else estimand.of_scores
    sources = estimand.unweighted_source
    if _has_censoring_weights(result):
        sources = "; ".join(estimand.sources)
        text += (
            ", with pairs of subjects weighted by the inverse of their Kaplan-Meier probability of "
            "remaining uncensored"
        )
    elif timed:
        text += ", with no weighting for censoring"
    yield f"{text} ({sources})." if sources else f"{text}."
    if timed and (others := [o for o in labels_of(result, "outcome") if str(o) not in timed]):
        yield f"No censoring applied to {listing(others)}."
    if delayed := listing(outcome for outcome in timed if outcome in made.delayed_entry):
        yield (
            f"For {delayed}, entry was delayed: a subject was compared with another's event only "
            "if under observation by then, and such pairs had no censoring weights."
        )
    tied = "one half" if made.ties == "half" else "as discordant"
    yield f"Pairs tied on the marker counted {tied}."
    if made.detection_limits:
        yield (
            "Any value beyond a detection limit was taken as an interval, and as tied with the "
            "values that it overlapped."
        )


def _direction(result: xr.Dataset) -> Sentences:
    made = provenance(result)
    automatic = f"taken from the data, as the sign that gave {made.estimand.a_name} of at least 0.5"
    if made.directions_from:
        automatic += f" in {made.directions_from}"
    if made.ties == "strict":
        automatic += " when half of the ties were credited"
    if made.by and not made.directions_from:
        automatic += " in all groups together"
    if wording.by_horizon(result) and not made.directions_from:
        automatic += " at the longest horizon"
    automatic += ", which slightly favours uninformative markers"
    if made.direction == "declared":
        yield "The direction of each marker was declared, not taken from the data."
    elif made.direction == "auto":
        yield f"The direction of each marker for each outcome was {automatic}."
    else:
        yield f"Directions were declared for {_name_declared(result)}; the rest were {automatic}."


def _name_declared(result: xr.Dataset) -> str:
    if "direction_declared" not in result:
        return "some markers"
    grid = Grid(result, "biomarker", *SETTINGS)
    flags = grid["direction_declared"].reshape(grid.sizes["biomarker"], -1)
    names = [
        f"{name} (on some outcomes)" if (row == 0).any() else name
        for name, row in zip(grid.labels["biomarker"], flags, strict=True)
        if (row == 1).any()
    ]
    return listing(names) or "some markers"


def follow_up_methods(result: xr.Dataset) -> Sentences:
    made, timed, name = provenance(result), _timed_slices(result), wording.measure(result)
    if not timed:
        return
    reaches = {outcome: follow_up.horizons(part, named=False) for outcome, part in timed.items()}
    each = [f"{reach} for {outcome}" for outcome, reach in reaches.items()]
    where = "; ".join(each) if made.by or wording.by_horizon(result) else listing(each)
    if len(set(reaches.values())) == 1:
        where = next(iter(reaches.values()))
    at_a_time = made.estimand.at_a_time
    yield f"The {name} was estimated {where}." if at_a_time else f"Events counted {where}."

    asked = {outcome: follow_up.asked_for(result, outcome) for outcome in timed}
    ruled = [o for o in timed if asked[o] == "auto" and o not in made.delayed_entry]
    if ruled and _has_censoring_weights(result) and not at_a_time:
        which = "" if len(ruled) == len(timed) else f" for {listing(ruled)}"
        yield (
            "Late events get censoring weights without bound, so the horizon"
            f"{which} was set by a fixed rule "
            "that does not look at the markers: the last event time at which the effective number "
            "of events was at least 95% of its maximum."
        )
        if "horizon_cut" in result.data_vars and not (result["horizon_cut"] == 1).any():
            yield "The rule for the horizon cut no event here."
    elif all(each in (None, np.inf, "auto") for each in asked.values()) and not made.censoring_by:
        yield f"No horizon was set, so {name} describes the outcome as far as follow-up reached."

    if specific := listing(o for o in timed if designs.is_cause_specific(timed[o])):
        yield (
            f"For {specific}, every other status counted as censored, so the estimate is "
            "cause-specific with respect to any other kind of event."
        )
    if competing := listing(o for o in timed if designs.has_competing_events(timed[o])):
        yield f"For {competing}, subjects with a competing event {made.estimand.competing}."


def _adjustment(result: xr.Dataset) -> Sentences:
    if names := listing(provenance(result).adjust, 30):
        yield (
            f"Estimates were adjusted for {names}: a regression model of each outcome on these "
            "gave every subject a score, the scores were cut into classes of about equal size that "
            "kept equal scores together, and only subjects in the same class were compared. The "
            "classes were taken as fixed. A marker that only echoes the covariates then has a "
            "value of about 0.5. Subjects who lacked a covariate were left out."
        )


def _variance(result: xr.Dataset) -> Sentences:
    made = provenance(result)
    text = "Standard errors came from each subject's influence on the estimate"
    if _has_censoring_weights(result) and made.variance == "fixed_weights":
        text += ", with the censoring weights taken as known"
    elif _has_censoring_weights(result):
        text += ", including that on the censoring weights"
    if made.cluster:
        count = f"{made.clusters:,} " if made.clusters else ""
        text += f", summed within the {count}clusters defined by {listing(made.cluster)}"
    if made.survey:
        yield f"{text}."
    elif made.variance == "jackknife":
        yield (
            f"{text}. They had a jackknife correction for small samples, and were referred to "
            "Student's t with degrees of freedom from the effective number of "
            f"{'clusters' if made.cluster else 'events'}."
        )
        if made.weights or made.censoring_by:
            yield "Degrees of freedom were lowered where a few heavy weights dominated."
    else:
        yield f"{text}, and were referred to the normal distribution."
    yield f"Each marker's {percent(made.level)} confidence interval was formed on the logit scale."


def _describe_screening(result: xr.Dataset) -> Sentences:
    if corrected := wording.correction(wording.against_chance(result)):
        source = wording.SOURCES[str(provenance(result).c_correction)]
        yield f"Each marker was also tested against 0.5, with {corrected} ({source})."


def _describe_missing_values(result: xr.Dataset) -> Sentences:
    if provenance(result).missing == "complete":
        yield "Only subjects with every marker were used."
    else:
        others = "other " if provenance(result).adjust else ""
        yield f"Each marker's estimate used all {others}subjects who had it and the outcome."


def _describe_paired_test(result: xr.Dataset) -> Sentences:
    yield "Markers were compared by a two-sided paired test of the difference (Liu et al. 2012)."
    missing = provenance(result).missing
    if missing == "pairwise":
        yield (
            "Each difference used the subjects who had both markers, so with missing values it "
            "can differ from the difference of the two markers' own estimates."
        )
    elif missing == "available":
        yield (
            "Each difference was that of the two markers' own estimates, which assumes that "
            "values were missing completely at random."
        )


def _describe_ranking(result: xr.Dataset) -> Sentences:
    made, name = provenance(result), wording.measure(result)
    level = percent(made.level)
    yield (
        f"For each outcome{' and group' if made.by else ''}, a marker stayed in the best set "
        "unless a one-sided comparison with the best showed another to be better (Hsu 1984), so "
        f"that the set holds the truly best marker with {level} confidence. Limits for the ranks "
        f"came from simultaneous {level} intervals for all differences."
    )
    conservative = made.conservative
    if made.markers:
        yield (
            "Whether any markers differed was tested by comparing each with the panel's mean "
            f"{name}, and taking the largest of these statistics."
        )
    else:  # The first release recorded neither fact, and had another global test.
        yield "The largest of their statistics tested whether any markers differed."
        markers = max(result.sizes.get("biomarker", 1), float(result["rank_high"].max()))
        conservative = markers > _FIRST_SIMULATED
    if conservative:
        yield "With so many markers, the critical values were Bonferroni's, which are conservative."
    else:
        draws = wording.draws(result)
        yield f"Critical values came from the max-T method (Hothorn et al. 2008; {draws})."
    yield (
        f"The highest {name} was corrected for selection by repeatedly picking the winner on one "
        "Gaussian perturbation of the estimates and scoring it on an independent one."
    )


def _estimate(result: xr.Dataset) -> Sentences:
    yield from chain(_estimator(result), _direction(result), follow_up_methods(result))
    yield from chain(
        designs.sentences(provenance(result)), _adjustment(result), _describe_missing_values(result)
    )


def concordance(result: xr.Dataset) -> Sentences:
    return chain(_estimate(result), _variance(result), _describe_screening(result))


def compare(result: xr.Dataset) -> Sentences:
    return chain(
        concordance(result), _describe_paired_test(result), wording.correction_methods(result)
    )


def rank(result: xr.Dataset) -> Sentences:
    return chain(concordance(result), _describe_paired_test(result), _describe_ranking(result))


def contrast(result: xr.Dataset) -> Sentences:
    yield from concordance(result)
    across = provenance(result).across
    yield (
        f"Each marker's {wording.measure(result)} was compared between {across}s by a two-sided "
        "test that used the joint covariance of the estimates."
    )
    if across == "group" and _timed_slices(result) and not follow_up.at_a_time(result):
        yield "In every group, follow-up ended by the earliest of the tested groups' horizons."
    yield from wording.correction_methods(result)


def covariance(result: xr.Dataset) -> Sentences:
    yield from _estimate(follow_up.rows_only(result))
    if columns := follow_up.of_columns(result):
        yield f"The second estimate of each pair had another horizon: {columns}."
    clusters = provenance(result).cluster
    summed = f", summed within clusters of {listing(clusters)}" if clusters else ""
    source = f"each subject's influence on them{summed}"
    yield f"The joint covariance of the estimates came from {source}."


def diagnostics(result: xr.Dataset) -> Sentences:
    yield (
        "The analysis was checked by the Kaplan-Meier curve of the censoring times, the largest "
        "event weights, and the effective number of events: the number of equally weighted events "
        "that would carry as much information."
    )
    if "censoring_c" in result:
        yield (
            "Whether censoring depended on a marker was tested by that marker's concordance with "
            "the time to censoring (Harrell et al. 1982), with Holm's correction (Holm 1979)."
        )
    yield from chain(follow_up_methods(result), designs.sentences(provenance(result)))
