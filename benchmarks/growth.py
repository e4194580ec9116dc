"""Every analysis on untidy panels: ten times the subjects, and ten times the markers."""

from functools import partial

import xarray as xr

import concordwidgets as cw
from benchmarks.panels import label, simulated_panel
from benchmarks.timing import race, show

ANALYSES = {
    "concordance": partial(cw.concordance, progress=False),
    "compare with one marker": partial(cw.compare, versus="m0", progress=False),
    "rank": partial(cw.rank, progress=False),
    "contrast": partial(cw.contrast, by="arm", progress=False),
    "describe": partial(cw.describe, by="arm"),
    "survival": partial(cw.survival, progress=False),
    "roc": partial(cw.roc, horizon=1.0, progress=False),
    "added_value": partial(cw.added_value, base=["age", "arm"], progress=False),
    "combine": partial(cw.combine, base="age", repeats=1, progress=False),
    "regress": lambda data: cw.regress(data, [*markers(data), "age"], progress=False),
    "oakes": lambda data: cw.oakes(data, "y0", markers(data), progress=False),
    "impute": partial(cw.impute, m=5, progress=False),
}


def markers(data: xr.Dataset) -> list[str]:
    return data["biomarker"].values.tolist()


def main() -> None:
    shapes = (5_000, 5), (50_000, 5), (5_000, 50)
    small, tall, wide = (simulated_panel(*shape, 1, missing=0.03, tied=True) for shape in shapes)
    for name, analysis in ANALYSES.items():
        calls = (partial(analysis, data) for data in (small, tall, wide))
        base, *larger = race(*calls, runs=3)
        detail = f"{1000 * base:,.0f} ms at {label(small)}"
        for what, seconds in zip(("subjects", "markers"), larger, strict=True):
            show(f"{name}: ten times the {what}", seconds / base, at_most=20, detail=detail)


if __name__ == "__main__":
    main()
