"""What a regression found, in a clinician's words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.regression.result import RegressionProvenance
from concordwidgets.analysis.regression.rows import Shown
from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.labels import label_of
from concordwidgets.output.regression import phrases, tidy
from concordwidgets.output.regression.phrases import capitalise
from concordwidgets.output.results import BLANKED, alpha_of, choose, group_name, labels_of, slices

MOST_NAMED = 5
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
        yield " ".join(_describe_effects(part, rows))
    if len(by_subgroup := _of_the_event(tidy.last_fit(tidy.subgroups(part)))):
        yield _compare_subgroups(part, by_subgroup)
    yield from _describe_departures(part, _of_the_event(rows))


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
    """Give the size of the clearest effects, and name the variables for which none is shown."""
    words, own, alpha = phrases.describe_terms(part), _of_the_event(rows), alpha_of(part)
    if own["coefficient"].isna().all():
        yield f"{_open(part, rows)} no term could be estimated. {own['note'].max()}".strip()
        return
    # Each variable is told by its row with the smallest p-value.
    best = own.dropna(subset="coefficient").sort_values("p", kind="stable")
    best = best.drop_duplicates("variable")
    is_curve = np.array([words[term].form == Shown.SPLINE for term in best["term"]])
    # The clearest of several categories counts only if their joint test, where it exists, agrees.
    clear = (best["p"] <= alpha) & (is_curve | ~(best["joint_p"] > alpha))
    whole_only = ~clear & (best["joint_p"] <= alpha)
    chosen = best.index[clear][:MOST_NAMED].union(best.index[best["variable"] == _exposure(part)])
    if "hazard" in rows:  # A term may change the incidence through the competing events alone.
        shifts = rows["variable"][(rows["hazard"] == "fine_gray") & (rows["joint_p"] <= alpha)]
        chosen = chosen.union(best.index[best["variable"].isin(shifts)][:MOST_NAMED])
    told = best.loc[chosen if len(chosen) else best.index[:1]].sort_index().to_dict("records")

    sizes = [
        f"{_write_effect(part, row, with_p=True)} {words[row['term']].in_sentence()}"
        for row in told
    ]
    effect = f"{'cause-specific ' if 'hazard' in rows else ''}{phrases.name_effects(own['model'])}"
    yield (
        f"{_open(part, rows)} the {effect} was {formats.listing(sizes)}, in "
        f"{phrases.count_subjects(told[0])}."
    )
    yield from _describe_first_model(part, told)
    if "hazard" in rows:
        yield _describe_other_hazards(part, rows, [row["term"] for row in told])
    untold = best["variable"][clear].iloc[MOST_NAMED:].tolist()
    if (
        others := [x for x in untold if x != _exposure(part)]
        + best["variable"][whole_only].tolist()
    ):
        yield f"The overall test also showed an association with {formats.listing(others, 6)}."
    if unclear := best["variable"][~clear & ~whole_only & best["p"].notna()].sort_index().tolist():
        of_what = "of the event's own rate " if "hazard" in rows else ""
        yield f"The data do not show an association {of_what}with {_list_alternatives(unclear)}."
    if missing := [x for x in dict.fromkeys(own["variable"]) if x not in set(best["variable"])]:
        reason = own["note"][own["variable"] == missing[0]].max()
        yield f"There is no estimate for {formats.listing(missing, 6)}. {reason}"
    yield from dict.fromkeys(row["note"] for row in told if row["note"])


def _exposure(part: xr.Dataset) -> str | None:
    """Name the first term, if nested models or subgroups show that it is the one of interest."""
    made = RegressionProvenance.of(part)
    in_all = made.models and all(made.terms[0] in held for held in made.models.values())
    return made.terms[0] if in_all or "subgroup" in part.coords else None


def _describe_first_model(part: xr.Dataset, told: list[Any]) -> Iterator[str]:
    """Say what the exposure's effect was before the later models adjusted it."""
    if not RegressionProvenance.of(part).models or told[0]["variable"] != _exposure(part):
        return
    rows = _of_the_event(tidy.terms(part))
    first = rows[rows["term"] == told[0]["term"]].iloc[0]
    if first["fit"] != told[0]["fit"]:
        yield (
            f"{capitalise(phrases.in_fit(part, first['fit']))} it was {_write_effect(part, first)} "
            f"{phrases.describe_terms(part)[first['term']].in_sentence()}."
        )


def _describe_other_hazards(part: xr.Dataset, rows: pd.DataFrame, terms: list[Any]) -> str:
    """Give the same terms' ratios for the competing events, and Fine and Gray's."""
    words, sentences = phrases.describe_terms(part), []
    openings = {
        "competing": "The ratio for the competing events was",
        "fine_gray": "Fine and Gray's ratio, which follows the cumulative incidence, was",
    }
    for hazard, opening in openings.items():
        own = rows[(rows["hazard"] == hazard) & rows["term"].isin(terms)]
        if own["coefficient"].notna().any():
            sizes = [
                f"{_write_effect(part, row)} {words[row['term']].in_sentence()}"
                for row in own.to_dict("records")
            ]
            sentences.append(f"{opening} {formats.listing(sizes)}.")
        elif len(own):
            sentences.append(f"{phrases.HAZARD_NAMES[hazard]}: {own['note'].iloc[0]}")
    return " ".join(sentences)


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
        sentences.append(f"{_judge_interaction(part, its.iloc[0], variable, by)}: {sizes}.")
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
        places = [f"with {factor} {level}" for level in its["factor_level"]]
        verdict = _judge_interaction(part, its.iloc[0], variable, factor)
        sentences.append(f"{verdict}: {_list_effects(part, its, places)}.")
    text = " ".join([f"For {outcome},", sentences[0], *map(capitalise, sentences[1:])])
    if others:
        text += f" The data do not show a difference by {_list_alternatives(others)}."
    return text


def _describe_departures(part: xr.Dataset, rows: pd.DataFrame) -> Iterator[str]:
    """Say where one number does not tell a term's effect: it is curved, or changes with time."""
    by_period = _of_the_event(tidy.last_fit(tidy.periods(part)))
    outcome, unit = rows["outcome"].iloc[0], follow_up.unit(part)
    for test in ("curvature_p", "proportional_p"):
        clear = rows[rows[test] < CLEAR_DEPARTURE].sort_values(test).drop_duplicates("variable")
        for row in clear.head(MOST_NAMED).to_dict("records"):
            p = formats.p_phrase(row[test], alpha_of(part))
            where = (
                f"{outcome}, with {group_name(part, row['group'])}" if "group" in row else outcome
            )
            if test == "curvature_p":
                yield (
                    f"For {where}, the effect of {row['variable']} was not a straight line ({p}), "
                    "so its curve says more than one number can."
                )
                continue
            text = (
                f"For {where}, the hazard ratio of {row['variable']} changed with time ({p}), so "
                "its overall ratio is an average."
            )
            own = by_period[by_period["variable"] == row["variable"]]
            own = own[own["group"] == row["group"]] if "group" in row and len(own) else own
            if len(own):
                places = [phrases.name_period(each, unit) for each in own.to_dict("records")]
                text += f" {capitalise(_list_effects(part, own, places))}."
            yield text


def _list_alternatives(names: list[Any]) -> str:
    """Such as "age, sex or stage"."""
    return " or ".join(formats.listing(names, 6).rsplit(" and ", 1)) if names[1:] else str(names[0])
