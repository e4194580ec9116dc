"""Writes one release's models and curves, and what it read in them, to <version>-models.zip.

Run it with the release installed: ``python tests/released/write_models.py``. The models are fitted
to the odd-numbered subjects of the PBC and MGUS examples, and applied to the even-numbered ones.
"""

import io
import json
import zipfile
from pathlib import Path

import numpy as np

import concordwidgets as cw


def contents(saved):
    return json.loads(json.dumps(saved.to_dict(), default=str))


def liver(parity):
    table = cw.examples.table("pbc").query(f"id % 2 == {parity}")
    table["bili"] = table["bili"].where(table["bili"] >= 0.6, "<0.6").astype(str)
    table["grade"] = table["stage"].map({1: "low", 2: "low", 3: "middle", 4: "high"})
    table["w"], table["family"] = 1 + table["id"] % 3, table["id"] // 4
    outcomes = {
        "death": cw.TimeToEvent("time", "status", event=2, unit="days"),
        "before transplant": cw.TimeToEvent("time", "status", event=2, competing=1, unit="days"),
        "spiders": "spiders",
        "protime": "protime",
    }
    covariates = ["sex", "age", "edema", "grade", "w", "family"]
    return cw.dataset(table, ["bili", "albumin", "chol"], outcomes, covariates, subject="id")


def by_age(parity):
    table = cw.examples.table("mgus2").query(f"id % 2 == {parity} and age >= 50").head(250)
    table = table.assign(exit=table["age"] + table["futime"] / 12)
    death = cw.TimeToEvent("exit", "death", entry="age", unit="years")
    return cw.dataset(table, ["hgb", "creat"], {"death": death}, ["sex"])


def models():
    """Each model, with the cohort that it is applied to."""
    quick = {"repeats": 1, "folds": 3}
    first, second = liver(1), liver(0)
    yield "combine", cw.combine(first, base=["age", "sex", "edema"], keep=2, **quick), second
    timed = first.sel(outcome=["death", "before transplant"])
    options = {"horizon": "5 years", "weights": "w", "cluster": "family", **quick}
    yield "combine_design", cw.combine(timed, base=["bili", "grade"], **options), second
    yield "combine_entry", cw.combine(by_age(1), base="sex", **quick), by_age(0)


def results():
    data = liver(1)
    death, timed = data.sel(outcome=["death"]), data.sel(outcome=["death", "before transplant"])
    yield "added_value", cw.added_value(data, ["age", "sex"])
    options = {"horizon": "5 years", "versus": "bili", "weights": "w", "transform": "log2"}
    yield "added_value_design", cw.added_value(timed, ["age"], by="sex", **options)
    yield "compare_adjusted", cw.compare(death, adjust=["age", "sex"])
    yield "compare_auc", cw.compare(timed, measure="auc", horizon="5 years")
    yield "roc", cw.roc(timed.sel(biomarker=["albumin"]), horizon="5 years", cutoffs=3.5)
    yield "survival", cw.survival(timed.sel(biomarker=["albumin"]), groups=2)
    yield "oakes", cw.oakes(data, "bili", "protime", covariates=["age", "grade"])
    yield "oakes_design", cw.oakes(data, "bili", "spiders", family="binomial", weights="w")


def write(archive, name, saved, **read):
    cw.save(saved, file := io.BytesIO())
    archive.writestr(f"{name}.nc", file.getvalue())
    table = cw.table(saved).select_dtypes("number").astype(float).to_dict("list")
    archive.writestr(
        f"{name}.json", json.dumps({"contents": contents(saved), "table": table} | read)
    )


if __name__ == "__main__":
    path = Path(__file__).with_name(f"{cw.__version__}-models.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for name, model, cohort in models():
            predicted = cw.predict(model, cohort)
            scored = {n: np.asarray(predicted[n]).tolist() for n in ("score", "base_score", "risk")}
            write(archive, name, model, scored=scored)
            write(archive, name.replace("combine", "validate"), cw.validate(model, cohort))
        for name, result in results():
            write(archive, name, result)
