"""Three public studies, from the R package survival (Terry Therneau, LGPL 2 or later)."""

from importlib.resources import files

import pandas as pd
import xarray as xr

from concordwidgets.data.messages import unknown
from concordwidgets.data.roles.build import dataset
from concordwidgets.data.roles.declared import TimeToEvent

SOURCES = {
    "pbc": "Mayo Clinic primary biliary cirrhosis study (Fleming and Harrington 1991)",
    "rotterdam": "Rotterdam tumour bank (Royston and Altman 2013)",
    "flchain": "Serum free light chain study (Dispenzieri et al. 2012)",
}


def table(name: str) -> pd.DataFrame:
    """The table behind an example, with all its columns.

    Parameters
    ----------
    name : {"pbc", "rotterdam", "flchain"}

    Returns
    -------
    pandas.DataFrame
    """
    if name not in SOURCES:
        raise unknown("example", name, SOURCES)
    with files(__name__).joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)


def pbc() -> xr.Dataset:
    """Nine laboratory markers in 418 patients with primary biliary cirrhosis.

    The outcomes are "death" (in days, with a transplant as a censoring) and the histological
    "stage". Several markers exist only for the 312 patients in the trial. Mayo Clinic data, from
    Fleming and Harrington (1991).
    """
    data = dataset(
        table("pbc"),
        ["bili", "albumin", "chol", "copper", "alk.phos", "ast", "trig", "platelet", "protime"],
        outcomes={"death": TimeToEvent("time", "status", event=2), "stage": "stage"},
        covariates=["sex", "age", "trt", "edema", "ascites", "hepato", "spiders"],
        subject="id",
    )
    return _credited(data, "pbc")


def rotterdam() -> xr.Dataset:
    """Positive nodes, hormone receptors and grade in 2,982 patients with breast cancer.

    The outcomes are "recurrence" and "death", in days. Rotterdam tumour bank data, from Royston
    and Altman (2013).
    """
    data = dataset(
        table("rotterdam"),
        ["nodes", "pgr", "er", "grade"],
        outcomes={
            "recurrence": TimeToEvent("rtime", "recur"),
            "death": TimeToEvent("dtime", "death"),
        },
        covariates=["age", "meno", "size", "hormon", "chemo", "year"],
        subject="pid",
    )
    return _credited(data, "rotterdam")


def flchain() -> xr.Dataset:
    """Serum free light chains and creatinine in 7,874 subjects.

    The outcome is "death", in days. Data from Dispenzieri et al. (2012).
    """
    data = dataset(
        table("flchain"),
        ["kappa", "lambda", "creatinine"],
        outcomes={"death": TimeToEvent("futime", "death")},
        covariates=["age", "sex", "mgus", "sample.yr"],
    )
    return _credited(data, "flchain")


def _credited(data: xr.Dataset, name: str) -> xr.Dataset:
    return data.assign_attrs(source=f"{SOURCES[name]}, from the R package survival 3.8")
