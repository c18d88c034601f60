import pytest
import sqlalchemy as sa

from meanmap.app.store.tables import Chunk
from tests.support.api import MODEL, QUICK, assert_problem, ok
from tests.support.data import mail_rows

ROWS = mail_rows(4, 0.5)


def activate(api, number):
    return api.http.put(f"{MODEL}/active", json={"version": number})


def chunk_count(database):
    with database.reading() as session:
        return session.scalar(sa.select(sa.func.count(Chunk.id)))


def test_a_fit_is_queued_then_ready_and_active(api, work):
    api.upload()
    accepted = api.http.post(f"{MODEL}/fit")
    assert (accepted.status_code, accepted.headers["location"]) == (202, f"{MODEL}/versions/1")
    queued = api.version(1, wait=0.1)
    assert (queued["status"], queued["progress"], queued["report"]) == ("queued", 0, None)
    assert queued["options"].items() >= {"method": "auto", "seed": 0, "activate": True}.items()

    work()
    ready = api.version(1, wait=60)
    expected = {"status": "ready", "progress": 1, "stage": "done", "error": None, "active": True}
    assert ready.items() >= expected.items()
    assert ready["columns"] == {"links": "number", "sender": "category"}
    assert ready["bags"] == ["inbox", "trap"]
    assert {"warnings", "estimated_accuracy"} <= ready["report"].keys()


def test_a_strict_fit_becomes_active_only_without_a_new_warning(fitted, work):
    def active_after(**options):
        fitted.request_fit(**QUICK, **options)
        work()
        return fitted.model()["active_version"]

    # With no target, the pure bag in the prior earns a warning.
    assert [active_after(strict=True), active_after(), active_after(strict=True)] == [1, 3, 4]


@pytest.mark.engines("sqlite")
def test_a_strict_fit_whose_labels_have_turned_round_stays_inactive(api, work):
    api.put_bag("inbox", mail_rows(400, 0.15), {"spam": [0, 1], "ham": [0, 1]})
    for trap_share in (1, 0):
        api.put_bag("trap", mail_rows(150, trap_share, seed=1), {"spam": 1})
        api.request_fit(**QUICK, target="inbox", strict=True)
        work()
    assert (api.model()["active_version"], api.version(2)["held_back"]["code"]) == (
        1,
        "prior_changed",
    )


def test_what_cannot_be_fitted_is_refused_at_the_request(api):
    def refused(code, *mentions, **options):
        assert_problem(api.http.post(f"{MODEL}/fit", json=options), 422, code, *mentions)

    api.put_bag("trap", ROWS, {"spam": 1})
    refused("one_label", "'trap'")
    api.put_bag("inbox", ROWS, {"spam": 0.2, "ham": 0.4, "news": 0.4})
    refused("labels_indistinguishable", "'ham'", "'news'")
    api.upload()
    refused("unknown_target", "'inbx'", target="inbx")
    refused("target_lacks_label", "'ham'", target="trap")
    refused("unknown_column", "'link'", columns={"link": "ignore"})
    refused("no_columns", columns={"links": "ignore", "sender": "ignore"})
    refused("not_a_number", "'sender'", "row 1 of bag", columns={"sender": "number"})
    refused("invalid_request", "'kernal'", kernal="rbf")
    refused("invalid_request", "'regularization'", regularization=-1)
    ok(api.http.post(f"{MODEL}/bags/inbox", json={"rows": [{"links": "3O", "sender": ""}]}))
    refused("not_a_number", "'links'", "row 101 of bag 'inbox' holds '3O'")
    assert ok(api.http.get(f"{MODEL}/versions"))["items"] == []
    assert api.request_fit(columns={"links": "category"}) == 1


def test_a_fit_sees_the_bags_as_they_were_at_its_request(api, work, database):
    api.upload()
    api.request_fit(**QUICK)
    work()
    api.request_fit(**QUICK)
    api.put_bag("trap", mail_rows(50, 0), {"ham": 1})
    ok(api.http.post(f"{MODEL}/bags/inbox", json={"rows": ROWS}))
    ok(api.http.patch(f"{MODEL}/bags/inbox?proportion=spam:0.7&rest=ham"))
    assert chunk_count(database) == 4

    work()
    first, second = (ok(api.predict(ROWS, version=number))["predictions"] for number in (1, 2))
    assert first == second
    assert chunk_count(database) == 3  # the old trap has served its turn


def test_deleting_a_bag_erases_its_rows_and_cancels_its_fits(fitted, work, database):
    api = fitted
    api.put_bag("alice", ROWS, {"spam": 0.5, "ham": 0.5})
    finished = api.request_fit(**QUICK)
    work()
    waiting = api.request_fit(**QUICK)
    api.put_bag("alice", ROWS[:2], {"spam": 1})

    ok(api.http.delete(f"{MODEL}/bags/alice"))
    assert chunk_count(database) == 2
    version = api.version(waiting)
    assert (version["status"], version["error"]["code"]) == ("cancelled", "bag_deleted")
    users = ok(api.http.get(f"{MODEL}/versions?bag=alice"))["items"]
    assert [version["version"] for version in users] == [finished, waiting]


def test_promoting_rolling_back_and_deleting(fitted, work):
    api = fitted
    api.request_fit(**QUICK, activate=False)
    assert_problem(activate(api, 2), 409, "version_not_ready", "queued")
    work()
    assert ok(api.predict(ROWS))["version"] == 1

    for number in (2, 1):
        assert ok(activate(api, number))["active"]
        assert ok(api.predict(ROWS))["version"] == api.model()["active_version"] == number

    ok(api.predict(ROWS, version=2))
    assert_problem(api.http.delete(f"{MODEL}/versions/1"), 409, "version_active")
    ok(api.http.delete(f"{MODEL}/versions/2"))
    assert_problem(api.predict(ROWS, version=2), 404, "version_not_found")
    assert_problem(activate(api, 2), 404, "version_not_found")
    assert api.request_fit() == 3


def test_a_slow_fit_displaces_neither_a_later_version_nor_a_choice(fitted, work):
    api = fitted
    api.request_fit(**QUICK)
    api.request_fit(**QUICK)
    work(reversed)
    assert api.model()["active_version"] == 3

    api.request_fit(**QUICK)
    ok(activate(api, 1))
    work()
    assert (api.version(4)["status"], api.model()["active_version"]) == ("ready", 1)


def test_cancelling(fitted, work):
    api = fitted
    number = api.request_fit()
    for _ in range(2):
        assert ok(api.http.post(f"{MODEL}/versions/{number}/cancel"))["status"] == "cancelled"
    work()
    assert api.version(number)["status"] == "cancelled"
    assert_problem(api.http.post(f"{MODEL}/versions/1/cancel"), 409, "version_finished")


def test_a_repeated_fit_request_gets_the_first_reply(api):
    api.upload(10)
    first, again = (
        api.http.post(f"{MODEL}/fit", json=QUICK, headers={"Idempotency-Key": "nightly"})
        for _ in range(2)
    )
    assert (again.status_code, again.json()) == (202, first.json())
    assert again.headers["location"] == first.headers["location"]
    assert api.request_fit() == 2


def test_a_model_made_again_is_not_served_from_the_old_one(fitted, work):
    api = fitted
    ok(api.predict(ROWS, version=1))
    ok(api.http.delete(MODEL))
    assert_problem(api.predict(ROWS), 404, "model_not_found")

    api.put_bag("a", mail_rows(20, 1), {"junk": 1})
    api.put_bag("b", mail_rows(20, 0), {"wanted": 1})
    assert_problem(api.predict(ROWS), 409, "no_active_version")
    api.request_fit(**QUICK)
    work()
    assert ok(api.predict(ROWS, version=1))["predictions"][0]["label"] == "junk"
