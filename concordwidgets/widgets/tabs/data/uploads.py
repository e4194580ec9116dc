"""Files that arrive from the browser in chunks."""

import os
import re
import shutil
import socket
import tempfile
from pathlib import Path

import psutil

from concordwidgets.data.readers.contents import check_fits

# With the host's name, since hosts that share a folder cannot see each other's processes.
_PREFIX = f"concordwidgets-uploads-{socket.gethostname()}-pid"


def _clear_abandoned() -> None:
    """Remove the uploads of kernels that were killed before they could."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        process = folder.name.removeprefix(_PREFIX).partition("-")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(folder, ignore_errors=True)


class Uploads:
    """Writes them to a private folder, which goes when this is closed or the kernel stops."""

    def __init__(self) -> None:
        _clear_abandoned()
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._id, self._path, self._received = "", Path(), 0

    def receive(self, chunk: bytes, id: str, name: str, size: int, offset: int) -> Path | None:
        """Add a chunk. Returns the file once it is whole."""
        if offset == 0:
            self._begin(id, name, size)
        if id != self._id or offset != self._received or offset + len(chunk) > size:
            raise ValueError(f"The upload of {name!r} was interrupted. Choose the file again.")
        with self._path.open("ab") as file:
            self._received += file.write(chunk)
        if self._received < size:
            if not len(chunk):
                raise ValueError(f"{name!r} changed during its upload. Choose it again.")
            return None
        self._id = ""
        return self._path

    def abandon(self) -> None:
        if self._id:
            self._id = ""
            self._path.unlink(missing_ok=True)

    def close(self) -> None:
        self._id = ""
        if self._folder is not None:
            self._folder.cleanup()
            self._folder = None

    def _begin(self, id: str, name: str, size: int) -> None:
        self.abandon()
        check_fits(name, size)
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(prefix=f"{_PREFIX}{os.getpid()}-")
        # A folder for each, so that a second file of the same name leaves the first in place.
        folder = Path(tempfile.mkdtemp(prefix="", dir=self._folder.name))
        plain = re.sub(r"[^\w .()+-]", "_", name).strip(". ")[-60:] or "upload"
        self._id, self._path, self._received = id, folder / plain, 0
