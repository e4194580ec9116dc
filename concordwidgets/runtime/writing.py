"""The one way to write a user's file: a failed or interrupted write leaves the earlier one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

OWNER_ONLY, ANYONE = 0o600, 0o666  # permissions, which the user's umask narrows


@contextmanager
def replace_file(path: str | os.PathLike[str]) -> Iterator[Path]:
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
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"Cannot write {target.name}: {target} is read-only.")
    partial = _create_sibling(target)
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            with suppress(PermissionError, AttributeError):  # not one's own group; Windows
                os.chown(partial, -1, target.stat().st_gid)
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _create_sibling(target: Path) -> Path:
    """Create an empty file beside the target, which on Windows gets the folder's access list.

    `tempfile` will not do there: a file keeps the private list of a temporary folder when it is
    moved out, and in a folder without write access `tempfile` tries new names without end.
    """
    sibling = target.with_name(f".partial-{secrets.token_hex(8)}")
    try:
        # The earlier file may be private, so its successor is until it has the same permissions.
        sibling.touch(OWNER_ONLY if target.exists() else ANYONE, exist_ok=False)
    except PermissionError:
        problem = f"Cannot write {target.name}: {target.parent} is read-only."
        raise PermissionError(problem) from None
    return sibling


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a whole file, or leave the earlier one as it was."""
    with replace_file(path) as partial:
        partial.write_bytes(content)
