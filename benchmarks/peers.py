"""`cw.compare` beside the fastest peer, `survival` 2.0."""

import time
from functools import partial
from itertools import combinations
from math import comb

import numpy as np
import survival
import xarray as xr
from scipy import special

import concordwidgets as cw
from benchmarks.panels import label, simulated_panel
from benchmarks.timing import race, show

# Subjects x markers x outcomes, whether the markers are tied, and the target.
JOBS = [
    ((2_500, 160, 4), False, 20),
    ((2_500, 160, 4), True, 15),
    ((80_000, 16, 2), False, 30),
    ((80_000, 16, 2), True, None),
    ((600, 1_500, 1), False, 10),
    ((900, 2_500, 1), False, 10),
    ((1_000_000, 4, 1), False, None),
    ((418, 10, 1), False, None),
]
PEER_MARKERS = 14


def peer_fit(time: np.ndarray, status: np.ndarray, markers: np.ndarray) -> tuple[np.ndarray, ...]:
    fit = survival.r.concordancefit(
        survival.Surv(time, status), markers, timewt="n/G2", timefix=False
    )
    return np.array(fit.concordance), np.array(fit.var)


def peer_compare(data: xr.Dataset) -> tuple[np.ndarray, ...]:
    """The peer's fit of each outcome, with the paired tests and Holm in NumPy."""
    markers, times, statuses = (data[name].values for name in ("marker", "response", "event"))
    a, b = np.triu_indices(markers.shape[1], 1)
    cs, errors = [], []
    for outcome in range(times.shape[1]):
        c, covariance = peer_fit(times[:, outcome], statuses[:, outcome], markers)
        cs.append(c)
        errors.append(np.sqrt(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]))
    c, se = np.array(cs), np.array(errors)
    p = 2 * special.ndtr(-np.abs(c[:, a] - c[:, b]) / se).ravel()
    order, adjusted = np.argsort(p), np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return c, se, adjusted


def peer_pairwise(data: xr.Dataset) -> np.ndarray:
    markers, times, statuses = (data[name].values for name in ("marker", "response", "event"))
    errors = []
    for pair in combinations(range(markers.shape[1]), 2):
        both = markers[:, pair]
        rows = ~np.isnan(both).any(axis=1)
        covariance = peer_fit(times[rows, 0], statuses[rows, 0], both[rows])[1]
        errors.append(np.sqrt(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1]))
    return np.array(errors)


def like_the_peer(data: xr.Dataset) -> tuple[np.ndarray, ...]:
    result = cw.compare(data, variance="fixed_weights", direction=1, horizon=None)
    upper = np.triu_indices(data.sizes["biomarker"], 1)
    return result.c.values.T, result.delta_se.values[upper].T, result.p_adjusted.values[upper].T


def against_peer(data: xr.Dataset, kind: str = "", target: float | None = None) -> None:
    expected = []
    runs = int(np.clip(6e6 // data.marker.size, 3, 300))
    ours, theirs = race(
        partial(cw.compare, data), lambda: expected.append(peer_compare(data)), runs=runs
    )
    for found, wanted in zip(like_the_peer(data), expected[0], strict=True):
        np.testing.assert_allclose(found.ravel(), wanted.ravel(), rtol=1e-5, atol=1e-12)
    detail = f"{1000 * ours:,.1f} ms against {1000 * theirs:,.1f} ms; they agree"
    show(
        f"survival 2.0 / compare, {label(data)}{kind}",
        theirs / ours,
        at_least=target,
        detail=detail,
    )


def against_slower_peers() -> None:
    """Neither has a variance or a paired test, and lifelines has no censoring weights."""
    from lifelines.utils import concordance_index
    from sksurv.metrics import concordance_index_ipcw
    from sksurv.util import Surv

    for shape in [(418, 10, 1), (2_000, 50, 1)]:
        data = simulated_panel(*shape)
        times, events = data.response.values[:, 0], data.event.values[:, 0]
        outcome = Surv.from_arrays(events, times)
        peers = {
            "scikit-survival": partial(concordance_index_ipcw, outcome, outcome, tau=3.9),
            "lifelines": partial(concordance_index, times, event_observed=events),
        }
        (ours,) = race(partial(cw.compare, data))
        for name, peer in peers.items():
            start = time.perf_counter()
            for marker in data.marker.values.T:
                peer(marker)
            show(f"{name}, C alone / compare, {label(data)}", (time.perf_counter() - start) / ours)


def against_peer_by_pair(subjects: int, markers: int, target: float) -> None:
    """With missing values the peer must fit each pair again. It is timed on a few markers."""
    data, expected = simulated_panel(subjects, markers, 1, missing=0.03), []
    few = data.isel(biomarker=slice(PEER_MARKERS))
    ours, theirs = race(
        partial(cw.compare, data, progress=False),
        lambda: expected.append(peer_pairwise(few)),
        runs=3,
    )
    np.testing.assert_allclose(like_the_peer(few)[1][0], expected[0], rtol=1e-8)
    theirs *= comb(markers, 2) / comb(PEER_MARKERS, 2)
    detail = f"{1000 * ours:,.0f} ms against {1000 * theirs:,.0f} ms; they agree"
    title = f"survival 2.0 by pair / compare, {label(data)}, 3% missing"
    show(title, theirs / ours, at_least=target, detail=detail)


def main() -> None:
    for shape, tied, target in JOBS:
        against_peer(simulated_panel(*shape, tied=tied), ", tied" if tied else "", target)
    for subjects, markers, target in [(400, 200, 25), (2_000, 100, 50), (10_000, 60, 25)]:
        against_peer_by_pair(subjects, markers, target)
    data = simulated_panel(1_200, 300, 3, missing=0.03)
    (seconds,) = race(partial(cw.compare, data, progress=False), runs=3)
    show(f"compare, {label(data)}, 3% missing", seconds, "s", at_most=3)
    against_slower_peers()


if __name__ == "__main__":
    main()
