"""The findings and methods on predicted risks, which `validate` and `combine` share."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.models.risk_variables import ACCURACY, CALIBRATION
from concordwidgets.output import findings, formats, wording
from concordwidgets.output.designs import has_competing_events
from concordwidgets.output.models import risks
from concordwidgets.output.models.risks import PATIENTS, by_when, has, is_held_out

NUMBERS = [name for name, dims in (CALIBRATION | ACCURACY).items() if not dims]
_SPOKEN = {
    risks.MODEL: "the model",
    risks.BASE: "the base model",
    risks.NO_BASE: "a model with no predictors",
}
WORKS = {
    "Austin and Steyerberg 2019": (
        "Austin PC, Steyerberg EW (2019). The Integrated Calibration Index (ICI) and related "
        "metrics for quantifying the calibration of logistic regression models. Statistics in "
        "Medicine 38, 4051–4065."
    ),
    "Vickers and Elkin 2006": (
        "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating "
        "prediction models. Medical Decision Making 26, 565–574."
    ),
}


def _numbers(part: xr.Dataset) -> pd.Series:
    return risks.rows_with(part, ["model", *NUMBERS]).iloc[0]


def spoken_names(part: xr.Dataset) -> tuple[str, str]:
    """Name the risks and those that they are compared with, within a sentence."""
    model, base = (_SPOKEN.get(name, name) for name in risks.model_names(part))
    return model, base


def _risk(share: float) -> str:
    """Write a risk in per cent, with two significant digits if it is under 1%."""
    return f"{share:.{max(1, formats.decimals_for(100 * share, 2)) if share else 1}%}"


def worse_than_no_model(part: xr.Dataset) -> str:
    """Say so if the predictions were further from the outcomes than their mean was."""
    row = _numbers(part)
    if not row["brier"] > row["brier_null"]:
        return ""
    what = "predictions" if row["model"] == LEAST_SQUARES else "risks"
    doubt = ", though that may be chance" if row["brier_gain_over_null_high"] > 0 else ""
    return f"the {what} of {spoken_names(part)[0]} were worse than no model{doubt}"


def accuracy_finding(part: xr.Dataset) -> str:
    """Give one setting's Brier score against those of no model and of the base."""
    row = _numbers(part)
    if np.isnan(row["brier_scaled"]):
        return ""
    measured = row["model"] == LEAST_SQUARES
    name, mean = ("mean squared error", "mean") if measured else ("Brier score", "risk")
    name = f"held-out {name}" if is_held_out(part) else name
    digits = max(3, formats.decimals_for(row["brier_null"], 3) if row["brier_null"] < 0.01 else 0)
    text = (
        f"The {name}, where lower is better, was {formats.number(row['brier'], digits)}, against "
        f"{formats.number(row['brier_null'], digits)} for giving everyone the observed {mean}"
    )
    if np.isnan(row["base_brier"]):
        return f"{text}."
    return (
        f"{text} and {formats.number(row['base_brier'], digits)} for {spoken_names(part)[1]}, a "
        f"gain over that of {findings.estimate(part, row, 'brier_gain', digits + 1)}."
    )


def calibration_findings(part: xr.Dataset) -> Iterator[str]:
    """Say whether one setting's risks were right on average, in their spread and throughout."""
    row = _numbers(part)
    if np.isfinite(row["observed_to_expected"]):
        meaning = _explain_ratio(
            row, "observed_to_expected", "too high on average", "too low on average"
        )
        cases = (
            f" ({formats.count(row['cases'])} events)" if by_when(part) and row["cases"] > 1 else ""
        )
        yield (
            f"The observed risk{by_when(part)} was {_risk(row['observed'])}{cases} where "
            f"{_risk(row['expected'])} was expected, a ratio of "
            f"{findings.estimate(part, row, 'observed_to_expected', 2)}{meaning}."
        )
    if np.isfinite(row["risk_slope"]):
        meaning = _explain_ratio(row, "risk_slope", "too extreme", "too close together")
        meaning = meaning if row["risk_slope"] > 0 else ""
        slope = findings.estimate(part, row, "risk_slope", 2)
        yield f"The calibration slope, ideally 1, was {slope}{meaning}."
    if np.isfinite(row["chance_calibration_error"]):
        error, chance = (100 * row[f"{each}calibration_error"] for each in ("", "chance_"))
        digits = max(1, formats.decimals_for(chance, 2))
        yield (
            f"On average a risk was {error:.{digits}f} percentage points from the calibration "
            f"curve, where chance alone would give {chance:.{digits}f}."
        )


def _explain_ratio(row: pd.Series, name: str, if_under: str, if_over: str) -> str:
    """Say what it means that an interval lies wholly under or over 1."""
    if row[f"{name}_high"] < 1:
        return f", so the risks were {if_under}"
    return f", so the risks were {if_over}" if row[f"{name}_low"] > 1 else ""


def decision_findings(part: xr.Dataset) -> Iterator[str]:
    """Count in patients what one setting's risks do at each threshold that the user gave."""
    if not ModelProvenance.of(part).thresholds:
        return
    model, base = spoken_names(part)
    for _, row in risks.DECISIONS.tidy(part).iterrows():
        opening = f"Treating from a risk of {risks.percent(row['threshold'])}, {model}"
        if np.isnan(row["base_net_benefit"]):
            yield (
                f"{opening} would find {_patients(row['cases_treated'])} cases and treat "
                f"{_patients(row['controls_treated'])} needlessly in each {PATIENTS:,} patients. "
                f"{_against_no_model(part, row)}"
            )
        else:
            yield f"{opening} {_against_base(part, row, base)} {_against_no_model(part, row)}"


def _patients(share: float) -> str:
    number = PATIENTS * abs(share)
    return f"{number:.1f}" if 0 < number < 9.95 else formats.count(number)


def _change(share: float) -> str:
    """Write a change in a number of patients, such as "12 more"."""
    if abs(share) < 1e-12:
        return "no more"
    return f"{_patients(share)} {'more' if share > 0 else 'fewer'}"


def _net_cases(part: xr.Dataset, row: pd.Series, name: str) -> str:
    scaled = PATIENTS * row[[name, f"{name}_low", f"{name}_high"]]
    decimals = 1 if scaled.abs().max() < 10 else 0
    return findings.estimate(part, scaled, name, decimals)


def _against_base(part: xr.Dataset, row: pd.Series, base: str) -> str:
    cases = row["cases_treated"] - row["base_cases_treated"]
    controls = row["controls_treated"] - row["base_controls_treated"]
    if np.isnan(row["net_benefit_gain_se"]) and max(abs(cases), abs(controls)) < 1e-12:
        return f"would treat the same patients as {base}."
    return (
        f"would find {_change(cases)} cases than {base} in each {PATIENTS:,} patients, and treat "
        f"{_change(controls)} needlessly. On balance that is a gain in net benefit of "
        f"{_net_cases(part, row, 'net_benefit_gain')} cases."
    )


def _against_no_model(part: xr.Dataset, row: pd.Series) -> str:
    """Compare with treating everyone or nobody, whichever is better."""
    name, who = ("gain_over_all", "everyone") if row["treat_all"] > 0 else ("net_benefit", "nobody")
    if np.isnan(row[f"{name}_se"]) and abs(row[name]) < 1e-12:
        return f"It would treat {who}, which needs no model."
    verdict = "which may be chance"
    if row[f"{name}_low"] > 0 or row[f"{name}_high"] < 0:
        verdict = "so it would help" if row[name] > 0 else "so it would do harm"
    return (
        f"Against treating {who} the gain was {_net_cases(part, row, name)} cases in each "
        f"{PATIENTS:,}, {verdict}."
    )


def risk_methods(result: xr.Dataset) -> Iterator[str]:
    """Say how the risks were judged, as far as they were."""
    if not has(result, "brier"):
        return
    current = "base_brier" in result  # Version 0.1.0 had one censoring curve and no intervals.
    yield (
        "Observed values were set against expected ones, overall and in groups of predicted "
        "value, and the Brier score (the mean squared error) against that of giving everyone "
        "the observed mean."
    )
    if np.isfinite(result["risk_horizon"].where(result["brier"].notnull())).any():
        curve = "Aalen-Johansen" if has_competing_events(result) else "Kaplan-Meier"
        within = ", with a censoring curve in each fifth of the predicted risk" if current else ""
        measures = "measures of risk were" if current else "Brier score was"
        yield (
            f"Observed risks were {curve} estimates, and the {measures} weighted for censoring "
            f"(Graf et al. 1999){within}."
        )
    if has(result, "risk_slope") or has(result, "calibration_error"):
        yield (
            "Calibration was assessed by a logistic model of the event on the logit of the "
            "predicted risk: as a line for the calibration slope, and as a restricted cubic spline "
            "with three knots for the calibration curve, whose mean distance from the predicted "
            "risks is the calibration error (Austin and Steyerberg 2019)."
        )
    if has(result, "net_benefit"):
        yield (
            "Decision curves gave the net benefit of treating from each threshold of risk, against "
            "treating everyone and nobody (Vickers and Elkin 2006). Where few decisions differed, "
            "the error of a difference was at least that for subjects whose risk is the threshold."
        )
    if current:
        yield (
            f"Each {wording.confidence(result)} for a measure of risk came from the subjects' "
            "influences on it, which were paired between two models."
        )
