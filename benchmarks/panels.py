"""Simulated panels for the timings."""

import numpy as np
import xarray as xr


def simulated_panel(
    subjects: int,
    markers: int,
    outcomes: int,
    *,
    missing: float = 0.0,
    tied: bool = False,
    censored: bool = True,
    follow_up: float = 4.0,
) -> xr.Dataset:
    """Markers from useless to good, about 35% censoring, and covariates for every design."""
    random = np.random.default_rng(subjects + markers)
    risk = random.standard_normal(subjects)
    marker = random.standard_normal((markers, subjects))
    for row, strength in zip(marker, random.uniform(-1, 1, markers), strict=True):
        row += strength * risk
        if tied:
            row.round(1, out=row)
        if missing:
            row[random.random(subjects) < missing] = np.nan
    time = np.exp(0.8 * risk + 0.6 * random.standard_normal((outcomes, subjects)))
    limit = random.uniform(0, follow_up, time.shape) if censored else np.inf
    return xr.Dataset(
        {
            "marker": (("subject", "biomarker"), marker.T),
            "response": (("subject", "outcome"), np.minimum(time, limit).T),
            "event": (("subject", "outcome"), (time <= limit).T.astype(np.int8)),
        },
        {
            "subject": np.arange(subjects),
            "biomarker": [f"m{k}" for k in range(markers)],
            "outcome": [f"y{k}" for k in range(outcomes)],
            "kind": ("outcome", ["time to event" if censored else "uncensored"] * outcomes),
            "weight": ("subject", random.uniform(1, 10, subjects)),
            "site": ("subject", random.integers(0, 40, subjects)),
            "arm": ("subject", random.integers(0, 3, subjects)),
            "age": ("subject", 60 + 5 * risk + 8 * random.standard_normal(subjects)),
        },
    )


def label(data: xr.Dataset) -> str:
    return " x ".join(f"{data.sizes[dim]:,}" for dim in ("subject", "biomarker", "outcome"))
