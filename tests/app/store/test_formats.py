"""What earlier formats stored opens whole, and answers as it did."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from meanmap.app.store import aggregates, blobs, chunks, models, schema, versions
from meanmap.app.store.database import Database
from meanmap.app.store.tables import Base, Chunk, ChunkOverflow, Version, VersionOverflow
from meanmap.core.model.file.schema import FORMAT
from tests.support.api import assert_problem, ok
from tests.support.processes import eventually, started

FORMATS = Path(__file__).parents[2] / "formats"
FILES = sorted(path.parent for path in FORMATS.glob("*/sqlite.db.gz"))
DUMPS = sorted(path.parent for path in FORMATS.glob("*/postgres.dump"))
CASES = [
    *((folder, way) for folder in FILES for way in ("as it is", "copied to Postgres")),
    *((folder, way) for folder in DUMPS for way in ("as it is", "with values too long")),
]
KNOWN = {"rows": [{"links": 9, "sender": "known"}]}  # the feedback of the model `corrected`


def of_format(number):
    folders = FORMATS / str(number), FORMATS / f"{number}-postgres"
    return pytest.mark.parametrize("case", [(folder, "as it is") for folder in folders])


@pytest.fixture(params=CASES, ids=lambda case: f"{case[0].name} {case[1]}")
def case(request):
    return request.param


@pytest.fixture
def folder(case):
    return case[0]


@pytest.fixture
def database_url(case, request, tmp_path, monkeypatch):
    """The fixture's database, migrated."""
    folder, way = case
    if way == "with values too long":
        monkeypatch.setattr(blobs, "MAX_VALUE_BYTES", 1000)
    if folder in DUMPS:
        url = request.getfixturevalue("cluster").restore(folder / "postgres.dump")
    else:
        (tmp_path / "old.db").write_bytes(gzip.decompress((folder / "sqlite.db.gz").read_bytes()))
        url = f"sqlite:///{tmp_path}/old.db"
    with closing(Database(url)) as old:
        schema.migrate(old)
        if way != "copied to Postgres":
            return url
        url = request.getfixturevalue("cluster").create(template="migrated")
        with old.reading() as source, closing(Database(url)) as new, new.writing() as copy:
            for table in Base.metadata.sorted_tables:
                for row in source.execute(sa.select(table)).mappings():
                    copy.execute(sa.insert(table), dict(row))
    return url


@pytest.fixture
def api(api):
    api.http.headers["Authorization"] = "Bearer operator"
    return api


def test_today_s_formats_have_fixtures():
    number = max(chunks.FORMAT, FORMAT)
    assert FORMATS / str(number) in FILES
    assert FORMATS / f"{number}-postgres" in DUMPS


@pytest.mark.parametrize("case", [(FORMATS / "1-postgres", "with values too long")])
def test_no_value_stays_too_long_for_pg_dump_and_a_fit_that_was_queued_runs(
    api, database, database_url
):
    with database.reading() as session:
        for column in (Chunk.data, Version.model_file, ChunkOverflow.data, VersionOverflow.data):
            assert session.scalar(sa.select(sa.func.max(sa.func.length(column)))) == 1000
    assert api.version(1)["status"] == "queued"
    with started(database_url, "worker"):
        assert api.version(1, wait=90)["status"] == "ready"


def test_stored_and_exported_versions_answer_as_they_did(api, folder):
    for case in json.loads((folder / "expected.json").read_text()):
        file = (folder / f"{case['model']}-{case['version']}.meanmap").read_bytes()
        imported = ok(api.http.post(f"/models/{case['model']}/import", content=file))["version"]
        for version in (case["version"], imported):
            asked = {"params": {"model": case["model"], "version": version}, "json": case["body"]}
            answers = ok(api.http.post("/predict", **asked))["predictions"]
            assert [row["probabilities"]["spam"] for row in answers] == pytest.approx(
                case["spam"], abs=1e-7
            )
            interval = ok(api.http.post("/proportions", **asked))["intervals"]["spam"]
            assert interval == pytest.approx(case["interval"], abs=1e-6)


def test_stored_rows_fit_to_the_same_mean_map(api, folder, work):
    for case in json.loads((folder / "expected.json").read_text()):
        path = f"/models/{case['model']}"
        old = ok(api.http.get(f"{path}/versions/{case['version']}"))
        if old["report"]["method"] == "mean_map":
            ok(api.http.post(f"{path}/fit", json=old["options"]))
            work()
            reply = ok(
                api.http.post("/predict", params={"model": case["model"]}, json=case["body"])
            )
            assert reply["version"] > case["version"]
            assert [row["probabilities"]["spam"] for row in reply["predictions"]] == pytest.approx(
                case["spam"], abs=1e-3
            )


@of_format(2)
def test_a_stored_aggregate_is_read_whole(api, database):
    number = ok(api.http.post("/models/counted/fit"))["version"]
    with database.reading() as session:
        version = versions.find(session, models.find(session, "counted"), number)
        [report] = aggregates.of_version(session, version)
    assert (report.by, report.noise, report.bag) == (["sender"], 0.5, "inbox")
    assert dict(zip(report.labels, report.lower.sum(axis=0), strict=True)) == {"spam": 8, "ham": 32}


@of_format(2)
def test_stored_sums_of_traffic_are_added_to(api):
    def row_count():
        return ok(api.http.get("/models/large/drift"))["row_count"]

    before = row_count()
    assert before >= 150
    rows = [{"a": 1, "b": 1, "place": "p1"}] * 100
    ok(api.http.post("/predict?model=large", json={"rows": rows}))
    eventually(lambda: row_count() == before + 100, 20)


@of_format(2)
def test_stored_ranges_roles_and_feedback_are_kept(api):
    bags = {bag["name"]: bag for bag in ok(api.http.get("/models/corrected/bags"))["items"]}
    assert bags["inbox"]["proportions"]["spam"] == [0.05, 0.5]
    assert sorted(bag["role"] for bag in bags.values()) == ["check", "feedback", "train", "train"]
    assert ok(api.http.post("/feedback/forget?model=corrected", json=KNOWN))["forgotten"] == 1


@of_format(2)
def test_stored_keys_allow_what_they_did(api):
    def asks(key, model):
        headers = {"Authorization": f"Bearer {key}"}
        return api.http.post(f"/predict?model={model}", json=KNOWN, headers=headers)

    ok(asks("filter", "corrected"))
    assert_problem(asks("filter", "mail"), 403, "model_not_allowed")
    assert asks("former", "corrected").status_code == 401


@of_format(1)
def test_stored_bags_are_to_learn_from_and_take_feedback(api, folder):
    for case in json.loads((folder / "expected.json").read_text()):
        query = {"model": case["model"], "label": "spam"}
        ok(api.http.post("/feedback", params=query, json=case["body"]))
        *old, new = ok(api.http.get(f"/models/{case['model']}/bags"))["items"]
        assert ({bag["role"] for bag in old}, new["role"]) == ({"train"}, "feedback")
