"""No stored value grows so long that the database cannot return it."""

import json

import pytest
import sqlalchemy as sa

from meanmap.app import media_types
from meanmap.app.store import blobs, chunks
from meanmap.app.store.tables import Chunk, ChunkOverflow, Version, VersionOverflow
from tests.support.api import MODEL, QUICK, ok
from tests.support.data import as_csv, mail_rows
from tests.support.files import parquet
from tests.support.stored import read_by_fit

WIDE = [{"text": f"{n} " + "w" * 2**20, "n": n} for n in range(40)]  # just over what a chunk holds


def chunk_lengths(database):
    with database.reading() as session:
        found = session.scalars(sa.select(Chunk.data).order_by(Chunk.id))
        return [len(chunks.unpack(data)) for data in found]


@pytest.mark.engines("sqlite")
def test_every_upload_route_cuts_chunks_by_bytes(api, database):
    def cut_by(method, path, **request):
        before = len(chunk_lengths(database))
        ok(api.http.request(method, path, **request))
        lengths = chunk_lengths(database)[before:]
        assert sum(lengths) == 40
        assert max(lengths) <= 32, (path, request.get("headers"))

    def typed(body, media_type):
        return {"content": body, "headers": {"Content-Type": media_type}}

    forms = {
        media_types.JSON: json.dumps({"rows": WIDE}),
        media_types.JSON_LINES: "\n".join(map(json.dumps, WIDE)),
        media_types.CSV: as_csv(WIDE),
        media_types.PARQUET: parquet(WIDE),
    }
    for number, (media_type, body) in enumerate(forms.items()):
        cut_by("PUT", f"{MODEL}/bags/{number}", **typed(body, media_type))
    cut_by("POST", f"{MODEL}/bags/0", **typed(forms[media_types.PARQUET], media_types.PARQUET))

    many = {"bags": [{"name": str(n), "rows": [row]} for n, row in enumerate(WIDE)]}
    cut_by("POST", "/models/many/bags", **typed(json.dumps(many), media_types.JSON))
    files = {
        "rows": ("a.csv", as_csv([{"bag": "a", **row} for row in WIDE]), media_types.CSV),
        "proportions": ("b.csv", "bag,yes,no\na,0.5,0.5\n", media_types.CSV),
    }
    cut_by("POST", "/models/two/bags", files=files, data={"bag_column": "bag"})
    letter = b"From a@b.example Mon Jan  5 10:00:00 2026\nSubject: a\n\n" + b"w" * 2**20 + b"\n\n"
    cut_by("PUT", "/models/mail/bags/a", **typed(letter * 40, media_types.MAILBOX))


def test_long_values_are_stored_in_pieces_read_whole_and_erased_whole(
    api, database, work, monkeypatch
):
    def longest(column):
        with database.reading() as session:
            return session.scalar(sa.select(sa.func.max(sa.func.length(column))))

    monkeypatch.setattr(blobs, "MAX_VALUE_BYTES", 300)
    sent = {"trap": mail_rows(200, 1), "inbox": mail_rows(200, 0), "other": mail_rows(900, 0)}
    bags = [
        {"name": name, "rows": table, "proportions": {"spam" if name == "trap" else "ham": 1}}
        for name, table in sent.items()
    ]
    ok(api.http.post(f"{MODEL}/bags", json={"bags": bags}))
    ok(api.http.delete(f"{MODEL}/bags/other"))  # which rewrites the chunk that they share
    api.request_fit(**QUICK)
    links = [row["links"] for row in sent["trap"] + sent["inbox"]]
    assert read_by_fit(database, 1)[0]["links"] == links

    work()
    exported = api.http.get(f"{MODEL}/versions/1/export").content
    ok(api.http.post(f"{MODEL}/import", content=exported))
    first, second = (ok(api.predict(sent["trap"], version=n))["predictions"] for n in (1, 2))
    assert first == second
    columns = (Chunk.data, ChunkOverflow.data, Version.model_file, VersionOverflow.data)
    assert list(map(longest, columns)) == [300] * 4
    ok(api.http.delete(MODEL))
    assert list(map(longest, columns)) == [None] * 4
