"""The words that a regression's tables, sentences and figures have in common."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.engine.oakes.families import LARGEST_LOG
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.output import formats
from concordwidgets.output.labels import unit_of
from concordwidgets.output.results import labels_of


class FamilyWords(NamedTuple):
    model: str
    effect: str  # what is reported of a slope
    contrast: str  # and of a difference between groups
    is_ratio: bool

    def reported(self, values: Any) -> Any:
        """A coefficient or its limit, as a ratio where the model is on the log scale."""
        return np.exp(np.minimum(values, LARGEST_LOG)) if self.is_ratio else values


FAMILY_WORDS = {
    "gaussian": FamilyWords("linear", "Slope", "Difference", False),
    "binomial": FamilyWords("logistic", "Odds ratio", "Odds ratio", True),
    "poisson": FamilyWords("Poisson", "Rate ratio", "Rate ratio", True),
}


PLACING = (
    "A censored subject was left out of the groups unless its limit put it in the lowest or the "
    "highest, and the predictor had no competing events."
)


def family_of(result: xr.Dataset) -> FamilyWords:
    return FAMILY_WORDS[OakesProvenance.of(result).family]


def method_name(method: str) -> str:
    return METHODS[method].name if method in METHODS else "none"


def predictor_units(result: xr.Dataset) -> dict[Any, str]:
    """Give each predictor its unit if it is a time to an event, and otherwise ""."""
    names = labels_of(result, "predictor").tolist()
    if "predictor_time" not in result.coords:
        return dict.fromkeys(names, "")
    return dict(zip(names, labels_of(result, "predictor_time").tolist(), strict=True))


def predictor_names(result: xr.Dataset) -> dict[Any, str]:
    units = predictor_units(result)
    return {name: f"time to {name}" if unit else str(name) for name, unit in units.items()}


def steps(result: xr.Dataset) -> dict[Any, str]:
    """What each predictor's slope is "per": a unit, a day, or such as a doubling."""
    made, found = OakesProvenance.of(result), {}
    for name, unit in predictor_units(result).items():
        transform = made.transform_of(name)
        own = unit.removesuffix("s") or formats.singular(unit_of(result, name)) or "unit"
        found[name] = transform.step if transform else own
    return found


def common_step(result: xr.Dataset) -> str | None:
    """The step of all the predictors, if they have the same."""
    found = set(steps(result).values())
    return found.pop() if len(found) == 1 else None


def response_names(result: xr.Dataset) -> dict[Any, str]:
    """Such as "stroke = yes" in a logistic regression, which models the odds of one value."""
    names = labels_of(result, "response").tolist()
    if "modelled" not in result.coords:
        return {name: str(name) for name in names}
    values = labels_of(result, "modelled")
    return {name: f"{name} = {value}" for name, value in zip(names, values, strict=True)}


def effect_and_limits(
    family: FamilyWords, value: float, low: float, high: float, digits: int = 3
) -> tuple[str, str]:
    """A coefficient as it is reported, such as "1.25" and "1.10 to 1.42"; no limits if it has none.

    Slopes have every size, so each gets the decimals that show it and its interval's width.
    """
    value, low, high = map(float, family.reported(np.array([value, low, high], float)))
    if family.is_ratio and (high > 1e4 or low < 0.02):  # No number of decimals suits all three.
        return f"{value:.{digits}g}", f"{low:.{digits}g} to {high:.{digits}g}"
    decimals = max(2, digits - 1)
    if not family.is_ratio:
        decimals = formats.decimals_for(np.fmax(abs(value), (high - low) / 2), digits)
    if high > low:
        decimals = max(decimals, formats.decimals_for(high - low, 2))
    texts = [formats.number(each, decimals) for each in (value, low, high)]
    return texts[0], "" if formats.MISSING in texts else f"{texts[1]} to {texts[2]}"


def shared_decimals(rows: list[tuple[float, float, float]], digits: int) -> int | None:
    """The decimals for a whole column of slopes and limits; None if their sizes differ too much."""
    known = [(value, high - low) for value, low, high in rows if high > low]
    if not known:
        return None
    largest = max(max(abs(value), width / 2) for value, width in known)
    fewest = formats.decimals_for(largest, digits)
    needed = max(formats.decimals_for(width, 2) for _, width in known)
    return max(fewest, needed) if needed <= fewest + 1 else None


def effect(family: FamilyWords, value: float, low: float, high: float, digits: int = 3) -> str:
    """Such as "1.25 (1.10 to 1.42)"."""
    text, limits = effect_and_limits(family, value, low, high, digits)
    return f"{text} ({limits})" if limits else text


def group_range(start: float, end: float) -> str:
    """Such as "< 0.5", "0.5 to < 2" or "≥ 2"."""
    if np.isinf(start):
        return f"< {formats.plain_number(end)}"
    if np.isinf(end):
        return f"≥ {formats.plain_number(start)}"
    return f"{formats.plain_number(start)} to < {formats.plain_number(end)}"
