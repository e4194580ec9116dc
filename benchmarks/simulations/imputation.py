"""Size and coverage of every analysis that pools, with values missing by the outcome.

Markers `a` and `b` are equally good. `echo` and the category `site` follow age, and add nothing to
it. About 30% of each of `a`, age and site are missing, mostly where the outcome is bad. True values
come from one large study with nothing missing.

python -m benchmarks.simulations.imputation [runs] [setting ...]
"""

import sys
from collections.abc import Callable
from functools import cache
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

import concordwidgets as cw
from benchmarks.simulations.studies import Random, print_table, study

IMPUTATIONS, HORIZON, LIMIT, UNITS = 10, 1.0, -0.7, 30


class Setting(NamedTuple):
    effect: Callable = lambda age: 0.5 * age  # of age, on the log hazard
    echo: Callable = lambda age: age
    competing: bool = False
    survey: bool = False
    n: int = 600


SETTINGS = {
    "Straight": Setting(),
    "Small": Setting(n=200),
    "Curved": Setting(lambda age: np.maximum(age, 0), lambda age: 1.7 * np.maximum(age, 0)),
    "U-shaped": Setting(lambda age: 0.8 * np.abs(age), lambda age: 1.7 * np.abs(age)),
    "Competing": Setting(competing=True),
    "Survey": Setting(survey=True),
}
PANELS = [(200, 20), (400, 6), (1500, 6)]  # subjects and markers


def draw(random: Random, setting: Setting, n: int, timed: bool, gaps: bool = True) -> xr.Dataset:
    """A study of a time to event, or of a score with `a` under a detection limit."""
    noise, unit = random.standard_normal((6, n)), np.arange(n) % UNITS
    if setting.survey and gaps:  # Units share a tenth of every variance.
        noise = 0.9**0.5 * noise + 0.1**0.5 * random.standard_normal((6, UNITS))[:, unit]
    age, a, b = noise[0], *(0.5 * noise[0] + 0.75**0.5 * noise[1:3])
    table = pd.DataFrame({"age": age, "a": a, "b": b, "echo": setting.echo(age) + noise[3]})
    table["site"] = np.array([*"xyz"], object)[np.digitize(age + noise[4], [-0.6, 0.6])]
    risk = setting.effect(age) + 0.5 * (a + b) - 0.4

    if timed:
        time = random.exponential(np.exp(-risk - 0.3 * noise[5]))
        rival = random.exponential(2 * np.exp(-0.5 * age)) if setting.competing else np.inf
        end = np.minimum(rival, random.uniform(0, 3, n))
        table["time"] = np.minimum(time, end)
        table["status"] = np.where(time < end, 1, np.where(end == rival, 2, 0))
        bad = (table.status == 1) & (table.time < 0.6)
        outcome = cw.TimeToEvent(
            "time", "status", event=1, competing=2 if setting.competing else None
        )
    else:
        table["score"], outcome = risk + noise[5], "score"
        table["a"] = np.maximum(a, LIMIT)
        bad = table.score > 0.5
    for name in ("a", "age", "site") if gaps else ():
        table.loc[random.random(n) < expit(1.5 * bad - 1.4), name] = np.nan

    table["low"], survey = table.a == LIMIT, None
    if setting.survey:
        weight = np.exp(0.5 * random.standard_normal(n) - 0.3 * noise[5] - 0.2 * age)
        table = table.assign(weight=weight, stratum=unit // 2, psu=unit % 2)
        survey = cw.Survey("weight", "stratum", "psu")
    markers = {"a": "a" if timed else cw.Censored("a", "low"), "b": "b", "echo": "echo"}
    return cw.dataset(table, markers, {"y": outcome}, ["age", "site"], survey=survey)


def analyse_time(data: xr.Dataset) -> dict[str, xr.Dataset]:
    options = {"horizon": HORIZON, "progress": False}
    pair = data.sel(biomarker=["a", "b"])
    return {
        "compare": cw.compare(pair, direction=-1, **options).isel(outcome=0),
        "regress": cw.regress(data, {"all": ["age", "site", "a", "b"]}, **options).squeeze(),
        "rank": cw.rank(data, **options).isel(outcome=0),
        "roc": cw.roc(pair.sel(biomarker=["a"]), cutoffs=[0.5], specificity=0.8, **options),
        "added": cw.added_value(data.sel(biomarker=["a", "echo"]), "age", **options).isel(
            outcome=0
        ),
    }


def analyse_score(data: xr.Dataset) -> xr.Dataset:
    return cw.oakes(data, ["a", "echo"], "y", covariates="age", progress=False).squeeze("response")


@cache
def truth(name: str, population: int) -> tuple[dict[str, xr.Dataset], xr.Dataset]:
    random, setting = np.random.default_rng(0), SETTINGS[name]
    timed, score = (draw(random, setting, population, x, gaps=False) for x in (True, False))
    return analyse_time(timed), analyse_score(score)


def covers(found: xr.Dataset, true: xr.Dataset, name: str, **at: object) -> float:
    found, value = found.sel(at), true[name].sel(at).item()
    return float(found[f"{name}_low"].item() <= value <= found[f"{name}_high"].item())


def levels(name: str, runs: int, population: int = 200_000) -> pd.Series:
    """Percent of runs in which each interval covers, or each true null is rejected."""
    setting, (true, true_slope) = SETTINGS[name], truth(name, population)

    def complete(data: xr.Dataset, random: Random) -> xr.Dataset:
        return cw.impute(data, IMPUTATIONS, seed=int(random.integers(2**31)), progress=False)

    def run(random: Random) -> dict[str, float]:
        found = analyse_time(complete(draw(random, setting, setting.n, True), random))
        slopes = analyse_score(complete(draw(random, setting, setting.n, False), random))
        a = {"biomarker": "a"}
        return {
            "C covered": covers(found["compare"], true["compare"], "c", **a),
            "Equal markers differ": found["compare"].p.sel(versus="b", **a).item() < 0.05,
            "Best set holds `a`": found["rank"].in_best_set.sel(a).item(),
            "Best set holds `b`": found["rank"].in_best_set.sel(biomarker="b").item(),
            "AUC covered": covers(found["roc"], true["roc"], "c"),
            "Sensitivity at a cut-off covered": covers(
                found["roc"], true["roc"], "sensitivity", cut=1
            ),
            "At 80% specificity": covers(found["roc"], true["roc"], "sensitivity", cut=2),
            "Added coefficient covered": covers(found["added"], true["added"], "coefficient", **a),
            "Gain covered": covers(found["added"], true["added"], "gain", **a),
            "An echo adds": found["added"].p.sel(biomarker="echo").item() < 0.05,
            "Regression: `a` covered": covers(
                found["regress"], true["regress"], "coefficient", term="a"
            ),
            "Regression: `b` covered": covers(
                found["regress"], true["regress"], "coefficient", term="b"
            ),
            "Regression: site matters": found["regress"].joint_p.sel(term="site=y").item() < 0.05,
            "Oakes's slope covered": covers(slopes, true_slope, "slope", predictor="a"),
            "Oakes's slope of an echo covered": covers(
                slopes, true_slope, "slope", predictor="echo"
            ),
        }

    random = np.random.default_rng(2012)
    return 100 * pd.DataFrame([run(random) for _ in range(runs)]).mean()


def panel_levels(n: int, count: int, runs: int) -> pd.Series:
    """Equally good markers, of which three are incomplete, in two arms in which they act alike."""

    def run(random: Random) -> dict[str, float]:
        markers = 0.6 * random.standard_normal((n, 1)) + 0.8 * random.standard_normal((n, count))
        time, end = random.exponential(np.exp(-1.5 * markers.mean(axis=1))), random.uniform(0, 3, n)
        chance = expit(1.5 * (time < np.minimum(end, 0.6)) - 1.4)
        markers[:, :3][random.random((n, 3)) < chance[:, None]] = np.nan
        data = study(markers, time, end, arm=np.arange(n) % 2)
        data = data.assign_coords(biomarker=[*ascii_lowercase[:count]])
        seed = int(random.integers(2**31))
        together = cw.impute(data, IMPUTATIONS, seed=seed, progress=False)
        ranked = cw.rank(together, progress=False)
        pairs = cw.compare(together, correction="maxt", progress=False)
        by_arm = cw.impute(
            data.isel(biomarker=slice(6)), IMPUTATIONS, seed=seed, by="arm", progress=False
        )
        arms = cw.regress(by_arm, {"both": ["a", "d"]}, by="arm", progress=False)
        return {
            "Best set holds an incomplete marker": ranked.in_best_set[:3].mean().item(),
            "Best set holds a complete marker": ranked.in_best_set[3:].mean().item(),
            "`global_p` rejects": ranked.global_p.item() < 0.05,
            "Max-T finds any difference": pairs.p_adjusted.min().item() < 0.05,
            "An incomplete marker interacts with arm": arms.interaction_p.sel(term="a").item()
            < 0.05,
        }

    random = np.random.default_rng(2012)
    return 100 * pd.DataFrame([run(random) for _ in range(runs)]).mean()


def print_levels(columns: dict[str, pd.Series]) -> None:
    found = pd.DataFrame(columns)
    rows = ([label, *(f"{x:.1f}" for x in row)] for label, row in found.iterrows())
    print_table(["Percent of studies", *found], rows)


def main(runs: str = "400", *names: str) -> None:
    print_levels({name: levels(name, int(runs)) for name in names or SETTINGS})
    if not names:
        print_levels({f"{n:,} x {k}": panel_levels(n, k, int(runs)) for n, k in PANELS})


if __name__ == "__main__":
    main(*sys.argv[1:])
