"""Ranges, roles, labelled tables, and the fits that use them."""

import pytest

from tests.support.api import CSV, MODEL, QUICK, assert_problem, ok
from tests.support.data import as_csv, mail_rows

ROWS = mail_rows(4, 0.5)


def labelled(size=60, seed=5):
    """Return rows that equal none in a bag, since a copy is no check."""
    rows = [{**row, "links": row["links"] + 0.005} for row in mail_rows(size, 0.5, seed)]
    return [{**row, "y": "spam" if 2 * at < size else "ham"} for at, row in enumerate(rows)]


def split(api, rows, method="PUT", headers=None, **query):
    content = rows if isinstance(rows, str) else as_csv(rows)
    sent = {"params": {"label_column": "y", **query}, "content": content}
    return api.http.request(method, f"{MODEL}/bags/checks", headers=CSV | (headers or {}), **sent)


def pure(api, name, label, role, rows=ROWS):
    body = {"rows": rows, "proportions": {label: 1}, "role": role}
    return api.http.put(f"{MODEL}/bags/{name}", json=body)


def held(api):
    return {bag["name"]: (bag["row_count"], bag["role"]) for bag in api.bags()}


def test_a_range_is_stored_and_shown_however_it_is_stated(api):
    expected = {"spam": [0.05, 0.3], "ham": [0.7, 0.95]}
    assert api.put_bag("a", ROWS, expected)["proportions"] == expected
    query = {"proportion": "spam:5..30%", "rest": "ham"}
    ok(api.http.put(f"{MODEL}/bags/b", params=query, content=as_csv(ROWS), headers=CSV))
    api.put_bag("c", ROWS)
    ok(api.http.patch(f"{MODEL}/bags/c?proportion=spam:0.05..0.3&rest=ham"))
    assert [bag["proportions"] for bag in api.bags()] == [expected] * 3


@pytest.mark.engines("sqlite")
def test_a_range_is_no_prior(fitted):
    in_body = fitted.http.post("/predict?model=spam", json={"rows": ROWS, "prior": {"ham": [0, 1]}})
    for refused in (in_body, fitted.predict(ROWS, prior="spam:0..1", rest="ham")):
        assert_problem(refused, 422, "invalid_proportions", "`prior` cannot be a range")


def test_a_role_needs_a_pure_bag_and_outlasts_other_changes(api):
    api.upload(10)
    path = f"{MODEL}/bags/mine"
    mixed = {"rows": ROWS, "proportions": {"spam": 0.5, "ham": 0.5}, "role": "check"}
    assert_problem(api.http.put(path, json=mixed), 422, "invalid_proportions", "one label")
    assert ok(pure(api, "mine", "spam", "check"))["role"] == "check"
    assert ok(api.http.post(path, json={"rows": ROWS, "role": "check"}))["role"] == "check"
    assert ok(api.http.patch(f"{path}?proportion=ham:1"))["role"] == "check"
    assert ok(api.http.patch(path, json={"role": "feedback"}))["proportions"] == {"ham": 1}
    for change in ({"proportions": None}, {"proportions": {"spam": [0, 1]}, "rest": "ham"}):
        assert_problem(api.http.patch(path, json=change), 422, "invalid_proportions", "feedback")
    assert_problem(api.http.patch(f"{MODEL}/bags/inbox?role=check"), 422, "invalid_proportions")
    refused = api.http.post(f"{path}?role=check", json={"rows": ROWS})
    assert_problem(refused, 422, "invalid_request", "another role")
    assert held(api)["mine"] == (8, "feedback")

    replaced = api.put_bag("mine", ROWS, {"spam": 1})
    assert (replaced["role"], replaced["notes"][0]["code"]) == ("train", "changed_role")


@pytest.mark.engines("sqlite")
def test_bad_checks_are_refused_at_the_upload(fitted):
    def refused(code, *mentions, label="spam", rows=ROWS):
        assert_problem(pure(fitted, "mine", label, "check", rows), 422, code, *mentions)

    refused("unknown_label", "'Spam'", "'ham' and 'spam'", label="Spam")
    refused("missing_column", "'sender'", rows=[{"links": 1}])
    refused("wrong_row_kind", rows=["a text"])
    refused("not_a_number", "'links'", "'many'", rows=[{"links": "many", "sender": "known"}])
    refused("not_a_number", "'links'", "'yes'", rows=[{"links": "yes", "sender": "known"}])
    assert held(fitted).keys() == {"trap", "inbox"}


@pytest.mark.engines("sqlite")
def test_checks_may_say_true_in_a_column_of_ones_and_zeros(api, work):
    api.put_bag("trap", [{"flag": 1}] * 20, {"spam": 1})
    api.put_bag("inbox", [{"flag": 0}] * 15 + [{"flag": 1}] * 5, {"spam": 0.25, "ham": 0.75})
    for name in ("early", "late"):
        ok(pure(api, name, "spam", "check", [{"flag": True}]))
        number = api.request_fit(**QUICK)
        work()
    assert api.version(number)["report"]["measured_accuracy"]["value"] == 1


def test_checks_that_came_first_are_judged_at_the_fit_and_give_it_no_labels(api):
    def refused(code, *mentions, **options):
        assert_problem(api.http.post(f"{MODEL}/fit", json=options), 422, code, *mentions)

    ok(pure(api, "mine/news", "news", "check"))
    ok(pure(api, "mine/ham", "ham", "feedback", [{"links": "many", "sender": "known"}] * 50))
    refused("no_proportions")
    api.put_bag("trap", mail_rows(20, 1), {"spam": 1})
    refused("one_label")
    api.upload(20)
    assert api.model()["labels"] == ["ham", "spam"]
    refused("unknown_label", "'mine/news'")
    ok(api.http.delete(f"{MODEL}/bags/mine/news"))
    refused("not_a_number", "row 1 of bag 'mine/ham'")
    ok(pure(api, "mine/ham", "ham", "feedback"))
    refused("unknown_target", "checks or feedback", target="mine/*")
    assert api.request_fit(target="*") == 1


def test_checks_measure_a_fit_as_they_were_at_its_request_and_never_reach_it(api, work):
    api.upload()
    api.request_fit(**QUICK, target="*")
    ok(split(api, labelled(), role="check"))
    api.request_fit(**QUICK, target="*")
    ok(api.http.patch(f"{MODEL}/bags/checks/spam?role=train"))
    ok(split(api, labelled(8, seed=6), role="check"))
    work()
    first, second = (ok(api.predict(ROWS, version=number))["predictions"] for number in (1, 2))
    assert first == second
    query = {"model": "spam", "label_column": "y"}
    expected = ok(api.http.post("/evaluate", params=query, json={"rows": labelled()}))["accuracy"]
    assert [api.version(n)["report"]["measured_accuracy"] for n in (1, 2)] == [None, expected]


def test_a_strict_fit_that_is_worse_on_the_checks_stays_inactive(api, work):
    def fit(**options):
        number = api.request_fit(**options)
        work()
        return api.version(number)

    api.upload()
    fit(**QUICK, target="inbox", strict=True)
    ok(split(api, labelled(), role="check"))  # which version 1 never saw
    assert fit(like="active")["active"]

    ok(api.http.patch(f"{MODEL}/bags/trap?proportion=ham:1"))
    worse = fit(like="active")
    assert (worse["active"], worse["held_back"]["code"]) == (False, "worse_on_checks")
    assert "of 60 rows wrong, and version 2" in worse["held_back"]["detail"]
    assert fit(like=3, strict=False)["active"]


def test_a_labelled_table_becomes_pure_bags_without_its_column(api):
    api.upload(10)
    api.put_bag("checks/2026", ROWS, {"spam": 1})
    created = split(api, labelled(6), role="check")
    assert created.status_code == 201
    assert [(bag["name"], bag["proportions"]) for bag in created.json()["items"]] == [
        ("checks/spam", {"spam": 1}),
        ("checks/ham", {"ham": 1}),
    ]
    assert api.model()["columns"] == ["links", "sender"]

    reply = ok(split(api, "links,sender,Y\n1,known,HAM\n2,known, ham\n", role="check"))
    assert [note["code"] for note in reply["notes"]] == ["matched_labels", "deleted_bags"]
    assert held(api).keys() == {"trap", "inbox", "checks/2026", "checks/ham"}

    for _ in range(2):
        ok(split(api, labelled(6), "POST", {"Idempotency-Key": "once"}))
    assert held(api).items() >= {"checks/ham": (5, "check"), "checks/spam": (3, "check")}.items()


@pytest.mark.engines("sqlite")
@pytest.mark.settings(max_labels=3)
def test_a_labelled_table_with_a_fault_changes_nothing(api):
    def refused(lines, code, *mentions, **query):
        table = "links,sender,y\n1,known,ham\n" + lines
        assert_problem(split(api, table, role="check", **query), 422, code, *mentions)

    api.upload(10)
    assert_problem(split(api, labelled(6), "POST"), 404, "bag_not_found")
    ok(split(api, labelled(6), role="check"))
    before = api.bags()
    refused("2,known,\n", "missing_label", "line 3")
    refused("2,known,NA\n", "missing_label", "'NA'")
    refused("2,known,hma\n", "unknown_label", "'hma'")
    refused("2,known,a//b\n", "invalid_name")
    refused("2,known,a\n3,known,b\n4,known,c\n", "too_many_labels")
    refused("", "missing_column", "'label'", "'y'", label_column="label")
    refused("", "invalid_proportions", "not both", proportion="ham:1")
    appended = split(api, "links,sender,y\n1,known,ham\n2,known,hma\n", "POST")
    assert_problem(appended, 422, "unknown_label")
    assert api.bags() == before


@pytest.mark.engines("sqlite")
def test_a_model_of_texts_takes_a_labelled_file_of_texts(api):
    api.put_bag("trap", ["cheap pills", "casino bonus"], {"spam": 1})
    ok(split(api, "text,y\nfree cash,spam\nthe agenda,ham\n", role="check"))
    assert (api.model()["row_kind"], len(api.bags())) == ("text", 3)


@pytest.mark.engines("sqlite")
def test_replies_that_were_kept_before_there_were_roles_are_repeated(api, database):
    def replies():
        return [
            ok(api.http.post(f"{MODEL}/{path}", json=body, headers={"Idempotency-Key": path}))
            for path, body in (("bags/trap", {"rows": ROWS}), ("fit", {}))
        ]

    api.upload(10)
    replies()
    with database.engine.begin() as connection:
        connection.exec_driver_sql(
            "UPDATE receipts SET reply = json_remove(reply, '$.role', '$.held_back')"
        )
    bag, version = replies()
    assert (bag["row_count"], version["version"]) == (14, 1)
