"""Do the joint tests, the tests of interaction and Fine and Gray's model keep their level?

python -m benchmarks.simulations.regress [runs] [joint | interactions | censoring]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

import concordwidgets as cw
from benchmarks.simulations.added_value import as_survey
from benchmarks.simulations.cohorts import KINDS, outcome
from benchmarks.simulations.studies import average, print_table

SITES = 30  # the sampling units of a survey, two to a stratum


def noise(rng, n, survey):
    """Draw a standard normal variable, part of which the subjects of a survey's unit share."""
    own = rng.normal(size=n)
    return 0.95 * own + 0.31 * rng.normal(size=SITES)[np.arange(n) % SITES] if survey else own


def study(rng, linear, marker, survey, **covariates):
    """Give the subjects an outcome of each kind, whose risk rises with `linear`."""
    response, event = np.stack([outcome(rng, kind, linear) for kind in KINDS], axis=-1)
    variables = {
        "marker": (("subject", "biomarker"), marker[:, None]),
        "response": (("subject", "outcome"), response),
        "event": (("subject", "outcome"), event.astype(np.int8)),
    }
    covariates["site"] = np.arange(len(linear)) % SITES
    coords = {"subject": np.arange(len(linear)), "biomarker": ["x"], "outcome": list(KINDS)}
    coords["kind"] = "outcome", ["time to event", "uncensored", "uncensored"]
    data = xr.Dataset(variables, coords | {name: ("subject", x) for name, x in covariates.items()})
    return as_survey(rng, data) if survey else data


def rejected(found, name, variable):
    """Give 100 for each outcome in which the variable's test rejects at 5%, or NaN for no test."""
    p = found[name].values[found["variable"].values.tolist().index(variable)].ravel()
    return np.where(np.isnan(p), np.nan, 100.0 * (p < 0.05))


def joint_tests(rng, n, survey=False):
    """Test four useless categories and a useless skewed spline, and age, whose effect is a line."""
    age = noise(rng, n, survey)
    echo = np.exp(0.6 * age + 0.8 * noise(rng, n, survey))
    stage = np.digitize(0.5 * age + 0.87 * noise(rng, n, survey), [-0.3, 0.6, 1.3])
    data = study(rng, 0.5 * age, echo, survey, age=age, stage=stage)
    found = cw.regress(data, {"All": ["age", "stage", "x"]}, spline="x", categorical="stage")
    tests = [("joint_p", "stage"), ("joint_p", "x"), ("curvature_p", "age")]
    by_outcome = np.array([rejected(found, *test) for test in tests]).ravel()
    return [*by_outcome, rejected(found, "proportional_p", "age")[0]]


# A marker's true effect, as a function of z. The marker itself is exp(z/2), and so is skewed.
SHAPES = {
    "line": lambda z: 0.5 * z,
    "J": lambda z: 0.3 * z + 0.25 * z**2,
    "threshold": lambda z: 0.9 * np.maximum(z - 0.3, 0),
    "value": lambda z: 0.6 * np.exp(0.5 * z),
}


def interaction(rng, sizes, shape="line", age_interacts=False, survey=False, difference=0.0):
    """Test the marker, and a grade with three categories.

    Where the marker's effect is curved, the second group's values are higher by one SD.
    """
    arm = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    n, second = len(arm), arm == 1
    age, grade = noise(rng, n, survey), rng.integers(0, 3, n)
    z = 0.6 * age + 0.8 * noise(rng, n, survey) + (0 if shape == "line" else second - 0.5)
    linear = SHAPES[shape](z) + 0.3 * (grade == 2) - 0.4 * second + difference * second * z
    linear += age * (np.where(second, 0.8, 0.0) if age_interacts else 0.4)
    data = study(rng, linear - linear.mean(), np.exp(z / 2), survey, age=age, grade=grade, arm=arm)
    found = cw.regress(data, {"All": ["x", "age", "grade"]}, by="arm", categorical="grade")
    return np.concatenate([rejected(found, "interaction_p", name) for name in ("x", "grade")])


INTERACTIONS = {
    "Two groups of 60": {"sizes": (60, 60)},
    "Groups of 50 and 400": {"sizes": (50, 400)},
    "Four groups of 100": {"sizes": (100,) * 4},
    "Age itself interacts; two of 60": {"sizes": (60, 60), "age_interacts": True},
    "The same; two of 500": {"sizes": (500, 500), "age_interacts": True},
    "A J-shaped effect; two of 500": {"sizes": (500, 500), "shape": "J"},
    "A threshold; two of 500": {"sizes": (500, 500), "shape": "threshold"},
    "A line in a skewed value; two of 500": {"sizes": (500, 500), "shape": "value"},
    "A survey; two of 400": {"sizes": (400, 400), "survey": True},
    "The same, J-shaped, and age interacts": {
        **{"sizes": (400, 400), "survey": True},
        **{"shape": "J", "age_interacts": True},
    },
    "Power: the marker's slopes differ by 0.4; two of 250": {
        "sizes": (250, 250),
        "difference": 0.4,
    },
}


def censoring(rng, n, drift, in_fifths=False):
    """Fit a useless marker that has a correlation of `drift` with the year of entry.

    Gives the percent of studies in which Fine and Gray's model is left out, and the percent in
    which it is given and finds the marker significant.
    """
    year = rng.random(n)
    marker = drift * (year - 0.5) * 12**0.5 + (1 - drift**2) ** 0.5 * rng.normal(size=n)
    times = [1 + 19 * (1 - year), rng.exponential(20, n), rng.exponential(6, n)]
    table = pd.DataFrame({"time": np.min(times, axis=0), "status": np.argmin(times, axis=0)})
    table = table.assign(x=marker, era=(5 * year).astype(int))
    outcomes = {"y": cw.TimeToEvent("time", "status", event=1, competing=2)}
    data = cw.dataset(table, ["x"], outcomes, ["era"])
    p = cw.regress(data, {"All": ["x"]}, censoring_by="era" if in_fifths else None)["fine_gray_p"]
    return [100.0 * np.isnan(p.item()), 100.0 * (p.item() < 0.05)]


def percents(run, runs, together=1):
    """Write the mean of each figure, with so many `together` in one cell."""
    return [
        ", ".join(f"{x:.1f}" for x in cell) for cell in average(run, runs).reshape(-1, together)
    ]


def print_joint_tests(runs):
    sizes = {"120": (120, False), "600": (600, False), "900 in a survey": (900, True)}
    rows = []
    for label, (n, survey) in sizes.items():
        found = [f"{x:.1f}" for x in average(partial(joint_tests, n=n, survey=survey), runs)]
        rows.append([label, *(", ".join(found[k : k + len(KINDS)]) for k in (0, 3, 6, 9))])
    print_table(["Subjects", "Categories", "Spline", "Curvature", "Proportional hazards"], rows)


def print_interactions(runs):
    rows = (
        [label, *percents(partial(interaction, **how), runs, len(KINDS))]
        for label, how in INTERACTIONS.items()
    )
    print_table(["Setting", "A number", "Categories"], rows)


def print_censoring(runs):
    settings = [(0.0, False), (0.2, False), (0.4, False), (0.8, False), (0.8, True)]
    rows = (
        [f"{n:,}", drift, "yes" if fifths else "no", *percents(run, runs)]
        for n in (500, 4000)
        for drift, fifths in settings
        for run in [partial(censoring, n=n, drift=drift, in_fifths=fifths)]
    )
    print_table(["Subjects", "Correlation", "`censoring_by`", "Left out", "False findings"], rows)


TABLES = {
    "joint": print_joint_tests,
    "interactions": print_interactions,
    "censoring": print_censoring,
}

if __name__ == "__main__":
    for name in sys.argv[2:] or TABLES:
        TABLES[name](int(sys.argv[1]) if sys.argv[1:] else 1000)
