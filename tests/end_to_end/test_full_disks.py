"""Disks that are really full."""

import base64
import gzip
import random
import shutil
from contextlib import contextmanager

import pytest

from tests.support import postgres
from tests.support.api import CSV, MODEL, assert_problem, ok
from tests.support.data import as_csv
from tests.support.disks import filled, small_disk
from tests.support.processes import serving


def noise(megabytes):
    """A table that does not compress."""
    texts = (base64.b64encode(random.randbytes(1000)).decode() for _ in range(1000 * megabytes))
    return as_csv([{"text": text} for text in texts]).encode()


@pytest.mark.engines("sqlite")
def test_with_a_full_tmpdir_the_api_lives_and_names_the_disk(database_url, monkeypatch):
    table = noise(3)
    with small_disk(32) as disk:
        monkeypatch.setenv("TMPDIR", str(disk))
        with serving(database_url, "--no-worker") as (api, _):
            with filled(disk):
                # Each is a new series of the metrics, which are files in TMPDIR.
                for path in (
                    "/health/live",
                    "/models",
                    MODEL,
                    f"{MODEL}/bags",
                    f"{MODEL}/versions",
                ):
                    for method in ("GET", "PATCH", "DELETE", "PUT"):
                        assert api.http.request(method, path).status_code < 500
                for body in (
                    table,
                    gzip.compress(b"text" + b"\nx" * 2**21),
                ):
                    refused = api.http.put(f"{MODEL}/bags/a", content=body, headers=CSV)
                    assert_problem(refused, 507, "temp_disk_full", "TMPDIR")
                api.put_bag("small", [{"text": "a"}])
                assert 'route="/health/ready"' in api.http.get("/metrics").text
            ok(api.http.put(f"{MODEL}/bags/a", content=table, headers=CSV))
            ok(api.http.get("/models"))
            assert 'method="GET",route="/models",status="200"' in api.http.get("/metrics").text


@contextmanager
def database_on(disk, engine_name, request):
    if engine_name == "sqlite":
        yield f"sqlite:///{shutil.copy(request.getfixturevalue('migrated_file'), disk)}"
        return
    cluster = request.getfixturevalue("cluster")
    (place := disk / "postgres").mkdir()
    if cluster.user:
        shutil.chown(place, cluster.user)
    postgres.execute(cluster.url("postgres"), f"CREATE TABLESPACE small LOCATION '{place}'")
    try:
        yield cluster.create("cramped", "migrated", "TABLESPACE small")
    finally:
        drop = "DROP DATABASE IF EXISTS cramped WITH (FORCE)", "DROP TABLESPACE small"
        postgres.execute(cluster.url("postgres"), *drop)


def test_a_full_database_disk_is_named_and_loses_nothing(engine_name, request):
    table = noise(1)
    with (
        small_disk(32) as disk,
        database_on(disk, engine_name, request) as url,
        serving(url, "--no-worker") as (api, _),
    ):
        api.put_bag("a", [{"text": "kept"}])
        with filled(disk):
            refused = api.http.put(f"{MODEL}/bags/a", content=table, headers=CSV)
            assert_problem(refused, 503, "database_disk_full", "disk is full")
            assert [bag["row_count"] for bag in api.bags()] == [1]
        assert ok(api.http.put(f"{MODEL}/bags/a", content=table, headers=CSV))["row_count"] == 1000
