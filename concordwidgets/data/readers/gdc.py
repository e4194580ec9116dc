"""The clinical export of the Genomic Data Commons, with a row for each diagnosis and treatment."""

import io
import tarfile
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from concordwidgets.data.cells.words import key
from concordwidgets.data.messages import warn
from concordwidgets.data.readers.sizes import check_fits
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy

CLINICAL = "clinical.tsv"
CASE, PRIMARY = "cases.submitter_id", "diagnoses.diagnosis_is_primary_disease"


def clinical_file(archive: bytes, file: str) -> bytes:
    """The table of cases, out of the archive that the portal hands out."""
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as members:
            for member in members:
                if member.isfile() and PurePosixPath(member.name).name == CLINICAL:
                    check_fits(CLINICAL, member.size)
                    return members.extractfile(member).read()  # type: ignore[union-attr]
    except tarfile.TarError as error:
        raise InputError(f"{file} cannot be read as an archive: {error}.") from None
    raise InputError(f"{file} holds no {CLINICAL}.", Remedy("unpack it and open one of its tables"))


def primary_diagnoses(table: Table) -> Table:
    """Without the rows of a case's recurrences and other cancers, whose stages and times differ."""
    if not (PRIMARY in table.names and CASE in table.names):
        return table
    cases = table.column(CASE).values
    primary = table.column(PRIMARY).each(key) == "true"
    with_primary = set(cases[primary])
    kept = np.flatnonzero(primary | [case not in with_primary for case in cases])
    if len(kept) == len(cases):
        return table
    warn(
        f"{len(cases) - len(kept):,} rows of {table.file} are about other diagnoses than the "
        "primary one, and were left out."
    )
    left_out = {**table.left_out, "not the primary diagnosis": len(cases) - len(kept)}
    return replace(table.take(kept, table.index[: len(kept)]), left_out=left_out)
