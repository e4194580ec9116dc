"""Data and results in netCDF files.

A file ends with a checksum of all its other bytes, which netCDF readers pass over. `load` checks it
before HDF5 reads anything, since damage to HDF5's own records can crash that library.
"""

import json
import os
import zlib
from collections.abc import Hashable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.layout import escape_name
from concordwidgets.data.readers.files import SUFFIXES
from concordwidgets.data.storage.storable import (
    decode_variable,
    encode_variable,
    from_json,
    plain_attrs,
    to_json,
)
from concordwidgets.runtime.memory import ALWAYS_FITS
from concordwidgets.runtime.writing import replace_file
from concordwidgets.version import __version__

FORMAT = 1
FORMAT_ATTR, CONTENTS_ATTR = "concordwidgets_format", "concordwidgets_contents"
ARRAY = "values"  # the variable of a DataArray that has no name
CHECKSUM_LABEL, CHECKSUM_DIGITS = b"\nconcordwidgets crc32 ", 8


def save(dataset: xr.Dataset | xr.DataArray, path: Any) -> None:
    """Save data or a result as netCDF, for `load` or for `xarray.open_dataset`.

    The file is written beside `path` and then moved there, so a failed or interrupted save leaves
    an earlier file whole. Chunked variables are written chunk by chunk.

    Parameters
    ----------
    dataset : xarray.Dataset or xarray.DataArray
    path : path or binary file object
        By custom it ends in ".nc". An existing file is replaced.
    """
    if not isinstance(dataset, xr.Dataset | xr.DataArray):
        raise TypeError(f"save takes a dataset and then a path, not a {type(dataset).__name__}.")
    plain = _encode_dataset(dataset)
    if not isinstance(path, str | os.PathLike):
        _write_whole(plain, path)
        return
    if Path(path).suffix.lower() in SUFFIXES:
        raise ValueError(
            f"save writes netCDF, not a table such as {Path(path).name}. End the name in .nc, or "
            "use cw.table for a spreadsheet."
        )
    # A write that fails inside HDF5 ends the process, so it gets memory, or room that is known.
    chunked = any(variable.chunks is not None for variable in plain.variables.values())
    with replace_file(path) as partial:
        if chunked or plain.nbytes > ALWAYS_FITS:
            _check_room(partial, plain)
            plain.to_netcdf(partial, engine="h5netcdf")
            with partial.open("r+b") as file:
                file.write(_checksum_trailer(_checksum(file, partial.stat().st_size)))
        else:
            with partial.open("wb") as file:
                _write_whole(plain, file)


def _write_whole(plain: xr.Dataset, file: BinaryIO) -> None:
    contents = plain.to_netcdf(engine="h5netcdf")
    file.write(contents)
    file.write(_checksum_trailer(zlib.crc32(contents)))


def _checksum_trailer(checksum: int) -> bytes:
    return CHECKSUM_LABEL + f"{checksum:0{CHECKSUM_DIGITS}x}".encode()


def _checksum(file: BinaryIO, size: int) -> int:
    """The CRC-32 of the next `size` bytes, which changes with any one bit."""
    checksum, block = 0, 2**20
    for start in range(0, size, block):
        checksum = zlib.crc32(file.read(min(block, size - start)), checksum)
    return checksum


def _check_contents(file: BinaryIO, name: str) -> bool:
    """Refuse a file whose checksum is wrong. Tell whether it has one."""
    size = max(file.seek(0, os.SEEK_END) - len(_checksum_trailer(0)), 0)
    file.seek(size)
    ending = file.read()
    file.seek(0)
    if not ending.startswith(CHECKSUM_LABEL):
        return False
    if ending != _checksum_trailer(_checksum(file, size)):
        raise ValueError(
            f"{name} is damaged: its contents are not those that were saved. Use another copy, or "
            "run the analysis again."
        )
    file.seek(0)
    return True


def _check_room(path: Path, plain: xr.Dataset) -> None:
    """Raise the OSError of a full disk, a quota or a size limit before anything is written."""
    size = 2**16 + 4 * len(plain.attrs[CONTENTS_ATTR])
    for variable in plain.variables.values():
        size += 2**13 + variable.nbytes
        if variable.dtype == object:  # each text has a reference, a header and padding
            size += sum(2 * len(cell.encode()) + 40 for cell in variable.values.flat)
    with path.open("wb") as file:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            file.writelines(bytes(2**20) for _ in range(0, size, 2**20))


def load(path: Any, *, chunks: Any = None) -> Any:
    """Load what `save` wrote. A file that was damaged or changed since is an error.

    Parameters
    ----------
    path : path or binary file object
    chunks : dict, optional
        As in ``{"biomarker": 500}``: leave the numbers on disk, as dask arrays with these chunks.
        By default everything is read and the file is closed.

    Returns
    -------
    xarray.Dataset or xarray.DataArray
        Identical to what was saved.
    """
    stamp = None
    if isinstance(path, str | os.PathLike):
        path = Path(path).expanduser().absolute()
        stamp = _stamp(path)
    name = getattr(path, "name", "The file")
    with path.open("rb") if stamp else nullcontext(path) as stream:
        is_checked = _check_contents(stream, name)
    try:
        file = xr.open_dataset(path, engine="h5netcdf", decode_cf=False, chunks=chunks)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"{name} is not a whole file from cw.save ({error}). Tables are read by cw.dataset."
        ) from None
    try:
        version = file.attrs.get(FORMAT_ATTR)
        if version is None:
            raise ValueError(f"{name} was not written by cw.save; try xarray.open_dataset.")
        if version > FORMAT:
            raise ValueError(
                f"{name} has format version {version}, but concordwidgets {__version__} reads up "
                f"to version {FORMAT}. Upgrade concordwidgets to open it."
            )
        if not is_checked and "checksum" in json.loads(file.attrs[CONTENTS_ATTR]):
            raise ValueError(
                f"{name} has lost its checksum: it was damaged, or changed by another program. Use "
                "another copy, or read it unchecked with xarray.open_dataset."
            )
        for variable in file.variables.values():
            if stamp and variable.chunks is not None:
                blocks, meta = variable.data, np.empty((0,) * variable.ndim, variable.dtype)
                variable.data = blocks.map_blocks(_unless_replaced, path, stamp, meta=meta)
        loaded = _original(file)
    except BaseException:
        file.close()
        raise
    if chunks is None:
        file.close()
    else:
        loaded.set_close(file.close)
    return loaded


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _unless_replaced(block: Any, path: Path, stamp: tuple[int, int]) -> Any:
    """A chunk is read by the file's name, which may since have passed to other data."""
    if _stamp(path) != stamp:
        raise OSError(f"{path.name} has changed since it was loaded. Load it again.")
    return block


def _encode_dataset(saved: xr.Dataset | xr.DataArray) -> xr.Dataset:
    """The dataset in names and types that netCDF holds, with a record of what they were."""
    contents: dict[str, Any] = {"written_by": __version__, "checksum": "crc32"}
    if isinstance(saved, xr.DataArray):
        contents["array_name"] = to_json(saved.name)
        label = ARRAY if saved.name is None else str(saved.name)
        saved = saved.to_dataset(name=escape_name(label, {*saved.coords, *saved.dims}))
    stacked = {
        dim: list(index.names)
        for dim, index in saved.indexes.items()
        if isinstance(index, pd.MultiIndex) and dim in saved.dims
    }
    saved = saved.reset_index(list(stacked))
    originals = dict.fromkeys([*saved.dims, *saved.variables])
    safe = {name for name in originals if escape_name(str(name), ()) == name}
    names: dict[Hashable, str] = {}
    for name in originals:
        names[name] = (
            str(name) if name in safe else escape_name(str(name), {*safe, *names.values()})
        )

    variables, notes = {}, {}
    for name, variable in saved.variables.items():
        try:
            values, attrs, notes[names[name]] = encode_variable(variable)
        except TypeError as error:
            raise TypeError(f"In the variable {name!r}, {error}.") from None
        notes[names[name]]["coordinate"] = name in saved.coords
        variables[names[name]] = xr.Variable([names[dim] for dim in variable.dims], values, attrs)
    contents |= {
        "attrs": to_json(dict(saved.attrs)),
        "names": {new: to_json(old) for old, new in names.items() if old != new},
        "stacked": to_json(stacked),
        "variables": notes,
    }
    attrs = {**plain_attrs(saved.attrs), FORMAT_ATTR: FORMAT, CONTENTS_ATTR: json.dumps(contents)}
    return xr.Dataset(variables, attrs=attrs).set_coords([names[name] for name in saved.coords])


def _original(file: xr.Dataset) -> xr.Dataset | xr.DataArray:
    contents = json.loads(file.attrs[CONTENTS_ATTR])
    names = {new: from_json(old) for new, old in contents["names"].items()}
    variables: dict[Hashable, Any] = {}
    coords: dict[Hashable, Any] = {}
    for name, notes in contents["variables"].items():
        variable = file.variables[name]
        dims = [names.get(dim, dim) for dim in variable.dims]
        original = xr.Variable(dims, decode_variable(variable, notes), from_json(notes["attrs"]))
        (coords if notes["coordinate"] else variables)[names.get(name, name)] = original
    dataset = xr.Dataset(variables, coords, from_json(contents["attrs"]))
    if stacked := from_json(contents["stacked"]):
        dataset = dataset.set_index(stacked)
    if "array_name" not in contents:
        return dataset
    [array] = dataset.data_vars.values()
    array.name = from_json(contents["array_name"])
    return array
