"""`cw.added_value` and `cw.combine` beside peers, and on wide and long panels."""

import warnings
from functools import partial

import numpy as np
import xarray as xr

import concordwidgets as cw
from benchmarks.simulations.cohorts import cohort, outcome
from benchmarks.timing import race, show

BASE = [f"z{k}" for k in range(6)]
added_value = partial(cw.added_value, base=BASE, linear=BASE, progress=False)


def panel(subjects: int, markers: int, seed: int = 0) -> xr.Dataset:
    """Six covariates, and markers of which one in twenty has an effect."""
    rng = np.random.default_rng(seed)
    z, x = rng.normal(size=(6, subjects)), rng.normal(size=(subjects, markers))
    linear = 0.25 * z.sum(axis=0) + 0.2 * x[:, :200:20].sum(axis=1)
    time, event = outcome(rng, "time", linear)
    return cohort(x, time, event, "time", **dict(zip(BASE, z, strict=True)))


def peer_loop(data: xr.Dataset) -> np.ndarray:
    """For each marker a robust Cox fit, and the paired concordance of its score and the base's."""
    import survival

    time, event = data.response.values[:, 0], data.event.values[:, 0]
    table = {"time": time, "event": event, **{name: data[name].values for name in BASE}}
    formula, z = f"Surv(time, event) ~ {' + '.join(BASE)}", np.array([table[name] for name in BASE])
    base, found = np.array(survival.r.coxph(formula, table).coefficients) @ z, []
    for x in data.marker.values.T:
        fit = survival.r.coxph(f"{formula} + x", table | {"x": x}, robust=True)
        b = np.array(fit.coefficients)
        scores = np.column_stack([base, b[:-1] @ z + b[-1] * x])
        paired = survival.r.concordancefit(
            survival.Surv(time, event), scores, timewt="n/G2", reverse=True
        )
        found.append([b[-1], *paired.concordance])
    return np.array(found)


def against_the_loop(subjects: int, markers: int, timed: int) -> None:
    """The peer's cost is the same for every marker, so only some are timed."""
    data, found = panel(subjects, markers), []
    some = data.isel(biomarker=slice(timed))
    ours, theirs = race(
        partial(added_value, data),
        lambda: found.append(peer_loop(some)),
        runs=1 + 4 * (subjects < 10_000),
        warm=subjects < 10_000,
    )
    same = added_value(some, transform=None, horizon=None)
    np.testing.assert_allclose(
        same[["coefficient", "base_c", "c"]].to_dataarray()[..., 0].T, found[0], atol=1e-4
    )
    each = f"{1000 * ours / markers:.2f} against {1000 * theirs / timed:.1f} ms a marker"
    label = f"added_value against a loop of the peer, {subjects:,} x {markers}"
    show(label, theirs / timed * markers / ours, at_least=10, detail=each)


def coxnet_fold(data: xr.Dataset) -> None:
    """One of the 26 trainings: ranks, five-fold tuning over as many penalties, and a last fit."""
    from scipy import stats
    from sklearn.model_selection import KFold
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    data = data.isel(subject=slice(data.sizes["subject"] * 4 // 5))
    y = Surv.from_arrays(data.event.values[:, 0] == 1, data.response.values[:, 0])
    ranks = stats.norm.ppf((stats.rankdata(data.marker.values, axis=0) - 0.5) / len(y))
    x = np.column_stack([*(data[name] for name in BASE), ranks])
    alphas, factor = np.logspace(2.5, -3, 23), np.r_[np.zeros(6), np.ones(ranks.shape[1])]
    coxnet = partial(CoxnetSurvivalAnalysis, l1_ratio=0.001, penalty_factor=factor)
    scores = np.zeros(len(alphas))
    for train, test in KFold(5, shuffle=True, random_state=0).split(x):
        path = coxnet(alphas=alphas).fit(x[train], y[train]).coef_
        # A plain measure of fit, so that the peer is charged for its fits alone.
        scores[: path.shape[1]] += (y["event"][test] - 0.5) @ np.tanh(x[test] @ path)
    coxnet(alphas=alphas[[scores.argmax()]]).fit(x, y)


def against_coxnet() -> None:
    data = panel(2_000, 200)
    combine = partial(cw.combine, base=BASE, linear=BASE, progress=False)
    combine(data.isel(biomarker=slice(20)), repeats=1)
    with warnings.catch_warnings(action="ignore"):
        ours, fold = race(partial(combine, data), partial(coxnet_fold, data), runs=1, warm=False)
    detail = f"{ours:.1f} against {26 * fold:.0f} s"
    show("combine against Coxnet, 2,000 x 200", 26 * fold / ours, at_least=2, detail=detail)


def wide_panel() -> None:
    """A screen with the default base, whose two numbers take five columns each."""
    data = panel(500, 12_000)
    screen = partial(cw.added_value, base=BASE[:2], progress=False)
    ours, plain = race(partial(screen, data), partial(cw.concordance, data, progress=False), runs=2)
    show("added_value over concordance, 500 x 12,000", ours / plain, detail=f"{ours:.1f} s")


def with_ties_and_gaps(data: xr.Dataset) -> xr.Dataset:
    """Markers to one decimal, with 3% of them missing."""
    kept = np.random.default_rng(1).random(data.marker.shape) > 0.03
    return data.assign(marker=data.marker.round(1).where(kept))


def large_scores() -> None:
    """`combine` with its defaults, and on untidy panels of a tenth of the size and of all of it."""
    combine = partial(cw.combine, base=BASE, progress=False)
    combine(panel(300, 400), repeats=1)
    sizes = {(500, 12_000): ((500, 1_200), 3), (200_000, 50): ((20_000, 50), 8)}
    for large, (small, target) in sizes.items():
        name = "combine, {:,} x {:,}".format(*large)
        (seconds,) = race(partial(combine, panel(*large)), runs=1, warm=False)
        show(name, seconds, "s", at_most=target)
        calls = (partial(combine, with_ties_and_gaps(panel(*size))) for size in (small, large))
        first, second = race(*calls, runs=1, warm=False)
        show(
            f"{name}, ties and gaps, over a tenth",
            second / first,
            at_most=20,
            detail=f"{second:.1f} s",
        )


def main() -> None:
    added_value(panel(100, 2))
    against_the_loop(2_000, 200, timed=40)
    against_the_loop(50_000, 200, timed=6)
    wide_panel()
    against_coxnet()
    large_scores()


if __name__ == "__main__":
    main()
