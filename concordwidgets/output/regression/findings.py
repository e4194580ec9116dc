"""What a regression found, in a clinician's words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES
from concordwidgets.analysis.regression.result import RegressionProvenance
from concordwidgets.analysis.regression.rows import Shown
from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.formats import capitalise
from concordwidgets.output.labels import label_of, unit_of
from concordwidgets.output.regression import phrases, tidy
from concordwidgets.output.results import (
    BLANKED,
    alpha_of,
    choose,
    group_name,
    labels_of,
    name_class,
    slices,
)

MOST_NAMED = 5
_LARGEST_RATIO_TOLD = 100  # in words; the ratio itself always follows
CLEAR_DEPARTURE = 0.01  # Every term is checked, so a finding mentions only a p-value under this.


def sentence(result: xr.Dataset, **labels: Any) -> str:
    """Give the findings for each outcome. `biomarker=` or `variable=` chooses a variable."""
    for dim in ("biomarker", "variable", "term"):
        result = choose_variables(result, labels.pop(dim, None))
    parts = split_outcomes(choose(result, **labels))
    return " ".join(text for part in parts for text in write_findings(part))


def split_outcomes(result: xr.Dataset) -> list[xr.Dataset]:
    """Give the part for each outcome, but for those that `where` has blanked."""
    if not (parts := [x for x in slices(result, ["outcome"]) if x["note"].notnull().any()]):
        raise ValueError(BLANKED)
    return parts


def choose_variables(result: xr.Dataset, wanted: Any) -> xr.Dataset:
    """Keep these terms, where a variable's name stands for all of its own. None keeps all."""
    if wanted is None:
        return result
    terms, variables = labels_of(result, "term"), labels_of(result, "variable")
    chosen: list[Any] = []
    for name in np.atleast_1d(np.asarray(wanted, object)):
        variable, equals, level = str(name).partition("=")
        if (name := label_of(result, name)) not in (*terms, *variables):
            name = label_of(result, variable) + equals + level
        chosen += terms[variables == name].tolist() or [name]
    return choose(result, term=chosen)


def write_findings(part: xr.Dataset) -> Iterator[str]:
    """Yield the findings for one outcome, from its last fit."""
    rows = tidy.last_fit(tidy.terms(part))
    if rows.empty:
        raise ValueError(BLANKED)
    if "group" in rows and rows["group"].nunique() > 1:
        yield from _compare_groups(part, rows)
    else:
        yield from _describe_effects(part, rows)
    if len(by_subgroup := _of_the_event(tidy.last_fit(tidy.subgroups(part)))):
        yield _compare_subgroups(part, by_subgroup)
    if departures := list(_describe_departures(part, _of_the_event(rows))):
        yield " ".join(departures)


def _of_the_event(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["hazard"] == "event"] if "hazard" in rows else rows


def _open(part: xr.Dataset, rows: pd.DataFrame) -> str:
    """Such as "For death up to 5 years, in the multivariable model,"."""
    setting = " ".join(
        filter(None, [wording.setting(part, ["outcome", "group"]), phrases.name_horizons(part)])
    )
    return f"For {setting}{wording.subgroup(part)}, {phrases.in_fit(part, rows['fit'].iloc[0])},"


def _write_effect(part: xr.Dataset, row: Any, with_p: bool = False) -> str:
    """Such as "1.81 (95% CI 1.60 to 2.05; p < 0.001)"."""
    if np.isnan(row["coefficient"]):
        return "not estimable"
    value, *ends = phrases.write_estimate(row)
    if not ends:
        return value
    test = f"; {formats.p_phrase(row['p'], alpha_of(part))}" if with_p else ""
    return f"{value} ({wording.confidence(part)} {ends[0]} to {ends[1]}{test})"


def _describe_effects(part: xr.Dataset, rows: pd.DataFrame) -> Iterator[str]:
    """Write a paragraph on the first term, and one on the others."""
    own = _of_the_event(rows)
    if own["coefficient"].isna().all():
        yield f"{_open(part, rows)} no term could be estimated. {own['note'].max()}".strip()
        return
    best = _choose_rows(part, own)
    first, *others = best.to_dict("records")
    yield " ".join(filter(None, _describe_first_term(part, rows, first)))
    text = list(_describe_other_terms(part, rows, others, {first["note"]}))
    if "hazard" in rows:
        text += _describe_competing_effects(part, rows, best)
    if missing := [x for x in dict.fromkeys(own["variable"]) if x not in set(best["variable"])]:
        reason = own["note"][own["variable"] == missing[0]].max()
        text.append(f"There is no estimate for {formats.listing(missing, 6)}. {reason}")
    if any(text):
        yield " ".join(filter(None, text))


def _choose_rows(part: xr.Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """Give each variable's row with the smallest p-value, and say what its tests show."""
    words, alpha = phrases.describe_terms(part), alpha_of(part)
    best = rows.dropna(subset="coefficient").sort_values("p", kind="stable")
    best = best.drop_duplicates("variable").sort_index()
    is_curve = np.array([words[term].form == Shown.SPLINE for term in best["term"]])
    # The clearest of several categories counts only if their joint test, where it exists, agrees.
    clear = (best["p"] <= alpha) & (is_curve | ~(best["joint_p"] > alpha))
    return best.assign(clear=clear, only_overall=~clear & (best["joint_p"] <= alpha))


def _say_size(part: xr.Dataset, row: Any) -> str:
    """Such as "the hazard was 35% lower" or "the mean was 3.2 points higher"."""
    way = "higher" if row["coefficient"] > 0 else "lower"
    if row["model"] == LEAST_SQUARES:
        size = f"{phrases.write_estimate(row)[0].lstrip('-')} {unit_of(part, row['outcome'])}"
        return f"the mean was {size.strip()} {way}"
    what = "the hazard was" if row["model"] == COX else "the odds were"
    if abs(row["coefficient"]) > np.log(_LARGEST_RATIO_TOLD):
        return f"{what} far {way}"
    ratio = float(phrases.write_estimate(row)[0])
    if ratio >= 2:
        return f"{what} {ratio:,.{1 if ratio < 10 else 0}f} times as high"
    change = 100 * abs(ratio - 1)
    decimals = formats.decimals_for(min(change, 100 - change), 1)  # so never 0% or 100%
    return f"{what} {change:.{decimals}f}% {way}"


def _name_effect(rows: pd.DataFrame) -> str:
    cause = "cause-specific " if "hazard" in rows else ""
    return cause + phrases.name_effects(rows["model"])


def _describe_first_term(part: xr.Dataset, rows: pd.DataFrame, row: Any) -> Iterator[str]:
    comparison = phrases.describe_terms(part)[row["term"]].in_sentence()
    if row["clear"]:
        yield f"{_open(part, rows)} {_say_size(part, row)} {comparison}."
        comparison = ""
    elif row["only_overall"]:
        p = formats.p_phrase(row["joint_p"], alpha_of(part))
        yield f"{_open(part, rows)} the overall test of {row['variable']} gave {p}."
    elif np.isnan(row["p"]):
        yield f"{_open(part, rows)} {row['variable']} could not be tested."
    else:
        yield f"{_open(part, rows)} {_deny_association(rows, [row['variable']])}"
    what = f"{_name_effect(rows)} {comparison}".strip()
    size = _write_effect(part, row, with_p=True)
    yield f"The {what} was {size}, in {phrases.count_subjects(row)}."
    yield from _describe_first_model(part, row)
    if "hazard" in rows:
        yield from _describe_other_hazards(part, rows, row["term"])
    yield row["note"]


def _describe_other_terms(
    part: xr.Dataset, rows: pd.DataFrame, others: list[Any], said: set[str]
) -> Iterator[str]:
    """Give the size of the clearest effects, and name the variables for which none is shown."""
    words = phrases.describe_terms(part)
    clearest = sorted((row for row in others if row["clear"]), key=lambda row: row["p"])
    named = {row["term"] for row in clearest[: MOST_NAMED - 1]}
    told = [row for row in others if row["term"] in named]
    for k, row in enumerate(told):
        comparison, size = words[row["term"]].in_sentence(), _write_effect(part, row, with_p=True)
        what = "it" if k else f"the {_name_effect(rows)}"
        yield f"{capitalise(comparison)}, {what} was {size}."
    shown = [x for x in others if x["only_overall"] or (x["clear"] and x["term"] not in named)]
    if shown:
        names = formats.listing((row["variable"] for row in shown), 6)
        yield f"The overall test also showed an association with {names}."
    unclear = [x for x in others if not (x["clear"] or x["only_overall"] or np.isnan(x["p"]))]
    if unclear:
        yield capitalise(_deny_association(rows, [row["variable"] for row in unclear]))
    for row in _find_incidence_shifts(part, rows, others) if "hazard" in rows else []:
        yield (
            f"Yet {row['variable']} changed the cumulative incidence. Its {_name_effect(rows)} "
            f"{words[row['term']].in_sentence()} was {_write_effect(part, row)}."
        )
        yield from _describe_other_hazards(part, rows, row["term"])
    yield from dict.fromkeys(row["note"] for row in told if row["note"] not in said)


def _find_incidence_shifts(part: xr.Dataset, rows: pd.DataFrame, others: list[Any]) -> list[Any]:
    """Give those of `others` that change the incidence, though not clearly the event's own rate."""
    shifts = rows["variable"][(rows["hazard"] == "fine_gray") & (rows["joint_p"] <= alpha_of(part))]
    unclear = [x for x in others if not (x["clear"] or x["only_overall"] or np.isnan(x["p"]))]
    return [x for x in unclear if x["variable"] in set(shifts)][:MOST_NAMED]


def _describe_competing_effects(
    part: xr.Dataset, rows: pd.DataFrame, best: pd.DataFrame
) -> Iterator[str]:
    """Give the clear effects on the competing events alone, but for those already told."""
    competing = rows[rows["hazard"] == "competing"].dropna(subset="coefficient")
    if competing.empty:
        return
    first, *others = best.to_dict("records")
    told = [row["term"] for row in (first, *_find_incidence_shifts(part, rows, others))]
    on_the_event = best["variable"][best["clear"] | best["only_overall"]]
    found = _choose_rows(part, competing).sort_values("p", kind="stable")
    found = found[
        found["clear"] & ~found["variable"].isin(on_the_event) & ~found["term"].isin(told)
    ]
    for row in found.head(MOST_NAMED).to_dict("records"):
        comparison = capitalise(phrases.describe_terms(part)[row["term"]].in_sentence())
        size = _write_effect(part, row, with_p=True)
        yield f"{comparison}, the hazard ratio for the competing events was {size}."


def _deny_association(rows: pd.DataFrame, variables: list[Any]) -> str:
    of_what = "of the event's own rate " if "hazard" in rows else ""
    return f"the data do not show an association {of_what}with {_list_alternatives(variables)}."


def _describe_first_model(part: xr.Dataset, row: Any) -> Iterator[str]:
    """Say what a term's effect was before the later of nested models adjusted it."""
    rows = _of_the_event(tidy.terms(part))
    first = rows[rows["term"] == row["term"]].iloc[0]
    if RegressionProvenance.of(part).models and first["fit"] != row["fit"]:
        where = capitalise(phrases.in_fit(part, first["fit"]))
        yield f"{where} it was {_write_effect(part, first)}."


def _describe_other_hazards(part: xr.Dataset, rows: pd.DataFrame, term: Any) -> Iterator[str]:
    """Give a term's ratio for the competing events, and Fine and Gray's."""
    names = {
        "competing": "its ratio for the competing events",
        "fine_gray": "Fine and Gray's ratio, which follows the cumulative incidence,",
    }
    for row in rows[rows["hazard"].isin(names) & (rows["term"] == term)].to_dict("records"):
        name = capitalise(names[row["hazard"]])
        if np.isnan(row["coefficient"]):
            yield f"{name} could not be estimated. {row['note']}".strip()
        else:
            yield f"{name} was {_write_effect(part, row)}."


def _judge_interaction(part: xr.Dataset, row: Any, effect: str, between: str) -> str:
    """Such as "the effect of pgr differed by hormon (p for interaction = 0.012)"."""
    alpha, p, corrected = alpha_of(part), row["interaction_p"], row["interaction_p_adjusted"]
    test = formats.p_phrase(p, alpha).replace("p", "p for interaction", 1)
    if correction := wording.correction(part):
        test += f", and {formats.p_value(corrected, alpha)} after {correction}"
    if corrected <= alpha:
        return f"the effect of {effect} differed by {between} ({test})"
    if p <= alpha:
        return f"the effect of {effect} may differ by {between} ({test})"
    return f"the data do not show that the effect of {effect} differed by {between} ({test})"


def _choose_interactions(
    part: xr.Dataset, rows: pd.DataFrame, key: str
) -> tuple[list[Any], list[Any]]:
    """Give the values of `key` whose test is told, and the others that were tested.

    Told are those with a small p-value, or else the one with the smallest.
    """
    p = rows.groupby(key, sort=False)["interaction_p"].min().dropna().sort_values(kind="stable")
    told = p.index[: np.clip((p <= alpha_of(part)).sum(), 1, MOST_NAMED)].tolist()
    return told, p.index[p > alpha_of(part)].difference(told, sort=False).tolist()


def _list_effects(part: xr.Dataset, rows: pd.DataFrame, places: list[str]) -> str:
    """Give one term's effect in each of some groups: the term that differs most between them."""
    rows = rows.assign(place=places)
    spread = rows.groupby("term", sort=False)["coefficient"].agg(lambda x: x.max() - x.min())
    term = spread.fillna(-1).idxmax()
    own = rows[rows["term"] == term].to_dict("records")
    sizes = [f"{_write_effect(part, row)} {row['place']}" for row in own]
    what = (
        f"{phrases.name_effects(rows['model'])} {phrases.describe_terms(part)[term].in_sentence()}"
    )
    return f"the {what} was {formats.listing(sizes, 6)}"


def _compare_groups(part: xr.Dataset, rows: pd.DataFrame) -> Iterator[str]:
    by, own = formats.listing(RegressionProvenance.of(part).by), _of_the_event(rows)
    told, others = _choose_interactions(part, own, "variable")
    if not told:
        reason = own["note"].max()
        yield f"{_open(part, rows)} the groups of {by} could not be compared. {reason}".strip()
        return
    sentences = []
    for variable in told:
        its = own[own["variable"] == variable]
        sizes = _list_effects(
            part, its, [f"with {group_name(part, each)}" for each in its["group"]]
        )
        sentences.append(
            f"{_judge_interaction(part, its.iloc[0], variable, by)}. {capitalise(sizes)}."
        )
    text = " ".join([_open(part, rows), sentences[0], *map(capitalise, sentences[1:])])
    if others:
        text += f" The data do not show a difference in the effect of {_list_alternatives(others)}."
    yield text


def _compare_subgroups(part: xr.Dataset, rows: pd.DataFrame) -> str:
    variable, outcome = rows["variable"].iloc[0], rows["outcome"].iloc[0]
    told, others = _choose_interactions(part, rows, "factor")
    if not told:
        return f"For {outcome}, the subgroups could not be compared. {rows['note'].max()}".strip()
    sentences = []
    for factor in told:
        its = rows[rows["factor"] == factor]
        places = [f"with {factor} {name_class(part, factor, x)}" for x in its["factor_level"]]
        verdict = _judge_interaction(part, its.iloc[0], variable, factor)
        sentences.append(f"{verdict}. {capitalise(_list_effects(part, its, places))}.")
    text = " ".join(map(capitalise, sentences))
    if others:
        text += f" The data do not show a difference by {_list_alternatives(others)}."
    return text


def _describe_departures(part: xr.Dataset, rows: pd.DataFrame) -> Iterator[str]:
    """Say where one number does not tell a term's effect: it is curved, or changes with time."""

    def find_clear(test: str) -> list[Any]:
        clear = rows[rows[test] < CLEAR_DEPARTURE].sort_values(test).drop_duplicates("variable")
        return clear.head(MOST_NAMED).to_dict("records")

    def name_term(row: Any) -> str:
        where = f" with {group_name(part, row['group'])}" if "group" in row else ""
        return f"{row['variable']}{where}"

    outcome, alpha = rows["outcome"].iloc[0], alpha_of(part)
    if curved := find_clear("curvature_p"):
        names = (f"{name_term(x)} ({formats.p_phrase(x['curvature_p'], alpha)})" for x in curved)
        yield (
            f"The relation with {outcome} was not a straight line for {formats.listing(names)}, "
            "so the curve says more than one number can."
        )
    by_period, unit = _of_the_event(tidy.last_fit(tidy.periods(part))), follow_up.unit(part)
    changing = find_clear("proportional_p")
    for row in changing:
        p = formats.p_phrase(row["proportional_p"], alpha)
        yield (
            f"The hazard ratio of {name_term(row)} changed with time ({p}), so its overall ratio "
            "is an average."
        )
        own = by_period[by_period["variable"] == row["variable"]]
        own = own[own["group"] == row["group"]] if "group" in row and len(own) else own
        if len(own):
            places = [phrases.name_period(each, unit) for each in own.to_dict("records")]
            yield f"{capitalise(_list_effects(part, own, places))}."
    if not changing and rows["proportional_p"].notna().any():
        row = rows.sort_values("proportional_p").iloc[0]
        verdict = "The data do not show that a hazard ratio changed with time"
        if row["proportional_p"] <= alpha:
            verdict = f"The hazard ratio of {name_term(row)} may change with time"
        yield f"{verdict} (smallest uncorrected {formats.p_phrase(row['proportional_p'], alpha)})."


def _list_alternatives(names: list[Any]) -> str:
    """Such as "age, sex or stage"."""
    return " or ".join(formats.listing(names, 6).rsplit(" and ", 1)) if names[1:] else str(names[0])
