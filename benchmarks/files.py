"""Files in, and datasets saved and loaded. The tables are simulated."""

import gzip
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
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
    show("Peak memory over the file's size", most / large.stat().st_size, at_most=8)


def frames() -> None:
    for rows, columns in ((400, 20), (100_000, 50), (200, 5_000)):
        table = simulated(rows, columns)
        narrow = table.astype(dict.fromkeys(table.filter(regex="^m"), np.float32))
        size = f"{rows:,} x {columns:,}"
        against(f"DataFrame to dataset over its copy, {size}", partial(build, table), table.copy)
        against(f"float32 over float64, {size}", partial(build, narrow), partial(build, table))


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
            at_most=3,
        )

    book = folder / "book.xlsx"
    table[:2000].to_excel(book, index=False)
    against(
        "xlsx to dataset over pandas with openpyxl, 2,000 x 50",
        lambda: build(book),
        lambda: pd.read_excel(book, engine="openpyxl"),
    )
    sheet = openpyxl.load_workbook(book).active
    sheet.delete_rows(30, 2000)
    sheet.parent.save(short := folder / "short.xlsx")
    sheet["A1048576"] = " "
    sheet.parent.save(stray := folder / "stray.xlsx")
    against(
        "A space in a sheet's last row over none", lambda: build(stray), lambda: build(short), 2
    )
    blocks, zipped = folder / "blocks.csv", folder / "clean.zip"
    blocks.write_text("".join(f"{kind}\n{clean.read_text()}\n" for kind in ("Count", "Result")))
    against(
        "The second of two blocks over a clean CSV, 20,000 x 50",
        lambda: build(blocks, sheet="Result"),
        lambda: build(clean),
        runs=2,
    )
    table.to_csv(zipped, index=False, compression={"method": "zip", "archive_name": "a.csv"})
    against("A zip over a clean CSV, 20,000 x 50", lambda: build(zipped), lambda: build(clean), 3)
    clinical, assays = table.drop(columns=markers), table[["id", *markers]]
    replicates = cw.Assays(pd.concat([assays, assays]), repeats="mean")
    against(
        "The mean of duplicates over a plain join, 20,000 x 50",
        lambda: build(clinical, assays=replicates),
        lambda: build(clinical, assays=assays),
        runs=3,
    )
    long = table.melt("id", list(markers))
    against(
        "Long assays to dataset over DataFrame.pivot, 920,000 rows",
        lambda: build(clinical, assays=cw.LongAssays(long, "variable", "value")),
        lambda: long.pivot(index="id", columns="variable", values="value"),
        runs=3,
    )


def vendor_texts(table: pd.DataFrame) -> dict[str, str]:
    """The markers of one table in each format, by the file's name."""
    values = table.set_index("id").filter(regex="^m").fillna(1.0)
    names, codes = list(values), [f"OID{k:05}" for k in range(values.shape[1])]

    def lines(*rows: list[str]) -> str:
        return "".join("\t".join(row) + "\n" for row in rows)

    def body(frame: pd.DataFrame, header: bool = False) -> str:
        return frame.to_csv(sep="\t", header=header)

    long = values.reset_index(names="SampleID").melt("SampleID", None, "Assay", "NPX")
    long = long.assign(OlinkID=long["Assay"].map(dict(zip(names, codes, strict=True))), LOD=0.1)
    fields = lines(["^COL_DATA"], ["!Name", "SeqId"], ["^ROW_DATA"], ["!Name", "SampleId"])
    return {
        "Olink wide.tsv": lines(["Assay", *names], ["OlinkID", *codes])
        + body(values)
        + lines(["LOD", *["0.1"] * len(names)]),
        "Olink long.tsv": long.to_csv(sep="\t", index=False),
        "SomaScan.adat": f"^HEADER\n{fields}^TABLE_BEGIN\n"
        + lines(["", "SeqId", *names], ["SampleId"])
        + body(values.assign(gap="")[["gap", *names]]),
        "GEO.txt": "!Series_title\tSimulated\n!series_matrix_table_begin\n"
        + body(values.T.rename_axis("ID_REF"), True)
        + "!series_matrix_table_end\n",
        "cBioPortal.txt": lines(*[["#id", *names]] * 4) + body(values, True),
        "GDC.tsv": body(values.mask(values < 0.1, None), True).replace("\t\t", "\t'--\t"),
        "gzip.tsv.gz": body(values, True),
    }


def vendor_files(folder: Path) -> None:
    warnings.simplefilter("ignore", cw.DataWarning)  # of the join on numbers
    for subjects, markers in ((90, 90), (400, 300)):
        table = simulated(subjects, markers + 4)
        clinical, plain = table.iloc[:, :4], folder / "plain.csv"
        table.drop(columns=["time", "status", "sex"]).to_csv(plain, index=False)
        for name, text in vendor_texts(table).items():
            path = folder / name
            path.write_bytes(
                gzip.compress(text.encode(), 1) if path.suffix == ".gz" else text.encode()
            )
            against(
                f"{name.partition('.')[0]} over a plain CSV, joined, {subjects} x {markers:,}",
                partial(build, clinical, assays=path),
                partial(build, clinical, assays=plain),
                runs=2,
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
            at_most=20,
        )


def main() -> None:
    frames()
    with tempfile.TemporaryDirectory() as folder:
        for part in (clean_files, other_files, vendor_files, saving):
            part(Path(folder))


if __name__ == "__main__":
    main()
