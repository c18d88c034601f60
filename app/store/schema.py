"""Brings a database's schema up to date, and refuses one that does not match this release."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from meanmap.app.startup import StartupError
from meanmap.app.store import queue
from meanmap.app.store.database import Database
from meanmap.app.store.tables import Base
from meanmap.core.errors import listed

MIGRATION_LOCK = int.from_bytes(b"meanmap")
VERSION_TABLE = "meanmap_alembic_version"

# The first release noted its revision in Alembic's default table, as any application may. So its
# databases are known by their columns.
FIRST_REVISION = "0001"
FIRST_COLUMNS = {"chunks": {"first_bag", "last_bag", "places"}, "version_bags": {"bag_id", "since"}}
DEFAULT_VERSION_TABLE = sa.table("alembic_version", sa.column("version_num"))


def migrate(database: Database) -> None:
    """Safe when several processes call it at once."""
    with _migration_lock(database):
        with database.reading() as session:
            _revision(session.connection())  # refuses, before anything is changed
        queue.create_schema(database)
        upgrade_tables(database)  # last, so that a current revision means that all is done


def upgrade_tables(database: Database) -> None:
    with database.engine.begin() as connection:
        if _revision(connection) == FIRST_REVISION:
            _adopt_first_release(connection)
        command.upgrade(alembic_config(connection), "head")


def require_current(database: Database) -> None:
    with database.reading() as session:
        if _revision(session.connection()) != _scripts().get_current_head():
            raise StartupError("The database's schema is out of date. Run `meanmap migrate`.")


def alembic_config(connection: sa.Connection | None = None) -> Config:
    attributes = {"metadata": Base.metadata, "version_table": VERSION_TABLE}
    config = Config(attributes={"connection": connection, **attributes})
    config.set_main_option("script_location", "meanmap:migrations")
    return config


@contextmanager
def _migration_lock(database: Database) -> Iterator[None]:
    """Hold off other migrations, by a transaction's lock, which works through a pooler too."""
    if database.is_sqlite:  # where each step's write transaction excludes the others
        yield
        return
    with database.engine.connect() as connection:
        # DBOS builds indexes concurrently, which waits for every open snapshot. A query that
        # waited for the lock would hold one, and so would this one until the next statement.
        while not connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(MIGRATION_LOCK))):
            connection.rollback()
            time.sleep(0.2)
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '1h'")
        yield


def _scripts() -> ScriptDirectory:
    return ScriptDirectory.from_config(alembic_config())


def _revision(connection: sa.Connection) -> str | None:
    """Return the revision of our tables, or None if there are none and their names are free."""
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    if revision := context.get_current_revision():
        if revision not in {script.revision for script in _scripts().walk_revisions()}:
            raise StartupError(
                f"The database's schema ({revision}) is newer than this release. Upgrade meanmap."
            )
        return revision

    inspector = sa.inspect(connection)
    if all(
        inspector.has_table(table) and columns <= {c["name"] for c in inspector.get_columns(table)}
        for table, columns in FIRST_COLUMNS.items()
    ):
        return FIRST_REVISION
    if taken := sorted(filter(inspector.has_table, Base.metadata.tables)):
        raise StartupError(
            f"Another application has table {listed(taken)} in this database, and meanmap needs "
            "the name. Give meanmap a database of its own."
        )
    return None


def _adopt_first_release(connection: sa.Connection) -> None:
    """Note the revision in our own table, and leave one that the first release takes for newer."""
    command.stamp(alembic_config(connection), FIRST_REVISION)
    if sa.inspect(connection).has_table(DEFAULT_VERSION_TABLE.name):
        ours = DEFAULT_VERSION_TABLE.c.version_num == FIRST_REVISION
        connection.execute(
            sa.update(DEFAULT_VERSION_TABLE).where(ours).values(version_num=VERSION_TABLE)
        )
