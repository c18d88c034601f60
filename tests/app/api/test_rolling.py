"""What a nightly refit uses: `like`, patterns of targets, and pruning by age."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from meanmap.app.store.tables import Bag, Chunk, now
from tests.support.api import MODEL, QUICK, assert_problem, ok
from tests.support.data import mail_rows

ROWS = mail_rows(4, 0.5)


def prune(api, **body):
    return api.http.post(f"{MODEL}/prune", json=body)


@pytest.mark.engines("sqlite")
def test_like_hands_down_every_option_that_is_not_given_but_activate(api):
    def requested(**options):
        return api.http.post(f"{MODEL}/fit", json=options, headers={"Idempotency-Key": "a"})

    api.upload(10)
    first = {"target": "in*", "columns": {"sender": "ignore"}, "seed": 3, "strict": True}
    options = api.version(api.request_fit(**first, activate=False))["options"]
    assert ok(requested(like=1))["options"] == options | {"activate": True}
    assert_problem(requested(like=1, seed=0), 422, "idempotency_key_reused")
    changed = api.version(api.request_fit(like=2, seed=0, target=None))["options"]
    assert changed == options | {"activate": True, "seed": 0, "target": None}
    assert_problem(api.http.post(f"{MODEL}/fit", json={"like": 9}), 404, "version_not_found")
    assert_problem(api.http.post(f"{MODEL}/fit", json={"like": "active"}), 409, "no_active_version")


def test_pruning_takes_old_bags_that_match_and_stops_no_fit_or_answer(api, work, database):
    api.put_bag("trap", mail_rows(60, 1), {"spam": 1})
    for day in (1, 2, 3):
        api.put_bag(f"inbox/{day}", mail_rows(40, 0.25, day), {"spam": 0.25, "ham": 0.75})
    with database.writing() as session:
        for name, days in (("trap", 40), ("inbox/1", 31), ("inbox/2", 29)):
            change = sa.update(Bag).where(Bag.name == name)
            session.execute(change.values(updated_at=now() - timedelta(days)))
    api.request_fit(**QUICK, target="inbox/*")
    assert ok(prune(api, bags="inbox/*", older_than="30d")) == {
        "deleted": [],
        "deleted_bags": ["inbox/1"],
        "kept_bags": ["inbox/2", "inbox/3"],
    }
    work()
    report = api.version(1)["report"]
    assert (len(report["bags"]), report["prior"]["spam"]) == (4, pytest.approx(0.25))

    before = ok(api.predict(ROWS))
    assert len(ok(prune(api, bags="*", older_than="0s", keep=0))["deleted_bags"]) == 3
    assert ok(api.predict(ROWS)) == before
    with database.reading() as session:
        assert not session.scalar(sa.select(sa.func.count(Chunk.id)))


@pytest.mark.parametrize(
    "body",
    [{}, {"bags": "*"}, {"older_than": "1d", "keep": 1}]
    + [{"bags": "*", "older_than": age} for age in ("1m", "30", "-1d", 30)],
)
def test_an_unclear_prune_is_refused(shared_api, body):
    assert_problem(prune(shared_api, **body), 422, "invalid_request", "older_than")
