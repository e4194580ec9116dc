"""Writes the files of one release, and what that release read in them, to <version>.zip.

Run it with the release installed: ``python tests/released/write.py``. The data are 160 of the PBC
example's subjects, with a simulated design and a simulated regression.
"""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import concordwidgets as cw

AT = [0.5, 1.5]  # where regressions are asked to predict


def contents(saved):
    """Every value, label and attribute, as JSON holds them."""
    whole = saved.to_dataset(name="values") if isinstance(saved, xr.DataArray) else saved
    return json.loads(json.dumps(whole.to_dict(), default=str))


def clinic():
    table = pd.read_csv(Path(cw.examples.__file__).with_name("pbc.csv")).head(160)
    table["bili"] = table["bili"].where(table["bili"] >= 0.6, "<0.6").astype(str)
    table["grade"] = table["stage"].map({1: "low", 2: "low", 3: "middle", 4: "high"})
    table["w"], table["family id"] = 1 + table["id"] % 3, table["id"] // 4
    table["arm"] = table["trt"].map({1: "drug", 2: "placebo"})
    return cw.dataset(
        table,
        biomarkers={"bilirubin": "bili", "albumin (g/dL)": "albumin", "chol": "chol"},
        outcomes={
            "death": cw.TimeToEvent("time", "status", event=2),
            "death before transplant": cw.TimeToEvent("time", "status", event=2, competing=1),
            "grade": cw.Ordered("grade", ["low", "middle", "high"]),
            "spiders": "spiders",
        },
        covariates=["sex", "age", "arm", "w", "family id"],
        subject="id",
    )


def concordances(data):
    two, death = data.sel(outcome=["death", "grade"]), data.sel(outcome=["death"])
    design = {"weights": "w", "cluster": "family id", "strata": "sex"}
    compared = cw.compare(two)
    yield "concordance", cw.concordance(data)
    yield "concordance_horizons", cw.concordance(death, horizon=[1000, 2000], by="arm")
    yield "compare", compared
    yield "compare_slice", compared.sel(outcome="death")
    yield "compare_design", cw.compare(two, horizon={"death": 2000}, correction="maxt", **design)
    yield "compare_groups", cw.compare(death, by="arm", versus="bilirubin", method="harrell")
    yield "compare_censoring", cw.compare(death, censoring_by="arm", direction=-1, level=0.9)
    yield "rank", cw.rank(two, missing="available")
    yield "rank_groups", cw.rank(death, by="arm", horizon=2000)
    yield "contrast_outcomes", cw.contrast(two)
    yield "contrast_groups", cw.contrast(death, by="arm", across="group")
    yield "covariance", cw.covariance(two)
    yield "diagnostics", cw.diagnostics(data)
    yield "diagnostics_design", cw.diagnostics(death, by="arm", horizon=2000, **design)
    yield "influential", cw.influential(death, "bilirubin", "chol")
    yield "power_pilot", cw.power(cw.compare(death, horizon=2000, **design), "bilirubin", "chol")
    yield "power_assumed", cw.power(c=[0.8, 0.65], correlation=0.5, censored=0.3, n=64)
    yield "replicate", cw.replicate(50, [0.7, 0.6], runs=5, censored=0.3)


def regressions(data):
    timed = cw.simulate_regression(120).sel(biomarker=["x"])
    timed = timed.assign_coords(sex=("subject", np.array(["f", "m"] * 60, object)))
    fit = cw.oakes(timed, covariates="sex", per_subject=True)
    yield "oakes", fit
    yield "predict", cw.predict(fit, AT)
    for method, options in {
        "kaplan_meier": {"strata": "sex"},
        "known_moments": {"residual_mean": 1, "residual_variance": 1},
        "exponential_components": {},
        "likelihood": {"distribution": "weibull"},
        "cox": {"covariates": "sex", "resamples": 20},
    }.items():
        yield f"oakes_{method}", cw.oakes(timed, method=method, **options)
    yield "oakes_panel", cw.oakes(data, responses="spiders", covariates="age", family="binomial")
    yield "oakes_poisson", cw.oakes(data, "bilirubin", "grade", family="poisson")
    yield "oakes_joint", cw.oakes(data, ["bilirubin", "chol"], "albumin (g/dL)", joint=True)


if __name__ == "__main__":
    data = clinic()
    path = Path(__file__).with_name(f"{cw.__version__}.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for name, saved in [("data", data), *concordances(data), *regressions(data)]:
            cw.save(saved, file := io.BytesIO())
            archive.writestr(f"{name}.nc", file.getvalue())
            read = {"contents": contents(saved)}
            if name not in ("data", "replicate", "predict"):
                read["table"] = (
                    cw.table(saved).select_dtypes("number").astype(float).to_dict("list")
                )
            if name.startswith("oakes"):
                read["prediction"] = contents(cw.predict(saved, AT))
            archive.writestr(f"{name}.json", json.dumps(read))
