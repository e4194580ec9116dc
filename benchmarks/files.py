"""Files in, and datasets saved and loaded. The tables are simulated."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import concordwidgets as cw
from benchmarks.timing import race, show

# In a process of its own, since a peak cannot be reset and Arrow's memory is not Python's.
PEAK = """
import sys, threading, psutil
from benchmarks.files import build
build(sys.argv[1])
process, done, seen = psutil.Process(), threading.Event(), []
def watch():
    while not done.wait(0.001):
        seen.append(process.memory_info().rss)
before = process.memory_info().rss
threading.Thread(target=watch).start()
data = build(sys.argv[2])
done.set()
print(max([*seen, process.memory_info().rss]) - before)
"""


def simulated(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    clinical = {
        "id": np.arange(rows) + 1,
        "time": rng.integers(1, 4000, rows),
        "status": rng.integers(0, 2, rows),
        "sex": rng.choice(["female", "male"], rows),
    }
    markers = rng.lognormal(size=(rows, columns - len(clinical))).round(3)
    markers[rng.random(markers.shape) < 0.02] = np.nan
    return pd.DataFrame(clinical).join(pd.DataFrame(markers).add_prefix("m"))


def build(table: object, **options: object) -> xr.Dataset:
    outcomes = {"death": cw.TimeToEvent("time", "status")}
    return cw.dataset(table, "m*", outcomes, ["sex"], "id", **options)


def peak_bytes(warm_up: Path, path: Path) -> int:
    return int(subprocess.check_output([sys.executable, "-c", PEAK, warm_up, path]))


def against(label: str, ours, theirs, runs: int = 5, at_most: float | None = None) -> None:
    mine, peer = race(ours, theirs, runs=runs)
    show(label, mine / peer, at_most=at_most, detail=f"{mine * 1e3:.0f} ms")


def clean_files(folder: Path) -> None:
    paths = {}
    for shape in ((400, 20), (10_000, 50), (100_000, 50), (200, 5_000)):
        path = paths[shape] = folder / f"{shape[0]}.csv"
        simulated(*shape).to_csv(path, index=False)
        against(
            f"CSV to dataset over pandas.read_csv, {shape[0]:,} x {shape[1]:,}",
            lambda path=path: build(path),
            lambda path=path: pd.read_csv(path),
            at_most=1.5 if shape == (100_000, 50) else None,
        )
    tiny, small, large = paths[400, 20], paths[10_000, 50], paths[100_000, 50]
    against(
        "read_table over pandas.read_csv, 100,000 x 50",
        lambda: cw.read_table(large),
        lambda: pd.read_csv(large),
    )
    against("Ten times the rows: time", lambda: build(large), lambda: build(small), at_most=12)
    most, least = peak_bytes(tiny, large), peak_bytes(tiny, small)
    show("Ten times the rows: memory", most / least, at_most=12, detail=f"{most / 2**20:.0f} MiB")


def other_files(folder: Path) -> None:
    table = simulated(20_000, 50)
    clean, commas, limits = (folder / f"{name}.csv" for name in ("clean", "commas", "limits"))
    table.to_csv(clean, index=False)
    table.to_csv(commas, index=False, sep=";", decimal=",")
    markers = table.filter(regex="^m")
    table.assign(**markers.astype(object).mask(markers < 0.3, "<0.3")).to_csv(limits, index=False)
    for label, path in (("Decimal commas", commas), ("'<0.3' in every marker", limits)):
        against(
            f"{label} over a clean CSV, 20,000 x 50",
            lambda p=path: build(p),
            lambda: build(clean),
            3,
        )

    book = folder / "book.xlsx"
    table[:2000].to_excel(book, index=False)
    against(
        "xlsx to dataset over pandas with openpyxl, 2,000 x 50",
        lambda: build(book),
        lambda: pd.read_excel(book, engine="openpyxl"),
        runs=2,
    )
    long = table.melt("id", list(markers))
    against(
        "Long assays to dataset over DataFrame.pivot, 920,000 rows",
        lambda: build(table.drop(columns=markers), assays=cw.LongAssays(long, "variable", "value")),
        lambda: long.pivot(index="id", columns="variable", values="value"),
        runs=3,
    )


def saving(folder: Path) -> None:
    small, large = (build(simulated(rows, 50)) for rows in (10_000, 100_000))
    ours, theirs = folder / "ours.nc", folder / "theirs.nc"
    for label, data in (("10,000 x 50", small), ("100,000 x 50", large)):
        against(
            f"save and load over xarray's own netCDF, {label}",
            lambda data=data: (cw.save(data, ours), cw.load(ours)),
            lambda data=data: (data.to_netcdf(theirs, engine="h5netcdf"), xr.load_dataset(theirs)),
            runs=3,
        )
    for label, call in (("describe", cw.describe), ("save", lambda data: cw.save(data, ours))):
        against(
            f"Ten times the subjects: {label}",
            lambda call=call: call(large),
            lambda call=call: call(small),
            runs=3,
            at_most=25,
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in (clean_files, other_files, saving):
            part(Path(folder))


if __name__ == "__main__":
    main()
