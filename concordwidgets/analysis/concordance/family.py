"""A family of tests: their statistics, their correction and their intervals.

Arrays are stacked. Each horizon is a family of its own, over all outcomes and groups.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.concordance.joint import NOTHING, Joint
from concordwidgets.analysis.concordance.layout import VALUES_IN_A_BLOCK, Layout
from concordwidgets.analysis.study.axes import Arrays, Place
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import Study
from concordwidgets.engine.inference import max_t
from concordwidgets.engine.inference.multiplicity import adjust
from concordwidgets.engine.inference.t_tests import PairNote, standardise
from concordwidgets.engine.inference.wald import Estimate, Scale
from concordwidgets.runtime.threads import blocks, in_threads, serial_blas


class GaussianTests(NamedTuple):
    """For max-T: test k is (estimate first[k] - estimate second[k]) * scale[k] of the joint."""

    joint: Joint
    first: np.ndarray
    second: np.ndarray
    scale: np.ndarray


class Correction(NamedTuple):
    p: np.ndarray
    tail: float  # the area beyond each end of an interval
    tests: int


def uncorrected_tests(delta: Estimate, layout: Layout) -> tuple[Arrays, np.ndarray]:
    """The tests' variables, and on a last axis the p-value of each distinct pair."""
    tests, df = standardise(delta.value, delta.variance), delta.df
    if delta.fmi is not None:
        tests["delta_fmi"] = delta.fmi
    tests["statistic"][layout.itself] = np.nan
    tests["pair_note"][layout.itself] = PairNote.SAME_MARKER
    p = layout.p_values(tests["statistic"], df)
    return tests | {"df": df, "p": layout.spread(p)}, p


def correct(
    options: Options, p: np.ndarray, drawn: Callable[[], GaussianTests] | None
) -> Correction:
    """Correct one family. Only max-T asks how its tests are `drawn`."""
    alpha, tests = 1 - options.level, p.size - int(np.count_nonzero(np.isnan(p)))
    if options.correction != "maxt":
        adjusted = adjust(p.ravel(), str(options.correction))
        return Correction(adjusted.reshape(p.shape), alpha / 2, tests)
    assert drawn
    with serial_blas():
        joint, first, second, scale = drawn()
        tested = p.ravel(), first.ravel(), second.ravel(), scale.ravel()
        adjusted, largest = max_t.step_down(*tested, joint.draws)
    tail = float(max_t.critical_tail(largest, alpha, tests, sides=2))
    return Correction(adjusted.reshape(p.shape), tail, tests)


def correct_horizons(
    options: Options, p: np.ndarray, drawn: Callable[[int], GaussianTests] | None = None
) -> tuple[list[float], int]:
    """Correct stacked p-values in place. Gives each horizon's tail, and the most tests of any."""
    tails, sizes = [0.0] * p.shape[2], [0] * p.shape[2]
    for k in range(p.shape[2]):
        p[:, :, k], tails[k], sizes[k] = correct(options, p[:, :, k], drawn and partial(drawn, k))
    return tails, max(sizes)


def correct_differences(
    options: Options,
    tests: Arrays,
    p: np.ndarray,
    layout: Layout,
    drawn: Callable[[int], GaussianTests],
) -> tuple[Arrays, dict[str, Any]]:
    """Add `p_adjusted` and the intervals. Also gives what the result records of the family."""
    tails, size = correct_horizons(options, p, drawn)
    tests = tests | {"p_adjusted": layout.spread(p)} | intervals(tests, tails)
    return tests, family_fields(options) | {"family_size": size}


def intervals(tests: Arrays, tails: list[float]) -> Arrays:
    """The limits of each difference, with a tail area for each horizon."""
    delta, se, df = tests["delta"], tests["delta_se"], tests["df"]
    limits = np.empty((2, *delta.shape))

    def fill(task: tuple[Place, slice]) -> None:
        place, rows = task
        own_df = df[place][rows] if len(df[place]) > 1 else df[place]
        estimate = Estimate(delta[place][rows], se[place][rows] ** 2, own_df, Scale.DIFFERENCE)
        low, high = estimate.limits(1 - 2 * tails[place.horizon])
        limits[0][place][rows], limits[1][place][rows] = low, high

    # A block of rows stays in the cache.
    row_blocks = blocks(delta.shape[3], VALUES_IN_A_BLOCK // math.prod(delta.shape[4:]))
    tasks = product(map(Place._make, np.ndindex(delta.shape[:3])), row_blocks)
    list(in_threads(fill, tasks, worthwhile=delta.size > VALUES_IN_A_BLOCK))
    return {"delta_low": limits[0], "delta_high": limits[1]}


def correct_markers(
    study: Study, own: Arrays, joint: Callable[[int], Joint]
) -> tuple[Arrays, dict[str, Any]]:
    """Add `c_p_adjusted`, each marker against one half. Also gives what the result records."""
    adjusted = own["c_p"].copy()

    def drawn(horizon: int) -> GaussianTests:
        units = study.axes.stack({cell.place: [cell.units] for cell in study.cells})
        scale = max_t.widened_scale(own["c_se"], units)[:, :, horizon]
        return GaussianTests(
            joint(horizon), np.arange(scale.size), np.full(scale.size, NOTHING), scale
        )

    facts = {"c_family_size": correct_horizons(study.options, adjusted, drawn)[1]}
    return own | {"c_p_adjusted": adjusted}, screening_fields(study.options) | facts


def screening_fields(options: Options) -> dict[str, Any]:
    """What a result records of the correction of its markers' tests against one half."""
    drawing = {"seed": int(options.seed), "draws": max_t.DRAWS}
    return {"c_correction": options.correction} | (drawing if options.correction == "maxt" else {})


def family_fields(options: Options) -> dict[str, Any]:
    """What a result records of the correction of its differences."""
    intervals = "simultaneous" if options.correction == "maxt" else "pointwise"
    return {"correction": options.correction, "intervals": intervals}
