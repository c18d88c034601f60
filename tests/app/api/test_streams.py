"""Streamed predictions, in batches of a few rows."""

import asyncio
import csv
import io
import json

import polars as pl
import pytest

from meanmap import AsyncClient, Client, MeanMapClassifier, ServiceError
from tests.support.api import CSV, MODEL, QUICK, ok
from tests.support.data import mail_rows

ROWS = [
    {"id": f"r{at}", **row, "day": f"2024-03-{at % 28 + 1:02}"}
    for at, row in enumerate(mail_rows(120, 0.5))
]


@pytest.fixture(scope="module")
def client(shared_api, tmp_path_factory):
    rows = [{name: row[name] for name in ("links", "sender", "day")} for row in ROWS]
    stated = {0: {"spam": 1}, 1: {"ham": 1}}
    classifier = MeanMapClassifier(**QUICK).fit(rows, bags=[0] * 60 + [1] * 60, proportions=stated)
    classifier.save(path := tmp_path_factory.mktemp("streams") / "version")
    ok(shared_api.http.post(f"{MODEL}/import", content=path.read_bytes()))
    with Client(str(shared_api.http.base_url)) as client:
        yield client


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("meanmap.app.inputs.reading.BYTES_PER_PART", 2000)


def german(rows, **changes):
    """Semicolons, decimal commas and days first, under a title. The first row is on line 4."""
    lines = [
        f"{row['id']};{str(row['links']).replace('.', ',')};{row['sender']};"
        f"{row['day'][-2:]}/03/2024"
        for row in rows
    ]
    lines = [changes.get(row["id"], line) for row, line in zip(rows, lines, strict=True)]
    return "\n".join(["Bericht März", "", "id;links;sender;day", *lines, ""]).encode()


def streamed(client, rows, **options):
    summary = client.predict_into("spam", rows, file := io.BytesIO(), **options)
    return file.getvalue(), summary


def marked(client, rows, **options):
    content, summary = streamed(client, rows, keep_going=True, lines=True, **options)
    found = list(csv.DictReader(io.StringIO(content.decode(), newline="")))
    assert summary["row_count"] == len(found)
    assert summary["error_count"] == sum(bool(row["error"]) for row in found)
    assert all(bool(row["error"]) != bool(row["label"] or row["p_spam"]) for row in found)
    return found


def scores(rows):
    return [float(row["p_spam"]) for row in rows if not row["error"]]


def expected(client, rows):
    found = client.predict("spam", rows)["predictions"]
    return pytest.approx([row["probabilities"]["spam"] for row in found])


def test_batches_make_up_the_reply_of_one_request(client):
    # The last batches alone could not show the decimal mark or the order of dates.
    late = [
        {"id": f'"=a\r\n{at}"', "links": "1,234", "sender": "x", "day": "01"} for at in range(60)
    ]
    body = german(ROWS + late).decode().encode("utf-16")
    options = {"id_column": "id", "lines": True, "unfamiliar": True}
    seen = []
    content, summary = streamed(client, body, on_batch=lambda _, rows: seen.append(rows), **options)
    assert len(seen) > 5
    assert content.decode() == client.predict_csv("spam", body, **options)
    assert b'"\'=a\r\n59",242,' in content
    whole = client.predict("spam", body, **options)
    assert json.loads(streamed(client, body, form="json", **options)[0]) == whole
    assert summary["notes"] == whole["notes"]
    table = pl.read_parquet(streamed(client, body, form="parquet", **options)[0])
    assert table["p_spam"].to_list() == [
        row["probabilities"]["spam"] for row in whole["predictions"]
    ]
    assert table["id"][-1] == "=a\r\n59"


@pytest.mark.parametrize("options", [{"adapt": True}, {"proportions": {"spam": 0.1, "ham": 0.9}}])
def test_what_needs_all_the_rows_gets_them(client, options):
    content, _ = streamed(client, german(ROWS), **options)
    assert content.decode() == client.predict_csv("spam", german(ROWS), **options)
    with pytest.raises(ServiceError, match="need every row"):
        streamed(client, german(ROWS), keep_going=True, **options)


def test_explanations_have_no_limit(client, monkeypatch):
    whole = client.predict_csv("spam", ROWS, explain=True, lines=True)
    monkeypatch.setattr("meanmap.core.model.explanations.MAX_CELLS", 30)
    found = marked(client, [*ROWS, {**ROWS[0], "links": "many"}], explain=True)
    assert [row["line"] for row in found] == list(map(str, range(1, 122)))
    reasons = [row["explanation"] for row in csv.DictReader(whole.splitlines())]
    assert [row["explanation"] for row in found] == [*reasons, ""]


BAD = {
    "r30": ("r30;2,5;known;31/31/2024", "line 34 holds '31/31/2024'"),
    "r31": ("r31;many;known;20/03/2024", "line 35 holds 'many'"),
    "r32": ("r32;2,5;known", "(line 36) has 3 cells"),
    "r33": ("r33;1.2.3;known;20/03/2024", "line 37 holds '1.2.3'"),
    "r34": ("r34;2.5;known;20/03/2024", "Line 38 holds '2.5'"),
    "r35": ('r35;"2"5;known;20/03/2024', "Line 39 is not valid CSV"),
    "r119": ("r119;1;2;3;4;5", "(line 123) has 6 cells"),
}


def test_bad_rows_are_marked_and_change_no_other_answer(client):
    rows = [{**row, "links": 1234} if row["id"] == "r36" else row for row in ROWS]
    body = german(rows, r36="r36;1.234;unknown;09/03/2024", **{id: BAD[id][0] for id in BAD})
    found = marked(client, body, id_column="id")
    assert [(row["id"], int(row["line"])) for row in found] == [
        (f"r{n}", n + 4) for n in range(120)
    ]
    for row in found:
        assert BAD[row["id"]][1] in row["error"] if row["id"] in BAD else not row["error"]
    assert scores(found) == expected(client, [row for row in rows if row["id"] not in BAD])
    as_json = json.loads(streamed(client, body, keep_going=True, form="json")[0])["predictions"]
    assert as_json[31] == {"label": None, "probabilities": None, "error": found[31]["error"]}
    table = pl.read_parquet(streamed(client, body, keep_going=True, form="parquet")[0])
    assert table["p_spam"].drop_nulls().to_list() == scores(found)


def test_whole_batches_may_be_bad(client):
    ragged = {row["id"]: "a;b" for row in ROWS[:100]}
    found = marked(client, german(ROWS, **ragged), dates="dmy", decimal="comma")
    assert (len(found), scores(found)) == (120, expected(client, ROWS[100:]))


def test_a_column_of_two_conventions_is_not_guessed(client):
    changed = {row["id"]: f"{row['id']};2.5;known;20/03/2024" for row in ROWS[::3]}
    with pytest.raises(ServiceError, match="Set `decimal`"):
        marked(client, german(ROWS, **changed))
    assert len(scores(marked(client, german(ROWS, **changed), decimal="comma"))) == 80


def test_bad_json_lines_are_marked(client):
    lines = list(map(json.dumps, ROWS))
    lines[5:9] = ['{"links": 3}', '{"links": ', "[1, 2]", json.dumps({**ROWS[0], "links": {}})]
    found = marked(client, "\n".join(lines).encode())
    assert [row["error"][:6] for row in found[5:9]] == ["Line 6", "Line 7", "Line 8", "Line 9"]
    assert scores(found) == expected(client, ROWS[:5] + ROWS[9:])


def test_the_first_bad_row_stops_it_and_nothing_stays_written(client):
    body = german(ROWS, r90="r90;2,5;known;soon", r91="r91;many;known;20/03/2024", r92="a;b")
    with pytest.raises(ServiceError, match="line 94 holds 'soon'") as raised:
        client.predict_into("spam", body, file := io.BytesIO())
    assert (raised.value.code, raised.value.status, file.getvalue()) == ("not_a_date", 422, b"")


def test_one_version_answers_though_another_is_activated(client):
    saved = client.export_version("spam", 1)
    active = client.model("spam")["active_version"]
    content, summary = streamed(
        client, german(ROWS), form="json", on_batch=lambda *_: client.import_version("spam", saved)
    )
    assert json.loads(content)["version"] == summary["version"] == active
    assert client.model("spam")["active_version"] > active


def test_the_async_client_streams_too(client, shared_api):
    async def written():
        async with AsyncClient(str(shared_api.http.base_url)) as awaited:
            await awaited.predict_into("spam", german(ROWS), file := io.BytesIO())
        return file.getvalue()

    assert asyncio.run(written()) == streamed(client, german(ROWS))[0]


def test_keeping_going_needs_a_stream(client, shared_api):
    route = "/predict?model=spam&keep_going=true"
    assert "needs `stream`" in shared_api.http.post(route, content=german(ROWS), headers=CSV).text
