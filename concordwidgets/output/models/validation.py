"""The tables, finding, methods and report section of `validate`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX
from concordwidgets.analysis.models.performance import VARIABLES
from concordwidgets.analysis.models.validate import ValidationProvenance
from concordwidgets.output import designs, findings, formats, wording
from concordwidgets.output.concordance.methods import follow_up_methods
from concordwidgets.output.concordance.phrases import basis as concordance_basis
from concordwidgets.output.journal import (
    assemble,
    blank_if_missing,
    horizon_note,
    intervals,
    numbers,
    p_column,
)
from concordwidgets.output.labels import relabel_quoted
from concordwidgets.output.models import cohorts, phrases, risk_words, risks
from concordwidgets.output.models.risks import has, risk_note, rows_with
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import SETTINGS, alpha_of, dims_of, slices, with_limits

NUMBERS = [name for name, dims in VARIABLES.items() if not dims]
MOST_DETAILED = 3  # settings, for which a report gives every measure in a row of its own
WHAT_CALIBRATION_MEANS = (
    "A calibrated model has a slope of 1 and as many events as expected; a slope under 1 means "
    "predictions that are too extreme."
)


def _caption(result: xr.Dataset) -> str:
    made = ValidationProvenance.of(result)
    cohort = made.cohort or f"the {'external ' if made.external else ''}validation cohort"
    return f"Performance of {risk_words.spoken_names(result)[0]} in {cohort}"


def _has_base(result: xr.Dataset) -> bool:
    return bool(ValidationProvenance.of(result).base)


def _tidy_outcomes(result: xr.Dataset) -> pd.DataFrame:
    return rows_with(result, ["model", "n", "events", *NUMBERS, "horizon_used", "note"])


def _journal_outcomes(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    confidence, name = wording.confidence(result), wording.measure(result)
    # A measured outcome has no risks, and so has the slope of its score.
    slopes = tidy[with_limits("risk_slope")].set_axis(with_limits("slope"), axis=1)
    slopes = slopes.where(tidy["risk_slope"].notna(), tidy[with_limits("slope")], axis=0)
    columns = phrases.count_columns(tidy)
    if _has_base(result):
        columns |= phrases.gain_columns(tidy, result, digits, "of the score")
        columns["p"] = p_column(tidy["p"], result)
    else:
        columns[f"{name} ({confidence})"] = intervals(tidy, "c", digits)
    columns |= {
        f"Calibration slope ({confidence})": intervals(slopes, "slope", digits - 1),
        "Observed": numbers(tidy["observed"], digits),
        "Expected": numbers(tidy["expected"], digits),
        f"Observed/expected ({confidence})": intervals(tidy, "observed_to_expected", digits - 1),
        **risks.brier_columns(tidy, result, digits),
    }
    footnotes = [
        "The p-value is that of the paired test of the gain." if _has_base(result) else "",
        WHAT_CALIBRATION_MEANS,
        "Where the risks have no calibration slope, that of the model's score is given."
        if (tidy["risk_slope"].isna() & tidy["slope"].notna()).any()
        else "",
        risk_note(result),
        _follow_up_note(result),
    ]
    return assemble(tidy, risks.without_empty(columns), _caption(result), footnotes)


def _follow_up_note(result: xr.Dataset) -> str:
    note = horizon_note(result)
    return note and f"{note} Events are counted over all follow-up."


# Each measure's variable, that of its gain over the base, and the decimals that it lacks.
_MEASURES = {
    "c": ("gain", 0),
    "brier": ("brier_gain", 0),
    "brier_null": ("", 0),
    "observed": ("", 0),
    "expected": ("", 0),
    "observed_to_expected": ("", 1),
    "risk_slope": ("", 1),
    "calibration_error": ("", 0),
    "chance_calibration_error": ("", 0),
}


def _tidy_measures(result: xr.Dataset) -> pd.DataFrame:
    """Give a row for each measure, with the model and its base side by side."""
    wide, parts = _tidy_outcomes(result), []
    for measure, (gain, _) in _MEASURES.items():
        part = wide.filter(SETTINGS).assign(measure=measure)
        sources = {"value": measure}
        if _has_base(result):
            sources |= {"base": f"base_{measure}", "gain": gain}
        for name in ("value", "base", "gain"):
            part[with_limits(name)] = wide.reindex(columns=with_limits(sources.get(name, "")))
        parts.append(part)
    rows = pd.concat(parts).sort_index(kind="stable").dropna(subset="value")
    return rows.reset_index(drop=True)


def _journal_measures(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    error, (model, base) = risks.error_name(result), risks.model_names(result)
    names = {
        "c": wording.measure(result),
        "brier": error,
        "brier_null": f"{error} with no model",
        "observed": "Observed",
        "expected": "Expected",
        "observed_to_expected": "Observed/expected",
        "risk_slope": "Calibration slope",
        "calibration_error": "Calibration error",
        "chance_calibration_error": "Calibration error from chance alone",
    }
    columns = {"Measure": [names[measure] for measure in tidy["measure"]]}
    for name, head in {"value": model, "base": base, "gain": "Gain"}.items():
        rows = tidy[["measure", *with_limits(name)]].itertuples(index=False)
        cells = [
            formats.interval(x, low, high, digits - _MEASURES[each][1])
            for each, x, low, high in rows
        ]
        if tidy[name].notna().any():
            columns[f"{head} ({wording.confidence(result)})"] = blank_if_missing(cells)
    footnotes = [
        f"A lower {error.replace('Mean', 'mean')} is better. “With no model” gives everyone the "
        "observed mean." + (" A positive gain is an improvement." if _has_base(result) else ""),
        WHAT_CALIBRATION_MEANS if has(result, "risk_slope") else "",
        "The calibration error is the mean distance of the risks from the calibration curve."
        if has(result, "calibration_error")
        else "",
        risk_note(result),
        horizon_note(result),
    ]
    return assemble(tidy, columns, _caption(result), footnotes)


def _discrimination(part: xr.Dataset, row: pd.Series, is_misleading: bool) -> str:
    """Say how well the model ordered the subjects. Misleading risks earn it no praise."""
    made, (model, base) = ValidationProvenance.of(part), risk_words.spoken_names(part)
    measure, c = wording.measure(part), findings.estimate(part, row, "c")
    if not made.base:
        whose = f"Its {measure}" if is_misleading else f"the {measure} of {model}"
        return f"{whose} was {c}, where chance gives 0.5."
    base, base_c = base if made.risks else phrases.base(part), formats.number(row["base_c"])
    gain = f"{findings.estimate(part, row, 'gain')}, {formats.p_phrase(row['p'], alpha_of(part))}"
    if is_misleading:
        return f"Its {measure} was {c} against {base_c} for {base}, a gain of {gain}."
    verdict = f"the data do not show that {model} ordered the subjects differently from {base}"
    if row["p"] <= alpha_of(part):
        way = "better" if row["gain"] > 0 else "worse"
        verdict = f"{model} ordered the subjects {way} than {base}"
    return f"{verdict}: its {measure} was {c} against {base_c}, a gain of {gain}."


def _findings(part: xr.Dataset) -> Iterator[str]:
    """Write one setting's paragraphs: performance, then decisions, then any notes."""
    if not len(rows := _tidy_outcomes(part)):
        return
    row, opening, made = rows.iloc[0], findings.opening(part), ValidationProvenance.of(part)
    if np.isnan(row["c"]):
        yield f"{opening} the model could not be validated. {row['note']}"
        return
    subjects = phrases.subjects(row) + (" in all follow-up" if row["model"] == COX else "")
    where = f"{made.cohort} ({subjects})" if made.cohort else subjects
    warning = risk_words.worse_than_no_model(part)
    ordering = _discrimination(part, row, bool(warning))
    accuracy, calibration = risk_words.accuracy_finding(part), risk_words.calibration_findings(part)
    if warning:
        text = [f"{opening} in {where}, {warning}.", accuracy, *calibration, ordering]
    else:
        yield f"{opening} in {where}, {ordering}"
        text = [*calibration, accuracy]
    if np.isnan(row["risk_slope"]) and np.isfinite(row["slope"]):
        text.append(
            f"The slope of the score, ideally 1, was {findings.estimate(part, row, 'slope', 2)}."
        )
    if any(text):
        yield " ".join(filter(None, text))
    yield from risk_words.decision_findings(part)
    if row["note"]:
        yield relabel_quoted(row["note"], {name: name for name in made.base})


def _methods(result: xr.Dataset) -> Iterator[str]:
    made, (model, base) = ValidationProvenance.of(result), risk_words.spoken_names(result)
    validated = (
        f"{'externally ' if made.external else ''}validated in {made.cohort or 'other subjects'}"
    )
    if made.risks:
        yield (
            f"The predicted risks in {model} were taken as given, and {validated} (Collins et al. "
            "2024). Subjects without the outcome or a risk were left out."
        )
        ranked = "the predicted risks"
    else:
        size = f" ({subjects})" if (subjects := cohorts.development_subjects(result)) else ""
        yield (
            f"A prediction model that was developed in {made.development or 'one cohort'}{size} "
            f"was {validated} (Collins et al. 2024). Its coefficients, knots and baseline were not "
            "updated."
        )
        yield f"The base model held {phrases.base(result) or 'no covariates'}."
        source = "the validation cohort itself" if made.rescale else "the development cohort"
        yield (
            f"Markers were turned into normal scores by their ranks in {source}. A missing marker "
            "counted as the median, and subjects without the outcome or the base were left out."
        )
        if made.accept:
            yield f"The levels of {formats.listing(made.accept)} differed much between the cohorts."
        ranked = "each model's linear predictor"
        if designs.has_competing_events(result) and "base_brier" in result:
            ranked += ", or of its predicted cumulative incidence where events competed"
    yield phrases.describe_discrimination(result, ranked)
    yield from follow_up_methods(result)
    if made.base:
        yield f"The paired test compared {model} with {base} (Liu et al. 2012)."
    if has(result, "slope") and (result["slope"].notnull() & _lacks_risk_slope(result)).any():
        yield "The slope of a score was its coefficient as the only term of a model of the outcome."
    yield from risk_words.risk_methods(result)
    yield from designs.with_errors(made)


def _lacks_risk_slope(result: xr.Dataset) -> xr.DataArray | bool:
    return result["risk_slope"].isnull() if "risk_slope" in result else True


def _basis(result: xr.Dataset) -> dict[str, str]:
    made = ValidationProvenance.of(result)
    return concordance_basis(result) if made.risks else phrases.basis(result)


def _section(result: xr.Dataset) -> Iterator[Block]:
    parts = slices(result)
    for part in parts:
        yield from _findings(part)
    if len(described := cohorts.COHORTS.printed(result)):
        yield described
    detailed = len(parts) <= MOST_DETAILED and has(result, "risk_slope")
    yield (MEASURES if detailed else OUTCOMES).printed(result)
    if dims_of(result, ["group"]) and has(result, "c"):
        caption = (
            f"Discrimination and calibration in each group, with {wording.confidence(result)}."
        )
        yield from (Picture(caption, "forest", part) for part in slices(result, ["outcome"]))
    yield from risks.risk_exhibits(result)


OUTCOMES = TableForms(_tidy_outcomes, _journal_outcomes)
MEASURES = TableForms(_tidy_measures, _journal_measures)
VALIDATE = Presentation(
    heading="Validation",
    tables={
        "outcomes": OUTCOMES,
        "measures": MEASURES,
        "calibration": risks.GROUPS,
        "decisions": risks.DECISIONS,
        "classes": risks.CLASSES,
        "cohorts": cohorts.COHORTS,
    },
    basis=_basis,
    sentence=findings.of_each_setting(lambda part: " ".join(_findings(part))),
    methods=_methods,
    works=risk_words.WORKS,
    section=_section,
    outcomes=cohorts.define_outcomes,
)
