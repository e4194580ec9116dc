"""Many simulated studies, each analysed as `compare` would."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.planning.model import Population, whole_number
from concordwidgets.analysis.planning.simulate import Targets
from concordwidgets.analysis.study.horizons import AUTO
from concordwidgets.analysis.study.options import Options
from concordwidgets.engine.concordance.influence import estimate
from concordwidgets.engine.concordance.markers import sort_markers
from concordwidgets.engine.concordance.outcome import sort_outcome
from concordwidgets.engine.concordance.pair_weights import (
    Estimator,
    pair_weights,
    with_sound_horizon,
)
from concordwidgets.engine.inference.differences import difference_moments
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.student import two_sided_p
from concordwidgets.engine.inference.t_tests import standard_error, standardise
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, report_progress
from concordwidgets.runtime.threads import blocks, in_threads, serial_blas

VALUES_IN_A_BATCH = 200_000


def replicate(
    n: int,
    c: Targets,
    *,
    runs: int = 1000,
    censored: float | None = 0.0,
    correlation: Any = None,
    method: str = "ipcw",
    variance: str = "jackknife",
    horizon: float | str | None = "auto",
    seed: int = 0,
    progress: Progress = True,
) -> xr.Dataset:
    """Simulate many independent studies of one outcome, and compare the markers in each.

    It gives what `simulate` and `compare` with ``direction=1`` would give in a loop, but faster.

    Parameters
    ----------
    n, c, censored, correlation
        As in `simulate`.
    runs
        The number of studies.
    method, variance, horizon, progress
        As in `compare`. The median time to event is 1.
    seed
        The same seed gives the same studies, whatever the `method`, `variance` and `horizon`.

    Returns
    -------
    xarray.Dataset
        `c` and `c_se` on `run` and `biomarker`; `delta`, `delta_se`, `statistic` and the
        uncorrected `p` on those and `versus`; and on `run`, `df` and `horizon_used`, which is
        infinite if nothing was cut. They are NaN in a study with too few events.

    Notes
    -----
    The share of runs with ``p < alpha`` is the power of the test, or its size if the markers have
    the same C. Its Monte Carlo error is sqrt(share (1 - share) / runs).

    References
    ----------
    Liu, Jin and Graziano (2012). Comparing paired biomarkers in predicting quantitative health
    outcome subject to random censoring. Statistical Methods in Medical Research.

    Examples
    --------
    >>> runs = cw.replicate(300, {"new": 0.75, "old": 0.70}, censored=0.3)
    >>> (runs.p.sel(biomarker="new", versus="old") < 0.05).mean()
    """
    n, runs = whole_number("n", n, 2), whole_number("runs", runs, 1)
    options = Options(method=method, variance=variance, horizon=horizon, seed=seed)
    model = Population(c, censored, correlation)
    if len(model.timed) > 1:
        raise ValueError("replicate takes one outcome. For several, call simulate in a loop.")
    estimator = estimator_of(options, model)
    names = model.c.index.to_numpy(object)
    needed = 64 * len(names) * (runs * len(names) + n)
    check_memory(needed, f"{runs:,} runs of {len(names):,} markers", Remedy("ask for fewer"))
    with report_progress(progress, "Simulation") as report:
        found = run_studies(model, n, runs, estimator, seed, report)
    found["p"] = two_sided_p(found["statistic"], found["df"][:, None, None])
    dims = ("run", "biomarker", "versus")
    return xr.Dataset(
        {name: (dims[: array.ndim], array) for name, array in found.items()},
        {"run": np.arange(runs), "biomarker": names, "versus": names},
        ConcordanceProvenance(
            analysis="replicate", subjects=n, seed=seed, **options.recorded()
        ).attrs(),
    )


def estimator_of(options: Options, model: Population) -> Estimator:
    """It is `automatic` if each study is to find its own horizon."""
    horizon = options.horizon if model.timed[0] else None
    if horizon not in (None, AUTO) and not (isinstance(horizon, Real) and float(horizon) > 0):
        raise InputError(
            f"A simulated study takes one horizon, as a multiple of the median time to event, and "
            f"not {horizon!r}."
        )
    time = np.inf if horizon in (None, AUTO) else float(horizon)
    automatic = horizon == AUTO
    return Estimator(options.method, variance=options.variance, horizon=time, automatic=automatic)


def run_studies(
    model: Population,
    n: int,
    runs: int,
    estimator: Estimator,
    seed: int,
    report: Callable[[float], None],
) -> dict[str, np.ndarray]:
    """Arrays by run. A batch of studies is drawn, and its markers are sorted, in one step."""
    count = len(model.c)
    c, c_variance = np.empty((2, runs, count))
    variance, (df, horizon) = np.empty((runs, count, count)), np.empty((2, runs))
    design, rising = Sampling.simple(n), np.ones(count, np.int8)

    def analyse(batch: slice) -> int:
        size = batch.stop - batch.start
        drawn = model.draw(np.random.default_rng([seed, n, batch.start]), size * n)
        values, time, event = (array.reshape(-1, n) for array in drawn)
        markers = sort_markers(values)
        for k, run in enumerate(range(batch.start, batch.stop)):
            outcome = sort_outcome(time[k], event[k], design)
            own = with_sound_horizon(outcome, estimator) if estimator.automatic else estimator
            pairs, horizon[run] = pair_weights(outcome, None, own), own.horizon
            found = estimate(markers, np.arange(k, len(values), size), rising, pairs)[0]
            c[run], c_variance[run], df[run] = found.value, found.variance_and_df()[0], pairs.df
            influence = found.influence
            variance[run] = difference_moments(influence, influence, pairs.round_off, False)[0]
        return batch.stop

    batches = blocks(runs, min(VALUES_IN_A_BATCH // (n * count), 200))
    # On small studies the threads would mostly wait for each other's Python.
    with serial_blas():
        for done in in_threads(analyse, batches, worthwhile=n * count > 3_000):
            report(done / runs)
    tests = standardise(c[:, :, None] - c[:, None], variance)
    del tests["pair_note"]
    tests["statistic"][:, np.eye(count, dtype=np.bool_)] = np.nan
    c_se = standard_error(c_variance)
    return {"c": c, "c_se": c_se, "df": df, "horizon_used": horizon, **tests}
