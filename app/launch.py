"""Starts the service's processes."""

import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from threading import Thread
from typing import TypeVar, cast

import uvicorn
from psycopg.errors import InsufficientPrivilege, InvalidSchemaName
from sqlalchemy.exc import DBAPIError

from meanmap.app import logs
from meanmap.app.api.access import is_loopback
from meanmap.app.api.connections import TimeoutProtocol
from meanmap.app.memory import tune_malloc
from meanmap.app.processes import STOP_PATIENCE, exit_within, kept_running
from meanmap.app.settings import Settings, Spamd, read_settings
from meanmap.app.startup import StartupError
from meanmap.app.store import keys, schema
from meanmap.app.store.database import OUTAGES, Database, cause, is_disk_full, retry, sqlstate

Result = TypeVar("Result")

DATABASE_PATIENCE = 10  # seconds; it may be starting along with us
# With several processes, uvicorn kills one that is silent this long. Its default of 5 seconds is
# less than one call into a library can hold the GIL.
HEALTH_CHECK_TIMEOUT = 120


def migrate() -> None:
    settings = read_settings()
    logs.configure(settings.log_level)
    _with_database(settings, schema.migrate)


def work() -> None:
    from meanmap.app.worker import loop  # the API's own process has no use for it

    with _reaching_the_database():
        loop.work(read_settings())
    exit_within(2)  # a thread of the queue waits for ever on a database that is down


def serve(
    host: str,
    port: int,
    processes: int,
    *,
    worker: bool,
    demo: bool,
    open_: bool,
    spamd: Spamd | None,
) -> None:
    tune_malloc()
    if open_:
        os.environ["MEANMAP_NO_AUTH"] = "true"  # for the processes that answer
    settings = read_settings()
    logs.configure(settings.log_level)
    if not (
        settings.has_keys or settings.no_auth or is_loopback(host) or _has_stored_keys(settings)
    ):
        raise StartupError(
            f"Anyone who reaches {host} could read and delete every model. "
            "Set MEANMAP_ADMIN_KEYS, or pass --no-auth if that is safe here."
        )
    _bound(host, port).close()  # a port that is taken is better heard of before all else starts
    migrate()
    if demo:
        _start_demo(settings, f"http://{f'[{host}]' if ':' in host else host}:{port}")
    # uvicorn raises SIGTERM again once it has stopped, which by default would skip our clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as companions:
        pooled = companions.enter_context(TemporaryDirectory(prefix="meanmap-metrics-"))
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = pooled
        if spamd:
            from meanmap.app.spamd.listener import listen  # loads the metrics

            listening = companions.enter_context(_bound(spamd.host, spamd.port))
            companions.enter_context(kept_running(listen, settings, spamd, listening))
        if worker:
            companions.enter_context(kept_running(work))
        uvicorn.run(
            "meanmap.app.api.application:served_app",
            factory=True,
            host=host,
            port=port,
            workers=processes,
            http=cast(type[TimeoutProtocol], partial(TimeoutProtocol, settings.http_timeout)),
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=STOP_PATIENCE,
            timeout_worker_healthcheck=HEALTH_CHECK_TIMEOUT,
        )


def _has_stored_keys(settings: Settings) -> bool:
    def ask(database: Database) -> bool:
        with database.reading() as session:
            return keys.has_table(session) and keys.was_any_made(session)

    return _with_database(settings, ask)


def _with_database(settings: Settings, action: Callable[[Database], Result]) -> Result:
    deadline = time.monotonic() + DATABASE_PATIENCE
    with closing(Database(settings.database_url)) as database, _reaching_the_database():
        return retry(lambda: action(database), lambda: time.monotonic() > deadline)


@contextmanager
def _reaching_the_database() -> Iterator[None]:
    try:
        yield
    except (DBAPIError, *OUTAGES) as error:
        raise StartupError(_explained(error)) from None


def _explained(error: Exception) -> str:
    if is_disk_full(error):
        return f"The database's disk is full ({cause(error)}). Make room there."
    if sqlstate(error) in (InsufficientPrivilege.sqlstate, InvalidSchemaName.sqlstate):
        return (
            f"The database's role lacks a privilege ({cause(error)}). Make it the database's "
            "owner, or grant it what docs/guides/deployment.md lists under Postgres."
        )
    return f"Cannot {'reach' if isinstance(error, OUTAGES) else 'use'} the database: {cause(error)}"


def _start_demo(settings: Settings, url: str) -> None:
    from meanmap.app import demo  # loads scikit-learn
    from meanmap.app.services.backend import Backend

    backend = Backend.of(settings, Database(settings.database_url))
    demo.load(backend)
    Thread(target=demo.announce, args=(backend, url), daemon=True).start()


def _bound(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise StartupError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
