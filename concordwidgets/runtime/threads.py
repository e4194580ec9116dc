"""One pool of threads for all the work, with a cap that users can set."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

from concordwidgets.runtime.memory import control_groups

Task = TypeVar("Task")
Value = TypeVar("Value")

# For cgroup v2 and v1: the files that hold a group's microseconds of CPU time, and their period.
_QUOTA_FILES = {"": ("cpu.max",), "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}

_cap: int | None = None
_lock = threading.Lock()
_blas_users: set[object] = set()
_blas_limit: Any = None


def set_threads(threads: int | None) -> None:
    """Cap the number of threads that computations use. Results do not depend on it.

    Parameters
    ----------
    threads
        The cap, or None for the default: the environment variable ``OMP_NUM_THREADS`` where it
        is set, as it is in dask workers and on many clusters, and otherwise every core that a
        container's limit leaves.
    """
    global _cap
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise ValueError(f"threads must be a whole number from 1, or None, not {threads!r}.")
    _cap = threads


def thread_count() -> int:
    if _cap is not None:
        return _cap
    if (setting := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(setting))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_cpu_quotas()])


@cache
def _cpu_quotas() -> tuple[int, ...]:
    """The cores' worth of time that a container or JupyterHub allows, whatever the host has."""
    quotas = []
    with suppress(ValueError):
        quotas.append(float(os.environ.get("CPU_LIMIT", "")))
    for controller, files in _QUOTA_FILES.items():
        for group in control_groups(controller):
            with suppress(OSError, ValueError):  # hidden by a container, or "max"
                allowed, period = " ".join((group / file).read_text() for file in files).split()
                quotas.append(int(allowed) / int(period))
    return tuple(math.ceil(quota) for quota in quotas if quota > 0)  # -1 is no limit


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="concordwidgets")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep matrix products on their caller's thread: BLAS's own would spin against the pool."""
    global _blas_limit
    user = object()
    with _lock:
        if not _blas_users:
            _blas_limit = _blas().limit(limits=1)
            # Otherwise no other thread could change the limit while this one lives.
            OpenBLASController.clear_controlling_thread()
        _blas_users.add(user)
    try:
        yield
    finally:
        with _lock:
            _release_blas({user})


def _release_blas(users: set[object]) -> None:
    if _blas_users and _blas_users <= users:
        _blas_limit.restore_original_limits()
        OpenBLASController.clear_controlling_thread()
    _blas_users.difference_update(users)


def _start_child() -> None:
    """A forked child inherits the pool and the hold on BLAS, but not the threads behind them."""
    _pool.cache_clear()
    _lock.release()
    OpenBLASController.clear_controlling_thread()
    _release_blas(set(_blas_users))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_start_child
    )


def in_threads(
    work: Callable[[Task], Value], tasks: Iterable[Task], *, worthwhile: bool = True
) -> Iterator[Value]:
    """Yield `work(task)` for each task, in order.

    Few tasks are queued at a time, so a caller that stops, or is interrupted, stops the work.
    Work that is already on a pool thread, or too small to be `worthwhile`, stays where it is.
    """
    threads = thread_count() if worthwhile else 1
    if threads == 1 or threading.current_thread().name.startswith("concordwidgets_"):
        yield from map(work, tasks)
        return
    pool = _pool(threads)
    queued: deque[Future[Value]] = deque()
    try:
        for task in tasks:
            queued.append(pool.submit(work, task))
            if len(queued) > 2 * threads:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        wait([future for future in queued if not future.cancel()])


def blocks(count: int, size: int) -> list[slice]:
    """Cut `count` things into nearly equal slices of at most `size`, and at least one."""
    pieces = -(-count // max(size, 1))
    return [slice(k * count // pieces, (k + 1) * count // pieces) for k in range(pieces)]
