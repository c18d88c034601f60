import gzip
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.api import CSV, MODEL, assert_problem, ok
from tests.support.data import as_csv, mail_rows

ROWS = mail_rows(3, 0.5)
INBOX = f"{MODEL}/bags/inbox"
JSON = {"Content-Type": "application/json"}


def test_a_bag_s_life(api):
    created = api.http.put(
        INBOX, json={"rows": ROWS, "proportions": {"spam": "10%"}, "rest": "ham"}
    )
    assert created.status_code == 201
    assert created.json()["proportions"] == {"spam": 0.1, "ham": 0.9}

    appended = ok(api.http.post(INBOX, content=as_csv(ROWS), headers=CSV))
    assert (appended["row_count"], appended["proportions"]) == (6, {"spam": 0.1, "ham": 0.9})

    ok(api.http.patch(INBOX, json={"proportions": {"spam": 1, "ham": 3}, "unit": "count"}))
    assert ok(api.http.get(INBOX))["proportions"] == {"spam": 0.25, "ham": 0.75}
    assert ok(api.http.patch(f"{INBOX}?proportion=a:b:1"))["proportions"] == {"a:b": 1}

    replaced = api.http.put(INBOX, json={"rows": ROWS[:1]})
    assert replaced.status_code == 200
    assert (replaced.json()["row_count"], replaced.json()["proportions"]) == (1, None)

    assert api.http.delete(INBOX).status_code == 204
    assert_problem(api.http.get(INBOX), 404, "bag_not_found", "'inbox'")


def test_a_model_says_whether_it_can_be_fitted(api):
    api.put_bag("trap", ROWS, {"spam": 1})
    model = api.model()
    assert (model["fittable"], model["problems"][0]["code"]) == (False, "one_label")

    api.put_bag("inbox", ROWS, {"spam": 0.1, "ham": 0.9})
    model = api.model()
    assert (model["fittable"], model["problems"], model["active_version"]) == (True, [], None)
    assert (model["labels"], model["columns"]) == (["ham", "spam"], ["links", "sender"])

    ok(api.http.delete(MODEL))
    assert_problem(api.http.get(MODEL), 404, "model_not_found")
    assert ok(api.http.get("/models")) == {"items": [], "next_cursor": None}


def test_names_are_text_and_lists_come_in_pages(api):
    names = ["New Hampshire", "Ward 1/2", "<=50K", "1.10", "1.1", "Ünï?#%2F", "'; --"]
    for name in names:
        assert api.put_bag(quote(name, safe=""), ROWS)["name"] == name
    first = ok(api.http.get(f"{MODEL}/bags?limit=4"))
    second = ok(api.http.get(f"{MODEL}/bags", params={"limit": 4, "cursor": first["next_cursor"]}))
    assert [bag["name"] for bag in first["items"] + second["items"]] == names
    assert second["next_cursor"] is None


def test_a_path_that_a_client_folded_deletes_nothing(api):
    api.upload(5)
    assert_problem(api.http.delete(f"{MODEL}/"), 404, "no_such_route")
    assert_problem(api.http.delete(f"{MODEL}/bags/%2E%2E"), 422, "invalid_request", "'..'")
    assert len(api.bags()) == 2


def test_a_packed_csv_file(api):
    headers = {**CSV, "Content-Encoding": "gzip"}
    packed = gzip.compress(as_csv(ROWS).encode())
    assert ok(api.http.put(INBOX, content=packed, headers=headers))["row_count"] == 3
    assert_problem(api.http.put(INBOX, content=packed[:-9], headers=headers), 422, "invalid_gzip")


def test_many_bags_are_stored_all_or_none(api):
    api.upload(5)
    before = api.bags()
    good = {"name": "trap", "proportions": {"spam": 1}, "rows": ROWS}
    for bad, code in [
        ({"name": "odd", "proportions": {"spam": 0.5}, "rows": ROWS}, "invalid_proportions"),
        ({"name": "odd", "rows": [{"links": 1}]}, "missing_column"),
        (good, "duplicate_bag"),
    ]:
        response = api.http.post(f"{MODEL}/bags", json={"bags": [good, bad]})
        assert_problem(response, 422, code, repr(bad["name"]))
        assert api.bags() == before

    ok(api.http.post(f"{MODEL}/bags", json={"bags": [good, {"name": "new", "rows": ROWS}]}))
    assert {bag["name"]: bag["row_count"] for bag in api.bags()} == {
        "trap": 3,
        "inbox": 5,
        "new": 3,
    }


def test_replacing_every_bag_may_change_the_columns(api):
    api.upload(5)
    bags = [{"name": name, "rows": [{"size": 1}]} for name in ("trap", "inbox")]
    ok(api.http.post(f"{MODEL}/bags", json={"bags": bags}))
    assert api.model()["columns"] == ["size"]


BAD_UPLOADS = [
    ({"json": {"rows": ROWS, "proportions": {"spam": 0.3}}}, "invalid_proportions", "0.3"),
    ({"json": {"rows": ROWS, "proportions": [0.3]}}, "invalid_proportions", "by label"),
    ({"json": {"rows": ROWS}, "params": {"proportion": "spam"}}, "invalid_proportions", "spam:0.1"),
    ({"json": {"rows": []}}, "no_rows", "at least one"),
    ({"json": {"rows": [[1, 2], [3]]}}, "ragged_rows", "Row 2"),
    ({"json": {"rows": [ROWS[0], {"links": 1}]}}, "missing_column", "Row 2 lacks column 'sender'"),
    ({"json": {"rows": [{"links": 1}]}}, "missing_column", "'sender'"),
    ({"json": {"rows": [{**ROWS[0], "label": "x"}]}}, "unknown_column", "'label'"),
    ({"json": {"rows": ROWS, "proportion": {}}}, "invalid_request", "'proportion'"),
    ({"json": ROWS}, "invalid_request", '"rows"'),
    ({"content": '{"rows": [', "headers": JSON}, "invalid_json", "line 1"),
    ({"content": '{"rows": [{"links": Infinity}]}', "headers": JSON}, "not_a_number", "row 1"),
    ({"content": '{"rows": [{"links": 1e999}]}', "headers": JSON}, "not_a_number", "'links'"),
    ({"content": "links,sender\n1,a\n-inf,b\n", "headers": CSV}, "not_a_number", "row 2"),
    ({"content": "links,sender\n1,a\n2\n", "headers": CSV}, "ragged_rows", "line 3"),
    ({"content": "links,sender\n", "headers": CSV}, "no_rows", "header"),
]


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_a_bad_upload_names_the_bag_and_changes_nothing(api, method):
    api.upload(5)
    before = api.bags()
    for request, code, mention in BAD_UPLOADS:
        assert_problem(api.http.request(method, INBOX, **request), 422, code, "'inbox'", mention)
    assert api.bags() == before


def test_a_refused_first_bag_makes_no_model(api):
    assert_problem(api.http.put(INBOX, json={"rows": []}), 422, "no_rows")
    assert_problem(api.http.put(INBOX, data={"a": 1}), 415, "unsupported_media_type", "text/csv")
    assert_problem(api.http.put(f"{INBOX}?propotion=a:1", json={}), 422, "invalid_request")
    assert_problem(api.http.put("/models/-x/bags/a", json={"rows": ROWS}), 422, "invalid_request")
    assert ok(api.http.get("/models"))["items"] == []


def test_appending_refuses_proportions_and_patching_needs_them(api):
    api.upload(5)
    body = {"rows": ROWS, "proportions": {"spam": 1}}
    assert_problem(api.http.post(INBOX, json=body), 422, "invalid_proportions", "PATCH")
    assert_problem(
        api.http.post(f"{INBOX}2", json={"rows": ROWS}), 404, "bag_not_found", "upload it"
    )
    assert_problem(api.http.patch(INBOX, json={}), 422, "invalid_proportions")
    assert ok(api.http.patch(INBOX, json={"proportions": None}))["proportions"] is None


def test_appends_take_turns_and_a_retry_adds_nothing(api):
    api.upload(5)

    def append(key, rows=ROWS):
        return api.http.post(INBOX, json={"rows": rows}, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor(8) as pool:
        counts = [ok(reply)["row_count"] for reply in pool.map(append, "aabbccdd")]
    assert sorted(counts) == [8, 8, 11, 11, 14, 14, 17, 17]
    assert_problem(append("a", ROWS[:1]), 422, "idempotency_key_reused")
    assert ok(api.http.get(INBOX))["row_count"] == 17


def test_counts_are_kept_as_they_were_sent_and_reach_the_report(api, work):
    api.upload(20)
    counts, inbox = {"spam": 4, "ham": 16}, f"{MODEL}/bags/inbox"
    changed = ok(api.http.patch(inbox, json={"proportions": counts, "unit": "count"}))
    assert changed["counts"] == ok(api.http.get(inbox))["counts"] == counts
    number = api.request_fit(kernel="linear", regularization=1.0)
    assert "counts" not in ok(api.http.patch(inbox, json={"proportions": {"spam": 1}}))
    work()
    bags = api.version(number)["report"]["bags"]
    assert {bag["name"]: bag["counts"] for bag in bags} == {"inbox": counts, "trap": None}
