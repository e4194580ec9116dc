"""Power and sample size for the paired test of two markers."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.planning.assumed import AssumedPlan
from concordwidgets.analysis.planning.model import whole_number
from concordwidgets.analysis.planning.pilot import PilotPlan, pilot_comparison
from concordwidgets.analysis.planning.provenance import PowerProvenance
from concordwidgets.analysis.provenance import add_stamp
from concordwidgets.analysis.study.options import Options
from concordwidgets.data.labels import read_labels
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress, report_progress

FEWEST_SUBJECTS, MOST_SUBJECTS = 16, 10_000_000


def power(
    pilot: xr.Dataset | None = None,
    biomarker: Hashable | None = None,
    versus: Hashable | None = None,
    outcome: Hashable | None = None,
    *,
    c: Sequence[float] | Mapping[str, float] | None = None,
    correlation: float | None = None,
    censored: float | None = None,
    delta: float | None = None,
    n: int | None = None,
    power: float | None = None,
    alpha: float = 0.05,
    comparisons: int = 1,
    method: str | None = None,
    horizon: Any = "auto",
    seed: int = 0,
    progress: Progress = True,
) -> xr.Dataset:
    """Give the power to detect a difference in C, or the number of subjects for a given power.

    Start from assumed values (`c`, `correlation`, `censored`), or from a `pilot` study. The test
    is the two-sided one of `compare`, with the markers' directions known in advance.

    Parameters
    ----------
    pilot
        A dataset, or the result of `compare` on it, whose measure, adjustment and design then
        hold. The planned study is like it in all but size, with more clusters and not larger ones.
    biomarker, versus, outcome
        The pilot's pair of markers and its outcome, where it has more.
    c
        The two markers' true C, from 0.5 up: a list, or a mapping by name.
    correlation
        Their Spearman correlation. By default they are related only through the outcome.
    censored
        The expected share of censored times; by default none. See `simulate` for the model.
    delta
        With a pilot, the difference worth detecting. By default the one that it observed, which
        is too large if the pair was picked for it.
    n
        The number of subjects with both markers and the outcome, to get the power.
    power
        The power wanted, to get the number of subjects; 0.8 if `n` is not given either.
    alpha
        The significance level of the whole family of tests.
    comparisons
        The number of tests in that family. This one is made at ``alpha / comparisons``, so
        under Holm's correction its power is at least that given.
    method : {"ipcw", "harrell"}
        As in `compare`.
    horizon : "auto", time or None
        As in `compare`. With assumed values the median time to event is 1. A plan from a pilot
        is for a study that fixes its horizon at the pilot's.
    seed
        Of the simulation behind assumed values.
    progress
        As in `compare`.

    Returns
    -------
    xarray.Dataset
        The scalars `n`, `power`, the expected `events`, and `delta`, the difference that the
        study estimates; and the power curve `curve_power` on `curve_n`. Assumptions are in attrs.
        As in `compare`, every subject counts as an event if the outcome is uncensored.

    Raises
    ------
    ValueError
        If no study of up to ten million subjects has the power wanted.

    Notes
    -----
    A pilot of m subjects gives the standard error se sqrt(m / n). The power is that of the
    noncentral t, with the degrees of freedom scaled to n. Assumed values give the share of
    simulated studies whose interval clears zero, about a difference that comes from quadrature.

    References
    ----------
    Liu, Jin and Graziano (2012). Comparing paired biomarkers in predicting quantitative health
    outcome subject to random censoring. Statistical Methods in Medical Research.

    Examples
    --------
    >>> cw.power(c=[0.75, 0.70], correlation=0.5, censored=0.3, power=0.9).n
    >>> cw.power(cw.examples.pbc(), "bili", "albumin", "death", delta=0.05, n=1000).power
    """
    if n is not None and power is not None:
        raise ValueError("Give n to get the power, or power to get n, but not both.")
    alpha = _between("The significance level", alpha, 0, 0.5, "0.05")
    comparisons = whole_number("The number of tests", comparisons, 1)
    target = None
    if n is None:
        target = _between("The power", 0.8 if power is None else power, alpha, 1, "0.8")
    elif (n := whole_number("The number of subjects", n, FEWEST_SUBJECTS)) > MOST_SUBJECTS:
        raise InputError(f"The number of subjects can be at most {MOST_SUBJECTS:,}, not {n:,}.")

    plan: AssumedPlan | PilotPlan
    with report_progress(progress, "Power") as report:
        if pilot is None:
            _refuse("a pilot", biomarker=biomarker, versus=versus, outcome=outcome, delta=delta)
            options = Options(method=method or "ipcw", horizon=horizon, seed=seed)
            censored = 0.0 if censored is None else censored
            plan = AssumedPlan(c, correlation, censored, options, alpha / comparisons, report)
        else:
            _refuse("assumed values, not a pilot", c=c, correlation=correlation, censored=censored)
            result, labels = pilot_comparison(pilot, biomarker, versus, outcome, method, horizon)
            plan = PilotPlan(result, labels, alpha / comparisons)
            if delta is not None:
                plan.aim_at(_between("The difference", delta, -0.5, 0.5, "0.05"))
        n = n or _subjects_for(plan, target or 0.8)
        sizes = np.unique(np.maximum(np.arange(4, 41) * n // 20, FEWEST_SUBJECTS))
        variables = {
            "n": n,
            "power": plan.power_at(n),
            "events": n * plan.event_share,
            "delta": plan.delta_at(n),
            "curve_power": ("curve_n", [plan.power_at(k, rough=True) for k in sizes.tolist()]),
        }
        report(1.0)
    plan.recorded.update(alpha=alpha, comparisons=comparisons, target_power=target)
    made = PowerProvenance(analysis="power", level=1 - alpha, direction="declared", **plan.recorded)
    attrs = made.attrs() | ({} if pilot is None else read_labels(pilot).as_attrs())
    return add_stamp(xr.Dataset(variables, {"curve_n": sizes}, attrs), "power")


def _subjects_for(plan: AssumedPlan | PilotPlan, target: float) -> int:
    """The fewest that give the `target` power. It is bracketed by powers of two, near a guess."""
    unreachable = InputError(
        f"No study of up to {MOST_SUBJECTS:,} subjects has a power of {target:g} to detect a "
        f"difference in C of {plan.delta:.2g}.",
        Remedy("plan for a larger difference", "delta" if isinstance(plan, PilotPlan) else "c"),
    )
    if not plan.delta or (guess := plan.guess(target)) > 10 * MOST_SUBJECTS:
        raise unreachable
    enough = 2 ** math.ceil(math.log2(min(max(guess, FEWEST_SUBJECTS), MOST_SUBJECTS)))
    while plan.power_at(min(enough, MOST_SUBJECTS)) < target:
        if enough >= MOST_SUBJECTS:
            raise unreachable
        enough *= 2
    while enough > FEWEST_SUBJECTS and plan.power_at(enough // 2) >= target:
        enough //= 2
    least = max(enough // 2 + 1, FEWEST_SUBJECTS)
    return bisect_left(range(enough), target, least, key=plan.power_at)


def _between(name: str, value: Any, low: float, high: float, example: str) -> float:
    if not (isinstance(value, Real) and low < float(value) < high):
        raise InputError(
            f"{name} must be above {low:g} and below {high:g}, such as {example}, not {value!r}."
        )
    return float(value)


def _refuse(proper: str, **given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            raise ValueError(f"{name}= goes with {proper}.")
