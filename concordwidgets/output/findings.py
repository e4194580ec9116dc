"""The pieces from which every analysis builds the sentence on what it found."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.output import formats, wording
from concordwidgets.output.results import SETTINGS, Tests, alpha_of, choose, limits, slices


def opening(part: xr.Dataset, dims: Iterable[str] = SETTINGS) -> str:
    """Such as "For death, up to 5 years (women),"."""
    parts = {dim: wording.setting(part, [dim]) for dim in dims}
    if parts.get("group") and parts.get("outcome"):
        parts["group"] = f"with {parts['group']}"
    return f"For {', '.join(filter(None, parts.values()))}{wording.subgroup(part)},"


def estimate(
    result: xr.Dataset,
    row: Any,
    name: str,
    digits: int = 3,
    unit: str = "",
    *,
    percent: bool = False,
) -> str:
    """Such as "0.153 (95% CI 0.107 to 0.201)", from a row that has `name` and its limits."""
    value, low, high = (
        f"{each:.1%}" if percent else formats.number(each, digits) for each in limits(row, name)
    )
    text = f"{value} {unit}".strip()
    if np.isnan(row[f"{name}_low"]):
        return text
    return f"{text} ({wording.confidence(result)} {low} to {high})"


def corrected_p(result: Tests, p: float) -> str:
    """Such as "p = 0.012 after Holm correction for 6 tests"."""
    phrase, corrected = formats.p_phrase(p, alpha_of(result)), wording.correction(result)
    return f"{phrase} after {corrected}" if corrected else phrase


def of_each_setting(finding: Callable[[xr.Dataset], str]) -> Callable[..., str]:
    """A presentation's `sentence`, from the finding for one outcome, group and horizon."""

    def sentence(result: xr.Dataset, **labels: Any) -> str:
        return " ".join(map(finding, slices(choose(result, **labels).compute())))

    return sentence
