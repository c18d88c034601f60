from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from meanmap.app.store import rows, versions
from meanmap.app.store.tables import Chunk, FeedbackKey, Version
from meanmap.core.data.cells import numbers
from tests.support import mail
from tests.support.api import CSV, MODEL, QUICK, assert_problem, ok


def numbered(*links):
    return [{"links": number, "sender": "known"} for number in links]


def tell(api, label, rows):
    query = {"model": "spam", "label": label}
    return api.http.post("/feedback", params=query, json={"rows": rows})


def sizes(api):
    return {bag["name"]: bag["row_count"] for bag in api.bags() if bag["role"] == "feedback"}


def read_by_fit(database, number):
    """Return the `links` of each feedback bag's rows."""
    with database.reading() as session:
        version = session.scalar(sa.select(Version).where(Version.number == number))
        bags = [bag for bag in versions.bag_snapshot(session, version) if bag.role == "feedback"]
        table, bag_index = rows.as_one_table(session, version, bags)
    links = numbers(table.columns["links"])
    return {bag.name: sorted(links[bag_index == at]) for at, bag in enumerate(bags)}


def count(database, table):
    with database.reading() as session:
        return session.scalar(sa.select(sa.func.count()).select_from(table))


def test_a_row_counts_once_with_its_latest_label(api, database):
    def changes(reply):
        return [ok(reply)[key] for key in ("added", "relabelled", "repeated", "row_count")]

    api.upload(10)
    assert changes(tell(api, "spam", numbered(1, 2.5, 2.5, 3))) == [3, 0, 1, 3]
    respelled = {"content": "Sender,links\nKnown,2.50\nknown,4\n", "headers": CSV}
    assert changes(api.http.post("/feedback?model=spam&label=ham", **respelled)) == [1, 1, 0, 2]
    assert changes(tell(api, "ham", numbered(4.0))) == [0, 0, 1, 2]
    assert read_by_fit(database, api.request_fit()) == {
        "feedback/ham": [2.5, 4],
        "feedback/spam": [1, 3],
    }
    forgotten = api.http.post("/feedback/forget?model=spam", json={"rows": numbered(1, 3, 4, 9)})
    assert ok(forgotten)["forgotten"] == 3
    assert sizes(api) == {"feedback/ham": 1}


def test_a_queued_fit_keeps_the_feedback_of_its_request_until_it_ends(api, database):
    api.upload(10)
    ok(tell(api, "spam", numbered(1, 2)))
    first = api.request_fit()
    ok(tell(api, "ham", numbered(1)))
    second = api.request_fit()
    ok(tell(api, "ham", numbered(2)))
    assert read_by_fit(database, first) == {"feedback/spam": [1, 2]}
    assert read_by_fit(database, second) == {"feedback/ham": [1], "feedback/spam": [2]}
    assert (api.version(first)["status"], sizes(api)) == ("queued", {"feedback/ham": 2})
    for number in (first, second):
        ok(api.http.post(f"{MODEL}/versions/{number}/cancel"))
    assert count(database, Chunk) == 4  # the trap, the inbox and two rows
    ok(api.http.delete(f"{MODEL}/bags/feedback/ham"))
    assert (count(database, Chunk), count(database, FeedbackKey)) == (2, 0)


def test_single_rows_at_once_share_chunks_and_none_is_lost_or_doubled(api, database):
    api.upload(10)
    clicks = [(label, number) for number in range(40) for label in ("spam", "ham")]
    clicks += [("ham", number) for number in range(40, 100)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda click: ok(tell(api, click[0], numbered(click[1]))), clicks))
    found = read_by_fit(database, api.request_fit())
    assert sorted(number for of_bag in found.values() for number in of_bag) == list(range(100))
    assert sizes(api) == {name: len(of_bag) for name, of_bag in found.items()}
    assert count(database, Chunk) < 70

    ok(tell(api, "spam", numbered(*range(1, 100, 2))))
    ok(tell(api, "ham", numbered(*range(0, 100, 2))))
    assert read_by_fit(database, api.request_fit())["feedback/ham"] == list(range(0, 100, 2))


def test_feedback_that_was_uploaded_as_bags_is_recognised(api, database):
    api.upload(10)
    table = "links,sender,y\n1,known,spam\n2,known,spam\n3,known,ham\n"
    ok(
        api.http.put(
            f"{MODEL}/bags/feedback?label_column=y&role=feedback", content=table, headers=CSV
        )
    )
    first = api.request_fit()
    assert ok(tell(api, "ham", numbered(1)))["relabelled"] == 1
    ok(api.http.post(f"{MODEL}/bags/feedback/spam", json={"rows": numbered(2, 3)}))
    ok(tell(api, "ham", numbered(4)))
    assert read_by_fit(database, first) == {"feedback/ham": [3], "feedback/spam": [1, 2]}
    assert read_by_fit(database, api.request_fit()) == {
        "feedback/ham": [1, 4],
        "feedback/spam": [2, 3],
    }


@pytest.mark.engines("sqlite")
def test_a_message_is_the_same_after_another_delivery_but_not_by_its_id_alone(api):
    def told(raw):
        sent = {"content": raw, "headers": {"Content-Type": "message/rfc822"}}
        return ok(api.http.post("/feedback?model=spam&label=spam", **sent))["added"]

    mail.upload(api, 10)
    raw = b"Message-ID: <1@b.example>\n" + mail.SPAM + b"From me\n"
    stamps = b"From x Mon Mar  2 10:00:00 2026\nReceived: by mx\nX-Spam-Flag: YES\nStatus: RO\n"
    again = raw.replace(b"Subject: ", b"Subject: [SPAM] ").replace(b"\nFrom me", b"\n>From me")
    assert [told(raw), told((stamps + again + b"\n").replace(b"\n", b"\r\n"))] == [1, 0]
    assert told(raw.replace(b"pills", b"watches")) == told(raw.replace(b"<1@", b"<2@")) == 1
    assert told(mail.SPAM) == told(mail.SPAM.replace(b"claim", b"fetch")) == 1


@pytest.mark.engines("sqlite")
@pytest.mark.settings(max_rows=205)
def test_bad_feedback_is_refused_and_leaves_no_bag(fitted):
    api = fitted
    unknown = api.http.post("/feedback?model=other&label=spam", json={"rows": numbered(1)})
    assert_problem(unknown, 404, "model_not_found")
    assert_problem(tell(api, "junk", numbered(1)), 422, "unknown_label", "'ham' and 'spam'")
    assert_problem(tell(api, "spam", [{"links": 1}]), 422, "missing_column", "'sender'")
    assert_problem(tell(api, "spam", ["a text"]), 422, "wrong_row_kind")
    assert_problem(tell(api, "spam", numbered("many")), 422, "not_a_number", "'many'")
    assert_problem(tell(api, "spam", numbered(*range(6))), 413, "too_many_rows")
    api.put_bag("feedback/ham", numbered(1), {"ham": 1})
    assert_problem(tell(api, "ham", numbered(2)), 422, "invalid_proportions", "'feedback/ham'")
    assert not sizes(api)


@pytest.mark.engines("sqlite")
def test_a_version_that_learned_from_feedback_says_so_wherever_it_is_imported(api, work):
    api.upload()
    ok(tell(api, "spam", numbered(1)))
    api.request_fit(**QUICK)
    work()
    file = api.http.get(f"{MODEL}/versions/1/export").content
    imported = ok(api.http.post("/models/copy/import", content=file))
    assert imported["bags"] == api.version(1)["bags"] == ["feedback/spam", "inbox", "trap"]
    refused = api.http.post("/feedback?model=copy&label=ham", json={"rows": [{"other": 1}]})
    assert_problem(refused, 422, "missing_column")
    ok(api.http.post("/feedback?model=copy&label=ham", json={"rows": numbered(1)}))
