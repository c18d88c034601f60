"""Clients that stall are cut off, and neither slow clients nor busy servers are."""

import asyncio
import json
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Thread

import psutil
import pytest
import uvicorn

from meanmap.app.api.connections import TimeoutProtocol
from tests.support.api import CSV, MODEL, ok
from tests.support.processes import client_of, eventually, free_port, serving

TIMEOUT = 2
PUT = f"PUT {MODEL}/bags/a HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\n".encode()
GET = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"

pytestmark = pytest.mark.engines("sqlite")


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def read_until_closed(connection):
    """Raises TimeoutError if the server never closes it."""
    blocks = []
    with suppress(ConnectionError):
        while block := connection.recv(2**20):
            blocks.append(block)
    return b"".join(blocks)


def test_stalled_connections_are_closed_and_slow_ones_are_served(
    database_url, tmp_path, monkeypatch
):
    def stall(*pieces):
        with connect(port) as connection:
            for piece in pieces:
                connection.sendall(piece)
                time.sleep(0.3)
            read_until_closed(connection)

    def dribble_a_header():
        with pytest.raises(ConnectionError):
            stall(PUT, *[b"X-More: 1\r\n"] * 100)

    def stall_in_a_large_body():
        with connect(port) as connection:
            connection.sendall(PUT + b"Content-Length: 9000000\r\n\r\n" + b"1\n" * 2_000_000)
            eventually(spooled)
            read_until_closed(connection)
            eventually(lambda: not spooled())

    def spooled():
        folders = (tmp_path / "tmp").glob("meanmap-metrics-*")
        ours, metrics = str(tmp_path / "tmp"), tuple(map(str, folders))
        descriptors = Path(f"/proc/{server.process.pid}/fd").iterdir()
        paths = [os.path.realpath(descriptor) for descriptor in descriptors]
        return [path for path in paths if path.startswith(ours) and not path.startswith(metrics)]

    def upload_slowly():
        lines = (time.sleep(0.25) or b"1,x\n" if n else b"links,sender\n" for n in range(21))
        assert ok(api.http.put(f"{MODEL}/bags/b", content=lines, headers=CSV))["row_count"] == 20

    def wait_for_a_fit():
        assert api.version(1, wait=2.5 * TIMEOUT)["status"] == "queued"

    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    with serving(database_url, "--no-worker", http_timeout=TIMEOUT) as (api, server):
        api.upload(5)
        api.request_fit()
        port = api.http.base_url.port
        clients = [
            stall,
            partial(stall, PUT),
            partial(stall, GET, PUT),
            partial(stall, GET + PUT),
            partial(stall, GET, b"\r\n"),
            partial(stall, PUT + b"Content-Length: 9\r\n\r\n"),
            partial(stall, PUT + b"Content-Length: 9\r\nExpect: 100-continue\r\n\r\n"),
            partial(stall, PUT + b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n"),
            partial(stall, PUT + b"Content-Length: 9\r\nContent-Encoding: br\r\n\r\n", b"refused"),
            dribble_a_header,
            stall_in_a_large_body,
            upload_slowly,
            wait_for_a_fit,
        ]
        with ThreadPoolExecutor(len(clients)) as pool:
            list(pool.map(lambda client: client(), clients))
        assert [bag["name"] for bag in api.bags()] == ["trap", "inbox", "b"]
        assert '"level":"ERROR"' not in server.log.read_text()


async def sluggish(scope, receive, send):
    """Reads the body late, and answers with as many bytes as it had."""
    if scope["path"] == "/blocking":
        time.sleep(1.5 * TIMEOUT)
    elif scope["path"] == "/late":
        await asyncio.sleep(1.5 * TIMEOUT)
    size, more = 0, True
    while more:
        message = await receive()
        size, more = size + len(message["body"]), message["more_body"]
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": bytes(size)})


@contextmanager
def sluggish_server():
    port, protocol = free_port(), partial(TimeoutProtocol, TIMEOUT)
    options = {"http": protocol, "ws": "none", "lifespan": "off", "log_config": None}
    server = uvicorn.Server(uvicorn.Config(sluggish, port=port, **options))
    (thread := Thread(target=server.run)).start()
    try:
        eventually(lambda: server.started)
        yield port, server
    finally:
        server.should_exit = server.force_exit = True
        thread.join()


def test_a_server_that_is_slow_to_read_does_not_blame_the_client():
    def post(path):
        with client_of(port) as client:
            assert len(client.post(path, content=bytes(2**24)).content) == 2**24

    def await_permission():
        with connect(port) as connection:
            head = b"POST /late HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n"
            connection.sendall(head)
            assert b"100 Continue" in connection.recv(100)

    with sluggish_server() as (port, _), ThreadPoolExecutor() as pool:
        for client in [pool.submit(post, "/late"), pool.submit(await_permission)]:
            client.result()
        post("/blocking")


def test_a_client_that_never_takes_its_reply_is_cut_off():
    with sluggish_server() as (port, server), connect(port) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % 2**26 + bytes(2**26))
        eventually(lambda: not server.server_state.connections, seconds=30)
        assert 0 < len(read_until_closed(connection)) < 2**26


def test_a_process_that_is_silent_for_a_while_is_not_killed(database_url):
    """To its supervisor, a suspended process is like one whose GIL a library holds."""

    def answering():
        lines = map(json.loads, server.log.read_text().splitlines())
        found = (re.match(r"Started server process \[(\d+)", line["message"]) for line in lines)
        return [psutil.Process(int(match[1])) for match in found if match]

    with serving(database_url, "--no-worker", "--processes", 2) as (api, server):
        eventually(lambda: len(answering()) == 2)
        processes = answering()
        for process in processes:
            process.suspend()
        with ThreadPoolExecutor() as pool, client_of(api.http.base_url.port) as client:
            reply = pool.submit(client.get, "/models")
            time.sleep(7)  # uvicorn's own patience is 5 seconds
            for process in processes:
                process.resume()
            ok(reply.result())
        assert answering() == processes
