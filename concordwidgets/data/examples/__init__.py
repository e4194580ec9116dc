"""Five public studies, from the R package survival (Terry Therneau, LGPL 2 or later)."""

from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from concordwidgets.data.messages import unknown
from concordwidgets.data.roles.build import dataset
from concordwidgets.data.roles.declared import Ordered, TimeToEvent

SOURCES = {
    "pbc": "Mayo Clinic primary biliary cirrhosis study (Therneau and Grambsch 2000)",
    "rotterdam": "Rotterdam tumour bank (Royston and Altman 2013)",
    "flchain": "Serum free light chain study (Dispenzieri et al. 2012)",
    "gbsg": "German Breast Cancer Study Group trial (Royston and Altman 2013)",
    "mgus2": "Monoclonal gammopathy study (Kyle et al. 2002)",
}


def path(name: str) -> Path:
    """The CSV file behind an example, to read as you would your own.

    Parameters
    ----------
    name : {"pbc", "rotterdam", "flchain", "gbsg", "mgus2"}

    Returns
    -------
    pathlib.Path
    """
    if name not in SOURCES:
        raise unknown("example", name, SOURCES)
    return Path(__file__).with_name(f"{name}.csv")


def table(name: str) -> pd.DataFrame:
    """The table behind an example, with all its columns.

    Parameters
    ----------
    name : {"pbc", "rotterdam", "flchain", "gbsg", "mgus2"}

    Returns
    -------
    pandas.DataFrame
    """
    return pd.read_csv(path(name))


def pbc() -> xr.Dataset:
    """Nine laboratory markers in 418 patients with primary biliary cirrhosis.

    The outcomes are "death" (in days, with a transplant as a censoring) and the histological
    "stage". Several markers exist only for the 312 patients in the trial. Mayo Clinic data, from
    Therneau and Grambsch (2000).
    """
    tests = ["bili", "albumin", "chol", "copper", "alk.phos", "ast", "trig", "platelet", "protime"]
    outcomes = {"death": TimeToEvent("time", "status", event=2, unit="days"), "stage": "stage"}
    covariates = ["sex", "age", "trt", "edema", "ascites", "hepato", "spiders"]
    return _example("pbc", tests, outcomes, covariates, "id")


def rotterdam() -> xr.Dataset:
    """Positive nodes, hormone receptors and grade in 2,982 patients with breast cancer.

    The outcomes are "recurrence" and "death", in days. Rotterdam tumour bank data, from Royston
    and Altman (2013).
    """
    outcomes = {
        "recurrence": TimeToEvent("rtime", "recur", unit="days"),
        "death": TimeToEvent("dtime", "death", unit="days"),
    }
    size = Ordered("size", ["<=20", "20-50", ">50"])
    covariates = ["age", "meno", size, "hormon", "chemo", "year"]
    return _example("rotterdam", ["nodes", "pgr", "er", "grade"], outcomes, covariates, "pid")


def flchain() -> xr.Dataset:
    """Serum free light chains and creatinine in 7,874 subjects.

    The outcome is "death", in days. Data from Dispenzieri et al. (2012).
    """
    outcomes = {"death": TimeToEvent("futime", "death", unit="days")}
    covariates = ["age", "sex", "mgus", "sample.yr"]
    return _example("flchain", ["kappa", "lambda", "creatinine"], outcomes, covariates)


def gbsg() -> xr.Dataset:
    """The markers of `rotterdam` in 686 patients with node-positive breast cancer.

    The outcome is "recurrence or death", in days. The tumour's "size" is in millimetres, where
    Rotterdam has classes. German Breast Cancer Study Group data, from Royston and Altman (2013).
    """
    outcomes = {"recurrence or death": TimeToEvent("rfstime", "status", unit="days")}
    covariates = ["age", "meno", "size", "hormon"]
    return _example("gbsg", ["nodes", "pgr", "er", "grade"], outcomes, covariates, "pid")


def mgus2() -> xr.Dataset:
    """Haemoglobin, creatinine and the M-spike in 1,384 subjects with monoclonal gammopathy.

    The outcomes, in months, are "progression" to a plasma cell malignancy with death as a
    censoring, "death", and "progression before death", in which death is a competing event. Use
    that one for risks of progression. Data from Kyle et al. (2002).
    """
    death = TimeToEvent("futime", "death", unit="months")
    outcomes = {
        "progression": TimeToEvent("ptime", "pstat", unit="months"),
        "death": death,
        "progression before death": TimeToEvent("ptime", "pstat", competing=death, unit="months"),
    }
    return _example("mgus2", ["hgb", "creat", "mspike"], outcomes, ["age", "sex", "dxyr"], "id")


def _example(name: str, *roles: Any) -> xr.Dataset:
    data = dataset(table(name), *roles)
    return data.assign_attrs(source=f"{SOURCES[name]}, from the R package survival 3.8")
