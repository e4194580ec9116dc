"""Timings of Table 1, survival curves and ROC curves: python -m benchmarks.curves."""

from functools import cache, partial

import numpy as np
import pandas as pd

import concordwidgets as cw
from benchmarks.timing import race, show

ANALYSES = {
    "describe": partial(cw.describe, by="arm"),
    "survival": partial(cw.survival, progress=False),
    "roc": partial(cw.roc, horizon=1.0, progress=False),
}


@cache
def cohort(n: int, markers: int = 5, survey: bool = False):
    data, random = cw.simulate(n, [0.7] * markers, censored=0.5), np.random.default_rng(0)
    table = data["marker"].to_pandas()
    design = {"time": data["response"].values[:, 0], "status": data["event"].values[:, 0]}
    design |= {"arm": np.arange(n) % 2, "w": random.uniform(1, 5, n)}
    design |= {"unit": np.arange(n) % 30, "stratum": np.arange(n) % 15}
    return cw.dataset(
        pd.concat([table, pd.DataFrame(design, table.index)], axis=1),
        biomarkers=list(table.columns),
        outcomes={"death": cw.TimeToEvent("time", "status")},
        covariates=["arm"],
        survey=cw.Survey("w", "stratum", "unit") if survey else None,
    )


def main() -> None:
    for name, analysis in ANALYSES.items():
        studies = cohort(5000), cohort(50_000), cohort(50_000, survey=True), cohort(500, 200)
        small, large, survey, wide = race(*(partial(analysis, each) for each in studies))
        detail = f"{1000 * small:.0f} ms at 5,000 x 5, {1000 * large:.0f} ms at 50,000 x 5"
        show(f"{name}: ten times the subjects", large / small, at_most=20, detail=detail)
        show(f"{name}: a survey against a plain call", survey / large, at_most=2)
        show(f"{name}: 500 subjects x 200 markers", 1000 * wide, "ms")
        one = race(partial(analysis, cohort(2000, 1)))[0]
        show(f"{name}: one marker of 2,000 subjects", 1000 * one, "ms", at_most=100)
    wide = cohort(500, 12_000)
    for name in ("survival", "roc"):
        added_value = partial(cw.added_value, wide, "arm", progress=False)
        ours, added = race(partial(ANALYSES[name], wide), added_value, runs=1)
        detail = f"{ours:.1f} against {added:.1f} s"
        show(f"{name} over added_value, 500 x 12,000", ours / added, at_most=1, detail=detail)
    tenth, tall = race(
        *(partial(ANALYSES["survival"], cohort(n, 50)) for n in (20_000, 200_000)), runs=1
    )
    show("survival, 200,000 x 50", tall, "s", at_most=3)
    show("survival, 200,000 x 50 over a tenth of the subjects", tall / tenth, at_most=15)
    for name in ("survival", "roc"):
        draw = partial(getattr(cw.plots, name), ANALYSES[name](cohort(2000, 1)))
        show(
            f"{name}: drawn and rendered", 1000 * race(lambda d=draw: cw.plots.render(d()))[0], "ms"
        )


if __name__ == "__main__":
    main()
