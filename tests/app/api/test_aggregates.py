"""Storing, fitting and erasing aggregates."""

import pytest
import sqlalchemy as sa

from meanmap.app.store import blobs
from meanmap.app.store.tables import AggregateCells, AggregateOverflow
from tests.support.api import MODEL, assert_problem, ok
from tests.support.data import counts_by, mail_rows
from tests.support.stored import aggregates_of_fit

ROWS = mail_rows(400, 0.4)
REPORT = counts_by(ROWS, 160, "sender")
PATH = f"{MODEL}/aggregates"

on_one_engine = pytest.mark.engines("sqlite")


@pytest.fixture
def api(api):
    api.put_bag("rows", ROWS)
    return api


def stored_count(database, table=AggregateCells):
    with database.reading() as session:
        return session.scalar(sa.select(sa.func.count()).select_from(table))


def problems(api):
    return [problem["code"] for problem in api.model()["problems"]]


def test_it_is_created_replaced_listed_and_erased(api, database):
    created = api.put_aggregate("ads/α 1", REPORT, noise=1.5, bag="rows")
    assert created.status_code == 201
    expected = {"name": "ads/α 1", "by": ["sender"], "labels": ["spam", "ham"], "unit": "count"}
    expected |= {"noise": 1.5, "bag": "rows", "cell_count": 2, "notes": []}
    assert created.json().items() > expected.items()
    ok(api.put_aggregate("second", REPORT))
    assert api.put_aggregate("ads/α 1", REPORT[:1]).status_code == 200

    first = ok(api.http.get(PATH, params={"limit": 1}))
    assert first["items"] == [ok(api.http.get(f"{PATH}/ads/α 1"))]
    assert first["items"][0].items() > {"noise": 0, "bag": None, "cell_count": 1}.items()
    [second] = ok(api.http.get(PATH, params={"cursor": first["next_cursor"]}))["items"]
    assert (second["name"], stored_count(database)) == ("second", 2)
    assert api.model().items() > {"labels": ["ham", "spam"], "fittable": True}.items()

    assert api.http.delete(f"{PATH}/ads/α 1").status_code == 204
    assert_problem(api.http.get(f"{PATH}/ads/α 1"), 404, "aggregate_not_found")
    assert stored_count(database) == 1
    ok(api.http.delete(MODEL))
    assert stored_count(database) == 0


@on_one_engine
@pytest.mark.settings(max_rows=401)
def test_what_cannot_be_about_the_rows_is_refused_and_changes_nothing(api, database):
    ok(api.put_aggregate("report", REPORT))
    before = ok(api.http.get(PATH))
    ok(api.http.post("/feedback?model=spam&label=spam", json={"rows": ROWS[:1]}))
    site = [{"site": "a", "spam": 1, "ham": 2}]
    many = [{"sender": f"s{at}", "spam": 1, "ham": 2} for at in range(400)]
    for reply, *problem in [
        (api.put_aggregate("report", site, by="site"), 422, "unknown_column", "'sender'"),
        (api.put_aggregate("report", REPORT, bag="other"), 404, "bag_not_found"),
        (api.put_aggregate("report", REPORT, bag="feedback/spam"), 422, "unknown_bag"),
        (api.put_aggregate("report", REPORT, noise=-1), 422, "invalid_request", "noise"),
        (api.put_aggregate("report", REPORT, by=[]), 422, "invalid_request", "by"),
        (api.put_aggregate("a%2F..", REPORT), 422, "invalid_request"),
        (api.put_aggregate("more", many), 413, "too_many_rows", "402 cells"),
        (api.http.put("/models/new/aggregates/a?by=b", json={}), 404, "model_not_found"),
    ]:
        assert_problem(reply, *problem)
    assert (ok(api.http.get(PATH)), stored_count(database)) == (before, 1)
    respelled = ok(api.put_aggregate("other", REPORT, labels=["Spam", "ham"]))
    assert [note["code"] for note in respelled["notes"]] == ["new_labels"]


def test_a_fit_reads_them_as_they_were_at_its_request(api, database, monkeypatch):
    monkeypatch.setattr(blobs, "MAX_VALUE_BYTES", 500)
    ok(api.put_aggregate("report", REPORT, noise=3))
    first = api.request_fit()
    ok(api.put_aggregate("report", REPORT[:1]))
    ok(api.put_aggregate("later", REPORT))
    second = api.request_fit()
    [old] = aggregates_of_fit(database, first)
    assert (old.noise, old.lower.sum(), stored_count(database)) == (3, 400, 3)
    assert stored_count(database, AggregateOverflow)
    assert api.version(second)["aggregates"] == ["later", "report"]
    users = ok(api.http.get(f"{MODEL}/versions", params={"aggregate": "later"}))["items"]
    assert [version["version"] for version in users] == [second]

    ok(api.http.delete(f"{MODEL}/versions/{first}"))
    assert stored_count(database) == 2
    ok(api.put_aggregate("report", REPORT))
    for name in ("report", "later"):
        ok(api.http.delete(f"{PATH}/{name}"))
    assert api.version(second)["error"]["code"] == "aggregate_deleted"
    assert stored_count(database) == stored_count(database, AggregateOverflow) == 0


@on_one_engine
def test_what_would_stop_a_fit_is_named_at_the_request(api):
    api.put_bag("week/1", ROWS)
    ok(api.put_aggregate("weekly", REPORT, bag="week/1"))
    assert api.version(api.request_fit())["bags"] == ["week/1"]
    ignoring = api.http.post(f"{MODEL}/fit", json={"columns": {"sender": "ignore"}})
    assert_problem(ignoring, 422, "unknown_column", "'weekly'")
    ok(api.http.delete(f"{MODEL}/bags/week/1"))
    assert problems(api) == ["unknown_bag"]
    api.put_bag("week/1", ROWS)
    assert problems(api) == []


@on_one_engine
def test_pruning_a_bag_takes_its_aggregates_but_not_from_a_queued_fit(api, database):
    api.put_bag("week/1", ROWS)
    ok(api.put_aggregate("weekly", REPORT, bag="week/1"))
    ok(api.put_aggregate("lasting", REPORT, bag="rows"))
    queued = api.request_fit()
    pruned = ok(api.http.post(f"{MODEL}/prune", json={"bags": "week/*", "older_than": "0s"}))
    assert (pruned["deleted_aggregates"], problems(api)) == (["weekly"], [])
    assert [one.name for one in aggregates_of_fit(database, queued)] == ["lasting", "weekly"]
    ok(api.http.post(f"{MODEL}/versions/{queued}/cancel"))
    assert stored_count(database) == 1


def test_a_model_learns_from_aggregates_alone_and_its_export_names_them(api, work):
    ok(api.put_aggregate("report", REPORT))
    number = api.request_fit()
    work()
    version = api.version(number)
    assert (version["status"], version["labels"]) == ("ready", ["ham", "spam"]), version["error"]
    assert [(one["name"], one["matched_cells"]) for one in version["report"]["aggregates"]] == [
        ("report", 2)
    ]
    new = [{"links": 6, "sender": "unknown"}, {"links": 2, "sender": "known"}]
    assert [row["label"] for row in ok(api.predict(new))["predictions"]] == ["spam", "ham"]

    file = api.http.get(f"{MODEL}/versions/{number}/export").content
    assert ok(api.http.post("/models/copy/import", content=file))["aggregates"] == ["report"]
    assert ok(api.http.get("/models/copy/aggregates"))["items"] == []
