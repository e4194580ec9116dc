"""Do the intervals of cw.validate cover, and how often does it claim too large a benefit?

python -m benchmarks.simulations.validation prints the table of the manual. The new risks are
exactly calibrated, and the old ones come from a noisier measurement of the same marker.
"""

import sys
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

import concordwidgets as cw
from benchmarks.simulations.studies import average, print_table

ESTIMATES = {
    "brier": "Brier",
    "brier_gain": "Its gain",
    "net_benefit": "Net benefit",
    "net_benefit_gain": "Its gain",
    "observed_to_expected": "O/E",
    "risk_slope": "Slope",
}
HEADS = [*ESTIMATES.values(), "Curve", "False benefit", "Error over chance"]
ENDS = ("_low", "_high")
SIGNAL, NOISE = 0.6, 0.8  # in the logarithm of the time to the event


@dataclass(frozen=True)
class Setting:
    n: int = 500
    horizon: float = 0.6  # the median time to an event is 1
    threshold: float = 0.2
    agreement: float = 0.7  # the correlation of the two models' markers
    timed: bool = True
    competing: bool = False
    censoring_with_risk: float = 0.0
    censoring_by_centre: bool = False
    weighted: bool = False
    clusters: int = 0
    survey: bool = False


SURVEY = Setting(900, weighted=True, clusters=30, survey=True)
SETTINGS = {
    "500 subjects": Setting(),
    "200 subjects, about 22 cases": Setting(200, horizon=0.3, threshold=0.1),
    "Yes/no, 25 cases in 1,000": Setting(1000, horizon=0.14, threshold=0.03, timed=False),
    "Nearly the same two models": Setting(agreement=0.999),
    "Nearly the same, and a low threshold": Setting(agreement=0.98, threshold=0.05),
    "Censoring follows the risk": Setting(1000, censoring_with_risk=0.7),
    "Censoring differs by centre": Setting(censoring_by_centre=True),
    "Competing events": Setting(competing=True),
    "Weights of 5 to 1": Setting(weighted=True),
    "20 clusters": Setting(clusters=20),
    "Survey, 15 strata of two units": SURVEY,
    "Survey with competing events": replace(SURVEY, competing=True),
    "The same, with nearly the same models": replace(SURVEY, competing=True, agreement=0.999),
}


def population(random, n: int, setting: Setting) -> pd.DataFrame:
    """Subjects with their two risks, before sampling and censoring."""
    site = np.arange(n) % (setting.clusters or n)
    shared = random.normal(size=(3, site.max() + 1))[:, site]
    x, luck, error = np.sqrt(0.1) * shared + np.sqrt(0.9) * random.normal(size=(3, n))
    seen = setting.agreement * x + np.sqrt(1 - setting.agreement**2) * error
    own_cause = 0.6 if setting.competing else 1.0
    new, old = own_cause * ndtr((np.log(setting.horizon) + SIGNAL * np.array([x, seen])) / NOISE)
    time = np.exp(-SIGNAL * x + NOISE * luck)
    status = np.where(random.random(n) < own_cause, 1, 2)
    case = (time <= setting.horizon) & (status == 1)
    columns = {"x": x, "new": new, "old": old, "time": time, "status": status, "case": 1 * case}
    return pd.DataFrame(columns | {"site": site, "stratum": site // 2, "centre": 1 * (luck > 0)})


def truth(setting: Setting) -> np.ndarray:
    """The ESTIMATES in a very large population, where each subject's true risk is known."""
    everyone = population(np.random.default_rng(0), 2_000_000, replace(setting, clusters=0))
    true, p = everyone["new"], setting.threshold
    brier = [(true * (1 - r) ** 2 + (1 - true) * r**2).mean() for r in (true, everyone["old"])]
    worth = true - (1 - true) * p / (1 - p)
    benefit = [(worth * (r >= p)).mean() for r in (true, everyone["old"])]
    return np.array([brier[0], brier[1] - brier[0], benefit[0], benefit[0] - benefit[1], 1, 1])


def sample(random, setting: Setting, markers: list[str]) -> tuple[xr.Dataset, dict]:
    """One study's data, and the options that give its horizon and design."""
    table = population(random, 4 * setting.n, setting)
    table["w"] = np.where(setting.weighted & (table["x"] < 0), 5, 1)
    table = table[random.random(len(table)) < 1 / table["w"]].head(setting.n).copy()
    end = random.uniform(0, 2, setting.n) * np.exp(-setting.censoring_with_risk * table["x"] / 2)
    end *= np.where(setting.censoring_by_centre & (table["centre"] == 1), 0.5, 1.0)
    table["status"] *= table["time"] < end
    table["time"] = table["time"].clip(upper=end)

    competing = {"competing": 2} if setting.competing else {}
    outcome = cw.TimeToEvent("time", "status", event=1, **competing) if setting.timed else "case"
    survey = cw.Survey("w", "stratum", "site") if setting.survey else None
    data = cw.dataset(table, markers, {"y": outcome}, ["w", "site", "centre"], survey=survey)
    options = {"horizon": setting.horizon}
    options["censoring_by"] = "centre" if setting.censoring_by_centre else None
    if not setting.survey:
        options["weights"] = "w" if setting.weighted else None
        options["cluster"] = "site" if setting.clusters else None
    return data, options


def one_study(setting: Setting, true: np.ndarray, random) -> list[float]:
    """Whether each interval covered, and whether the gain's lay above the truth, in per cent."""
    data, design = sample(random, setting, ["new", "old"])
    result = cw.validate("new", data, versus="old", thresholds=setting.threshold, **design)
    found = {name: each.values for name, each in result.items()}

    low, high = (np.array([found[name + end].item() for name in ESTIMATES]) for end in ENDS)
    covered = np.where(np.isnan(low), np.nan, (low <= true) & (true <= high))
    band = np.array([found["calibration_curve" + end].ravel() for end in ENDS])
    risk, drawn = found["risk_grid"].ravel(), ~np.isnan(band[0])
    curve = ((band[0] <= risk) & (risk <= band[1]))[drawn].mean() if drawn.any() else np.nan
    errors = [found[f"{each}calibration_error"].item() for each in ("", "chance_")]
    return [*(100 * covered), 100 * curve, 100 * (low[3] > true[3]), *errors]


def coverage(setting: Setting, runs: int) -> np.ndarray:
    """The figures under HEADS."""
    *figures, error, chance = average(partial(one_study, setting, truth(setting)), runs)
    return np.array([*figures, error / chance])


def main(runs: int = 600) -> None:
    def row(name: str) -> list[str]:
        *per_cent, ratio = coverage(SETTINGS[name], runs)
        return [name, *(f"{each:.1f}" for each in per_cent), f"{ratio:.2f}"]

    print_table(["Setting", *HEADS], map(row, SETTINGS))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
