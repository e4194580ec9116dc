"""Tail areas and quantiles of Student's t, fast enough for millions of pairs."""

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.threads import blocks, in_threads

# Below this many values SciPy's quantiles cost less than setting up the polynomial.
FEW = 500

# Many tests with one df read their tail from a table, with this many points to a unit of t.
GRID = 256

# Coefficients of s^0, s^2, s^4, ... in (sinh(s/2) / (s/2))^(-1/2).
SERIES = np.array([1, -1 / 48, 1 / 2560, -61 / 7741440, 1261 / 7431782400, -79 / 20761804800])


def two_sided_p(statistic: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    """P(|T| > |statistic|), with a relative error under 1e-9. An infinite df gives the normal."""
    size = np.abs(statistic).ravel()
    dfs = np.ravel(df if np.size(df) in (1, len(size)) else np.broadcast_to(df, statistic.shape))
    log_p = None
    if np.ndim(df) == 0 and df >= 1 and len(size) > 10_000:
        log_p = _tabulate_log_tail(float(df))
    p = np.empty(size.shape)

    def evaluate(block: slice) -> None:
        sizes, found = size[block], p[block]
        block_dfs = np.array(dfs if len(dfs) == 1 else dfs[block], np.float64)
        if log_p is None:
            _tail_series(sizes, block_dfs, found)
        else:
            _interpolate(sizes, log_p, found)
        if len(rest := np.flatnonzero(found < 0)):
            found[rest] = 2 * special.stdtr(block_dfs.take(rest, mode="clip"), -sizes[rest])

    tasks = blocks(len(p), 20_000 if log_p is None else 100_000)
    list(in_threads(evaluate, tasks, worthwhile=len(tasks) > 1))
    return p.reshape(statistic.shape)


@lru_cache(maxsize=16)
def _tabulate_log_tail(df: float) -> np.ndarray:
    """From one step below zero to a t of 30."""
    log_p = np.log(two_sided_p(np.arange(-1, GRID * 30 + 3) / GRID, df))
    log_p[0] = np.log(2 - np.exp(log_p[0]))  # The smooth continuation below zero.
    return log_p


@kernel
def _interpolate(size: np.ndarray, log_p: np.ndarray, p: np.ndarray) -> None:
    """Lagrange's cubic through the four nearest grid points; -1 beyond the grid."""
    for k in range(len(size)):
        place = size[k] * GRID
        if not place < len(log_p) - 3:
            p[k] = -1.0
            continue
        node = int(place)
        x = place - node
        outer = (log_p[node + 3] * (x + 1) - log_p[node] * (x - 2)) * x * (x - 1) / 6
        inner = (log_p[node + 1] * (x - 1) - log_p[node + 2] * x) * (x + 1) * (x - 2) / 2
        p[k] = math.exp(outer + inner)


@kernel
def _tail_series(size: np.ndarray, dfs: np.ndarray, p: np.ndarray) -> None:
    """The incomplete beta function as a series of incomplete gammas; -1 where it is too slow.

    With r = df/2 - 1/4 and u = log(1 + t^2/df), the tail is proportional to the integral from u
    to infinity of exp(-r s) s^(-1/2) times the series above.
    """
    for k in range(len(size)):
        df = min(dfs[k if len(dfs) > 1 else 0], 1e30)
        ratio = size[k] * size[k] / df
        if not (df >= 14 and ratio < 1.3):
            p[k] = -1.0
            continue
        u, per_rate = math.log1p(ratio), 1 / (df / 2 - 0.25)
        x = u / per_rate
        root = math.sqrt(x)
        upper, edge, whole = math.erfc(root), root * math.exp(-x) / math.sqrt(math.pi), 1.0
        tail = total = 0.0
        shape = 0.5
        for term in range(len(SERIES)):
            tail += SERIES[term] * upper
            total += SERIES[term] * whole
            for _ in range(2):
                upper = (shape * upper + edge) * per_rate
                whole *= shape * per_rate
                edge *= u
                shape += 1
        p[k] = min(tail / total, 1.0)


def critical_value(tail: float, df: np.ndarray | float) -> np.ndarray:
    """The t that is exceeded with probability `tail`, for each df."""
    df = np.asarray(df, dtype=np.float64)
    if df.size < FEW:
        return np.asarray(-special.stdtrit(df, tail))
    low = df < 8
    critical = np.exp(_log_critical_curve(tail)(1 / np.where(low, 8, df)))
    critical[low] = -special.stdtrit(df[low], tail)
    return critical


@lru_cache(maxsize=64)
def _log_critical_curve(tail: float) -> Chebyshev:
    """The quantile is so smooth in 1/df that a polynomial gives ten digits."""
    curve = Chebyshev.interpolate(
        lambda inverse_df: np.log(-special.stdtrit(1 / inverse_df, tail)), 24, domain=[0, 1 / 8]
    )
    return curve.trim(1e-12)
