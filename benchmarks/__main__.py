"""Run every benchmark, or those named, each in a process of its own."""

import subprocess
import sys

NAMES = [
    "peers",
    "designs",
    "growth",
    "scale",
    "proteome",
    "models",
    "regress",
    "validation",
    "oakes",
    "imputation",
    "files",
    "output",
    "curves",
    "planning",
    "workbench",
]

failed = False
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    failed |= subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode != 0
sys.exit(failed)
