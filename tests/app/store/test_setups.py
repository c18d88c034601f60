"""Databases as people have them: shared, restricted, oddly encoded or oddly addressed."""

import gzip
import re
import uuid
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from meanmap.app import launch
from meanmap.app.startup import StartupError
from meanmap.app.store import schema, urls
from meanmap.app.store.database import Database
from tests.support import postgres
from tests.support.api import QUICK, assert_problem, ok
from tests.support.processes import eventually, free_port, run, serving, started

ROOT = Path(__file__).parents[3]
ALEMBIC_VERSION = "CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"

on_postgres = pytest.mark.engines("postgres")


@pytest.fixture
def migrate(monkeypatch):
    """`meanmap migrate`, in this process."""

    def migrate(url):
        monkeypatch.setenv("MEANMAP_DATABASE_URL", url)
        launch.migrate()

    return migrate


def execute(url, *statements):
    """Returns the first column of the last one's rows."""
    with closing(Database(url)) as database, database.engine.begin() as connection:
        results = [connection.exec_driver_sql(statement) for statement in statements]
        return results[-1].scalars().all() if results[-1].returns_rows else None


def require_current(url):
    with closing(Database(url)) as database:
        schema.require_current(database)


@pytest.mark.parametrize("revision", ["ae1027a6acf", "0001"])
def test_another_application_keeps_its_alembic_version(empty_url, migrate, revision):
    execute(empty_url, ALEMBIC_VERSION, f"INSERT INTO alembic_version VALUES ('{revision}')")
    with pytest.raises(StartupError, match="migrate"):
        require_current(empty_url)
    migrate(empty_url)
    require_current(empty_url)
    assert execute(empty_url, "SELECT count(*) FROM models") == [0]
    assert execute(empty_url, "SELECT * FROM alembic_version") == [revision]


def test_another_application_s_tables_are_named_and_nothing_is_changed(empty_url, migrate):
    theirs = ["alembic_version", "chunks", "models"]
    creations = (f"CREATE TABLE {name} (id INTEGER)" for name in theirs[1:])
    execute(empty_url, ALEMBIC_VERSION, "INSERT INTO alembic_version VALUES ('0001')", *creations)
    with pytest.raises(StartupError, match=r"'chunks'.*'models'.*database of its own"):
        migrate(empty_url)
    with closing(Database(empty_url)) as database:
        inspector = sa.inspect(database.engine)
        assert sorted(inspector.get_table_names()) == theirs
        assert "dbos" not in inspector.get_schema_names()


@on_postgres
def test_a_schema_of_our_own_avoids_another_application_s_tables(empty_url, migrate):
    execute(empty_url, "CREATE TABLE models (id INTEGER)", "CREATE SCHEMA meanmap")
    migrate(f"{empty_url}?options=-csearch_path%3Dmeanmap")
    assert execute(empty_url, "SELECT count(name) FROM meanmap.models") == [0]


def test_the_first_release_takes_a_database_that_was_migrated_for_newer(
    engine_name, request, tmp_path, migrate
):
    if engine_name == "sqlite":
        packed = (ROOT / "tests/formats/1/sqlite.db.gz").read_bytes()
        (tmp_path / "old.db").write_bytes(gzip.decompress(packed))
        url = f"sqlite:///{tmp_path}/old.db"
    else:
        dump = ROOT / "tests/formats/1-postgres/postgres.dump"
        url = request.getfixturevalue("cluster").restore(dump)
    with pytest.raises(StartupError, match="migrate"):
        require_current(url)
    migrate(url)
    assert execute(url, "SELECT * FROM alembic_version") == ["meanmap_alembic_version"]
    execute(url, "DROP TABLE alembic_version")  # as the docs allow
    migrate(url)
    require_current(url)


@on_postgres
@pytest.mark.parametrize("only", [None, "DATABASE", "SCHEMA"])
def test_a_role_that_may_not_create_is_told_what_to_grant(empty_url, migrate, only):
    role, name = f"role_{uuid.uuid4().hex}", empty_url.rpartition("/")[2]
    url = empty_url.replace("test@", f"{role}@")
    page = (ROOT / "docs/guides/deployment.md").read_text()
    grants = [
        grant.replace("DATABASE meanmap", f"DATABASE {name}").replace("TO meanmap", f"TO {role}")
        for grant in re.findall("^GRANT .*;", page, re.MULTILINE)
    ]
    some = (grant for grant in grants if f"ON {only}" in grant)
    revoke = "REVOKE CREATE ON SCHEMA public FROM PUBLIC"
    postgres.execute(empty_url, f"CREATE ROLE {role} LOGIN", revoke, *some)
    with pytest.raises(StartupError, match=r"lacks a privilege \(permission denied.*grant"):
        migrate(url)
    with pytest.raises(StartupError, match="migrate"):
        require_current(url)
    postgres.execute(empty_url, *grants)
    migrate(url)
    require_current(url)


def test_sql_ascii_a_list_of_hosts_and_prisma_s_options_all_work(cluster):
    name = cluster.create(options="ENCODING SQL_ASCII").rpartition("/")[2]
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{cluster.port}"  # the first is down
    url = f"postgres://test@{hosts}/{name}?pgbouncer=true&connection_limit=1"
    with serving(url) as (api, _):
        api.put_bag("Москва", [{"größe": n} for n in range(20)], {"да": 1})
        api.put_bag("東京", [{"größe": -n} for n in range(20)], {"нет": 1})
        assert [bag["name"] for bag in api.bags()] == ["Москва", "東京"]
        assert api.version(api.request_fit(**QUICK), wait=90)["status"] == "ready"
        assert ok(api.predict([{"größe": 15}]))["predictions"][0]["label"] == "да"


class TestLatin1:
    @pytest.fixture
    def database_url(self, cluster, migrate):
        migrate(url := cluster.create(options="ENCODING LATIN1"))
        return url

    def test_a_name_that_the_database_cannot_hold_is_refused(self, api):
        api.put_bag("Köln", [{"a": "東京"}])
        refused = api.http.put("/models/spam/bags/東京", json={"rows": [{"a": 1}]})
        assert_problem(refused, 422, "unsupported_character", "encoding")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgresql://u:a,b%40c@h:1/d", {"host": "h", "port": 1, "password": "a,b@c"}),
        ("postgresql://u:a,b/c@h/d", {"host": "h", "password": "a,b/c"}),
        ("postgresql://u:p@a:1,b:2/d", {"host": "a,b", "port": "1,2", "password": "p"}),
        ("postgresql://a,[::1]:2/d", {"host": "a,::1", "port": ",2"}),
        ("postgresql://a,b/d", {"host": "a,b", "target_session_attrs": "read-write"}),
        ("postgresql+psycopg2:///d?host=a:1&host=b:2", {"host": "a,b", "port": "1,2"}),
        ("postgresql:///d?host=/run/postgresql", {"host": "/run/postgresql"}),
        ("postgresql://h/d?connect_timeout=30", {"connect_timeout": "30", "keepalives_idle": "10"}),
    ],
)
def test_what_the_driver_is_given_for_a_url(text, expected):
    url = urls.parse(text)
    _, given = url.get_dialect()().create_connect_args(url)
    assert {name: given.get(name) for name in [*expected, "dbname"]} == {**expected, "dbname": "d"}


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://u:secret@127.0.0.1/a?schema=public", "no option `schema`"),
        ("postgresql://u:secret@127.0.0.1", "must be"),
        ("postgresql://u:secret@127.0.0.1:x/a", "must be"),
        ("postgresql://u:secret@127.0.0.1:x,127.0.0.1:y/a", "must be"),
        ("sqlite:///{}/notes.txt", "not a database"),
    ],
)
def test_a_url_that_cannot_work_gets_one_sentence(migrate, tmp_path, url, message):
    (tmp_path / "notes.txt").write_text("These are not the tables that you are looking for.")
    with pytest.raises(StartupError, match=message) as refusal:
        migrate(url.format(tmp_path))
    assert not re.search("secret|\n", str(refusal.value))


def test_a_worker_asks_for_migrate_when_only_dbos_s_tables_are_old(database_url, engine_name):
    prefix = "dbos." if engine_name == "postgres" else ""
    execute(database_url, f"UPDATE {prefix}dbos_migrations SET version = version - 1")
    result = run(database_url, "worker")
    assert result.returncode == 1
    assert result.stderr == "meanmap: The queue's schema is out of date. Run `meanmap migrate`.\n"


@on_postgres
def test_every_connection_of_a_worker_has_our_keepalives(database_url, cluster):
    def idle_seconds():
        """Until the next probe, for each of its sockets to Postgres, as Linux lists them."""
        sockets = worker.process.net_connections()
        ports = {found.laddr.port for found in sockets if found.raddr[1:] == (cluster.port,)}
        lines = map(str.split, Path("/proc/net/tcp").read_text().splitlines()[1:])
        timers = (line[5].split(":") for line in lines if int(line[1][-4:], 16) in ports)
        return [int(ticks, 16) / 100 for kind, ticks in timers if kind == "02"]

    with started(database_url, "worker") as worker:
        eventually(lambda: "waiting for fits" in worker.log.read_text())
        assert max(eventually(idle_seconds)) <= 75  # the system's default is two hours
