"""The one way to write a user's file: a failed or interrupted write leaves the earlier one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has succeeded.

    A symbolic link is followed, and an earlier file hands on its permissions and its group. A
    folder, such as a zarr store, is never replaced.
    """
    named = Path(path).expanduser()
    if named.is_dir():
        raise IsADirectoryError(f"Cannot write {named.name}: a folder has that name.")
    if named.exists() and not named.is_file():  # a pipe or a device, which holds nothing to lose
        yield named
        return
    target = named.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target.name}: there is no folder {target.parent}.")
    for needed in (target.parent, target):
        if needed.exists() and not os.access(needed, os.W_OK):
            raise PermissionError(f"Cannot write {target.name}: {needed} is read-only.")
    # Only the user can enter this folder, so a private file is private while it is written too.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        partial = Path(folder, target.name)
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            with suppress(PermissionError, AttributeError):  # not one's own group; Windows
                os.chown(partial, -1, target.stat().st_gid)
            shutil.copymode(target, partial)
        partial.replace(target)


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a whole file, or leave the earlier one as it was."""
    with replacing(path) as partial:
        partial.write_bytes(content)
