import asyncio
import gzip
import io
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from threading import Thread

import numpy as np
import pandas as pd
import polars as pl
import pytest

from meanmap import AsyncClient, Client, ServiceError
from meanmap.app.client import routes
from tests.support.data import as_csv, mail_rows
from tests.support.files import parquet, workbook
from tests.support.mail import HAM, SPAM, as_mbox
from tests.support.processes import free_port

ROWS = mail_rows(4, 0.5)

pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture
def client(api):
    with Client(str(api.http.base_url)) as client:
        yield client


def test_importing_it_and_asking_for_help_load_no_numerics():
    code = "import sys, meanmap.app.cli.main; from meanmap import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "httpx" in loaded
    assert not {"numpy", "fastapi", "polars", "sqlalchemy"} & set(loaded)


def test_rows_in_every_form_give_one_answer(fitted, client, tmp_path):
    (tmp_path / "a.CSV.gz").write_bytes(gzip.compress(as_csv(ROWS).encode()))
    expected = client.predict("spam", ROWS)
    for rows in (pl.DataFrame(ROWS), pd.DataFrame(ROWS), tmp_path / "a.CSV.gz", iter(ROWS)):
        assert client.predict("spam", rows) == expected
    (tmp_path / "a.csv").write_text(as_csv(ROWS))
    for mode in ("r", "rb"):
        with (tmp_path / "a.csv").open(mode) as file:
            assert client.predict("spam", file) == expected
    gappy = pd.DataFrame({"links": pd.array([None], "Int64"), "sender": [np.nan]})
    assert client.predict("spam", gappy) == client.predict(
        "spam", [{"links": None, "sender": None}]
    )
    assert client.preview(np.eye(2, dtype=np.float32))["columns"] == {"0": "number", "1": "number"}
    assert client.predict_csv("spam", ROWS, prior={"spam": 0}, rest="ham").count("ham,1.0,0.0") == 4


def test_open_files_are_known_by_their_start_and_mail_may_have_several_paths(client, tmp_path):
    (tmp_path / "a").write_bytes(SPAM)
    (tmp_path / "b").write_bytes(as_mbox([SPAM, HAM]))
    sent = [io.BytesIO(SPAM), io.BytesIO(as_mbox([SPAM, HAM])), [tmp_path / "a", tmp_path / "b"]]
    assert [client.preview(rows)["row_count"] for rows in sent] == [1, 2, 3]
    tables = [
        b"dc:title,x\n1,2",
        b"From date,To date\n1,2",
        b'{\n"rows": [[1]]}',
        parquet(ROWS),
        workbook(a=[["x"], [1]]),
    ]
    assert {client.preview(io.BytesIO(data))["row_kind"] for data in tables} == {"table"}


def test_every_route(client, work, monkeypatch):
    monkeypatch.setattr(routes, "PAGE", 2)
    sent, stages = [], []
    client.upload(
        "m", "a/1?", mail_rows(50, 1), {"spam": 1}, progress=lambda *now: sent.append(now)
    )
    assert sent[-1][0] == sent[-1][1] > 0
    assert client.append("m", "a/1?", ROWS[:1])["row_count"] == 51
    client.upload_bags(
        "m", [{"name": "b", "proportions": {"ham": 1}, "rows": pl.DataFrame(mail_rows(50, 0))}]
    )
    shares = [{"bag": bag, "spam": 0.4} for bag in "cd"]
    rows = [{"bag": "c", **row} for row in ROWS]
    assert client.upload_tables("m", rows, shares, rest="ham", unmatched="skip")["skipped"] == ["d"]
    assert client.set_proportions("m", "c", {True: 1})["proportions"] == {"True": 1}
    client.set_proportions("m", "c", {"spam": 1, "ham": 1}, unit="count")
    assert [bag["name"] for bag in client.bags("m")] == ["a/1?", "b", "c"]
    assert client.bag("m", "c")["proportions"] == {"spam": 0.5, "ham": 0.5}

    for _ in range(2):
        client.fit("m", wait=False, kernel="linear", regularization=np.float64(1))
    assert client.cancel("m", 2)["status"] == "cancelled"
    with pytest.raises(ServiceError, match="still queued"):
        client.wait("m", 1, timeout=0.1)
    work()
    assert client.wait("m", 1, progress=lambda *now: stages.append(now))["active"]
    assert stages == [(1, "done")]
    with pytest.raises(ServiceError, match="cancelled"):
        client.wait("m", 2)

    assert client.import_version("m", client.export_version("m", 1))["version"] == 3
    assert client.activate("m", 1) == client.version("m", 1)
    client.delete_version("m", 3)
    assert (client.prune("m", keep=0), len(client.versions("m", bag="c"))) == ([2], 1)
    assert client.proportions("m", ROWS, confidence=0.5)["confidence"] == 0.5
    assert (client.health(), "meanmap_workers 0" in client.metrics()) == ({"status": "ok"}, True)
    client.delete_bag("m", "c")
    assert client.models() == [client.model("m")]
    client.delete_model("m")
    assert client.models() == []


def test_the_async_client_does_the_same(fitted, client):
    async def ask():
        async with AsyncClient(str(fitted.http.base_url)) as awaiting:
            await awaiting.upload_tables("m", [{"bag": 1, "x": 1}], [{"bag": 1, "a": 1}])
            with pytest.raises(ServiceError, match="no model 'absent'"):
                await awaiting.model("absent")
            return await asyncio.gather(awaiting.predict("spam", ROWS), awaiting.bags("m"))

    assert asyncio.run(ask()) == [client.predict("spam", ROWS), client.bags("m")]


def test_errors_carry_a_code(api, client):
    api.upload(5)
    for call, status, code in [
        (lambda: client.upload("spam", "a", ROWS, {"spam": 0.5}), 422, "invalid_proportions"),
        (lambda: client.upload("m", "a", [[np.inf]]), 422, "not_a_number"),
        (lambda: client.delete_bag("spam", ".."), None, "invalid_request"),
        (lambda: client.delete_model("spam/bags/trap"), None, "invalid_request"),
        (lambda: client.predict("spam", ROWS[0]), None, "invalid_rows"),
        (lambda: client.upload_bags("m", [{"name": "a", "rows": "a.csv"}]), None, "invalid_rows"),
    ]:
        with pytest.raises(ServiceError) as raised:
            call()
        assert (raised.value.status, raised.value.code) == (status, code)
    assert len(api.bags()) == 2
    with (
        Client(f"127.0.0.1:{free_port()}", retries=0) as lost,
        pytest.raises(ServiceError, match="Cannot reach"),
    ):
        lost.models()


@contextmanager
def losing_the_first_reply(port):
    """A proxy whose first connection breaks just as the server answers."""

    def pump(source, sink, loses):
        with suppress(OSError):
            while (block := source.recv(2**16)) and not loses:
                sink.sendall(block)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def serve():
        for loses in (True, False):
            with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
                (sending := Thread(target=pump, args=(near, far, False))).start()
                pump(far, near, loses)
                sending.join()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        (proxy := Thread(target=serve)).start()
        with Client(f"127.0.0.1:{listener.getsockname()[1]}") as client:
            yield client
        proxy.join()


def test_a_retry_does_nothing_twice(api, client):
    api.upload(5)
    for call in (
        lambda client: client.append("spam", "trap", ROWS),
        lambda client: client.fit("spam", wait=False),
        lambda client: client.delete_bag("spam", "inbox"),
    ):
        with losing_the_first_reply(api.http.base_url.port) as unlucky:
            call(unlucky)
    assert ([bag["row_count"] for bag in api.bags()], len(client.versions("spam"))) == ([9], 1)


def test_ranges_roles_feedback_and_evaluation_when_awaited(fitted):
    async def calls():
        async with AsyncClient(str(fitted.http.base_url)) as client:
            for ends in ((0.1, 0.3), np.array([0.1, 0.3]), ["10%", "30%"], "0.1..0.3"):
                bag = await client.upload("spam", "more", ROWS, {"spam": ends}, rest="ham")
                assert bag["proportions"] == {"spam": [0.1, 0.3], "ham": [0.7, 0.9]}
            frame = pd.DataFrame(ROWS).assign(y=["spam", "spam", "ham", "ham"])
            await client.upload_labelled("spam", "mine", frame, "y")
            assert (await client.set_role("spam", "mine/ham", "check"))["role"] == "check"
            assert (await client.feedback("spam", ROWS, "ham"))["added"] == 4
            assert (await client.forget("spam", pl.DataFrame(ROWS[:1])))["forgotten"] == 1
            by_label = await client.evaluate("spam", {"spam": ROWS[:2], "ham": ROWS[2:]})
            assert by_label == await client.evaluate("spam", frame, label_column="y")
            return await client.prune_bags("spam", "mine/*", "0s")

    assert asyncio.run(calls())["deleted_bags"] == ["mine/ham", "mine/spam"]


def test_an_aggregate_may_be_a_cross_tabulation_of_pandas(client):
    client.upload("ads", "rows", ROWS)
    table = pd.crosstab(pd.DataFrame(ROWS)["sender"], np.array([True, True, False, False]))
    stored = client.upload_aggregate("ads", "a/b?", table, "sender", labels=[True, False], noise=2)
    assert (stored.pop("notes"), stored["labels"], stored["noise"]) == ([], ["True", "False"], 2)
    assert client.aggregates("ads") == [client.aggregate("ads", "a/b?")] == [stored]
    version = client.fit("ads", wait=False)
    assert client.versions("ads", aggregate="a/b?") == [version]
    client.delete_aggregate("ads", "a/b?")
    assert client.aggregates("ads") == []
