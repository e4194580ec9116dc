"""How pytest checks the tutorials: the text of every output must match the stored one."""

from pathlib import Path

import pytest

QUIET_KERNEL = Path(__file__).parents[1] / "tests" / "notebooks" / "quiet_kernel.py"


def pytest_collectstart(collector):
    if collector.path.suffix == ".ipynb":
        collector.skip_compare += ("text/html",)  # Its text/plain twin has the same numbers.
        collector.sanitize_patterns[r"<Figure size .*>"] = "<Figure>"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONSTARTUP", str(QUIET_KERNEL))
        return (yield)
