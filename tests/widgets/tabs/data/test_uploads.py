import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from concordwidgets.data.readers.contents import MOST_BYTES
from concordwidgets.widgets.tabs.data.uploads import Uploads


@pytest.fixture
def uploads():
    yield (uploads := Uploads())
    uploads.close()


def test_chunks_make_the_file_and_closing_removes_it(uploads):
    assert uploads.receive(b"ab", "1", "µ data.csv", 3, 0) is None
    path = uploads.receive(b"c", "1", "µ data.csv", 3, 2)
    assert (path.name, path.read_bytes()) == ("µ data.csv", b"abc")
    uploads.close()
    assert not path.parent.parent.exists()


@pytest.mark.parametrize("name", ["../up.csv", "a/b.csv", "a\\b.csv", "..", "x" * 400 + ".csv"])
def test_any_name_stays_in_the_private_folder(uploads, name):
    path = uploads.receive(b"a", "1", name, 1, 0)
    assert path.resolve().parent.parent.name.startswith("concordwidgets-")


def test_a_gap_a_shrunken_file_and_a_huge_one_are_refused(uploads):
    uploads.receive(b"ab", "1", "a.csv", 9, 0)
    with pytest.raises(ValueError, match="interrupted"):
        uploads.receive(b"cd", "1", "a.csv", 9, 4)
    with pytest.raises(ValueError, match="changed during"):
        uploads.receive(b"", "1", "a.csv", 9, 2)
    with pytest.raises(ValueError, match="the limit is 2 GiB"):
        uploads.receive(b"a", "2", "a.csv", MOST_BYTES + 1, 0)


def test_what_a_killed_kernel_left_goes_at_the_next_start(uploads, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    live = uploads.receive(b"a", "1", "live.csv", 1, 0)
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
        pass
    folder = live.parent.parent
    shutil.copytree(
        folder, left := tmp_path / folder.name.replace(f"pid{os.getpid()}", f"pid{ended.pid}")
    )
    Uploads()
    assert live.exists() and not left.exists()
