from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from meanmap.app.startup import StartupError
from meanmap.app.store import schema
from meanmap.app.store.database import Database
from meanmap.app.store.tables import Base
from tests.support.processes import run


def test_the_migrations_equal_the_schema(empty_url):
    with closing(Database(empty_url)) as database:
        schema.upgrade_tables(database)
        with database.engine.connect() as connection:
            options = {"compare_server_default": True, "version_table": schema.VERSION_TABLE}
            context = MigrationContext.configure(connection, opts=options)
            assert compare_metadata(context, Base.metadata) == []


def test_several_processes_may_migrate_at_once(empty_url):
    with closing(Database(empty_url)) as database:
        with ThreadPoolExecutor(3) as pool:
            results = list(pool.map(lambda _: run(empty_url, "migrate"), range(3)))
        assert [result.returncode for result in results] == [0] * 3, results
        schema.require_current(database)


def test_an_older_schema_is_refused(empty_url):
    with closing(Database(empty_url)) as database, pytest.raises(StartupError, match="migrate"):
        schema.require_current(database)


@pytest.mark.parametrize("check", [schema.migrate, schema.require_current])
def test_a_newer_schema_is_refused(database, check):
    with database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE meanmap_alembic_version SET version_num = '9999'")
    with pytest.raises(StartupError, match="newer"):
        check(database)
