"""Tables and the methods paragraph for regression on a censored predictor."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.engine.oakes.choice import ONE_CURVE
from concordwidgets.output import formats, journal, wording
from concordwidgets.output.formats import listing
from concordwidgets.output.presentation import Block, Presentation, Table
from concordwidgets.output.results import Grid, alpha_of, listed

_CELL = ("response", "predictor")
_SLOPE = ("slope", "slope_se", "slope_low", "slope_high", "p", "p_adjusted", "intercept")
_COMPLETE = tuple(f"complete_case_{part}" for part in ("slope", "se", "low", "high"))
_TERM = ("coefficient", *(f"coefficient_{part}" for part in ("se", "low", "high", "p")))

# Each family's model, its slope, and the slope's exponential.
_FAMILIES = {
    "gaussian": ("linear", "Slope", None),
    "binomial": ("logistic", "Log odds ratio", "Odds ratio"),
    "poisson": ("Poisson", "Log rate ratio", "Rate ratio"),
}
_JACKKNIFE = "infinitesimal jackknife standard errors that allow for the estimated curve"
_BOOTSTRAP = "bootstrap standard errors"
_SPELLED = {"function": "a function of the limit", "weibull": "Weibull", "lognormal": "log-normal"}

# Each method's name in a table, and its description in a paragraph.
_METHODS = {
    "complete_case": ("complete case", "the rows with an uncensored predictor alone"),
    "tail_free": (
        "tail-free",
        "a tail-free form of the estimator of Oakes, which averages over the predictor's "
        "Kaplan-Meier curve as far as the last censored value and estimates a coefficient for "
        f"what lies beyond, with {_JACKKNIFE}",
    ),
    "kaplan_meier": (
        "Kaplan-Meier",
        "the estimator of Oakes, which averages over the predictor's Kaplan-Meier curve and "
        f"assumes that censoring leaves its far tail visible, with {_JACKKNIFE}",
    ),
    "known_moments": (
        "known moments",
        "the weighted least squares of Oakes, taking the predictor's mean and variance beyond each "
        "limit as known, with sandwich standard errors",
    ),
    "exponential_components": (
        "exponential components",
        "the combination of component estimates that Oakes gives for an exponential predictor, "
        "with model-based standard errors",
    ),
    "likelihood": (
        "likelihood",
        "maximum likelihood with normal errors, with standard errors from the observed information",
    ),
    "cox": ("Cox", f"conditional means from a Cox model for the predictor, with {_BOOTSTRAP}"),
    "kernel": (
        "kernel",
        "conditional means from Kaplan-Meier curves among subjects with a similar value of the "
        f"other predictor, which can be biased, with {_BOOTSTRAP}",
    ),
    "dabrowska": (
        "Dabrowska",
        "the proposal of Oakes for two predictors, built on a bivariate survival estimate "
        f"(Dabrowska 1988), which can be biased, with {_BOOTSTRAP}",
    ),
}


def method_name(method: str) -> str:
    return _METHODS.get(method, [method])[0]


def fits(result: xr.Dataset) -> pd.DataFrame:
    """A row for each regression."""
    grid = Grid(result, *_CELL)
    columns = [*_SLOPE, *_COMPLETE, "n", "n_censored", "method", "reason", "note"]
    return grid.frame(columns, pd.notna(grid["n"]))


def terms(result: xr.Dataset) -> pd.DataFrame:
    """A row for each term of each regression."""
    grid = Grid(result, *_CELL, "term")
    return grid.frame([*_TERM, "complete_case_coefficient", "note"], pd.notna(grid["n"]))


def _in_own_units(estimate: float, low: float, high: float, digits: int) -> str:
    """Slopes have every size, so each gets the decimals that show it and its interval's width."""
    size = np.fmax(abs(estimate), (high - low) / 2)
    decimals = formats.decimals_for(size, digits)
    if high > low:
        decimals = max(decimals, formats.decimals_for(high - low, 2))
    return formats.interval(estimate, low, high, decimals)


def _estimates(tidy: pd.DataFrame, name: str, prefix: str, digits: int) -> list[str]:
    limits = tidy[f"{prefix}_low"], tidy[f"{prefix}_high"]
    return journal.each(_in_own_units, tidy[name], *limits, digits=digits)


def journal_fits(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each regression's slope, beside that of the complete cases."""
    model, slope, ratio = _FAMILIES[result.attrs["family"]]
    level = wording.confidence(result)
    columns = {
        "n": journal.each(formats.count, tidy["n"]),
        "Censored": journal.each(formats.count, tidy["n_censored"]),
        f"{slope} ({level})": _estimates(tidy, "slope", "slope", digits),
    }
    if ratio:
        with np.errstate(over="ignore"):
            ratios = np.exp(tidy[["slope", "slope_low", "slope_high"]])
        columns[f"{ratio} ({level})"] = _estimates(ratios, "slope", "slope", digits)
    columns |= journal.p_values(tidy, result)
    complete = _estimates(tidy, "complete_case_slope", "complete_case", digits)
    columns[f"Complete-case {slope.lower()} ({level})"] = complete
    columns["Method"] = [method_name(name) for name in tidy["method"]]
    adjusted = listing(_adjusted_for(result))
    footnotes = [
        "Estimates are for one unit of the predictor"
        + f", adjusted for {adjusted}" * bool(adjusted)
        + ".",
        "n includes the censored subjects, whom a complete-case fit leaves out.",
        "Both predictors are in one model." * result.attrs["joint"],
        journal.correction_note(result),
    ]
    caption = f"{model.capitalize()} regression on each predictor"
    return journal.assemble(tidy, columns, caption, footnotes)


def journal_terms(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Every coefficient."""
    estimates = _estimates(tidy, "coefficient", "coefficient", digits)
    columns = {
        f"Coefficient ({wording.confidence(result)})": estimates,
        "p": journal.each(formats.p_value, tidy["coefficient_p"], alpha=alpha_of(result)),
    }
    caption = f"Terms of each {_FAMILIES[result.attrs['family']][0]} regression"
    return journal.assemble(tidy, columns, caption, ["The p-values are not corrected."])


def _adjusted_for(result: xr.Dataset) -> list[str]:
    return list(dict.fromkeys([*listed(result, "covariates"), *listed(result, "strata")]))


def _option(result: xr.Dataset, name: str) -> str:
    """An option that may have been given by predictor."""

    def text(value: object) -> str:
        if isinstance(value, str):
            return _SPELLED.get(value, value)
        return "estimated" if value is None else formats.plain(float(value))  # type: ignore[arg-type]

    value = result.attrs.get(name)
    if not str(value).startswith("{"):
        return text(value)
    return listing(f"{text(each)} for {key}" for key, each in json.loads(str(value)).items())


def sentences(result: xr.Dataset) -> Iterator[str]:
    """The methods, by what ran in each cell and not by what was asked for."""
    attrs = result.attrs
    adjusted = listing(_adjusted_for(result), 30)
    on = "both predictors together" if attrs["joint"] else "each predictor"
    yield (
        f"Each response was related to {on} by {_FAMILIES[attrs['family']][0]} regression"
        f"{f', adjusted for {adjusted}' if adjusted else ''}."
    )
    ran = fits(result)["method"].value_counts().drop("none", errors="ignore")
    if attrs["method"] == "auto":
        yield "The handling of censored predictor values was chosen for each fit by a fixed rule."
    for method, count in ran.items():
        which = "The fit" if ran.sum() == 1 else "All fits"
        if len(ran) > 1:
            which = f"Of the {ran.sum():,} fits, {count:,}"
        errors = ", with HC3 standard errors (MacKinnon and White 1985)"
        yield f"{which} used {_METHODS[method][1]}{errors * (method == 'complete_case')}."
    if set(ran.index) - {"complete_case"}:
        yield from _options(result)
        yield "The complete-case fit is reported alongside."
    yield (
        "The model assumes that censoring does not depend on the response, given the predictor"
        + " and covariates" * bool(adjusted)
        + "."
    )
    if set(ran.index) - {"complete_case"}:
        yield "Using censored rows also assumes that censoring is independent of the predictor."
    yield (
        "Subjects with a missing value were left out of that fit alone. The "
        f"{formats.percent(attrs['level'])} intervals and two-sided p-values used the normal "
        "distribution."
    )
    yield from wording.correction_methods(result)


def _options(result: xr.Dataset) -> Iterator[str]:
    attrs = result.attrs
    if "distribution" in attrs:
        fitted = ", fitted by EM" * ("em" in attrs)
        yield f"The predictor's distribution was {_option(result, 'distribution')}{fitted}."
    if "residual_mean" in attrs:
        yield (
            f"The distance beyond the limit had mean {_option(result, 'residual_mean')} and "
            f"variance {_option(result, 'residual_variance')}."
        )
    if attrs["method"] == "exponential_components":
        included = "included" if "second_moment" in attrs else "left out"
        yield f"The rate was {_option(result, 'rate')}, and the second moment was {included}."
    if "resamples" in attrs:
        yield f"The bootstrap drew {attrs['resamples']:,} resamples (seed {attrs['seed']})."
    strata = listed(result, "strata")
    if strata and attrs["method"] in ("auto", "tail_free", "kaplan_meier"):
        others = attrs["joint"] or len(_adjusted_for(result)) > len(strata)
        yield (
            f"The predictor had its own curve within strata of {listing(strata)}"
            + ", where it was assumed to be independent of the other covariates" * others
            + "."
        )
    elif "independent" in attrs and attrs["method"] not in ("cox", "known_moments"):
        yield "The predictor was declared independent of the covariates."
    elif any(ONE_CURVE in note for note in fits(result)["note"]):
        yield "The predictor was assumed to be independent of the covariates."


def section(result: xr.Dataset) -> Iterator[Block]:
    """What a report shows."""
    rows = fits(result)
    yield wording.count_significant(result, rows["p_adjusted"].to_numpy(), "slopes")
    if result.attrs["method"] == "auto":
        for reason, same in rows.groupby("reason", sort=False):
            which = formats.listing(dict.fromkeys(same["predictor"]), 6)
            yield f"Choice of method for {which}: {reason}"
    yield OAKES.tables["regressions"].printed(result)
    if "term" in result.coords and ("covariates" in result.attrs or "strata" in result.attrs):
        yield OAKES.tables["terms"].printed(result)


OAKES = Presentation(
    heading="Regression on a censored predictor",
    tables={"regressions": Table(fits, journal_fits), "terms": Table(terms, journal_terms)},
    methods=sentences,
    section=section,
)
