import threading
import warnings

import pytest

from concordwidgets.data.messages import warn
from concordwidgets.widgets.model.jobs import Job, collect_warnings


@pytest.fixture
def job():
    return Job("Working", threading.Condition(), {})


def endless(started, stopped):
    def work(report):
        started.set()
        try:
            while True:
                report(0.5)
                stopped.wait(0.001)
        finally:
            stopped.set()

    return work


def test_work_runs_off_the_callers_thread(job):
    job.submit(lambda report: threading.current_thread())
    assert job.wait() is not threading.current_thread()
    assert job.status == "done"


def test_the_latest_request_wins_and_those_between_never_start(job):
    started, release, ran, seen = threading.Event(), threading.Event(), [], []
    job.observe(lambda change: seen.append(job.value), "delivered")
    job.submit(lambda report: (started.set(), release.wait(), "first")[-1])
    started.wait()
    for number in range(20):
        job.submit(lambda report, number=number: ran.append(number) or number)
    release.set()
    assert job.wait() == 19
    assert ran == seen == [19]


def test_cancelling_stops_the_work_and_clears_the_value(job):
    job.put("stale")
    job.submit(endless(started := threading.Event(), stopped := threading.Event()))
    started.wait()
    assert job.value == "stale"
    job.cancel()
    assert stopped.wait(30)
    assert (job.wait(), job.status, job.error) == (None, "cancelled", "")


def test_an_error_clears_the_value_and_a_later_success_clears_the_error(job):
    job.put("stale")
    job.submit(lambda report: 1 / 0)
    assert job.wait() is None
    assert job.error == "ZeroDivisionError: division by zero"
    job.submit(lambda report: "fresh")
    assert (job.wait(), job.error) == ("fresh", "")


def test_an_observer_may_ask_again_and_wait_but_its_error_is_never_printed(job, capfd):
    def observer(change):
        if job.value == 1:
            job.submit(lambda report: 2)
            raise ValueError(f"saw {job.wait()}")

    told = threading.Event()
    job.observe(observer, "delivered")
    job.observe(lambda change: told.set(), "error")
    job.submit(lambda report: 1)
    assert told.wait(30)
    assert job.error == "An observer failed. saw 2"
    assert capfd.readouterr() == ("", "")


def test_only_the_listening_threads_warnings_are_taken():
    with pytest.warns(UserWarning, match="theirs"), collect_warnings() as said:
        warn("ours")
        other = threading.Thread(target=warnings.warn, args=["theirs"])
        other.start()
        other.join()
    assert list(map(str, said)) == ["ours"]
