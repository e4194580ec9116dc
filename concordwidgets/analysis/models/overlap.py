"""Recognising the subjects that a model was fitted to, without keeping their values.

A fingerprint is a checksum of all their rows, in any order and under any ids, and a few short
hashes of single rows with their ids, which also catch a part of them.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import Base
from concordwidgets.analysis.models.frozen import read_markers
from concordwidgets.engine.models.fit import Sample

SAMPLED = 64
TELLING = 3  # so many of the sampled rows do not recur by chance


def row_hashes(
    data: xr.Dataset, base: Base, outcome: int, sample: Sample, markers: list[Any]
) -> np.ndarray:
    """Of each subject's outcome, base and markers: without its id, and with it."""
    rows = sample.subjects
    columns = [base.response[rows, outcome], *read_markers(data, markers)[0][:, rows]]
    columns += [each.values[each.codes] for each in sample.covariates]
    table = pd.DataFrame(dict(enumerate(columns)), index=data["subject"].values[rows].astype(str))
    return np.array([pd.util.hash_pandas_object(table, index=ids) for ids in (False, True)])


def fingerprint(hashes: np.ndarray) -> str:
    # Coarse rows, such as a grade and a yes or no, recur in any cohort under the same ids.
    distinct = len(np.unique(hashes[0])) >= 0.95 * hashes.shape[1]
    sampled = np.sort(hashes[1])[: SAMPLED * distinct].astype(np.uint32)
    return " ".join(f"{each:x}" for each in (hashes[0].sum(), *sampled))


def overlaps(stored: str, hashes: np.ndarray) -> bool:
    whole, *sampled = (int(each, 16) for each in stored.split())
    found = np.isin(np.array(sampled, np.uint32), hashes[1].astype(np.uint32))
    return bool(whole == int(hashes[0].sum()) or found.sum() >= TELLING)
