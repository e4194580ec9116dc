"""The pool keeps order and stops early, and leaves BLAS as it found it."""

import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy  # noqa: F401  (loads BLAS)
import pytest
from numba.extending import overload

from concordwidgets.runtime import compiled, memory, threads  # noqa: F401  (guards numba's lock)
from concordwidgets.runtime.threads import _blas, in_threads, serial_blas


def blas_threads():
    return [library["num_threads"] for library in _blas().info()]


def test_any_thread_can_hold_blas_to_one_thread():
    def inside():
        with serial_blas():
            return blas_threads()

    before = blas_threads()
    with ThreadPoolExecutor(1) as other:
        assert inside() == other.submit(inside).result() == inside() == [1] * len(before)
    assert blas_threads() == before


V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    "own, files, hub_limit, expected",
    [
        ("0::/", {"cpu.max": "100000 100000"}, "", 1),
        ("0::/pod/box", {"pod/cpu.max": "250000 100000", "pod/box/cpu.max": "max 100000"}, "", 3),
        ("3:cpu,cpuacct:/docker/hidden", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "50000"}, "", 1),
        ("3:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, "", 64),
        ("0::/", {}, "2.0", 2),
    ],
)
def test_threads_follow_a_containers_share(own, files, hub_limit, expected, tmp_path, monkeypatch):
    for name, content in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "ALL_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr(threads, "_cpu_quotas", threads._cpu_quotas.__wrapped__)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("CPU_LIMIT", hub_limit)
    assert threads.thread_count() == expected


def test_an_error_stops_the_remaining_work():
    started = []

    def work(task):
        started.append(task)
        return 1 / (task - 3)

    with pytest.raises(ZeroDivisionError):
        list(in_threads(work, range(100_000)))
    assert len(started) < 1_000


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("compiles", [False, True])
def test_a_child_forked_while_another_thread_computes(compiles):
    before, holding, forked = blas_threads(), threading.Event(), threading.Event()

    def pause():
        holding.set()
        time.sleep(0.1)

    def slow_to_compile(): ...

    @overload(slow_to_compile)
    def _():
        pause()
        return lambda: None

    def compute():
        with serial_blas():
            if compiles:
                numba.njit(lambda: slow_to_compile())()
            else:
                with threads._lock:
                    pause()
            forked.wait()

    def in_child():
        assert numba.njit(lambda: 1)() == 1
        with serial_blas():
            assert list(in_threads(abs, [-1, -2])) == [1, 2]
        assert blas_threads() == before

    list(in_threads(abs, range(9)))  # so that there is a pool to inherit
    threading.Thread(target=compute).start()
    holding.wait()
    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    forked.set()
    child.join(30)
    assert child.exitcode == 0
