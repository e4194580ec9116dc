"""The pool keeps order and stops early, and leaves BLAS as it found it."""

import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy  # noqa: F401  (loads BLAS)
import pytest
from numba.extending import overload

from concordwidgets.runtime import compiled, threads  # noqa: F401  (guards the compiler's lock)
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
