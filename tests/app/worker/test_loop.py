"""Real workers, with the real queue."""

import signal

import pytest

from tests.support.api import MODEL, ok
from tests.support.data import mail_rows
from tests.support.processes import all_gone, eventually, started

QUICK = {"kernel": "linear", "regularization": 1}


@pytest.fixture
def worker(api, database_url):
    api.upload(2000)
    with started(database_url, "worker") as worker:
        yield worker


def frozen_fit(api, worker, **options):
    """A fit that is under way for as long as the test needs."""
    number = api.request_fit(**options)
    eventually(lambda: api.version(number)["progress"] > 0)
    [child] = worker.fits()
    child.suspend()
    assert api.version(number)["status"] == "running"
    return number, child


def test_a_worker_outlives_fits_that_are_cancelled_deleted_or_crash(api, worker):
    assert api.version(api.request_fit(**QUICK), wait=90)["status"] == "ready"

    number, child = frozen_fit(api, worker)
    assert ok(api.predict(mail_rows(1, 1)))["version"] == 1
    ok(api.http.post(f"{MODEL}/versions/{number}/cancel"))
    eventually(lambda: all_gone([child]))

    number, child = frozen_fit(api, worker)
    ok(api.http.delete(f"{MODEL}/versions/{number}"))
    eventually(lambda: all_gone([child]))

    number, child = frozen_fit(api, worker)
    child.kill()
    error = api.version(number, wait=90)["error"]
    assert (error["code"], "-9" in error["detail"]) == ("fit_crashed", True)

    assert api.version(api.request_fit(**QUICK), wait=90)["active"]
    assert api.version(2)["status"] == "cancelled"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_another_worker_finishes_the_fit_of_one_that_ended(api, worker, database_url, ending):
    number, child = frozen_fit(api, worker, kernel="rbf", regularization=1)
    family = worker.family()
    worker.process.send_signal(ending)
    if ending == signal.SIGTERM:
        assert worker.process.wait(30) == 0
        assert api.version(number)["status"] == "queued"
    else:
        child.resume()
    eventually(lambda: all_gone(family))

    with started(database_url, "worker", worker_timeout=3):
        assert api.version(number, wait=90)["status"] == "ready"
