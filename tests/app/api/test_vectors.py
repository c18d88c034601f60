import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from meanmap import Client
from meanmap.app.errors import TooLarge
from meanmap.app.media_types import JSON_LINES, PARQUET
from tests.support.api import MODEL, QUICK, assert_problem, ok
from tests.support.files import parquet, read
from tests.support.stored import read_by_fit


def vectors(size, spam_share, seed=0):
    """In single precision, so that every form holds the same numbers."""
    is_spam = np.arange(size)[:, None] < size * spam_share
    return (np.random.default_rng(seed).normal(size=(size, 3)) + 4 * is_spam).astype("f").tolist()


def as_rows(lists):
    return [{"v": cell} for cell in lists]


def in_parquet(lists, kind):
    pq.write_table(pa.table({"v": pa.array(lists, kind)}), file := io.BytesIO())
    return {"content": file.getvalue(), "headers": {"Content-Type": PARQUET}}


def forms(lists):
    lines = "\n".join(map(json.dumps, as_rows(lists)))
    kinds = pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float32(), 3)
    return [
        *(in_parquet(lists, kind) for kind in kinds),
        {"json": {"rows": as_rows(lists)}},
        {"content": lines, "headers": {"Content-Type": JSON_LINES}},
    ]


def upload(api):
    api.put_bag("trap", as_rows(vectors(30, 1, seed=1)), {"spam": 1})
    api.put_bag("inbox", as_rows(vectors(30, 0.2, seed=2)), {"spam": 0.2, "ham": 0.8})


def test_vectors_are_stored_whole_and_answered_alike_in_every_form(api, work, database):
    upload(api)
    new = [*vectors(2, 1, seed=3), None]
    for form in [*forms(new), *({"json": {"rows": as_rows([cell])}} for cell in (None, []))]:
        ok(api.http.post(f"{MODEL}/bags/trap", **form))
    api.request_fit(**QUICK)
    assert read_by_fit(database, 1)[0]["v"][60:] == [*new * 5, None, None]
    work()
    assert (api.version(1)["error"], api.version(1)["columns"]) == (None, {"v": "vector"})

    asked = vectors(2, 0.5, seed=4)
    answers = [ok(api.http.post("/predict?model=spam", **form)) for form in forms(asked)]
    frames = pl.DataFrame({"v": asked}), pd.DataFrame({"v": list(np.array(asked))})
    with Client(str(api.http.base_url)) as client:
        answers += [client.predict("spam", rows) for rows in (*frames, pa.table({"v": asked}))]
    assert all(answer == answers[0] for answer in answers)
    assert [row["label"] for row in answers[0]["predictions"]] == ["spam", "ham"]
    assert_problem(api.predict(as_rows([[1, 2]])), 422, "invalid_vector", "lists of 3")

    def feedback(**form):
        return api.http.post("/feedback?model=spam&label=spam", **form)

    assert [ok(feedback(**form))["added"] for form in forms([[0.1, 0.2, 0.3]])] == [1, 0, 0, 0, 0]
    assert_problem(feedback(json={"rows": as_rows([[1, 2]])}), 422, "invalid_vector", "have 2")
    assert_problem(feedback(json={"rows": as_rows([7])}), 422, "invalid_vector", "'7'")


@pytest.mark.engines("sqlite")
def test_what_no_fit_could_read_is_refused_at_once(api):
    upload(api)
    for cell in ("[1, 2, Infinity]", '[1, 2, "a"]'):
        sent = {"content": f'{{"v": {cell}}}', "headers": {"Content-Type": JSON_LINES}}
        assert_problem(api.http.post(f"{MODEL}/bags/trap", **sent), 422, "invalid_rows", "'v'")
    split = api.http.put(f"{MODEL}/bags/a?label_column=v", json={"rows": [{"v": [1], "n": 1}]})
    assert_problem(split, 422, "invalid_vector", "`label_column` takes one value")
    files = {
        "rows": ("a.parquet", parquet([{"bag": "a", "v": [1], "n": 2}])),
        "proportions": b"bag,y\na,1",
    }
    counted = api.http.post(
        "/models/people/bags", files=files, data={"count_column": "n", "labels": "y", "rest": "no"}
    )
    assert_problem(counted, 422, "invalid_rows", "'v' holds lists")
    ok(api.http.post(f"{MODEL}/bags/trap", json={"rows": as_rows([[1, 2]])}))
    assert_problem(api.http.post(f"{MODEL}/fit"), 422, "invalid_vector", "one length")


def test_long_runs_in_parquet_count_as_they_unpack():
    data = in_parquet([[0.0] * 1000] * 100, pa.list_(pa.float32()))["content"]
    assert len(data) < 2000
    with pytest.raises(TooLarge, match="100,000 bytes, unpacked"):
        read(data, PARQUET, max_bytes=100_000)
