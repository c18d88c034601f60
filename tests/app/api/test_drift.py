"""Which rows count as traffic, and what is kept of them."""

import io
from datetime import timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from meanmap import Client
from meanmap.app.api.scored import Scored
from meanmap.app.inputs.body import BYTES_IN_MEMORY
from meanmap.app.services import drift
from meanmap.app.services.backend import Backend
from meanmap.app.store.tables import DriftWindow, now
from meanmap.core.data.frames import as_table
from meanmap.core.features.encoded import Encoded
from tests.support import tensors
from tests.support.api import CSV, MODEL, assert_problem, ok
from tests.support.data import blobs, labels_with
from tests.support.processes import eventually
from tests.support.versions import version_file


def numbers(size, spam_share, seed=1):
    return blobs(labels_with([spam_share, 1 - spam_share], size), np.random.default_rng(seed))


@pytest.fixture(scope="module")
def file():
    return version_file(numbers(1000, 0.5, seed=0))


@pytest.fixture
def backend(api, file, settings, database):
    """Another process, as it were, beside the server."""
    ok(api.http.post(f"{MODEL}/import", content=file))
    return Backend.of(settings, database)


def score(backend, *batches, version=None):
    """Score the batches in a process that then stops, and return the report."""
    loaded = backend.cache.load(("spam", version))
    with backend.drift.running():
        for rows in batches:
            backend.drift.record(loaded, loaded.model.predict([as_table(rows)]).sample)
    return drift.get(backend, "spam", version)


@pytest.mark.engines("sqlite")
@pytest.mark.settings(max_prediction_bytes=2 * BYTES_IN_MEMORY)
def test_every_way_to_predict_counts_and_nothing_else_does(api, backend):
    url, rows = str(api.http.base_url), numbers(100, 0.3)
    with Client(url) as client, tensors.client_at(url) as triton:
        client.proportions("spam", rows)
        client.evaluate("spam", rows, label="spam")
        ok(api.predict(rows[:1].tolist()))  # by the short cut
        client.predict("spam", rows[:2], explain=True)
        client.predict_into("spam", rows[:4], io.BytesIO())
        triton.infer("spam", [tensors.tensor("rows", rows[:8])])
        padded = (
            "0,1,2,3,note\n" + f"1,2,3,4,{'x' * (BYTES_IN_MEMORY // 99)}\n" * 100
        )  # for a helper
        ok(api.http.post("/predict?model=spam", content=padded, headers=CSV))
        assert eventually(lambda: client.drift("spam")["row_count"]) == 115


def test_the_window_has_the_newest_rows_and_no_sums_of_only_a_few(backend):
    nothing = dict.fromkeys(("first_at", "last_at", "proportions", "intervals", "is_mixture"))
    empty = {
        "model": "spam",
        "version": 1,
        "row_count": 0,
        "columns": [],
        "warnings": [],
        **nothing,
    }
    assert score(backend, numbers(99, 1)) == empty
    assert score(backend, numbers(1, 1))["row_count"] == 100

    found = score(backend, numbers(5000, 1), *numbers(1000, 0.2)[:, None])
    assert (found["row_count"], found["is_mixture"]) == (1000, True)
    assert found["proportions"]["spam"] == pytest.approx(0.2, abs=0.03)

    broken = numbers(600, 0.2) * [1, 1, 1, np.nan]
    assert [column["name"] for column in score(backend, broken)["columns"]] == ["3"]
    healed = [score(backend, numbers(500, 0.6, seed)) for seed in (2, 3)]
    assert [(one["row_count"], one["is_mixture"]) for one in healed] == [
        (1100, False),
        (1000, True),
    ]


def test_a_replaced_version_leaves_the_metrics_and_a_deleted_one_leaves_nothing(
    api, backend, file, database
):
    def versions_shown():
        lines = api.http.get("/metrics").text.splitlines()
        return {line.split('"')[3] for line in lines if line.startswith("meanmap_drift_window")}

    ok(api.http.post(f"{MODEL}/import", content=file))
    for version in (1, 2):
        score(backend, numbers(100 * version, 0.5), version=version)
    assert versions_shown() == {"1", "2"}
    with database.writing() as session:
        session.execute(sa.update(DriftWindow).values(last_at=now() - timedelta(minutes=16)))
    assert versions_shown() == {"2"}
    assert ok(api.http.get(f"{MODEL}/drift?version=1"))["row_count"] == 100

    ok(api.http.delete(f"{MODEL}/versions/1"))
    assert_problem(api.http.get(f"{MODEL}/drift?version=1"), 404, "version_not_found")
    loaded = backend.cache.load(("spam", 2))
    ok(api.http.delete(MODEL))
    with backend.drift.running():
        backend.drift.record(loaded, loaded.model.encoder(as_table(numbers(100, 0.5))))
    with database.reading() as session:
        assert not session.scalars(sa.select(DriftWindow)).all()


def test_a_stream_s_batches_weigh_by_their_rows():
    def batch(value, count):
        return Scored({str(value): count}, Encoded(np.full((min(count, 1000), 1), value)))

    assert len(batch(0, 3).merged(batch(1, 4)).sample) == 7
    merged = batch(0, 40_000).merged(batch(0, 5000)).merged(batch(1, 5000))
    assert (merged.label_counts, len(merged.sample)) == ({"0": 45_000, "1": 5000}, 1000)
    assert merged.sample.dense.mean() == pytest.approx(0.1, abs=0.06)
