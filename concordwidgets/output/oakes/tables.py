"""A regression's tables: a row for each fit, for each term, or for each group of exposure."""

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.oakes.adjustment import term_names
from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.output import formats, journal, wording
from concordwidgets.output.oakes import phrases
from concordwidgets.output.results import Grid

_CELL = ("response", "predictor")
_SLOPE = ("slope", "slope_se", "slope_low", "slope_high", "p", "p_adjusted", "intercept")
_COMPLETE = tuple(f"complete_case_{part}" for part in ("slope", "se", "low", "high"))
_TERM = ("coefficient", *(f"coefficient_{part}" for part in ("se", "low", "high", "p")))
_GROUP = ("from", "to", "n", "censored", "difference", "se", "low", "high", "p")
# A category's coefficient would tell of its subjects' own responses, were they fewer.
FEWEST_IN_A_CATEGORY = 5


def fits(result: xr.Dataset) -> pd.DataFrame:
    """A row for each regression."""
    grid = Grid(result, *_CELL)
    columns = [*grid.kept(["modelled"]), *_SLOPE]
    columns += [*grid.kept(["ratio", "ratio_low", "ratio_high"]), *_COMPLETE]
    columns += grid.kept(["agreement_p", "trend_p", "nonlinear_p"])
    columns += ["n", "n_censored", *grid.kept(["n_used"]), "method", "reason", "note"]
    return grid.frame(columns, grid.present("n"))


def terms(result: xr.Dataset) -> pd.DataFrame:
    """A row for each term of each regression, but for categories of very few subjects."""
    grid = Grid(result, *_CELL, "term")
    kept = grid.present("n") & ~_private(grid)
    table = grid.frame([*_TERM, "complete_case_coefficient", "note"], kept)
    # A covariate that is also the predictor is in the model only as that.
    again = (
        (table["term"] == table["predictor"]) & table["coefficient"].isna() & (table["note"] == "")
    )
    return table[~again].reset_index(drop=True)


def _private(grid: Grid) -> np.ndarray:
    coding = OakesProvenance.of(grid.result).coding or {}
    categories = [term for each in coding.items() if each[1] for term in term_names(*each)]
    few = np.isnan(grid["coefficient_se"]) & ~np.isnan(grid["coefficient"])
    if "term_subjects" in grid.result.coords:
        few = few | (grid["term_subjects"] < FEWEST_IN_A_CATEGORY)
    return few & np.isin(grid.labels["term"], categories)


def groups(result: xr.Dataset) -> pd.DataFrame:
    """A row for each group of exposure in each regression."""
    if "trend_p" not in result:
        raise ValueError("This table needs the result of cw.oakes(..., groups=4).")
    grid = Grid(result, *_CELL, "exposure_group")
    columns = [*(f"group_{part}" for part in _GROUP), "trend_p", "trend_p_adjusted", "note"]
    # A fit with no groups keeps one row, for its note.
    lone = np.isnan(grid["trend_p"]) & (grid.labels["exposure_group"] == 1)
    table = grid.frame(columns, grid.present("n") & (pd.notna(grid["group_n"]) | lone))
    table.loc[table["group_se"].notna(), "note"] = ""  # It is about the line.
    table.loc[table["group_se"].isna(), "group_difference"] = np.nan  # It is one subject's.
    return table


def _effects(tidy: pd.DataFrame, result: xr.Dataset, name: str, prefix: str, digits: int) -> list:
    rows = zip(tidy[name], tidy[f"{prefix}_low"], tidy[f"{prefix}_high"], strict=True)
    family = phrases.family_of(result)
    return [phrases.effect(family, *row, digits) for row in rows]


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
    if censored := OakesProvenance.of(result).censored_covariates:
        names = " or ".join(censored)
        notes = [*notes, f"Adjusting for {names} leaves out the subjects in whom it is censored."]
    return journal.assemble(tidy, columns, caption, notes)


def journal_fits(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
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

    step = phrases.common_step(result)
    if step is None:
        columns["Per"] = tidy["predictor"].map(phrases.steps(result)).tolist()
    head = family.effect if step in (None, "unit") else f"{family.effect} per {step}"
    columns[f"{head} ({level})"] = _effects(tidy, result, "slope", "slope", digits)
    columns |= journal.p_values(tidy, result)
    per = f"each {step} of the predictor" if step else "the step in the column Per"
    notes.insert(0, f"Estimates are for {per}{phrases.adjusted_for(made)}.")

    differs = ~tidy["method"].isin(["complete_case", "none"])
    if differs.any():
        complete = _effects(tidy, result, "complete_case_slope", "complete_case", digits)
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


def journal_terms(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Every coefficient."""
    made, family = OakesProvenance.of(result), phrases.family_of(result)
    coding = made.coding or {}
    grid = Grid(result, *_CELL, "term")
    hidden = set(np.broadcast_to(grid.labels["term"], grid["n"].shape)[_private(grid)])

    steps, names = phrases.steps(result), phrases.predictor_names(result)
    own = {str(predictor): predictor for predictor in names} if made.joint else {}

    def name(term: str, predictor: object) -> str:
        if term == "(predictor)" or term in own:
            predictor = own.get(term, predictor)
            term, step = names[predictor], steps[predictor]
        else:
            transform = made.transform_of(term, covariate=term not in made.predictors)
            step = transform.step if transform else "unit"
        return term if step == "unit" else f"{term}, per {step}"

    if family.is_ratio:  # The intercept is not one.
        tidy = tidy[tidy["term"] != "(intercept)"]
    if made.joint:  # Every predictor holds the same model.
        tidy = tidy.drop_duplicates(["response", "term"])
    named = tidy.assign(term=journal.each(name, tidy["term"], tidy["predictor"]))
    named = named.drop(columns=["predictor"] if made.joint else [])
    head = family.effect if family.is_ratio else "Coefficient"
    estimates = _effects(tidy, result, "coefficient", "coefficient", digits)
    columns = {
        f"{head} ({wording.confidence(result)})": estimates,
        "p": journal.p_column(tidy["coefficient_p"], result),
    }
    references = [
        f"{covariate}={categories[0]}"
        for covariate, categories in coding.items()
        if categories and not hidden & set(term_names(covariate, categories))
    ]
    notes = ["The p-values are not corrected."]
    if references:
        notes.append(f"Categories are compared with {formats.listing(references, 30)}.")
    if hidden:
        notes.append(f"Categories of under {FEWEST_IN_A_CATEGORY} subjects are not shown.")
    return _assemble(named, result, columns, f"Terms of each {family.model} regression", notes)


def journal_groups(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each group against the lowest, with the trend in the first row of each fit."""
    made, family = OakesProvenance.of(result), phrases.family_of(result)
    first, found = ~tidy.duplicated(list(_CELL)), tidy["group_n"].notna()
    ranges = journal.each(phrases.group_range, tidy["group_from"], tidy["group_to"])
    effects = _effects(tidy, result, "group_difference", "group", digits)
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
        f"Each group is compared with the lowest{phrases.adjusted_for(made)}.",
        "The trend is over the groups' numbers.",
    ]
    if (Grid(result, *_CELL)["n_censored"] > 0).any():
        notes.append(phrases.PLACING)
    if corrected := wording.correction(result):
        adjusted = journal.p_column(tidy["trend_p_adjusted"], result)
        columns["Corrected p"] = np.where(first, adjusted, "").tolist()
        notes.append(f"Corrected p: {corrected} of the trend tests. Intervals are not corrected.")
    caption = f"{family.model.capitalize()} regression on groups of each predictor"
    return _assemble(tidy, result, columns, caption, notes)
