"""Run in a tutorial's kernel before its first cell, so that outputs are the same on any machine.

Whether numba compiles, and whether a run is slow enough for a progress bar, depend on the machine.
"""

import math

from concordwidgets.runtime import compiled, progress

compiled.compile_quietly()
progress.QUIET_SECONDS = math.inf
del math, progress, compiled
