"""Reproduce Liu, Jin and Graziano (2012) and Oakes: python -m benchmarks.simulations.papers.

It prints the tables of the manual, and fails if a value is further from the printed one than
Monte Carlo error allows. papers_liu_2012.csv holds Tables 1 and 2 of the first paper, and --rows
prints each of their 144 rows beside ours.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import concordwidgets as cw
from benchmarks.simulations import oakes
from benchmarks.simulations.studies import print_table

SETTING = ["n", "censored", "c_z", "delta", "method"]
# A label, the Monte Carlo bound for 144 rows of 1,000 runs each, and the decimals to print.
BOUNDS = {
    "mean_delta": ("Mean difference", 0.01, 4),
    "mean_c_x": ("Mean C", 0.01, 4),
    "sd_c_x": ("SD of C, relative", 0.13, 3),
    "reject_percent": ("Rejection rate, points", 9, 1),
}


def printed_tables() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("papers_liu_2012.csv"), index_col=SETTING)


def reproduce(printed: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """The same rows. Those of one size and censored share have their 1,000 outcomes in common."""
    ours = printed * np.nan
    for number, ((n, censored), rows) in enumerate(printed.groupby(["n", "censored"])):
        c = {}
        for _, _, c_z, delta, _ in rows.index:
            c |= {f"z {c_z}": c_z, f"x {c_z} {delta}": c_z + delta}
        for method, settings in rows.groupby("method"):
            runs = cw.replicate(
                n,
                c,
                censored=censored,
                method=method,
                horizon=None,
                seed=6 * seed + number,
                progress=False,
            )
            for setting in settings.index:
                _, _, c_z, delta, _ = setting
                pair = runs.sel(biomarker=f"x {c_z} {delta}", versus=f"z {c_z}")
                summary = (
                    pair.delta.mean(),
                    pair.c.mean(),
                    pair.c.std(ddof=1),
                    (pair.p < 0.05).mean(),
                )
                ours.loc[setting] = np.array(summary) * [1, 1, 1, 100]
    return ours


def gaps(printed: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    return (ours - printed).assign(sd_c_x=ours["sd_c_x"] / printed["sd_c_x"] - 1)


def within_bounds(gap: pd.DataFrame) -> pd.DataFrame:
    return gap.abs() <= pd.Series({name: bound for name, (_, bound, _) in BOUNDS.items()})


def gap_rows(gap: pd.DataFrame):
    within = within_bounds(gap).sum()
    for name, (label, bound, digits) in BOUNDS.items():
        spread = (f"{value:+z.{digits}f}" for value in gap[name].agg(["min", "mean", "max"]))
        yield label, *spread, bound, within[name]


def pbc_rows():
    yield "Printed", "0.7507", "0.6430", "3.84", "0.0001"
    data = cw.examples.pbc().sel(biomarker=["bili", "albumin"], outcome="death")
    fixed = {"variance": "fixed_weights"}
    for options in ({"ties": "strict", **fixed}, fixed, {}):
        result = cw.compare(data, direction={"bili": -1, "albumin": 1}, **options).squeeze()
        pair = result.sel(biomarker="bili", versus="albumin")
        label = ", ".join(f'`{name}="{value}"`' for name, value in options.items()) or "Defaults"
        yield (
            label,
            *(f"{c:.4f}" for c in result.c.values),
            f"{pair.statistic:.2f}",
            f"{pair.p:.5f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of Liu, Jin and Graziano's tables")
    parser.add_argument("--rows", action="store_true", help="print every row, not only a summary")
    arguments, printed = parser.parse_args(), printed_tables()
    ours = reproduce(printed, arguments.seed)
    print("## Liu, Jin and Graziano")
    if arguments.rows:
        print(pd.concat({"printed": printed, "ours": ours}, axis=1).round(4).to_string())
    header = "Reproduced minus printed", "Lowest", "Mean", "Highest", "Bound", "Rows within it"
    print_table(header, gap_rows(gap := gaps(printed, ours)))
    print_table(("PBC", "C of bilirubin", "C of albumin", "Statistic", "p"), pbc_rows())
    print("\n## Oakes")
    oakes.paper()
    if not within_bounds(gap).all(axis=None):
        sys.exit("Some rows of Liu, Jin and Graziano's tables are outside their bounds.")


if __name__ == "__main__":
    main()
