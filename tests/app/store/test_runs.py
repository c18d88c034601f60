import uuid

import pytest

from meanmap.app.store import runs
from meanmap.app.store.runs import Failure, FitResult, Run


@pytest.fixture
def begin(api, database):
    api.upload(5)
    api.request_fit()
    with database.reading() as session:
        [version_id] = runs.unfinished(session)

    def begin():
        run = Run(version_id, uuid.uuid4())
        with database.writing() as session:
            return runs.begin(session, run) and run

    return begin


def test_only_the_latest_run_can_write_and_only_once(api, database, begin):
    superseded, latest = begin(), begin()
    with database.writing() as session:
        runs.note_progress(session, superseded, 0.9, "late")
        runs.end(session, superseded, Failure("late", "Too late."))
        runs.give_back(session, superseded)
    assert (api.version(1)["status"], api.version(1)["progress"]) == ("running", 0)

    for report in ({"columns": {"a": "text"}}, {"columns": {}}):
        with database.writing() as session:
            runs.end(session, latest, FitResult(b"", report, {}))
    assert api.version(1)["report"] == {"columns": {"a": "text"}}
    assert not begin()


def test_a_fit_that_outlives_three_workers_is_given_up(api, begin):
    assert [bool(begin()) for _ in range(4)] == [True, True, True, False]
    assert api.version(1)["error"]["code"] == "worker_lost"


def test_a_worker_that_stops_cleanly_does_not_count_as_lost(api, database, begin):
    for _ in range(5):
        run = begin()
        with database.writing() as session:
            runs.give_back(session, run)
    assert api.version(1)["status"] == "queued"
