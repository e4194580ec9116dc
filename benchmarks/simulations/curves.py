"""Do the intervals of cw.roc and cw.survival cover, and does the log-rank test keep its level?

python -m benchmarks.simulations.curves prints the table of the manual.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

import concordwidgets as cw
from benchmarks.simulations.studies import average, print_table, rejected

CUT, SPECIFICITY = 0.5, 0.9
MEASURES = ["sensitivity", "specificity", "ppv", "npv"]
HEADS = ["Sensitivity", "Specificity", "PPV", "NPV", "Sensitivity at 90%", "Curve", "Log-rank size"]


@dataclass(frozen=True)
class Setting:
    n: int = 300
    horizon: float = 0.7  # the median time to event is 1
    competing: bool = False
    entry: bool = False
    weighted: bool = False
    clusters: int = 0
    survey: bool = False


SETTINGS = {
    "300 subjects": Setting(),
    "100 subjects, about 15 cases": Setting(100, horizon=0.37),
    "Competing events": Setting(competing=True),
    "Delayed entry": Setting(entry=True),
    "Weights of 5 to 1": Setting(weighted=True),
    "20 clusters": Setting(clusters=20),
    "Survey, 15 strata of two units": Setting(600, weighted=True, clusters=30, survey=True),
}


def population(random, n: int, setting: Setting) -> pd.DataFrame:
    """A marker with C of about 0.75 and a useless one, before sampling and censoring."""
    site = np.arange(n) % (setting.clusters or n)
    risk, noise, useless = np.sqrt(0.2) * random.normal(size=(3, site.max() + 1))[
        :, site
    ] + np.sqrt(0.8) * random.normal(size=(3, n))
    other = random.exponential(2, n) if setting.competing else np.inf
    return pd.DataFrame(
        {
            "x": 0.7 * risk + np.sqrt(0.51) * noise,
            "useless": useless,
            "time": np.minimum(np.exp(-risk), other),
            "status": np.where(np.exp(-risk) < other, 1, 2),
            "site": site,
            "stratum": site // 2,
        }
    )


def truth(setting: Setting) -> np.ndarray:
    everyone = population(np.random.default_rng(0), 1_000_000, replace(setting, clusters=0))
    x, case = everyone["x"], (everyone["time"] <= setting.horizon) & (everyone["status"] == 1)
    right, high = case == (x >= CUT), x >= CUT
    found = [right[among].mean() for among in (case, ~case, high, ~high)]
    found.append((x[case] >= x[~case].quantile(SPECIFICITY)).mean())
    return np.array([*found, found[2] if setting.competing else 1 - found[2]])


def draw_study(setting: Setting, random, more_useless: int = 0):
    """A sampled and censored dataset, and the options of its design."""
    table = population(random, 4 * setting.n, setting)
    table["w"] = np.where(setting.weighted & (table["x"] < 0), 5, 1)
    table["entry"] = random.uniform(-0.5, 0.5, len(table)).clip(0) * setting.entry
    table = table[(random.random(len(table)) < 1 / table["w"]) & (table["entry"] < table["time"])]
    table = table.head(setting.n).copy()
    end = table["entry"] + random.uniform(0, 3, setting.n)
    table["status"], table["time"] = (
        table["status"] * (table["time"] < end),
        table["time"].clip(upper=end),
    )
    more = [f"useless {k}" for k in range(more_useless)]
    if more:
        shared = random.normal(size=(table["site"].max() + 1, len(more)))[table["site"]]
        table[more] = np.sqrt(0.2) * shared + np.sqrt(0.8) * random.normal(size=shared.shape)

    roles = {"competing": 2} if setting.competing else {"entry": "entry"} if setting.entry else {}
    data = cw.dataset(
        table,
        biomarkers=["x", "useless", *more],
        outcomes={"death": cw.TimeToEvent("time", "status", event=1, **roles)},
        covariates=["w", "site"],
        survey=cw.Survey("w", "stratum", "site") if setting.survey else None,
    )
    options = {"progress": False}
    if not setting.survey:
        options |= {
            "weights": "w" if setting.weighted else None,
            "cluster": "site" if setting.clusters else None,
        }
    return data, options


def log_rank_size(setting: Setting, studies: int, markers: int) -> float:
    """The percentage of useless markers that are significant, with many in each study."""

    def one(random) -> list[float]:
        data, options = draw_study(setting, random, markers - 1)
        p = cw.survival(data.drop_sel(biomarker="x"), **options)["p"].values
        return [rejected(each) for each in p.ravel()]

    return float(average(one, studies).mean())


def one_study(setting: Setting, true: np.ndarray, random) -> list[float]:
    """Whether each interval covered, and whether the useless marker was significant, in percent."""
    data, options = draw_study(setting, random)
    limits = np.full((6, 2), np.nan)
    if not setting.entry:
        test = {"cutoffs": CUT, "specificity": SPECIFICITY, "direction": -1}
        found = cw.roc(data.sel(biomarker=["x"]), horizon=setting.horizon, **test, **options)
        for k, (name, cut) in enumerate([*((name, 0) for name in MEASURES), ("sensitivity", 1)]):
            limits[k] = [found[f"{name}_{end}"].values[0, 0, cut] for end in ("low", "high")]
    curves = cw.survival(data, cuts={"x": [CUT]}, times=setting.horizon, **options)
    limits[5] = [curves[f"probability_{end}"].values[0, 0, 1, 0] for end in ("low", "high")]
    covered = np.where(
        np.isnan(limits[:, 0]), np.nan, (limits[:, 0] <= true) & (true <= limits[:, 1])
    )
    figures = [*(100 * covered), rejected(curves["p"].values[1, 0])]
    return figures[5:] if setting.entry else figures


def coverage(setting: Setting, runs: int) -> np.ndarray:
    return average(partial(one_study, setting, truth(setting)), runs)


def main(runs: int = 1000) -> None:
    def row(name: str) -> list[str]:
        cells = [f"{each:.1f}" for each in coverage(SETTINGS[name], runs)]
        return [name, *[""] * (len(HEADS) - len(cells)), *cells]

    print_table(["Setting", *HEADS], map(row, SETTINGS))


if __name__ == "__main__":
    main()
