"""The fits of `added_value` as estimates, and then as the variables of its result.

Imputations are pooled between these two steps.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from concordwidgets.analysis.concordance.family import correct_horizons, intervals
from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.models.panel import FitPlan, PanelFits
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.analysis.study.options import Options
from concordwidgets.engine.inference.student import two_sided_p
from concordwidgets.engine.inference.t_tests import PAIR_NOTES, PairNote, standardise
from concordwidgets.engine.inference.wald import (
    Estimate,
    Inference,
    Interval,
    Scale,
    infer,
    largest_p,
)
from concordwidgets.engine.models.added import ESTIMATES
from concordwidgets.engine.models.gains import region_radius
from concordwidgets.engine.models.likelihoods import LeastSquares
from concordwidgets.engine.models.marker_columns import Unit

LARGEST_LOG_RATIO = 20.0  # A ratio of 500 million says that the unit is too large for the marker.
TREND_ALPHA, PANEL_TREND_ALPHA = 0.01, 0.05  # for one marker's check, and for all of them together


def clear_trend_p(markers: int) -> float:
    """Give the p-value under which a marker's hazards are called not proportional."""
    return min(TREND_ALPHA, PANEL_TREND_ALPHA / markers)


def collect_estimates(plan: FitPlan, fits: PanelFits) -> dict[str, Any]:
    """Give each estimate its variance and df, in the form that can be pooled."""
    found: dict[str, Any] = dict(fits.arrays)
    for name in ESTIMATES:
        found[name] = Estimate(*np.moveaxis(found[name], -1, 0))
    if plan.pairs:
        value, variance, df = np.moveaxis(found["delta"], -1, 0)
        found["delta"] = Estimate(value, variance, df, Scale.DIFFERENCE)
    limits = found.pop("gain_low"), found.pop("gain_high")
    found["gain"] = Interval(found["gain"], *limits, plan.study.options.level)
    return found | {"interactions": fits.interactions}


def infer_variables(plan: FitPlan, found: dict[str, Any], numbers: np.ndarray) -> Arrays:
    """Make the variables of the markers with these `numbers`, all but the corrected p-values."""
    level, axes, found = plan.study.options.level, plan.study.axes, dict(found)
    is_slope = axes.stack(
        {
            at: [isinstance(first.likelihood, LeastSquares)]
            for at, (first, *_) in plan.samples.items()
        }
    )
    _shrink_large_units(found, is_slope)
    effect, competing, trend, early, late = (infer(found.pop(name), level) for name in ESTIMATES)
    ratios = {name: np.where(is_slope, np.nan, x) for name, x in effect.ratios("ratio").items()}
    variables = effect.named("coefficient") | {"df": effect.df, **ratios, "p": effect.p}
    if any(len(samples) > 1 for samples in plan.samples.values()):
        variables |= competing.named("competing_coefficient") | competing.ratios("competing_ratio")
        variables["competing_p"] = competing.p

    variables["proportional_p"] = trend.p
    changes = trend.p < clear_trend_p(len(plan.study.biomarkers))
    if plan.study.timed.any():
        split = axes.stack({at: [rules.split_time] for at, rules in plan.rules.items()})
        periods = early.ratios("early_ratio") | late.ratios("late_ratio") | {"split_time": split}
        shown = changes & np.isfinite(early.value)
        variables |= {name: np.where(shown, x, np.nan) for name, x in periods.items()}
    for at in zip(*np.nonzero(changes), strict=True):
        note = _trend_note(trend.value[at], *(_side_of_zero(x, at) for x in (effect, early, late)))
        found["note"][at] = f"{found['note'][at]} {note}".strip()

    variables |= _gain_limits(found.pop("gain"), found["gain_corrected"], effect, competing)
    interactions = found.pop("interactions")
    if plan.study.options.by:
        variables["interaction_p"] = p = np.full(effect.p.shape, np.nan)  # the same in every group
        for key, tests in interactions.items():
            p[key.outcome, :, key.horizon, key.marker] = largest_p(tests)
    if plan.pairs:
        itself = numbers[:, None] == plan.pairs.columns
        variables |= _pair_tests(found.pop("delta"), found.pop("pair_note"), itself, level)
    return variables | found


def correct_markers(options: Options, p: np.ndarray) -> np.ndarray:
    """Correct the markers of all outcomes and groups, as one family at each horizon."""
    family = p.copy()
    correct_horizons(options, family)
    return family


def correct_interactions(options: Options, p: np.ndarray) -> np.ndarray:
    """Correct the tests of interaction, counting once the test that every group repeats."""
    return correct_markers(options, p[:, :1]).repeat(p.shape[1], axis=1)


def correct_pairs(options: Options, pairs: Layout, p: np.ndarray) -> np.ndarray:
    """Correct the tests between markers, counting each distinct pair once."""
    return pairs.spread(correct_markers(options, pairs.pick(p)))


def _shrink_large_units(found: dict[str, Any], is_slope: np.ndarray) -> None:
    """Give a ratio per power of ten where it would overflow, as for a marker in mol/l."""
    effect = found["coefficient"]
    size = np.abs(effect.value) + 2 * effect.se  # about the further limit
    too_large = (size > LARGEST_LOG_RATIO) & (found["scale"] == Unit.UNIT.value) & ~is_slope
    unit = np.ones(size.shape)
    unit[too_large] = 10.0 ** -np.floor(np.log10(size[too_large]))
    found["scale"][too_large] = [f"per {each:g} units" for each in unit[too_large]]
    for name in ("coefficient", "competing", "early", "late"):
        each = found[name]
        found[name] = replace(each, value=each.value * unit, variance=each.variance * unit**2)
    for name in ("model_se", "sandwich_se"):
        found[name] = found[name] * unit


def _trend_note(trend: float, overall: int, early: int, late: int) -> str:
    """Say how an effect changes with time, from the side of zero on which each interval lies."""
    if early * late < 0:
        change = "reverses"
    elif (early or overall) * trend < 0:
        change = "weakens" if late else "fades or reverses"
    elif (late or overall) * trend > 0:
        change = "strengthens"
    else:
        change = "changes"
    return f"Hazards are not proportional: the effect {change} with time, so this is an average."


def _side_of_zero(estimate: Inference, at: Any) -> int:
    return 1 if estimate.low[at] > 0 else -1 if estimate.high[at] < 0 else 0


def _gain_limits(
    gain: Interval, corrected: np.ndarray, effect: Inference, competing: Inference
) -> Arrays:
    """Give the gain and its limits, as the variables of a result.

    One dataset's limits are final. After pooling imputations, the rule of `gain_interval` is
    applied again: the interval starts from zero unless the pooled coefficients exclude zero.
    """
    low, is_pooled = gain.low, effect.fmi is not None
    if is_pooled:
        distance = np.hypot(effect.value / effect.se, competing.value / competing.se)
        excludes_zero = np.where(
            np.isnan(distance),
            effect.low * effect.high > 0,
            distance > region_radius(gain.level, np.inf, coefficients=2),
        )
        low = np.where(
            np.isnan(low), np.nan, np.minimum(np.where(excludes_zero, low, 0), corrected)
        )
    return {"gain": gain.value, "gain_low": low, "gain_high": gain.high}


def _pair_tests(delta: Estimate, notes: np.ndarray, itself: np.ndarray, level: float) -> Arrays:
    """Test each marker's gain against that of each of `versus`."""
    value, variance, df = (
        np.where(itself, np.nan, x) for x in (delta.value, delta.variance, delta.df)
    )
    tests = standardise(value, variance)
    notes = np.where(notes == "", np.array(PAIR_NOTES, object)[tests["pair_note"]], notes)
    return {
        "delta": tests["delta"],
        "delta_se": tests["delta_se"],
        **intervals(tests | {"df": df}, [(1 - level) / 2] * df.shape[2]),
        "delta_p": two_sided_p(tests["statistic"], df),
        "pair_note": np.where(itself, PAIR_NOTES[PairNote.SAME_MARKER], notes),
    }
