"""A file's bytes, unpacked if need be. What cannot fit in memory is refused before it is read."""

import gzip
import io
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory

MOST_BYTES = 2 * 2**30
# The peak of memory on the way to a dataset, in bytes for each byte of a file and for each cell.
PER_BYTE, PER_CELL = 8, 32
SMALLER = (Remedy("save only the columns that you need"), Remedy("use a machine with more memory"))
PIECE = 2**24  # bytes to unpack at a time
# What comes in an archive beside its tables. The Mac adds hidden files.
PAPERWORK = re.compile(r"^\.|read_?me|checksum|licen[cs]e|^md5|^sha\d", re.IGNORECASE)


def check_fits(name: str, size: int) -> None:
    """Refuse a file of `size` bytes that is past the limit, or that the free memory cannot read."""
    file = Path(name).name
    if size > MOST_BYTES:
        raise InputError(
            f"{file} is too large: the limit is {MOST_BYTES / 2**30:g} GiB.", SMALLER[0]
        )
    factor = 2 if file.lower().endswith((".nc", ".parquet", ".pq")) else PER_BYTE
    check_memory(factor * size, f"Reading {file}", *SMALLER)


def check_cells(file: str, rows: int, columns: int, each: int = PER_CELL) -> None:
    """Refuse a table whose cells would not fit in memory, since a small file can hold many."""
    request = f"Reading the {rows:,} rows and {columns:,} columns of {file}"
    check_memory(each * rows * columns, request, *SMALLER)


def read_bytes(source: Any, file: str) -> bytes:
    """The content of a path, an open file or bytes."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        check_fits(file, path.stat().st_size)
        source = path.read_bytes()
    else:
        if hasattr(source, "read"):
            # From the start, since a caller may list the sheets and then read one.
            if source.seekable():
                check_fits(file, source.seek(0, os.SEEK_END))
                source.seek(0)
            source = source.read()
        check_fits(file, len(source))
    content = source.encode() if isinstance(source, str) else bytes(source)
    if not file.lower().endswith(".gz"):
        return content
    try:
        return _unpack(partial(gzip.open, io.BytesIO(content)), file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file} is not a whole gzip file: {error}") from None


@contextmanager
def open_archive(content: bytes, file: str) -> Iterator[dict[str, Callable[[], bytes]]]:
    """Yield the files in a zip or tar archive, each with a function that unpacks it."""
    openers: dict[str, Any]
    try:
        if file.lower().endswith(".zip"):
            zipped = zipfile.ZipFile(io.BytesIO(content))
            if any(each.flag_bits & 1 for each in zipped.infolist()):  # the bit for encryption
                raise InputError(f"{file} has a password.", Remedy("unpack it first"))
            openers = {name: partial(zipped.open, name) for name in zipped.namelist()}
        else:
            tar = tarfile.TarFile(fileobj=io.BytesIO(content))
            openers = {each.name: partial(tar.extractfile, each) for each in tar if each.isfile()}
        yield {
            name: partial(_unpack, opener, name)
            for name, opener in openers.items()
            if not PAPERWORK.search(PurePosixPath(name).name)
        }
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, NotImplementedError) as error:
        raise InputError(f"{file} cannot be read as an archive: {error}.") from None


def _unpack(open_packed: Callable[[], IO[bytes] | gzip.GzipFile], file: str) -> bytes:
    """Unpack in pieces, since only unpacking tells the true size."""
    whole = io.BytesIO()
    with open_packed() as packed:
        while piece := packed.read(PIECE):
            check_fits(f"{file}, unpacked,", whole.tell() + len(piece))
            whole.write(piece)
    return whole.getvalue()
