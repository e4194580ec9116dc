"""Timings of simulated studies and power: python -m benchmarks.planning."""

from functools import partial

import numpy as np

import concordwidgets as cw
from benchmarks.simulations import papers
from benchmarks.timing import race, show


def one_by_one(n: int, runs: int) -> None:
    for seed in range(runs):
        cw.compare(cw.simulate(n, [0.74, 0.68], censored=0.4, seed=seed), direction=1)


def growth(label: str, call, n: int) -> None:
    small, large = race(partial(call, n), partial(call, 10 * n), runs=3)
    detail = f"{1000 * small:.1f} ms at {n:,} subjects, {1000 * large:.1f} ms at {10 * n:,}"
    show(f"{label}: ten times the subjects", large / small, at_most=20, detail=detail)


def main() -> None:
    wide = np.linspace(0.5, 0.7, 200)
    growth("simulate, 200 markers", partial(cw.simulate, c=wide, censored=0.4), 5000)
    growth("simulate_regression", cw.simulate_regression, 50_000)
    replicate = partial(cw.replicate, c=[0.74, 0.68], censored=0.4, runs=200, progress=False)
    growth("replicate, 200 runs", replicate, 500)
    for n in (200, 5000):
        loop, batched = race(partial(one_by_one, n, 200), partial(replicate, n), runs=1)
        show(f"replicate against a loop of simulate and compare, n = {n:,}", loop / batched)

    for c in ([0.78, 0.68], [0.72, 0.70]):
        plan = partial(cw.power, c=c, censored=0.4, progress=False)
        detail = f"n = {int(plan().n):,}"
        show(
            f"power from assumed values {c}", race(plan, runs=1, warm=False)[0], "s", detail=detail
        )
    for name, pair in ("pbc", ("bili", "albumin")), ("flchain", ("kappa", "lambda")):
        plan = partial(cw.power, getattr(cw.examples, name)(), *pair, "death", delta=0.03)
        show(f"power from the pilot {name}", 1000 * race(plan)[0], "ms", at_most=100)
    result = plan()
    drawing = race(lambda: cw.plots.render(cw.plots.power(result)))[0]
    show("power curve, drawn and rendered", 1000 * drawing, "ms")

    tables = race(partial(papers.reproduce, papers.printed_tables()), runs=1, warm=False)[0]
    show("the 144 rows of Liu, Jin and Graziano's tables", tables, "s", at_most=60)


if __name__ == "__main__":
    main()
