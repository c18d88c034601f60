"""Brings a database's schema up to date, and refuses one that does not match this release."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from meanmap.app.errors import StartupError
from meanmap.app.store import queue
from meanmap.app.store.database import Database
from meanmap.app.store.tables import Base

MIGRATION_LOCK = int.from_bytes(b"meanmap")


def migrate(database: Database) -> None:
    """Safe when several processes call it at once."""
    upgrade_tables(database)
    queue.create_schema(database)


def upgrade_tables(database: Database) -> None:
    with database.engine.begin() as connection:
        if not database.is_sqlite:  # where any write transaction excludes the others
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        _revision(connection)
        command.upgrade(alembic_config(connection), "head")


def require_current(database: Database) -> None:
    with database.reading() as session:
        if _revision(session.connection()) != _scripts().get_current_head():
            raise StartupError("The database's schema is out of date. Run `meanmap migrate`.")


def alembic_config(connection: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection, "metadata": Base.metadata})
    config.set_main_option("script_location", "meanmap:migrations")
    return config


def _scripts() -> ScriptDirectory:
    return ScriptDirectory.from_config(alembic_config())


def _revision(connection: sa.Connection) -> str | None:
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision not in {None, *(script.revision for script in _scripts().walk_revisions())}:
        raise StartupError(
            f"The database's schema ({revision}) is newer than this release. Upgrade meanmap."
        )
    return revision
