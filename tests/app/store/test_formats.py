"""What earlier formats stored opens whole, and answers as it did."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from meanmap.app.store import chunks, schema
from meanmap.app.store.database import Database
from meanmap.app.store.tables import Base
from meanmap.core.fitted import model_format
from tests.support.api import ok

FORMATS = Path(__file__).parents[2] / "formats"
FOLDERS = sorted(path.parent for path in FORMATS.glob("*/expected.json"))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def database_url(folder, database_url, engine_name, tmp_path):
    """The fixture's database, migrated. For Postgres, its rows are then copied over."""
    (tmp_path / "old.db").write_bytes(gzip.decompress((folder / "sqlite.db.gz").read_bytes()))
    with closing(Database(old_url := f"sqlite:///{tmp_path}/old.db")) as old:
        schema.migrate(old)
        if engine_name == "sqlite":
            return old_url
        with old.reading() as source, closing(Database(database_url)) as new, new.writing() as copy:
            for table in Base.metadata.sorted_tables:
                for row in source.execute(sa.select(table)).mappings():
                    copy.execute(sa.insert(table), dict(row))
    return database_url


def test_today_s_formats_have_fixtures():
    assert FORMATS / str(max(chunks.FORMAT, model_format.FORMAT)) in FOLDERS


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
