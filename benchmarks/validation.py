"""`cw.validate` beside R's riskRegression, and as it grows: python -m benchmarks.validation."""

import shutil
import subprocess
from functools import partial

import numpy as np
import pandas as pd

import concordwidgets as cw
from benchmarks.simulations.validation import Setting, population
from benchmarks.timing import race, show

HORIZON = 0.6
# The AUCs and Brier scores of two models with their contrasts, and both calibration curves.
SCORE = f"""
suppressMessages({{library(riskRegression); library(prodlim); library(survival)}})
d <- read.csv(file("stdin"))
run <- function() {{
  s <- Score(list(new = d$new, old = d$old), Hist(time, status) ~ 1, data = d, times = {HORIZON},
             cause = 1, summary = "ipa", plots = "calibration")
  plotCalibration(s, cens.method = "local", plot = FALSE)
  s
}}
s <- run()
seconds <- median(replicate(3, system.time(run())[["elapsed"]]))
cat(seconds, s$AUC$score$AUC[1], s$Brier$score$Brier[2])
"""
validate = partial(cw.validate, "new", versus="old", horizon=HORIZON, measure="auc")


def cohort(n: int, competing: bool = True) -> pd.DataFrame:
    """Two columns of risks, with censoring and tied times."""
    random = np.random.default_rng(0)
    table = population(random, n, Setting(horizon=HORIZON, competing=competing))
    end = random.uniform(0, 2, n)
    table["status"] *= table["time"] < end
    table["time"] = np.ceil(999 * table["time"].clip(upper=end)) / 999
    return table[["new", "old", "time", "status"]]


def dataset(table: pd.DataFrame):
    competing = {"competing": 2} if (table["status"] == 2).any() else {}
    outcome = cw.TimeToEvent("time", "status", event=1, **competing)
    return cw.dataset(table, ["new", "old"], {"y": outcome})


def against_risk_regression(n: int, competing: bool) -> None:
    table = cohort(n, competing)
    data = dataset(table)
    [ours] = race(partial(validate, data))
    printed = subprocess.check_output(["Rscript", "-e", SCORE], input=table.to_csv(), text=True)
    theirs, auc, brier = map(float, printed.split()[-3:])
    found = validate(data)
    np.testing.assert_allclose(found["c"].item(), auc, atol=1e-6)
    np.testing.assert_allclose(found["brier"].item(), brier, rtol=0.01)  # R has one curve G.
    label = f"validate against riskRegression, {n:,}{', competing events' if competing else ''}"
    show(
        label,
        theirs / ours,
        at_least=10,
        detail=f"{1000 * ours:.0f} against {1000 * theirs:.0f} ms",
    )


def main() -> None:
    if shutil.which("Rscript"):
        for n, competing in [(2_000, False), (20_000, False), (20_000, True)]:
            against_risk_regression(n, competing)
    tables = [cohort(n) for n in (20_000, 200_000)]
    gaps = [each.assign(old=each["old"].mask(each.index % 30 == 0)) for each in tables]
    small, large = race(*(partial(validate, dataset(each)) for each in gaps), runs=2)
    detail = f"{1000 * small:.0f} ms and {1000 * large:.0f} ms"
    show("validate, 200,000 subjects over 20,000", large / small, at_most=20, detail=detail)


if __name__ == "__main__":
    main()
