"""Kernels compile, say so, and are kept, also where the package cannot be written to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import concordwidgets

CODE = """
import numpy as np
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier
print(kaplan_meier(np.arange(2), np.ones(2, bool), np.ones(2))[2])
"""


def test_a_read_only_install(tmp_path):
    package = tmp_path / "concordwidgets"
    ignored = shutil.ignore_patterns("__pycache__", "data")
    shutil.copytree(Path(concordwidgets.__file__).parent, package, ignore=ignored)
    # A file in a folder's place stops even root from writing there.
    (package / "engine" / "survival" / "__pycache__").touch()
    (tmp_path / "no home").touch()

    def run(home):
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        environment |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / home))
        command = [sys.executable, "-c", CODE]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.stdout.strip() == "[0.5 0. ]", done.stderr
        return done.stderr

    assert "compiling" in run("home")
    assert "compiling" not in run("home")
    assert "compiling" in run("no home")
