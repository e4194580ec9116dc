"""Simulated cohorts with a clinical base and markers, for the analyses with models."""

import numpy as np
import xarray as xr

KINDS = ("time", "yes/no", "score")


def outcome(rng, kind, linear, *, rare=False, tied=False):
    """The response and status of subjects whose risk rises with `linear`."""
    n = len(linear)
    if kind == "time":
        time = rng.exponential(np.exp(-linear))
        end = rng.uniform(0, 0.35 if rare else 3.0, n)
        if tied:
            time, end = np.ceil(time * 6), np.ceil(end * 6)
        return np.minimum(time, end), time <= end
    if kind == "yes/no":
        return 1.0 * (linear + rng.logistic(size=n) > (2.0 if rare else 0.7)), np.ones(n)
    y = linear + 1.3 * rng.standard_t(8, n)
    return np.round(y) if tied else y, np.ones(n)


def cohort(markers, response, event, kind, side=None, **covariates):
    """A dataset of subject x marker values and one outcome, "y"."""
    variables = {
        "marker": (("subject", "biomarker"), markers),
        "response": (("subject", "outcome"), response[:, None]),
        "event": (("subject", "outcome"), event[:, None].astype(np.int8)),
    }
    if side is not None:
        variables["marker_censoring"] = (("subject", "biomarker"), side.astype(np.int8))
    coords = {
        "subject": np.arange(len(response)),
        "biomarker": [f"m{k}" for k in range(markers.shape[1])],
        "outcome": ["y"],
        "kind": ("outcome", ["time to event" if kind == "time" else "uncensored"]),
    }
    return xr.Dataset(variables, coords | {name: ("subject", x) for name, x in covariates.items()})


def study(rng, kind, n=300, effects=(0.5, 0.0, -0.3), **how):
    """Age and sex, and markers with these effects per SD that also echo age."""
    age, male = rng.normal(size=n), 1.0 * (rng.random(n) < 0.4)
    own = rng.normal(size=(n, len(effects)))
    markers = 0.8 * own + 0.6 * age[:, None]
    y, event = outcome(rng, kind, 0.5 * age + 0.4 * male + markers @ effects, **how)
    return cohort(np.exp(markers), y, event, kind, age=60 + 10 * age, male=male)
