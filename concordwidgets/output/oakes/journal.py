"""A regression's tables as a journal prints them."""

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.oakes.provenance import OakesProvenance, variables_of_terms
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.output import formats, journal, wording
from concordwidgets.output.oakes import phrases, tables
from concordwidgets.output.oakes.adjustment import adjusted_for, censored_covariates
from concordwidgets.output.results import labels_of, name_class


def _format_effects(
    tidy: pd.DataFrame, result: xr.Dataset, name: str, prefix: str, digits: int
) -> list:
    rows = list(zip(tidy[name], tidy[f"{prefix}_low"], tidy[f"{prefix}_high"], strict=True))
    family = phrases.family_of(result)
    decimals = None if family.is_ratio else phrases.shared_decimals(rows, digits)
    if decimals is None:
        return [phrases.effect(family, *row, digits) for row in rows]
    return [formats.interval(*row, decimals) for row in rows]


def _assemble(
    tidy: pd.DataFrame,
    result: xr.Dataset,
    columns: journal.TextColumns,
    caption: str,
    notes: list[str],
) -> pd.DataFrame:
    if "predictor" in tidy:
        tidy = tidy.assign(predictor=tidy["predictor"].map(phrases.predictor_names(result)))
    if "modelled" in result.coords:
        tidy = tidy.assign(response=tidy["response"].map(phrases.response_names(result)))
        notes = ["The odds are those of the value that is named with each response.", *notes]
    if "fit" in tidy:
        if tidy["fit"].nunique() > 1:
            columns = {"Model": tidy["fit"].tolist(), **columns}
        tidy = tidy.drop(columns="fit")
    return journal.assemble(tidy, columns, caption, [*notes, *censored_covariates(result)])


def _starts_fit(tidy: pd.DataFrame, *others: str) -> np.ndarray:
    """Whether each row is the first with its response, predictor and model, and these labels."""
    keys = [name for name in ("response", "predictor", "fit", *others) if name in tidy]
    return ~tidy.duplicated(keys).to_numpy()


def _head_slopes(tidy: pd.DataFrame, result: xr.Dataset) -> tuple[journal.TextColumns, str, str]:
    """A column of steps if they differ, the head of the slopes' column, and its footnote."""
    step, effect = phrases.common_step(result), phrases.family_of(result).effect
    columns = {} if step else {"Per": tidy["predictor"].map(phrases.steps(result)).tolist()}
    head = effect if step in (None, "unit") else f"{effect} per {step}"
    per = f"each {step} of the predictor" if step else "the step in the column Per"
    note = f"Estimates are for {per}{adjusted_for(result)}."
    return columns, f"{head} ({wording.confidence(result)})", note


def _format_interactions(
    tidy: pd.DataFrame, result: xr.Dataset
) -> tuple[journal.TextColumns, list[str]]:
    """The test that the groups have one slope, in the first row of each regression."""
    if "interaction_p" not in tidy:
        return {}, []
    heads = {"interaction_p": "Interaction p"}
    by = formats.listing(OakesProvenance.of(result).by)
    notes = [f"Interaction p tests that the slope is the same in every group of {by}."]
    if (tidy["interaction_p_adjusted"] > tidy["interaction_p"]).any():
        heads["interaction_p_adjusted"] = "Corrected interaction p"
        notes.append("The interactions were corrected as a family of their own.")
    return {
        head: np.where(_starts_fit(tidy), journal.p_column(tidy[name], result), "").tolist()
        for name, head in heads.items()
    }, notes


def print_fits(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each regression's slope, beside that of the complete cases where the two differ."""
    made, family = OakesProvenance.of(result), phrases.family_of(result)
    level = wording.confidence(result)
    columns, notes = {"n": journal.counts(tidy["n"])}, []
    if tidy["n_censored"].any():
        columns["Censored"] = journal.counts(tidy["n_censored"])
    if "n_used" in tidy and (tidy["n_used"] != tidy["n"]).any():
        columns["Fitted"] = journal.counts(tidy["n_used"])
        notes.append("n counts the subjects with nothing missing, and Fitted those in the fit.")
    elif "n_used" not in tidy:
        notes.append("n includes the censored subjects, whom a complete-case fit leaves out.")

    steps, head, meaning = _head_slopes(tidy, result)
    columns |= {**steps, head: _format_effects(tidy, result, "slope", "slope", digits)}
    interactions, explained = _format_interactions(tidy, result)
    columns |= journal.p_values(tidy, result) | interactions
    notes = [meaning, *notes, *explained]

    differs = ~tidy["method"].isin(["complete_case", "none"])
    if differs.any():
        complete = _format_effects(tidy, result, "complete_case_slope", "complete_case", digits)
        head = f"Complete-case {family.effect.lower()} ({level})"
        columns[head] = np.where(differs, complete, "").tolist()
    for name, head, note in (
        ("agreement_p", "Agreement p", "the censored rows agree with complete case"),
        ("trend_p", "Trend p", "there is no trend over groups of the predictor"),
        ("nonlinear_p", "Non-linearity p", "a spline over the measured values is a straight line"),
    ):
        if name in tidy and tidy[name].notna().any():
            columns[head] = journal.blank_if_missing(journal.p_column(tidy[name], result))
            notes.append(f"{head} tests that {note}, with no correction.")
    if tidy["method"].nunique() > 1:
        columns["Method"] = [phrases.method_name(name) for name in tidy["method"]]
    elif len(tidy) and tidy["n_censored"].any():
        notes.append(f"Method for censored values: {phrases.method_name(tidy['method'].iloc[0])}.")
    on = "the predictors together" if made.joint else "each predictor"
    caption = f"{family.model.capitalize()} regression on {on}"
    return _assemble(tidy, result, columns, caption, [*notes, journal.correction_note(result)])


def print_models(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """A column for each adjustment set."""
    keys = [name for name in ("response", "predictor", "group") if name in tidy]
    # The automatic method can use censored subjects in a simple model and not in a fuller one.
    other = tidy["n_used"] != tidy.groupby(keys)["n_used"].transform("last")
    counted = [f"It fitted {formats.count(n)} subjects." for n in tidy["n_used"]]
    tidy = tidy.assign(note=tidy["note"].mask(other, counted + (" " + tidy["note"])).str.strip())
    tidy = tidy.assign(
        row=tidy.groupby(keys, sort=False).ngroup(),
        effect=_format_effects(tidy, result, "slope", "slope", digits),
        p=journal.p_column(tidy["p"], result),
        note=(tidy["fit"].astype(str) + ": " + tidy["note"]).where(tidy["note"] != "", ""),
    )
    rows = tidy.drop_duplicates("row", keep="last").set_index("row")
    notes = tidy.groupby("row")["note"].agg(lambda own: " ".join(filter(None, own)))
    steps, head, meaning = _head_slopes(rows, result)
    columns = {"Fitted": journal.counts(rows["n_used"]), **steps}
    for name, model in tidy.groupby("fit", sort=False):
        model = model.set_index("row").reindex(rows.index)
        columns[str(name)] = model["effect"].fillna("").tolist()
        columns[f"{name}: p"] = model["p"].fillna("").tolist()
    caption = f"{head} under each adjustment, by {phrases.family_of(result).model} regression"
    footnotes = [
        meaning,
        "All models start from the same subjects. The p-values are not corrected.",
    ]
    return _assemble(rows[keys].assign(note=notes), result, columns, caption, footnotes)


def print_sensitivity(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The main estimate, above those that treat the censored values in other ways."""
    names = {"likelihood": "Likelihood", "substitution": "Limit/√2 (biased)"}
    steps, head, meaning = _head_slopes(tidy, result)
    columns = {
        "Censored values": [
            names.get(approach, f"Main analysis ({phrases.method_name(method)})")
            for approach, method in zip(tidy["approach"], tidy["method"], strict=True)
        ],
        "Fitted": journal.counts(tidy["sensitivity_n"]),
        **steps,
        head: _format_effects(tidy, result, "sensitivity_slope", "sensitivity", digits),
        "p": journal.p_column(tidy["sensitivity_p"], result),
    }
    notes = [
        meaning,
        "Substituting limit/√2 is biased, and is shown only for comparison with other studies.",
        "The p-values are not corrected.",
    ]
    if (tidy["approach"] == "likelihood").any():
        notes.insert(1, "The likelihood trusts a distribution for the predictor beyond its limits.")
    caption = "Sensitivity of each regression to the handling of censored values"
    return _assemble(tidy, result, columns, caption, notes)


def print_terms(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Every coefficient."""
    made, family = OakesProvenance.of(result), phrases.family_of(result)
    variables, levels = variables_of_terms(result)
    parts = dict(zip(labels_of(result, "term"), zip(variables, levels, strict=True), strict=True))
    small = tables.small_categories(result).reshape(-1, len(variables)).any(axis=0)
    hidden = set(variables[small])

    steps, names = phrases.steps(result), phrases.predictor_names(result)
    own = {str(predictor): predictor for predictor in names} if made.joint else {}

    def name_term(term: str, predictor: object) -> str:
        variable, level = parts[term]
        if level:
            return f"{variable}={level}"
        if variable == "(predictor)" or variable in own:
            predictor = own.get(variable, predictor)
            variable, step = names[predictor], steps[predictor]
        elif transform := made.transform_of(variable, covariate=variable not in made.predictors):
            step = transform.step
        else:
            unit = "day" if variable in made.in_days else wording.unit_of(result, variable)
            step = formats.singular(unit) or "unit"
        return variable if step == "unit" else f"{variable}, per {step}"

    if family.is_ratio:  # The intercept is not one.
        tidy = tidy[tidy["term"] != "(intercept)"]
    if made.joint:  # Every predictor holds the same model.
        tidy = tidy.drop_duplicates(["response", *made.repeated_along, "term"])
    named = tidy.assign(term=journal.each(name_term, tidy["term"], tidy["predictor"]))
    named = named.drop(columns=["predictor"] if made.joint else [])
    head = family.effect if family.is_ratio else "Coefficient"
    estimates = _format_effects(tidy, result, "coefficient", "coefficient", digits)
    columns = {
        f"{head} ({wording.confidence(result)})": estimates,
        "p": journal.p_column(tidy["coefficient_p"], result),
    }
    references = [
        f"{covariate}={categories[0]}"
        for covariate, categories in (made.coding or {}).items()
        if categories and len(categories) > 1 and covariate not in hidden
    ]
    notes = ["The p-values are not corrected."]
    notes += [
        _explain_curve(made, name) for name in made.curves or () if name in tidy["term"].values
    ]
    if references:
        notes.append(f"Categories are compared with {formats.listing(references, 30)}.")
    if hidden or made.with_small_categories:
        notes.append(f"Categories of under {FEWEST_TO_NAME} subjects are not shown.")
    return _assemble(named, result, columns, f"Terms of each {family.model} regression", notes)


def _explain_curve(made: OakesProvenance, name: str) -> str:
    """Say what the coefficient of a covariate that entered as a curve means."""
    ends = np.array((made.curves or {})[name]["quartiles"])
    if transform := made.transform_of(name, covariate=True):
        ends = transform.invert(ends)
    low, high = (formats.plain_number(float(f"{end:.3g}")) for end in ends)
    span = "between its quartiles" if name in made.in_days else f"from {low} to {high}"
    return f"For {name}, which entered as a curve, the estimate is the average {span}."


def print_groups(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each group against the lowest, with the trend in the first row of each fit."""
    family = phrases.family_of(result)
    first, found = _starts_fit(tidy, "group"), tidy["group_n"].notna()
    ranges = journal.each(phrases.group_range, tidy["group_from"], tidy["group_to"])
    ranges = [name_class(result, *each) for each in zip(tidy["predictor"], ranges, strict=True)]
    effects = _format_effects(tidy, result, "group_difference", "group", digits)
    lowest = np.isinf(tidy["group_from"])
    columns = {
        "Values": np.where(found, ranges, "").tolist(),
        "n": journal.counts(tidy["group_n"]),
    }
    if tidy["group_censored"].any():
        columns["Censored"] = journal.counts(tidy["group_censored"])
    head = f"{family.contrast} ({wording.confidence(result)})"
    columns[head] = np.where(lowest, "reference", effects).tolist()
    columns["Trend p"] = np.where(first, journal.p_column(tidy["trend_p"], result), "").tolist()
    notes = [
        f"Each group is compared with the lowest{adjusted_for(result)}.",
        "The trend is over the groups' numbers.",
    ]
    if (tables.grid_of(result)["n_censored"] > 0).any():
        notes.append(phrases.PLACING)
    if corrected := wording.correction(result):
        adjusted = journal.p_column(tidy["trend_p_adjusted"], result)
        columns["Corrected p"] = np.where(first, adjusted, "").tolist()
        notes.append(f"Corrected p: {corrected} of the trend tests. Intervals are not corrected.")
    caption = f"{family.model.capitalize()} regression on groups of each predictor"
    return _assemble(tidy, result, columns, caption, notes)
