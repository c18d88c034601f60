"""The service behind nginx, and in front of PgBouncer."""

import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.support.api import CSV, MODEL, QUICK, Api, assert_problem, ok
from tests.support.data import as_csv, mail_rows
from tests.support.processes import client_of, free_port, run, serving, started
from tests.support.programs import required
from tests.support.proxies import nginx, pgbouncer

EXAMPLE = Path(__file__).parents[2] / "examples/nginx.conf"


@contextmanager
def through_the_example(api, folder):
    command = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    openssl = [required("openssl"), *command.split(), *files.split()]
    subprocess.run(openssl, cwd=folder, check=True, capture_output=True)
    port, example = free_port(), EXAMPLE.read_text()
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8000;": f"127.0.0.1:{api.http.base_url.port};",
        "/etc/ssl/meanmap": str(folder),
    }.items():
        assert theirs in example
        example = example.replace(theirs, ours)
    trust = ssl.create_default_context(cafile=folder / "certificate.pem")
    url = f"https://127.0.0.1:{port}"
    with (
        nginx(example, port),
        httpx.Client(base_url=url, verify=trust, timeout=120, trust_env=False) as client,
    ):
        yield Api(client)


@pytest.mark.engines("sqlite")
def test_with_no_keys_nothing_is_served_through_nginx(database_url, tmp_path):
    with serving(database_url, "--no-worker") as (api, _):
        api.upload(5)
        port, upstream = free_port(), f"http://127.0.0.1:{api.http.base_url.port}"
        bare = f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {upstream}; }} }}"
        with (
            nginx(bare, port),
            client_of(port) as through_bare,
            through_the_example(api, tmp_path) as example,
        ):
            for stranger in (through_bare, example.http):
                for headers in ({}, {"Host": "localhost", "Connection": "keep-alive"}):
                    for method in ("GET", "DELETE"):
                        refused = stranger.request(method, MODEL, headers=headers)
                        assert_problem(refused, 403, "forwarded_request", "MEANMAP_ADMIN_KEYS")
                ok(stranger.get("/health/live"))
        assert len(api.bags()) == 2


@pytest.mark.engines("sqlite")
def test_with_keys_the_nginx_example_passes_on_large_uploads_and_the_console(
    database_url, tmp_path
):
    with (
        serving(database_url, "--no-worker", admin_keys="boss") as (direct, _),
        through_the_example(direct, tmp_path) as api,
    ):
        assert_problem(api.http.get("/models"), 401, "missing_key")
        assert "<html" in api.http.get("/").text
        api.http.headers.update({"Authorization": "Bearer boss", "Origin": str(api.http.base_url)})
        table = as_csv(mail_rows(10, 1) * 12_000).encode()
        assert len(table) > 2**20  # nginx's default limit
        for body in (table, iter([table])):  # with a length, and chunked
            stored = ok(api.http.put(f"{MODEL}/bags/trap", content=body, headers=CSV))
            assert stored["row_count"] == 120_000


@pytest.mark.engines("postgres")
def test_migrate_serve_and_fit_through_pgbouncer_in_transaction_mode(cluster, empty_url):
    with pgbouncer(cluster) as port, ThreadPoolExecutor(4) as pool:
        url = empty_url.replace(f":{cluster.port}/", f":{port}/")
        with psycopg.connect(url) as one, psycopg.connect(url) as other:
            for connection in (one, other):  # so that there are sessions to mix up from the start
                connection.execute("SELECT 1")
        for result in pool.map(lambda _: run(url, "migrate"), range(2)):
            assert result.returncode == 0, result.stderr

        with started(url, "worker") as worker, serving(url, "--no-worker") as (api, server):
            list(pool.map(lambda _: (api.upload(20), api.model()), range(12)))
            for _ in range(2):
                assert api.version(api.request_fit(**QUICK), wait=90)["status"] == "ready"
            assert ok(api.predict(mail_rows(1, 1)))["version"] == 2
            for log in (worker.log.read_text(), server.log.read_text()):
                assert all('"level":"INFO"' in line for line in log.splitlines())
