"""Progress of a long run, as a bar or to a caller's function."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Progress = bool | Callable[[float], None]
# Called with a number of steps just finished. It may raise, which stops the work.
Tick = Callable[[int], None]

QUIET_SECONDS = 2.0


@contextmanager
def report_progress(progress: Progress, label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the work done, from 0 to 1.

    True shows a bar once a run has proved long. A caller's own function may raise to cancel.
    """
    if callable(progress):
        yield progress
        return
    started = time.monotonic()
    bar: Any = None

    def report(share: float) -> None:
        nonlocal bar
        if bar is None and progress and share < 1 and time.monotonic() - started > QUIET_SECONDS:
            from tqdm.auto import tqdm

            layout = "{l_bar}{bar}| {remaining} left"
            bar = tqdm(desc=label, total=1.0, initial=share, leave=False, bar_format=layout)
        if bar is not None:
            bar.update(min(share, 1.0) - bar.n)

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()


@contextmanager
def track_steps(progress: Progress, label: str, steps: int) -> Iterator[Tick]:
    """Yield a function that counts finished steps, for work of about so many `steps`."""
    done = 0
    with report_progress(progress, label) as report:

        def tick(more: int) -> None:
            nonlocal done
            done += more
            report(min(done / steps, 1.0))

        yield tick
        report(1.0)
