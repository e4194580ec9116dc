"""A family of paired tests: their statistics, their correction and their intervals.

Arrays are stacked. Each horizon is a family of its own, over all outcomes and groups.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.concordance.joint import Joint
from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.study.axes import Arrays, Place
from concordwidgets.analysis.study.options import Options
from concordwidgets.engine.inference import max_t
from concordwidgets.engine.inference.multiplicity import adjust
from concordwidgets.engine.inference.t_tests import PairNote, set_limits, standardise
from concordwidgets.runtime.threads import in_threads


class Drawn(NamedTuple):
    """For max-T: test k is (estimate first[k] - estimate second[k]) * scale[k] of the joint."""

    joint: Joint
    first: np.ndarray
    second: np.ndarray | None  # None tests each estimate alone
    scale: np.ndarray


class Corrected(NamedTuple):
    p: np.ndarray
    tail: float  # the area beyond each end of an interval
    tests: int


def uncorrected(
    delta: np.ndarray, variance: np.ndarray, df: np.ndarray, layout: Layout
) -> tuple[Arrays, np.ndarray]:
    """The tests' variables, and on a last axis the p-value of each distinct pair."""
    tests = standardise(delta, variance)
    tests["statistic"][layout.itself] = np.nan
    tests["pair_note"][layout.itself] = PairNote.SAME_MARKER
    p = layout.p_values(tests["statistic"], df)
    return tests | {"df": df, "p": layout.spread(p)}, p


def correct(options: Options, p: np.ndarray, drawn: Drawn | None) -> Corrected:
    """Correct one family."""
    alpha, tests = 1 - options.level, p.size - int(np.count_nonzero(np.isnan(p)))
    if drawn is None:
        return Corrected(
            adjust(p.ravel(), str(options.correction)).reshape(p.shape), alpha / 2, tests
        )
    first, scale, draws = drawn.first.ravel(), drawn.scale.ravel(), drawn.joint.draws(options.seed)
    if drawn.second is None:
        second, draws = (
            np.full_like(first, len(first)),
            [np.pad(x, [(0, 1), (0, 0)]) for x in draws],
        )
    else:
        second = drawn.second.ravel()
    adjusted, largest = max_t.step_down(p.ravel(), first, second, scale, draws)
    tail = float(max_t.critical_tail(largest, alpha, tests, sides=2))
    return Corrected(adjusted.reshape(p.shape), tail, tests)


def corrected(
    options: Options, tests: Arrays, p: np.ndarray, layout: Layout, drawn: Callable[[int], Drawn]
) -> tuple[Arrays, dict[str, Any]]:
    """Add `p_adjusted` and the intervals. Also gives what the result records of the family."""
    families = [
        correct(options, p[:, :, k], drawn(k) if options.correction == "maxt" else None)
        for k in range(p.shape[2])
    ]
    for k, family in enumerate(families):
        p[:, :, k] = family.p
    tests = tests | {"p_adjusted": layout.spread(p)}
    tests |= intervals(tests, [family.tail for family in families])
    return tests, recorded(options) | {"family_size": max(family.tests for family in families)}


def intervals(tests: Arrays, tails: list[float]) -> Arrays:
    """The limits of each difference, with a tail area for each horizon."""
    delta, se, df = tests["delta"], tests["delta_se"], tests["df"]
    limits = np.empty((2, *delta.shape))

    def fill(place: Place) -> None:
        set_limits(delta[place], se[place], df[place], tails[place.horizon], limits[:, *place])

    places = map(Place._make, np.ndindex(delta.shape[:3]))
    list(in_threads(fill, places, worthwhile=delta.size > 100_000))
    return {"delta_low": limits[0], "delta_high": limits[1]}


def recorded(options: Options) -> dict[str, Any]:
    if options.correction != "maxt":
        return {"correction": options.correction, "intervals": "pointwise"}
    drawing = {"seed": int(options.seed), "draws": max_t.DRAWS}
    return {"correction": "maxt", "intervals": "simultaneous", **drawing}
