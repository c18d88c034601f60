"""Connections and transactions, alike on Postgres and on SQLite."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import sqlalchemy as sa
from psycopg.errors import DiskFull
from sqlalchemy.orm import Session

from meanmap.app.store import urls

logger = logging.getLogger(__name__)
Result = TypeVar("Result")

# The database is down, restarting or overloaded: worth another try.
OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)

# A pooler such as PgBouncer may give each transaction another session, so none may rely on what an
# earlier one left there: prepared statements, settings, session locks or LISTEN.
NO_PREPARED_STATEMENTS = {"prepare_threshold": None}


class Database:
    def __init__(self, url: str) -> None:
        parsed = urls.parse(url)
        self.dsn = parsed.render_as_string(hide_password=False)
        self.is_sqlite = parsed.drivername == "sqlite"
        self.engine = self._connect(parsed)
        # A pool of their own, so that readers never queue behind writers who wait for a lock.
        self._snapshots = self._connect(parsed, read_only=True)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """Queries that all see the same moment, and block no writer."""
        with Session(self._snapshots) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Yield one transaction, which commits when the block ends."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    def close(self) -> None:
        self.engine.dispose()
        self._snapshots.dispose()

    def _connect(self, url: sa.URL, read_only: bool = False) -> sa.Engine:
        # Parameters hold users' rows, and errors are logged.
        connect = partial(sa.create_engine, url, pool_pre_ping=True, hide_parameters=True)
        if not self.is_sqlite:
            level = "REPEATABLE READ" if read_only else "READ COMMITTED"
            engine = connect(isolation_level=level, connect_args=NO_PREPARED_STATEMENTS)
            if not read_only:
                sa.event.listen(engine, "begin", _limit_idle_time)
            return engine
        engine = connect(connect_args={"timeout": 60})
        # A writer takes the lock at once: one that read first would fail rather than wait its turn.
        begin = "BEGIN" if read_only else "BEGIN IMMEDIATE"
        sa.event.listen(engine, "connect", _configure_sqlite)
        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
        return engine


def retry(action: Callable[[], Result], give_up: Callable[[], bool] = lambda: False) -> Result:
    """Try `action` again and again, until the database is back."""
    while True:
        try:
            return action()
        except OUTAGES as error:
            if give_up():
                raise
            logger.warning("Waiting for the database: %s", cause(error))
            time.sleep(1)


def cause(error: Exception) -> str:
    """Return the driver's own words, without the SQL."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


def sqlstate(error: Exception) -> str | None:
    """Return Postgres's code for the error, if it is one of Postgres's."""
    return getattr(getattr(error, "orig", None), "sqlstate", None)


def is_disk_full(error: Exception) -> bool:
    """Return whether the database failed for lack of disk space."""
    sqlite_code = getattr(getattr(error, "orig", None), "sqlite_errorcode", None)
    return (
        sqlstate(error) == DiskFull.sqlstate
        # The second is how SQLite fails to enlarge the index of its write-ahead log.
        or sqlite_code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
    )


def _limit_idle_time(connection: sa.Connection) -> None:
    """Keep a process that freezes in a transaction from holding a model's lock for ever."""
    if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # we begin transactions, not the driver
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
