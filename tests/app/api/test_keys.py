"""Stored keys on one process. tests/end_to_end/test_replicas.py takes them through every route."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from meanmap.app.api.access import is_loopback
from meanmap.app.errors import Conflict
from meanmap.app.services import keys
from meanmap.app.services.backend import Backend
from meanmap.app.settings import TOP_ROUTES, Settings, read_settings
from meanmap.app.startup import StartupError
from meanmap.app.store.database import OUTAGES, Database
from meanmap.app.store.tables import StoredKey
from tests.support.api import MODEL, QUICK, assert_problem, ok
from tests.support.processes import free_port, run


def make(api, name, role="admin", **fields):
    return api.http.post("/keys", json={"name": name, "role": role, **fields})


def use(api, key):
    api.http.headers["Authorization"] = f"Bearer {key}"


def test_the_first_key_closes_the_service_and_nobody_is_locked_out(api, database):
    for fields in ({"role": "predict"}, {"models": ["mail-*"]}):
        assert_problem(make(api, "first", **fields), 409, "no_admin_key")
    assert ok(api.http.get("/keys"))["items"] == []

    first = ok(make(api, "first"))
    assert_problem(api.http.get("/models"), 401, "missing_key")
    use(api, secret := first.pop("key"))
    assert ok(api.http.get("/keys"))["items"] == [first]
    with database.reading() as session:
        stored = session.execute(sa.select(StoredKey.__table__)).one()
    assert secret[-20:] not in f"{stored} {stored.digest.hex()}"
    assert_problem(make(api, "first"), 409, "key_exists")
    assert_problem(api.http.delete("/keys/first"), 409, "no_admin_key")

    use(api, ok(make(api, "second"))["key"])
    ok(api.http.delete("/keys/first"))
    assert_problem(api.http.delete("/keys/first"), 404, "key_not_found")
    assert ok(make(api, "first", "metrics"))["key"] != secret
    use(api, secret)
    assert_problem(api.http.get("/models"), 401, "invalid_key")


def test_a_service_that_has_had_a_key_never_opens_again(database, database_url):
    backend = Backend.of(Settings(database_url=database_url, admin_keys="boss"), database)
    keys.create(backend, "only", "predict", ["*"])
    keys.revoke(backend, "only")
    restarted = Backend.of(Settings(database_url=database_url), database)
    with restarted.keys.kept_fresh():
        assert restarted.keys.is_key_needed


def test_a_process_does_not_start_without_having_read_the_keys():
    url = f"postgresql://test@127.0.0.1:{free_port()}/down"
    with pytest.raises(OUTAGES):
        Backend.of(Settings(database_url=url), Database(url)).keys.kept_fresh()


@pytest.mark.engines("sqlite")
def test_stored_keys_allow_a_host_beyond_loopback(database, settings):
    keys.create(Backend.of(settings, database), "boss", "admin", ["*"])
    # The check does not know this spelling of loopback, and the start then stops at the port.
    host = "127.1"
    assert not is_loopback(host)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = "--host", host, "--port", str(taken.getsockname()[1])
        assert "Cannot listen" in run(settings.database_url, "serve", *address).stderr


def test_two_admin_keys_cannot_revoke_each_other(database, settings):
    backend = Backend.of(settings, database)
    keys.create(backend, "a", "admin", ["*"])
    with ThreadPoolExecutor(2) as pool:
        left = "a"
        for name in "bcdefgh":
            keys.create(backend, name, "admin", ["*"])
            tries = {one: pool.submit(keys.revoke, backend, one) for one in (left, name)}
            [left] = [one for one, done in tries.items() if isinstance(done.exception(), Conflict)]


@pytest.mark.engines("sqlite")
@pytest.mark.settings(admin_keys="boss")
def test_what_a_key_may_be_and_how_a_limited_one_may_not_get_round_it(api):
    use(api, "boss")
    for fields in (
        {"name": "env:admin:1"},
        {"name": "a\n"},
        {"role": "root"},
        {"models": []},
        {"models": "mail"},
        {"models": ["[a-z]"]},
        {"model": ["mail"]},
    ):
        assert_problem(make(api, **{"name": "a", **fields}), 422, "invalid_request")

    api.upload(5)
    use(api, ok(make(api, "limited", models=["mail.*", "spa"]))["key"])
    for path in ("/keys?model=spa", "/keys%0A", "/predict%0A?model=spam", "//models/spam"):
        assert_problem(api.http.post(f"{api.http.base_url}{path}"), 403, "admin_key_needed")
    for path in (
        "/feedback?model=spa&model=spam&label=spam",
        "/predict?model=spam&model=spa",
        "/predict?%6Dodel=spam",
        "/models/spa%6D/fit",
        "/models/mail-1/fit",
    ):
        assert_problem(api.http.post(path), 403, "model_not_allowed")


@pytest.mark.engines("sqlite")
@pytest.mark.settings(admin_keys="boss-1, boss-2", log_level="WARNING")
def test_the_log_has_each_new_key_and_how_each_fit_ended(api, work, caplog):
    def logged(message):
        return [record.fields for record in caplog.records if record.message == message]

    use(api, "boss-2")
    ok(make(api, "clerk", "predict", models=["spam"]))
    assert logged("Key made") == [{"name": "clerk", "role": "predict", "models": ["spam"]}]
    api.upload(20)
    ok(api.http.post(f"{MODEL}/versions/{api.request_fit()}/cancel"))
    api.request_fit(**QUICK)
    work()
    ok(api.http.post(f"{MODEL}/import", content=api.http.get(f"{MODEL}/versions/2/export").content))
    api.request_fit()
    ok(api.http.delete(f"{MODEL}/bags/trap"))
    assert [tuple(fields.values()) for fields in logged("Fit ended")] == [
        ("spam", 1, "cancelled", None, False),
        ("spam", 2, "ready", None, True),
        ("spam", 4, "cancelled", "bag_deleted", False),
    ]


@pytest.mark.engines("sqlite")
def test_a_prefix_is_a_plain_path_that_begins_as_no_route_does(api, monkeypatch):
    paths = [*ok(api.http.get("/openapi.json"))["paths"], "/console", "/docs", "/openapi.json"]
    assert {path.split("/")[1] for path in paths} == TOP_ROUTES
    monkeypatch.setenv("MEANMAP_DATABASE_URL", "sqlite:///unused.db")
    for given, taken in (("ml/meanmap/", "/ml/meanmap"), ("/", ""), ("/v1.2", "/v1.2")):
        monkeypatch.setenv("MEANMAP_ROOT_PATH", given)
        assert read_settings().root_path == taken
    for given in ("/models", "/v2/a", "https://a.example/b", '/a"', "/a/../b", "/a b"):
        monkeypatch.setenv("MEANMAP_ROOT_PATH", given)
        with pytest.raises(StartupError, match="MEANMAP_ROOT_PATH"):
            read_settings()
