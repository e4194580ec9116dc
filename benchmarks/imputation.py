"""Timings of imputation and pooling, beside R's mice: python -m benchmarks.imputation."""

import shutil
import subprocess
from functools import partial

import numpy as np
import pandas as pd

import concordwidgets as cw
from benchmarks.timing import race, show

M = 20
# As near our model as mice comes: matching, ten cycles, and the event indicator and hazard.
MICE = f"""
table <- read.csv(file("stdin"))
table$time <- mice::nelsonaalen(table, time, status)
cat(system.time(mice::mice(table, m = {M}, maxit = 10, printFlag = FALSE))[["elapsed"]])
"""
ANALYSES = {
    "concordance": cw.concordance,
    "compare": cw.compare,
    "rank": cw.rank,
    "roc": partial(cw.roc, horizon=1.0),
    "added_value": partial(cw.added_value, base=["m0", "m1"]),
    "regress": partial(cw.regress, terms=["m0", "m1", "m2", "m3"]),
    "oakes": partial(cw.oakes, predictors=["m0", "m1", "m2"], responses="m3"),
}


def cohort(n: int, markers: int, missing: float) -> pd.DataFrame:
    """Correlated markers, of which the first three bear on the hazard."""
    random = np.random.default_rng(0)
    values = random.normal(size=(n, markers)) + 0.7 * random.normal(size=(n, 1))
    time, end = random.exponential(np.exp(-values[:, :3].mean(axis=1))), random.uniform(0, 3, n)
    values[random.random(values.shape) < missing] = np.nan
    table = pd.DataFrame(values).add_prefix("m")
    return table.assign(time=np.minimum(time, end), status=(time < end).astype(int))


def dataset(table: pd.DataFrame):
    return cw.dataset(table, ["m*"], {"death": cw.TimeToEvent("time", "status")})


def mice_seconds(table: pd.DataFrame) -> float:
    text = table.to_csv(index=False)
    return float(subprocess.check_output(["Rscript", "-e", MICE], input=text, text=True))


def main() -> None:
    table = cohort(2000, 30, 0.1)
    data, complete = dataset(table), dataset(cohort(2000, 30, 0))
    impute = partial(cw.impute, m=M, progress=False)
    [seconds] = race(partial(impute, data), runs=3)
    show(f"{M} imputations of 2,000 x 30, a tenth of each missing", seconds, "s", at_most=2)
    if shutil.which("Rscript"):
        theirs = mice_seconds(table)
        detail = f"mice {theirs:.0f} s"
        show("the same: mice's time over ours", theirs / seconds, at_least=20, detail=detail)
    [large] = race(partial(impute, dataset(cohort(20_000, 30, 0.1))), runs=1, warm=False)
    show("ten times the subjects", large / seconds, at_most=20)

    imputed = impute(data)
    for name, analysis in ANALYSES.items():
        calls = (partial(analysis, each, progress=False) for each in (imputed, data, complete))
        pooled, plain, whole = race(*calls, runs=3)
        detail = f"{pooled / whole:.1f} times that of data without gaps"
        show(f"{name}: pooled against plain", pooled / plain, at_most=M, detail=detail)


if __name__ == "__main__":
    main()
