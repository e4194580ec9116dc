"""Recognising the subjects that a model was fitted to, without singling out any of them.

Each subject's row is hashed to one of four times as many places as there are rows, and the model
keeps which places were hit. A stranger's row lands on such a place about one time in five, so a hit
says little of any one subject; a cohort with far more hits than that holds the model's subjects,
in whatever order and under whatever ids. A checksum of all the rows catches a whole copy where
rows are too few or too coarse for that.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import bdtrc

from concordwidgets.analysis.models.base import read_covariate
from concordwidgets.analysis.models.inputs import read_markers

MOST_ROWS = 10_000  # A larger cohort uses only the rows whose hashes are multiples of a step.
BY_CHANCE = 1e-6


def hash_subjects(
    data: xr.Dataset, outcome: int, base: Sequence[str], markers: Iterable[Any], present: np.ndarray
) -> np.ndarray:
    """Hash the outcome, markers and base of each subject who is `present` and has the base."""
    covariates = [read_covariate(data, name) for name in base]
    rows = np.flatnonzero(np.all([present, *(each.codes >= 0 for each in covariates)], axis=0))
    columns = [data.variables["response"].values[rows, outcome]]
    columns += list(read_markers(data, list(markers))[0][:, rows])
    return row_hashes(columns + [each.values[each.codes[rows]] for each in covariates])


def row_hashes(columns: list[np.ndarray]) -> np.ndarray:
    """Numbers count to the digits that any file keeps."""
    with np.errstate(over="ignore"):
        columns = [each if each.dtype == object else each.astype(np.float32) for each in columns]
    table = pd.DataFrame(dict(enumerate(columns)))
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def fingerprint(hashes: np.ndarray) -> str:
    step, counts = -(-len(hashes) // MOST_ROWS), np.unique(hashes, return_counts=True)[1]
    hit = np.zeros(8 * (len(counts) // step // 2 + 1), np.bool_)
    hit[_places(hashes, step, len(hit))] = True
    # Coarse rows, such as a grade and a yes or no, recur in strangers about as often as they do
    # within the cohort (Good and Turing's rule). Twice that allows for a different cohort.
    recurring = min(2 * (1 - (counts == 1).sum() / len(hashes)), 1.0)
    return f"{hashes.sum()} {step} {recurring:.4f} {np.packbits(hit).tobytes().hex()}"


def overlaps(stored: str, hashes: np.ndarray) -> bool:
    whole, step, recurring, packed = stored.split()
    hit = np.unpackbits(np.frombuffer(bytes.fromhex(packed), np.uint8))
    found = hit[_places(hashes, int(step), len(hit))]
    chance = 1 - (1 - hit.mean()) * (1 - float(recurring))
    too_many = bdtrc(int(found.sum()) - 1, len(found), chance) < BY_CHANCE
    return bool(too_many or int(whole) == int(hashes.sum()))


def _places(hashes: np.ndarray, step: int, places: int) -> np.ndarray:
    """Place about one in `step` of the distinct rows among so many `places`, by their hashes."""
    mixed = np.unique(hashes) >> 16  # The low bits of pandas' hashes are the least mixed.
    return mixed[mixed % step == 0] // step % places
