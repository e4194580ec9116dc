"""The pool keeps order and stops early, and leaves BLAS as it found it."""

from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401  (loads BLAS)
import pytest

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
