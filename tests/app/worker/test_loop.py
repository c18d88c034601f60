"""Real workers, with the real queue."""

import signal
import time

import psycopg
import pytest

from tests.support.api import MODEL, QUICK, ok
from tests.support.data import mail_rows
from tests.support.processes import all_gone, eventually, started

pytestmark = pytest.mark.engines("postgres")  # where workers come and go


@pytest.fixture
def worker(api, database_url):
    api.upload(400)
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


def freeze_between_transactions(process, database_url):
    """Postgres ends a frozen transaction too, but only after a minute."""
    busy = "SELECT count(backend_xid) FROM pg_stat_activity WHERE datname = current_database()"
    with psycopg.connect(database_url, autocommit=True) as connection:
        process.suspend()
        while time.sleep(0.2) or connection.execute(busy).fetchone()[0]:
            process.resume()
            time.sleep(0.05)
            process.suspend()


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


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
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


def test_a_frozen_worker_that_returns_publishes_nothing_twice(api, worker, database_url):
    number, child = frozen_fit(api, worker, kernel="rbf", regularization=1)
    freeze_between_transactions(worker.process, database_url)
    child.resume()
    with started(database_url, "worker", worker_timeout=3):
        published = api.version(number, wait=90)
        assert published["status"] == "ready"
    worker.process.resume()
    assert api.version(api.request_fit(**QUICK, activate=False), wait=90)["status"] == "ready"
    assert api.version(number) == published
