"""Kernels are compiled once, never run stale, and outlive any failure of their cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import concordwidgets

IMPORT = "from concordwidgets.runtime.compiled import kernel\n"
SOURCES = {
    "constants": "STEP = 1\ndef unrelated(): ...",
    "inner": IMPORT + "from constants import STEP\n@kernel\ndef inner(x): return x + STEP",
    # The other file is reached only through a kernel that is defined later.
    "concordwidgets_outer": IMPORT
    + "from inner import inner\n@kernel\ndef outer(x): return middle(x)\n"
    + "@kernel\ndef middle(x): return inner(x)",
}


@pytest.fixture
def run(tmp_path):
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)

    def run(before="", home="home"):
        """The kernel's answer in a new process, and whether that said it was compiling."""
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        environment |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / home))
        environment["PYTHONPATH"] = str(Path(concordwidgets.__file__).parents[1])
        code = f"{before}\nfrom concordwidgets_outer import outer\nprint(outer(10))"
        command = [sys.executable, "-B", "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return int(done.stdout), "compiling" in done.stderr

    return run


def test_only_an_edit_that_a_kernel_can_reach_recompiles_it(run, tmp_path):
    def edit(name, old, new):
        (tmp_path / f"{name}.py").write_text(SOURCES[name].replace(old, new))

    assert run() == (11, True)
    edit("constants", "unrelated", "renamed")
    assert run() == (11, False)
    edit("inner", "+", "-")
    assert run() == (9, True)
    edit("constants", "1", "2")
    assert run() == (8, True)


def test_a_read_only_install(run, tmp_path):
    # A file in a folder's place stops even root from writing there.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "no home").touch()
    assert [run(), run(), run(home="no home")] == [(11, True), (11, False), (11, True)]


def test_a_full_disk_and_then_a_damaged_cache(run, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    assert run(full) == (11, True)
    assert not list(tmp_path.glob("__pycache__/*.nbc"))
    indexes = list(tmp_path.glob("__pycache__/*.nbi"))
    for index in indexes:
        index.write_bytes(index.read_bytes()[:40])
    assert indexes and run() == (11, True)
