"""Work off the kernel's main thread, where the latest request wins."""

import atexit
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import traitlets

from concordwidgets.data.messages import DataWarning
from concordwidgets.runtime.errors import Explained, Remedy
from concordwidgets.widgets.model.remedies import explain

Reporter = Callable[[float], None]  # told the share of the work that is done
Work = Callable[[Reporter], Any]
# A key, which differs whenever the answer would, and the work that finds the answer.
Request = tuple[Any, Work]

SECONDS_BETWEEN_REPORTS = 0.1
SECONDS_TO_STOP = 10
# Seconds for which further work holds back, so that an answer can first be sent and painted, and a
# dragged slider can ask for another.
PAUSE = 0.15
THREAD_NAME = "workbench job"

_exiting = threading.Event()
_listening = threading.RLock()


@atexit.register
def _stop_all() -> None:
    """A thread that Python's exit finds inside matplotlib would abort the process."""
    _exiting.set()
    for thread in threading.enumerate():
        if thread.name == THREAD_NAME:
            thread.join(SECONDS_TO_STOP)


@contextmanager
def collect_warnings() -> Iterator[list[Warning]]:
    """Collect this thread's warnings, and let those of other threads through.

    A worker must not print: Jupyter would put it under whichever cell ran last.
    """
    said: list[Warning] = []
    listener = threading.current_thread()
    with _listening, warnings.catch_warnings():
        show = warnings.showwarning

        def collect(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
            if threading.current_thread() is not listener:
                show(message, category, *where, **more)
            elif issubclass(category, DataWarning):
                said.append(message)

        warnings.simplefilter("always", DataWarning)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.showwarning = collect
        yield said


class Superseded(Exception):
    """Raised inside work that nobody is waiting for any more."""


class Job(traitlets.HasTraits):
    """One kind of work and its latest outcome.

    `value` stays while its successor runs, so that a panel need not flicker, and goes when that
    fails or is cancelled. Observers are called with `lock` held.
    """

    status = traitlets.Enum(["idle", "running", "done", "failed", "cancelled"], "idle")
    share = traitlets.Float(0.0)
    error = traitlets.Unicode("")
    # Counts the changes of `value`, since traitlets cannot tell whether two datasets differ.
    delivered = traitlets.Int(0)

    def __init__(self, label: str, lock: threading.Condition, controls: Mapping[str, str]) -> None:
        super().__init__()
        self.label, self.controls = label, controls
        self.value: Any = None
        self._lock = lock
        self._turn = threading.Lock()
        self._request = 0
        self.pending = False
        self._work: Work | None = None
        self.asked = 0  # counts the requests
        self.remedies: Sequence[Remedy] = ()  # of the error

    def submit(self, work: Work) -> None:
        """Start `work`, which is given a function to report its progress to."""
        if _exiting.is_set():  # A thread that is started now never runs, and Python would hang.
            return
        with self._lock:
            self._request += 1
            self.asked += 1
            self.pending, self._work = True, work
            threading.Thread(
                None, self._run, THREAD_NAME, (work, self._request), daemon=True
            ).start()
            self.error, self.share, self.status = "", 0.0, "running"

    def again(self) -> None:
        """Start the last work again, after it was cancelled."""
        if self._work is not None:
            self.submit(self._work)

    def cancel(self) -> None:
        """Stop the work in hand. It ends at its next report of progress."""
        with self._lock:
            if self.pending:
                self._settle("cancelled")

    def put(self, value: Any) -> None:
        """Drop any work in hand, and hold this value instead."""
        with self._lock:
            self._work = None
            self.asked += 1
            self._settle("idle" if value is None else "done", value)

    def fail(self, error: Exception) -> None:
        """Drop any work in hand, and hold this error instead."""
        with self._lock:
            self._settle("failed", None, error)

    def wait(self, seconds: float | None = None) -> Any:
        """The value that answers the latest request; after `seconds`, the one before it."""
        with self._lock:
            # Waiting lets go of the lock however deeply it is held, so observers may wait too.
            self._lock.wait_for(lambda: not self.pending, seconds)
            return self.value

    def _settle(self, status: str, value: Any = None, error: Exception | None = None) -> None:
        """Record how the latest request ended, and wake all who wait for it."""
        self._request += 1
        self.pending = False
        self._lock.notify_all()
        changed, self.value = value is not self.value, value
        self.remedies = error.remedies if isinstance(error, Explained) else ()
        self.error, self.status = "" if error is None else explain(error, self.controls), status
        self.delivered += changed

    def _run(self, work: Work, request: int) -> None:
        """Do the work on this thread, and deliver its outcome unless it was superseded."""
        reported = time.monotonic()

        def report(share: float) -> None:
            nonlocal reported
            if request != self._request or _exiting.is_set():
                raise Superseded
            if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                with self._lock:
                    self.share = float(share)

        outcome: tuple[str, Any, Exception | None]
        try:
            with self._turn:
                report(0.0)
                outcome = ("done", work(report), None)
        except Exception as error:
            outcome = ("failed", None, error)
        with self._lock:
            if request != self._request or _exiting.is_set():
                return
            try:
                self._settle(*outcome)
            except Exception as error:
                # Left to the thread, it would be printed under whichever cell ran last.
                self.error = f"An observer failed. {explain(error, self.controls)}"


class StandingJob(Job):
    """A job that knows what to do: `request()` gives its work as things stand, or None."""

    def __init__(
        self,
        label: str,
        lock: threading.Condition,
        controls: Mapping[str, str],
        request: Callable[[], Request | None],
    ) -> None:
        super().__init__(label, lock, controls)
        self.request = request
        self.key: Any = None  # of the last request

    def ask(self) -> None:
        """Start the work, unless the last request had the same key."""
        if (request := self.request()) is None:
            self.put(None)
        elif self._work is None or request[0] != self.key:
            self.key = request[0]
            self.submit(request[1])

    def put(self, value: Any) -> None:
        self.key = None  # which may hold a large result
        super().put(value)

    def stop_if_outdated(self) -> None:
        """Drop work in hand whose answer would be out of date. The value before it stays."""
        if self.pending and ((request := self.request()) is None or request[0] != self.key):
            self._work = self.key = None
            self._settle("idle", self.value)
