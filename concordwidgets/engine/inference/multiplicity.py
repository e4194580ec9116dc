"""Holm's and Benjamini and Hochberg's corrections of a family of p-values."""

import numpy as np


def adjust(p: np.ndarray, correction: str) -> np.ndarray:
    """Correct a flat array by "holm", "bh" or "none". NaNs are not tests, and stay NaN."""
    if correction == "none":
        return p.copy()
    untested = np.isnan(p)
    tests = len(p) - int(np.count_nonzero(untested))
    chosen = np.flatnonzero(p <= largest_that_matters(p, tests, correction))
    chosen = chosen[np.argsort(p[chosen])]
    adjusted = np.ones(len(p))
    adjusted[untested] = np.nan
    adjusted[chosen] = adjust_sorted(p[chosen], tests, correction)
    return adjusted


def adjust_sorted(smallest: np.ndarray, tests: int, correction: str) -> np.ndarray:
    """Correct the ascending p-values of a family. Holm needs only the smallest of them."""
    before = np.arange(len(smallest))
    if correction == "holm":
        return np.minimum(np.maximum.accumulate(smallest * (tests - before)), 1.0)
    if correction == "bh":
        return np.minimum.accumulate((smallest * tests / (before + 1))[::-1])[::-1]
    raise ValueError(f"Unknown correction {correction!r}.")


def largest_that_matters(p: np.ndarray, tests: int, correction: str) -> float:
    """Holm takes every p above this to 1, so most of a wide panel's need no sorting."""
    if correction == "holm":
        for rest in (tests // 2, tests // 100):
            if rest and np.count_nonzero(p <= 1 / rest) <= tests - rest:
                return 1 / rest
    return 1.0
