"""A failed write leaves the earlier file whole, and a good one keeps what the user had set."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from concordwidgets.runtime.writing import replace_file, write_bytes


@pytest.fixture
def earlier(tmp_path):
    (path := tmp_path / "table.csv").write_bytes(b"earlier")
    return path


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_only_the_earlier_file(earlier, failure):
    with pytest.raises(failure), replace_file(earlier) as partial:
        partial.write_bytes(b"half")
        raise failure
    assert earlier.read_bytes() == b"earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_private_file_is_private_throughout(earlier):
    earlier.chmod(0o600)
    with replace_file(earlier) as partial:
        partial.write_bytes(b"later")
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600
    assert (earlier.read_bytes(), stat.S_IMODE(earlier.stat().st_mode)) == (b"later", 0o600)


def test_a_new_file_has_the_usual_permissions(earlier):
    write_bytes(new := earlier.with_name("n" * 250), b"new")
    assert new.stat().st_mode == earlier.stat().st_mode


def test_the_partial_file_is_a_sibling_and_is_tried_once(earlier, monkeypatch):
    """On Windows a file inherits the access list of the folder in which it is created."""
    with replace_file(earlier) as partial:
        assert partial.parent == earlier.parent
    tried = []

    def refuse(path, *arguments, **options):
        tried.append(path)
        raise PermissionError

    monkeypatch.setattr(os, "open", refuse)
    with pytest.raises(PermissionError, match="new.csv: .* is read-only"):
        write_bytes(earlier.with_name("new.csv"), b"")
    assert len(tried) == 1


def test_a_link_stays_a_link(earlier):
    (link := earlier.with_name("link.csv")).symlink_to(earlier)
    write_bytes(link, b"later")
    assert link.is_symlink() and earlier.read_bytes() == b"later"


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as reader:
        read = reader.submit(pipe.read_bytes)
        write_bytes(pipe, b"through")
        assert read.result() == b"through" and pipe.is_fifo()


def test_refusals(earlier, monkeypatch):
    with pytest.raises(IsADirectoryError, match="a folder has that name"):
        write_bytes(earlier.parent, b"")
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        write_bytes(earlier.parent / "absent" / "table.csv", b"")
    monkeypatch.setattr(os, "access", lambda path, mode: path != earlier)  # root may write anywhere
    with pytest.raises(PermissionError, match="table.csv is read-only"):
        write_bytes(earlier, b"")
    assert earlier.read_bytes() == b"earlier"
