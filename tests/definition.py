"""Concordance straight from its n x n definition. It shares no code with the package."""

from dataclasses import dataclass, field, fields, replace

import numpy as np
import xarray as xr
from scipy import stats


@dataclass
class Sample:
    time: np.ndarray
    status: np.ndarray
    markers: np.ndarray  # subject x marker
    side: np.ndarray | None = None
    design: dict = field(default_factory=dict)  # covariates, named after their options
    entry: np.ndarray | None = None

    def dataset(self, kind="time to event"):
        variables = {
            "marker": (("subject", "biomarker"), self.markers),
            "response": (("subject", "outcome"), self.time[:, None]),
            "event": (("subject", "outcome"), self.status[:, None]),
        }
        if self.side is not None:
            variables["marker_censoring"] = (("subject", "biomarker"), self.side)
        if self.entry is not None:
            variables["entry_time"] = (("subject", "outcome"), self.entry[:, None])
        coords = {name: ("subject", values) for name, values in self.design.items()}
        return xr.Dataset(variables, coords | {"kind": ("outcome", [kind])})

    def options(self):
        return {name: name for name in self.design}

    def of(self, rows):
        arrays = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "design"}
        chosen = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, **chosen, design={k: v[rows] for k, v in self.design.items()})

    def column(self, name, default):
        return self.design.get(name, np.full(len(self.time), default))


def random_sample(seed, n=40, p=3, tied=False, missing=0.0, features=()):
    random = np.random.default_rng(seed)
    risk = random.normal(size=n)
    time = np.exp(risk)
    markers = risk[:, None] * random.uniform(-1, 1, p) + random.normal(size=(n, p))
    if tied:
        time, markers = np.round(2 * time), np.round(markers)
    status = (random.random(n) < 0.65).astype(int)
    if "competing" in features:
        status[random.random(n) < 0.2] = 2
    markers[random.random((n, p)) < missing] = np.nan
    time[random.random(n) < missing / 3] = np.nan
    side = random.choice([-1, 0, 0, 0, 1], (n, p)) if "limits" in features else None
    design = {
        "weights": random.uniform(0.3, 4, n),
        "cluster": random.integers(0, 9, n),
        "strata": random.integers(0, 2, n),
        "censoring_by": random.integers(0, 2, n),
    }
    design, entry = {k: v for k, v in design.items() if k in features}, None
    if "entry" in features:
        time = time + 1
        entry = np.floor(time * random.random(n)) if tied else time * random.random(n)
    return Sample(time, status, markers, side, design, entry)


def censoring_before(time, status, weight, at):
    survival = np.ones(len(at), weight.dtype)
    for s in np.unique(time[status == 0]):
        censored = (time == s) & (status == 0)
        survival[at > s] *= 1 - weight[censored].sum() / weight[censored | (time > s)].sum()
    return survival


def case_control_weights(sample, weight, curve_weight, horizon):
    time, status = sample.time, sample.status
    stratum, group = sample.column("strata", 0), sample.column("censoring_by", 0)
    beyond = (time > horizon) | ((time == horizon) & (status == 0))
    read_at, own_curve = np.minimum(time, horizon), 1 + 0 * weight
    for s, g in set(zip(stratum, group, strict=True)):
        own = (stratum == s) & (group == g)
        if "censoring_by" in sample.design and np.sum(time[own] >= horizon) < 5:
            return np.zeros((len(time), len(time)))
        own_curve[own] = censoring_before(time[own], status[own], curve_weight[own], read_at[own])
    case = (status == 1) & ~beyond & np.isin(stratum, stratum[beyond])
    pairs = case[:, None] & (beyond | (status == 2)) & (stratum[:, None] == stratum)
    return pairs * np.outer(weight / own_curve, weight / own_curve)


def pair_weights(sample, weight, curve_weight, method, horizon, measure="c"):
    if measure == "auc":
        return case_control_weights(sample, weight, curve_weight, horizon)
    time, status = sample.time, sample.status
    stratum, group = sample.column("strata", 0), sample.column("censoring_by", 0)
    asked = np.sum(time[status == 1] <= horizon)
    partner = np.ones((len(time), len(time)), weight.dtype)  # j's curve just before i's time
    for s, g in set(zip(stratum, group, strict=True)):
        own = (stratum == s) & (group == g)
        if "censoring_by" in sample.design:
            horizon = min(horizon, np.sort(time[own])[-5] if own.sum() >= 5 else -np.inf)
        if method == "ipcw" and sample.entry is None:
            curve = censoring_before(time[own], status[own], curve_weight[own], time)
            partner[:, own] = curve[:, None]
    if 2 * np.sum(time[status == 1] <= horizon) < asked:
        horizon = -np.inf
    own_curve = np.diag(partner)
    first = ((status == 1) & (time <= horizon))[:, None] & (stratum[:, None] == stratum)
    outlives = first & ((time[:, None] < time) | ((time[:, None] == time) & (status == 0)))
    competed = first & (status == 2) & (time <= time[:, None])
    divisor = own_curve[:, None] * np.where(outlives, partner, own_curve)
    pairs = outlives | competed
    if sample.entry is not None:
        pairs &= sample.entry < time[:, None]
    return np.where(pairs, np.outer(weight, weight) / np.where(pairs, divisor, 1), 0)


def effective_events(sample, horizon):
    """Each event time, and the effective number of events up to it."""
    weight = sample.column("weights", 1.0)
    w = pair_weights(sample, weight, weight, "ipcw", horizon).sum(axis=1)
    times = np.unique(sample.time[w > 0])
    so_far = w * (sample.time <= times[:, None])
    return times, so_far.sum(axis=1) ** 2 / (so_far**2).sum(axis=1)


def automatic_horizon(sample, rows):
    """Chosen on all who have the outcome, and earlier only if `rows` keep under half there."""
    horizon = np.inf
    for subjects, enough in [(~np.isnan(sample.time), 0.95), (rows, 0.5)]:
        times, effective = effective_events(sample.of(subjects), horizon)
        if len(times) and effective[-1] < enough * effective.max():
            horizon = times[effective >= 0.95 * effective.max()][-1]
    return horizon


def scores(sample, marker, direction, ties):
    value = direction * sample.markers[:, marker]
    side = direction * sample.side[:, marker] if sample.side is not None else 0 * np.isnan(value)
    touching = (value[:, None] == value) & ((side[:, None] < 0) | (side > 0))
    below = ((value[:, None] < value) | touching) & (side[:, None] <= 0) & (side >= 0)
    return below + (0.5 if ties == "half" else 0) * ~(below | below.T)


def fit(sample, marker, direction, rows, method="ipcw", ties="half", variance="jackknife",
        horizon="auto", measure="c"):  # fmt: skip
    """C, the influence of each unit by a complex-step finite difference, and df."""
    unit = sample.design.get("cluster", np.arange(len(sample.time)))
    units = unit[rows, None] == np.unique(unit)
    if horizon == "auto":
        horizon = (
            automatic_horizon(sample, rows) if method == "ipcw" and sample.entry is None else None
        )
    sample, horizon = sample.of(rows), np.inf if horizon is None else horizon
    weight, score = sample.column("weights", 1.0), scores(sample, marker, direction, ties)
    pairs = pair_weights(sample, weight, weight, method, horizon, measure)
    if pairs.sum() == 0:
        return np.nan, np.full(units.shape[1], np.nan), np.nan
    c = (pairs * score).sum() / pairs.sum()

    influence = np.zeros(units.shape[1])
    for number, members in enumerate(units.T):
        moved = weight * (1 + 1e-20j * members)
        curves = weight + 0j if variance == "fixed_weights" else moved
        shifted = pair_weights(sample, moved, curves, method, horizon, measure)
        influence[number] = ((shifted * score).sum() / shifted.sum()).imag / 1e-20

    share = units.T @ pairs @ units / pairs.sum()
    earlier, later = share.sum(axis=1), share.sum(axis=0)
    outside = 1 - earlier - later + np.diag(share)
    if outside.min() < 1e-12 or ("cluster" in sample.design and units.any(axis=0).sum() < 5):
        return c, influence * np.nan, np.nan
    if variance != "jackknife":
        return c, influence, np.inf
    return c, influence / outside, 1 / max(earlier @ earlier, later @ later) - 1


def paired_test(sample, a, b, directions, missing="pairwise", **options):
    has = ~np.isnan(sample.markers) & ~np.isnan(sample.time)[:, None]
    rows = {
        "pairwise": [has[:, a] & has[:, b]] * 2,
        "complete": [has.all(axis=1)] * 2,
        "available": [has[:, a], has[:, b]],
    }[missing]
    c_a, on_a, df_a = fit(sample, a, directions[a], rows[0], **options)
    c_b, on_b, df_b = fit(sample, b, directions[b], rows[1], **options)
    difference, df = on_a - on_b, np.minimum(df_a, df_b)
    se = np.sqrt(difference @ difference)
    found = {"pair_c": c_a, "delta": c_a - c_b}
    if se > 1e-12:
        if {"weights", "censoring_by"} & set(sample.design) and np.isfinite(df):
            df = min(df, se**4 / (difference**4).sum())
        margin = stats.t.ppf(0.975, df) * se
        found |= {"delta_se": se, "df": df, "p": 2 * stats.t.sf(abs(c_a - c_b) / se, df)}
        found |= {
            "delta_low": max(c_a - c_b - margin, -1),
            "delta_high": min(c_a - c_b + margin, 1),
        }
    elif np.isnan(se):
        found |= {"delta_se": np.nan, "p": np.nan}
    return found
