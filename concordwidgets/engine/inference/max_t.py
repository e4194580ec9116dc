"""The largest of many correlated test statistics, from Gaussian draws."""

import numpy as np
from scipy import special

from concordwidgets.engine.inference.differences import difference_moments
from concordwidgets.engine.inference.multiplicity import adjust_sorted
from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.threads import blocks, in_threads

DRAWS = 5_000
DRAWS_AT_ONCE = 1_280
FEWEST_BEYOND = 25  # draws beyond a critical value, for it to be read from them


def is_wide(shape: tuple[int, ...]) -> bool:
    """Whether an array of influences is smaller than its covariance."""
    return shape[0] >= shape[1]


def covariance_root(influence: np.ndarray) -> np.ndarray:
    """A matrix with the same row products as `influence` and as few columns as is cheap."""
    influence = np.nan_to_num(influence)
    return influence if is_wide(influence.shape) else cholesky_root(influence @ influence.T)


def cholesky_root(covariance: np.ndarray) -> np.ndarray:
    sd = np.sqrt(np.diag(covariance))
    scale = np.where(sd > 0, sd, 1.0)
    # The ridge lets duplicated markers through.
    correlation = covariance / np.outer(scale, scale) + 1e-10 * np.eye(len(sd))
    return np.asarray(sd[:, None] * np.linalg.cholesky(correlation))


def gaussian_draws(root: np.ndarray, draws: int, seed: int) -> list[np.ndarray]:
    """Blocks of estimate x draw, with the covariance of which `root` is a root."""
    root = root.astype(np.float32, copy=False)
    tasks = blocks(draws, DRAWS_AT_ONCE)

    def draw(task: tuple[slice, np.random.Generator]) -> np.ndarray:
        block, random = task
        return root @ random.standard_normal((root.shape[1], block.stop - block.start), np.float32)

    streams = zip(tasks, np.random.default_rng(seed).spawn(len(tasks)), strict=True)
    return list(in_threads(draw, streams, worthwhile=root.size > 2_000))


def standardising_scale(left: np.ndarray, right: np.ndarray, units: float) -> np.ndarray:
    """The `widened_scale` of each difference between rows of a root."""
    return widened_scale(np.sqrt(difference_moments(left, right, 0.0, False)[0]), units)


def widened_scale(sd: np.ndarray, units: np.ndarray | float) -> np.ndarray:
    """(1 + 2/units) / sd, which standardises a draw; 0 where it does not vary.

    Gaussian draws take the covariance as known, and their maximum falls a little short of that of
    many real statistics. Widening them by 2/units keeps the family's error to its level.
    """
    return np.divide(1 + 2 / units, sd, out=np.zeros_like(sd), where=sd > 0)


def step_down(
    p: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    scale: np.ndarray,
    draws: list[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Westfall and Young's corrected p-values, and each draw's largest statistic.

    Test k compares rows `first[k]` and `second[k]` of the draws, standardised by `scale[k]`.
    """
    tests = len(p) - int(np.count_nonzero(np.isnan(p)))
    ascending = np.argsort(p, kind="stable")[:tests]
    weakest_first = ascending[::-1]
    score = (-special.ndtri(p[weakest_first] / 2)).astype(np.float32)
    tested = first[weakest_first], second[weakest_first], scale[weakest_first].astype(np.float32)

    def count(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        exceeded, largest = np.empty(tests, np.int32), np.zeros(block.shape[1], np.float32)
        _count_exceeding(block, *tested, score, largest, exceeded)
        return exceeded, largest

    counts, maxima = zip(*in_threads(count, draws, worthwhile=tests > 500), strict=True)
    largest = np.concatenate(maxima)
    simulated = np.maximum.accumulate((np.sum(counts, axis=0)[::-1] + 1) / (len(largest) + 1))
    # The exact value lies between p and Holm's, which also reaches below what draws can resolve.
    smallest = p[ascending]
    adjusted = np.full(len(p), np.nan)
    adjusted[ascending] = np.clip(simulated, smallest, adjust_sorted(smallest, tests, "holm"))
    return adjusted, largest


@kernel
def _count_exceeding(
    draws: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    scale: np.ndarray,
    score: np.ndarray,
    largest: np.ndarray,
    exceeded: np.ndarray,
) -> None:
    for test in range(len(score)):
        a, b, factor, observed = draws[first[test]], draws[second[test]], scale[test], score[test]
        count = np.int32(0)
        for draw in range(len(largest)):
            largest[draw] = max(largest[draw], abs(a[draw] - b[draw]) * factor)
            count = np.int32(count + (largest[draw] >= observed))
        exceeded[test] = count


def largest_against_each(scale: np.ndarray, draws: list[np.ndarray]) -> np.ndarray:
    """For each marker and draw, the largest statistic by which another marker beats it."""
    scale = scale.astype(np.float32)

    def search(block: np.ndarray) -> np.ndarray:
        largest = np.zeros_like(block)
        _largest_against_each(block, scale, largest)
        return largest

    return np.hstack(list(in_threads(search, draws, worthwhile=scale.size > 1_000)))


@kernel
def _largest_against_each(draws: np.ndarray, scale: np.ndarray, largest: np.ndarray) -> None:
    for marker in range(len(draws)):
        own, best = draws[marker], largest[marker]
        for rival in range(len(draws)):
            other, factor = draws[rival], scale[marker, rival]
            for draw in range(len(own)):
                best[draw] = max(best[draw], (other[draw] - own[draw]) * factor)


def critical_tail(largest: np.ndarray | None, alpha: float, tests: int, sides: int) -> np.ndarray:
    """The one-sided tail area at which each of `tests` keeps the family's error to `alpha`.

    Bonferroni's area stands in without draws (last axis of `largest`), or with too few so far out.
    """
    bonferroni = alpha / (sides * max(tests, 1))
    if largest is None or alpha * largest.shape[-1] < FEWEST_BEYOND:
        return np.full(() if largest is None else largest.shape[:-1], bonferroni)
    place = int(np.ceil((1 - alpha) * (largest.shape[-1] + 1))) - 1
    critical = np.partition(largest, place, axis=-1)[..., place].astype(np.float64)
    return np.asarray(np.clip(special.ndtr(-critical), bonferroni, alpha / sides))


def single_step_p(smallest: float, largest: np.ndarray | None, tests: int) -> float:
    """The corrected p-value of a family's most extreme test: Bonferroni's without draws."""
    bonferroni = np.minimum(smallest * tests, 1.0)
    if largest is None:
        return float(bonferroni)
    exceeded = np.count_nonzero(largest >= -special.ndtri(smallest / 2))
    return float(np.clip((exceeded + 1) / (len(largest) + 1), smallest, bonferroni))
