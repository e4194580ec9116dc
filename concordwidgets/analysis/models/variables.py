"""The fitted numbers of `added_value`, turned into tests, intervals and notes."""

import numpy as np

from concordwidgets.analysis.concordance.family import correct_horizons, intervals
from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.models.panel import PAIR_NUMBERS, FitPlan
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.analysis.study.options import Options
from concordwidgets.engine.inference.student import critical_value, two_sided_p
from concordwidgets.engine.inference.t_tests import PAIR_NOTES, PairNote, standardise
from concordwidgets.engine.models.likelihoods import LeastSquares


def finished(plan: FitPlan, found: Arrays, numbers: np.ndarray) -> Arrays:
    """Of the markers with these `numbers`: all but the corrections, which need every marker."""
    tail = (1 - plan.study.options.level) / 2
    coefficient, se, df = (found.pop(name) for name in ("coefficient", "coefficient_se", "df"))
    margin = critical_value(tail, df) * se
    limits = {"": coefficient, "_low": coefficient - margin, "_high": coefficient + margin}
    is_slope = plan.study.axes.stack(
        {at: [isinstance(sample.likelihood, LeastSquares)] for at, sample in plan.samples.items()}
    )
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        ratios = {f"ratio{end}": np.where(is_slope, np.nan, np.exp(x)) for end, x in limits.items()}
        p = two_sided_p(coefficient / se, df)
    trend = found.pop("trend")
    proportional_p = two_sided_p(trend, found.pop("trend_df"))
    _note_trends(found["note"], trend * coefficient, proportional_p, len(plan.study.biomarkers))
    if plan.pairs:
        found |= _pair_tests(found, numbers[:, None] == plan.pairs.columns, tail)
    return {
        **{f"coefficient{end}": x for end, x in limits.items()},
        **{"coefficient_se": se, "df": df, **ratios, "p": p, "proportional_p": proportional_p},
        **found,
    }


def corrected(options: Options, pairs: Layout | None, p: np.ndarray) -> np.ndarray:
    """The markers are one family of tests at each horizon, and the distinct `pairs` another."""
    family = pairs.pick(p) if pairs else p.copy()
    correct_horizons(options, family)
    return pairs.spread(family) if pairs else family


def _note_trends(notes: np.ndarray, growth: np.ndarray, p: np.ndarray, markers: int) -> None:
    """Only clear departures: under 1%, and under 5% for the whole panel by Bonferroni's rule."""
    for cell in zip(*np.nonzero(p < min(0.01, 0.05 / markers)), strict=True):
        change = "strengthens" if growth[cell] > 0 else "weakens"
        note = (
            f"Hazards are not proportional: the effect {change} with time, so this is an average."
        )
        notes[cell] = f"{notes[cell]} {note}".strip()


def _pair_tests(found: Arrays, itself: np.ndarray, tail: float) -> Arrays:
    """Each marker's gain against that of each of `versus`. Takes its numbers out of `found`."""
    delta, variance, df = (np.where(itself, np.nan, found.pop(name)) for name in PAIR_NUMBERS)
    tests = standardise(delta, variance)
    notes = np.array(PAIR_NOTES, object)[tests["pair_note"]]
    notes = np.where(found["pair_note"] == "", notes, found["pair_note"])
    return {
        "delta": tests["delta"],
        "delta_se": tests["delta_se"],
        **intervals(tests | {"df": df}, [tail] * df.shape[2]),
        "delta_p": two_sided_p(tests["statistic"], df),
        "pair_note": np.where(itself, PAIR_NOTES[PairNote.SAME_MARKER], notes),
    }
