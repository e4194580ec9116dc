"""SomaScan's ADAT files, through SomaLogic's own parser."""

import csv
import io
import warnings
from dataclasses import replace

import numpy as np
import somadata
from somadata.io.adat.errors import AdatReadError

from concordwidgets.data.cells.numbers import NumberMarks
from concordwidgets.data.cells.words import as_objects, key, text, unique_names
from concordwidgets.data.messages import warn_of_controls
from concordwidgets.data.readers import grid
from concordwidgets.data.table import Table, Vendor
from concordwidgets.runtime.errors import InputError


def adat_table(content: bytes, file: str) -> Table:
    """A row for each sample. A marker is named by its target and its SeqId, as targets repeat."""
    lines = content.decode().splitlines(keepends=True)
    filled = [number for number, line in enumerate(lines) if line.strip()]
    try:
        with warnings.catch_warnings(action="ignore"):  # they concern the header and old SeqIds
            whole = io.StringIO("".join(lines[number] for number in filled), newline="")
            values, samples, reagents, _ = somadata.parse_file(whole, compatibility_mode=True)
        sequences, cells = reagents["SeqId"], np.array(values, np.float64)
        cells = cells.reshape(len(values), len(sequences))
    except (AdatReadError, csv.Error, ValueError, LookupError, NameError) as error:
        raise InputError(f"{file} is not a whole ADAT file: {error}") from None
    if len(cells) == 0:
        raise InputError(f"{file} has no samples.")

    targets = reagents.get("Target", [""] * len(sequences))
    markers = [
        f"{text(x)} ({seq})" if x else seq for x, seq in zip(targets, sequences, strict=True)
    ]
    # As in the maker's own filter, a marker is a reagent against a human protein.
    kinds, organisms = (reagents.get(x, [""] * len(sequences)) for x in ("Type", "Organism"))
    controls = [
        name
        for name, kind, organism in zip(markers, kinds, organisms, strict=True)
        if key(kind) not in ("protein", "") or key(organism) not in ("human", "")
    ]
    warn_of_controls(controls, file, "controls and non-human proteins")
    fields = [as_objects(cell or None for cell in column) for column in samples.values()]
    rows = np.array(filled[-len(cells) :]) + 1
    names = unique_names([*samples, *markers])
    table = grid.typed_table(
        names, [*fields, *np.asfortranarray(cells).T], rows, file, NumberMarks(".")
    )
    units = dict(zip(markers, map(text, reagents.get("Units", ())), strict=False))
    return replace(table, units=units, vendor=Vendor("SomaScan", "SampleId", (*samples, *controls)))
