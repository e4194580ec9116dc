"""Power and sample size for the paired test of two markers."""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.compare import compare
from concordwidgets.analysis.planning.curves import (
    FEWEST,
    MOST,
    Curve,
    PilotCurve,
    SimulatedCurve,
    subjects_for,
)
from concordwidgets.analysis.planning.model import Model, whole_number
from concordwidgets.analysis.study.options import Options
from concordwidgets.data.layout import TIME_TO_EVENT, validate
from concordwidgets.data.messages import listed, unknown
from concordwidgets.engine.concordance.pair_weights import Estimator
from concordwidgets.runtime.progress import Progress, reporting
from concordwidgets.version import __version__

# The curve, the expected events for each subject, and what to record of the assumptions.
Plan = tuple[Curve, float, dict[str, Any]]
PILOT_OPTIONS = ("method", "ties", "by", "strata", "cluster", "weights", "censoring_by")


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
    seed: int = 0,
    progress: Progress = True,
) -> xr.Dataset:
    """Give the power to detect a difference in C, or the number of subjects for a given power.

    Start from assumed values (`c`, `correlation`, `censored`), or from a `pilot` study. The test
    is the two-sided one of `compare`, with the markers' directions known in advance.

    Parameters
    ----------
    pilot
        A dataset, or the result of `compare` on it, whose options then hold. The planned study is
        taken to be like it in all but size.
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

    Examples
    --------
    >>> cw.power(c=[0.75, 0.70], correlation=0.5, censored=0.3, power=0.9).n
    >>> cw.power(cw.examples.pbc(), "bili", "albumin", "death", delta=0.05, n=1000).power
    """
    if n is not None and power is not None:
        raise ValueError("Give n to get the power, or power to get n, but not both.")
    alpha = _between("alpha", alpha, 0, 0.5, "0.05")
    level = alpha / whole_number("comparisons", comparisons, 1)
    attrs = {"analysis": "power", "version": __version__, "alpha": alpha}
    attrs["comparisons"] = int(comparisons)
    if n is None:
        target = _between("power", 0.8 if power is None else power, alpha, 1, "0.8")
        attrs["target_power"] = target
    elif (n := whole_number("n", n, FEWEST)) > MOST:
        raise ValueError(f"n can be at most {MOST:,}, not {n:,}.")

    with reporting(progress, "Power") as report:
        if pilot is None:
            _refuse("a pilot", biomarker=biomarker, versus=versus, outcome=outcome, delta=delta)
            plan = _assumed(c, correlation, censored, method or "ipcw", level, seed, report)
        else:
            _refuse("assumed values, not a pilot", c=c, correlation=correlation, censored=censored)
            plan = _from_pilot(_pilot_pair(pilot, biomarker, versus, outcome, method), delta, level)
        curve, event_share, assumptions = plan
        n = subjects_for(curve, target) if n is None else n
        sizes = np.unique(np.maximum(np.arange(4, 41) * n // 20, FEWEST))
        variables = {
            "n": n,
            "power": curve.at(n),
            "events": n * event_share,
            "delta": curve.delta,
            "curve_power": ("curve_n", [curve.at(size, rough=True) for size in sizes.tolist()]),
        }
        report(1.0)
    return xr.Dataset(variables, {"curve_n": sizes}, attrs | assumptions)


def _between(name: str, value: Any, low: float, high: float, example: str) -> float:
    if not (isinstance(value, Real) and low < float(value) < high):
        raise ValueError(
            f"{name} must be above {low:g} and below {high:g}, such as {example}, not {value!r}."
        )
    return float(value)


def _refuse(proper: str, **given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            raise ValueError(f"{name}= goes with {proper}.")


def _assumed(
    c: Any,
    correlation: float | None,
    censored: float | None,
    method: str,
    level: float,
    seed: int,
    report: Callable[[float], None],
) -> Plan:
    Options(method, seed=seed)
    censored = 0.0 if censored is None else censored
    model = None if c is None else Model(c, censored, correlation)
    if model is None or model.c.shape != (2, 1):
        raise ValueError("Give a pilot study, or the C of two markers, as in c=[0.75, 0.70].")
    assumed = model.c.iloc[:, 0]
    if assumed.min() < 0.5:
        raise ValueError(
            f"Give each C in the marker's own direction: {1 - assumed.min():g} in place of "
            f"{assumed.min():g}, with the sign of any correlation reversed."
        )
    first, second = model.large_sample_c(method)
    if correlation is None:
        correlation = 6 / np.pi * np.arcsin(model.loading.prod() / 2)
    attrs = {
        "basis": "assumed",
        "kind": TIME_TO_EVENT,
        "biomarker": str(assumed.index[0]),
        "versus": str(assumed.index[1]),
        "c": json.dumps(assumed.tolist()),
        "correlation": float(np.min(correlation)),
        "censored": float(censored),
        "method": method,
        "seed": int(seed),
    }
    curve = SimulatedCurve(float(first - second), level, model, Estimator(method), seed, report)
    return curve, 1 - censored, attrs


def _pilot_pair(
    pilot: Any, biomarker: Any, versus: Any, outcome: Any, method: str | None
) -> xr.Dataset:
    """The one cell of a comparison that the plan rests on."""
    if not isinstance(pilot, xr.Dataset):
        raise TypeError(
            f"A pilot is a dataset or a result of cw.compare, not a {type(pilot).__name__}. "
            "Give assumed values by keyword, as in c=[0.75, 0.70]."
        )
    compared = pilot.attrs.get("analysis") == "compare"
    pilot = pilot if compared else validate(pilot)
    markers = np.atleast_1d(pilot["biomarker"].values).tolist()
    others = np.atleast_1d(pilot["versus"].values).tolist() if compared else markers
    if others == [biomarker]:  # The result has this pair only the other way round.
        biomarker, versus = versus, biomarker
    if biomarker is None and len(markers) == 2:
        biomarker = markers[versus == markers[0]]
    biomarker = _choose("biomarker", biomarker, markers)
    if versus == biomarker:
        raise ValueError(f"biomarker and versus must differ, but both are {versus!r}.")
    versus = _choose("versus", versus, [name for name in others if name != biomarker])
    outcome = _choose("outcome", outcome, np.atleast_1d(pilot["outcome"].values).tolist())

    if not compared:
        both = pilot.sel(biomarker=[biomarker, versus], outcome=[outcome])
        pilot = compare(both, method=method or "ipcw", progress=False)
    elif method not in (None, pilot.attrs["method"]):
        raise ValueError(
            f"The pilot's result has method={pilot.attrs['method']!r}, not {method!r}."
        )
    labels = {"biomarker": biomarker, "versus": versus, "outcome": outcome}
    cell = pilot.sel({dim: label for dim, label in labels.items() if dim in pilot.dims})
    for dim, size in cell["delta"].sizes.items():
        if size > 1:
            raise ValueError(f"Choose one {dim} of the pilot first, with result.sel({dim}=...).")
    return cell.squeeze().compute()


def _choose(name: str, label: Any, known: list) -> Any:
    if not known:
        raise ValueError("A pilot needs two markers.")
    if label is None and len(known) > 1:
        raise ValueError(f"Choose {name}= from the pilot's {listed(known)}.")
    if label is not None and label not in known:
        raise unknown("outcome" if name == "outcome" else "biomarker", label, known)
    return known[0] if label is None else label


def _from_pilot(cell: xr.Dataset, delta: float | None, level: float) -> Plan:
    attrs: dict[str, Any] = {
        dim: str(cell[dim].item()) for dim in ("biomarker", "versus", "outcome")
    }
    se, subjects = float(cell["delta_se"]), int(cell["pair_n"])
    if not se > 0:
        raise ValueError(
            "The pilot gives no standard error for {biomarker!r} against {versus!r} on "
            "{outcome!r}: it has too few events, or they order its subjects alike.".format(**attrs)
        )
    observed = float(cell["delta"])
    delta = observed if delta is None else _between("delta", delta, -0.5, 0.5, "0.05")
    attrs |= {"basis": "pilot", "pilot_n": subjects, "pilot_delta": observed, "pilot_se": se}
    attrs |= {name: cell.attrs[name] for name in PILOT_OPTIONS if name in cell.attrs}
    attrs["kind"] = str(cell["kind"].item())
    if "group" in cell.coords:
        group = cell["group"].item()
        attrs["group"] = group if isinstance(group, float) else str(group)
    limited = {"horizon", "censoring_by"} & cell.attrs.keys()
    if limited and attrs["kind"] == TIME_TO_EVENT and np.isfinite(cell["horizon_used"]):
        attrs["pilot_horizon"] = float(cell["horizon_used"])
    curve = PilotCurve(delta, level, subjects, se, float(cell["df"]))
    return curve, float(cell["events"] / cell["n"]), attrs
