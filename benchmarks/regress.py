"""Timings of Table 2, and Fine and Gray's model against R: python -m benchmarks.regress.

The comparison needs Rscript on the PATH, with the package cmprsk.
"""

import shutil
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import concordwidgets as cw
from benchmarks.timing import race, show

CRR = """
suppressMessages(library(cmprsk))
d <- na.omit(read.csv(commandArgs(TRUE)))
seconds <- system.time(fit <- crr(d$time, d$status, d[grep("^m", names(d))]))[["elapsed"]]
cat(seconds, fit$coef)
"""


@cache
def table(n: int, markers: int = 5) -> pd.DataFrame:
    """Times are tied to the day, markers to two decimals, and 3% lack the first marker."""
    random = np.random.default_rng(0)
    values = random.normal(size=(n, markers)).round(2)
    times = [random.exponential(np.exp(-0.5 * values[:, 0])), random.exponential(1.5, n)]
    times.insert(0, random.uniform(0, 3, n))
    values[random.random(n) < 0.03, 0] = np.nan
    columns = {"time": np.ceil(1000 * np.min(times, axis=0)), "status": np.argmin(times, axis=0)}
    columns |= {"age": random.integers(30, 90, n), "arm": random.choice(["a", "b"], n)}
    return pd.DataFrame(values).add_prefix("m").assign(**columns)


def markers_of(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if name.startswith("m")]


def dataset(frame: pd.DataFrame, competing: bool = True):
    others = {"competing": 2} if competing else {"censored": [0, 2]}
    outcomes = {"event": cw.TimeToEvent("time", "status", event=1, **others)}
    return cw.dataset(frame, markers_of(frame), outcomes, ["age", "arm"])


def table_two(frame: pd.DataFrame, competing: bool, **options):
    terms = [*markers_of(frame), "age"]
    return partial(cw.regress, dataset(frame, competing), terms, progress=False, **options)


def against_cmprsk(n: int = 5000) -> None:
    """Our call also fits a Cox model for each cause, and checks all three."""
    label = f"Fine and Gray, {n:,} x 5, against cmprsk"
    if not shutil.which("Rscript"):
        print(f"{label}: skipped, since Rscript is not on the PATH")
        return
    with tempfile.TemporaryDirectory() as folder:
        table(n).to_csv(path := Path(folder) / "cohort.csv", index=False)
        printed = subprocess.check_output(["Rscript", "-e", CRR, path], text=True)
    theirs, *coefficients = map(float, printed.split())
    fit = partial(cw.regress, dataset(table(n)), {"All": markers_of(table(n))}, transform=None)
    gap = np.abs(fit()["fine_gray_coefficient"].values.ravel() - coefficients).max()
    (ours,) = race(fit)
    detail = f"{1000 * ours:.0f} ms against {theirs:.1f} s; coefficients within {gap:.0e}"
    show(label, theirs / ours, at_least=100, detail=detail)


def main() -> None:
    cases = {
        "Table 2": partial(table_two, competing=False),
        "with competing events": partial(table_two, competing=True),
        "with interactions": partial(table_two, competing=False, by="arm"),
    }
    for name, make in cases.items():
        small, large = race(make(table(5000)), make(table(50_000)))
        detail = f"{1000 * small:.0f} ms at 5,000 x 6, {1000 * large:.0f} ms at 50,000 x 6"
        show(f"{name}: ten times the subjects", large / small, at_most=20, detail=detail)
    few, many = race(*(table_two(table(5000, markers), False) for markers in (5, 50)))
    detail = f"{1000 * many:.0f} ms at 5,000 x 51"
    show("Table 2: ten times the markers", many / few, at_most=20, detail=detail)
    against_cmprsk()


if __name__ == "__main__":
    main()
