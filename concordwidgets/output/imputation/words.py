"""How values were imputed, and how much information they leave missing."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.output.formats import listing
from concordwidgets.output.results import SETTINGS, analysis_of, provenance

# Another seed should change a standard error by about this share at most (von Hippel 2020).
STEADY = 0.05

ASSUMPTION = (
    "Imputation assumes that values are missing at random: whether a value is missing may depend "
    "on the outcomes and on the other variables, but not on the value itself. The data cannot "
    "show whether that is so."
)
WORKS = {
    "Barnard and Rubin 1999": (
        "Barnard J, Rubin DB (1999). Small-sample degrees of freedom with multiple imputation. "
        "Biometrika 86, 948–955."
    ),
    "Li et al. 1991": (
        "Li KH, Raghunathan TE, Rubin DB (1991). Large-sample significance levels from multiply "
        "imputed data using moment-based statistics and an F reference distribution. Journal of "
        "the American Statistical Association 86, 1065–1073."
    ),
    "Rubin 1987": (
        "Rubin DB (1987). Multiple Imputation for Nonresponse in Surveys. New York: Wiley."
    ),
    "White and Royston 2009": (
        "White IR, Royston P (2009). Imputing missing covariate values for the Cox model. "
        "Statistics in Medicine 28, 1982–1998."
    ),
}


class MainEstimate(NamedTuple):
    """The estimate of an analysis by which its imputations are judged."""

    name: str
    dims: tuple[str, ...]
    subjects: str = "n"  # the variable that counts them
    ratio: bool = False  # whether it is the logarithm of a ratio, where the result has one


_OF_C = MainEstimate("c", (*SETTINGS, "biomarker"))
MAIN_ESTIMATES = {
    "concordance": _OF_C,
    "rank": _OF_C,
    "roc": _OF_C,
    "compare": MainEstimate("delta", (*SETTINGS, "biomarker", "versus"), "pair_n"),
    "added_value": MainEstimate("coefficient", (*SETTINGS, "biomarker"), ratio=True),
    "regress": MainEstimate("coefficient", ("outcome", "group", "fit", "term"), ratio=True),
    "survival": MainEstimate("probability", ("outcome", "biomarker", "group", "band", "tick")),
    "oakes": MainEstimate("slope", ("response", "group", "fit", "predictor"), "n_used", ratio=True),
}


def imputations_needed(fmi: float) -> int:
    """Von Hippel's rule, m = 1 + (fmi / share)^2 / 2, rounded up to a multiple of ten."""
    return 10 * math.ceil((1 + (fmi / STEADY) ** 2 / 2) / 10)


def say_missing_information(result: xr.Dataset) -> str:
    """How much imputation leaves unknown, and whether there were enough imputations for that."""
    record, main = provenance(result).imputation, MAIN_ESTIMATES.get(analysis_of(result))
    if not record or not main or f"{main.name}_fmi" not in result:
        return ""
    values = result[f"{main.name}_fmi"].values
    values = values[~np.isnan(values)]
    if not values.any():  # Nothing that these estimates use was imputed.
        return ""
    m, most = record["m"], float(values.max())
    amount = f"{most:.0%}" if most >= 0.01 else "under 1%"
    if values.size > 1 and most >= 0.01:
        amount = f"at most {amount}"
    text = f"Missing values were imputed {m} times; the fraction of missing information was "
    text += f"{amount}."
    if 1 + (most / STEADY) ** 2 / 2 <= m:
        return text
    return (
        f"{text} That needs about {imputations_needed(most)} imputations: with {m}, another seed "
        "could change the intervals noticeably."
    )


def describe_imputation(result: xr.Dataset) -> Iterator[str]:
    """The methods' sentences."""
    record = provenance(result).imputation or {}
    filled = listing((f"{name} ({count:,})" for name, count in record["filled"].items()), 20)
    if "cycles" not in record:
        yield (
            f"Missing values of {filled} had been imputed {record['m']} times by another program, "
            "whose model is not recorded here."
        )
    else:
        within = f", within each group of {listing(record['by'])}" if record["by"] else ""
        cycles = "one cycle" if record["cycles"] == 1 else f"{record['cycles']} cycles"
        yield (
            f"Missing values of {filled} were imputed {record['m']} times by chained equations "
            f"({cycles}, seed {record['seed']}){within}, assuming that they were missing at "
            f"random. Each was copied from one of the {record['donors']} subjects of a bootstrap "
            "sample with the nearest prediction (predictive mean matching). Outcomes were not "
            "imputed."
        )
        yield _describe_predictors(record)
    yield (
        "The analysis was repeated in each imputation, with imputed values counting as measured, "
        "and the estimates were pooled by Rubin's rules (Rubin 1987) with small-sample degrees of "
        "freedom (Barnard and Rubin 1999)."
    )
    if "c" in result and analysis_of(result) != "added_value":
        yield (
            f"The {provenance(result).estimand.name} of a marker was pooled on the logit scale, "
            "with one direction and one horizon in all imputations."
        )
    if "gain_low" in result:
        yield (
            "The gains and their limits were averaged, and the limits were then widened by the "
            "gains' variance between imputations."
        )
    if {"joint_p", "interaction_p"} & set(result.data_vars):
        yield "Tests of several coefficients were pooled by the D1 statistic (Li et al. 1991)."


def _describe_predictors(record: Mapping[str, Any]) -> str:
    groups = {kind: record[f"{kind}s"] for kind in ("outcome", "covariate", "marker")}
    parts = [
        f"the {kind}{'s' if len(names) > 1 else ''} {listing(names, 20)}"
        for kind, names in groups.items()
        if names
    ]
    if record["survey"]:
        parts.append("the survey's weights and design")
    text = f"The imputation model held {'; '.join(parts[:-1])}; and {parts[-1]}."
    text += " Numbers entered as splines of their normal scores."
    if record["timed"]:
        text += (
            " A time to event entered as its indicator, its Nelson-Aalen hazard (White and Royston "
            "2009), and the indicator's products with that hazard and with its normal score."
        )
    if record["crowded"]:
        text += (
            " A variable with too few values for all those predictors was imputed from the markers "
            "that were most correlated with it."
        )
    return text
