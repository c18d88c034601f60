"""Starts the service's processes."""

import ipaddress
import logging
import multiprocessing
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from multiprocessing.connection import wait
from threading import Thread

import uvicorn

from meanmap.app.errors import StartupError
from meanmap.app.processes import configure_logging
from meanmap.app.settings import Settings
from meanmap.app.store import schema
from meanmap.app.store.database import OUTAGES, Database, cause, patiently

logger = logging.getLogger(__name__)

DATABASE_PATIENCE = 10  # seconds; it may be starting along with us
STOP_PATIENCE = 8


def migrate(settings: Settings) -> None:
    configure_logging()
    deadline = time.monotonic() + DATABASE_PATIENCE
    with closing(Database(settings.database_url)) as database, _reaching_the_database():
        patiently(lambda: schema.migrate(database), lambda: time.monotonic() > deadline)


def work(settings: Settings) -> None:
    from meanmap.app.worker import loop  # the API's own process has no use for scikit-learn

    with _reaching_the_database():
        loop.work(settings)


def serve(
    settings: Settings, host: str, port: int, processes: int, worker: bool, demo: bool, open_: bool
) -> None:
    if not open_ and not _is_loopback(host):
        raise StartupError(
            f"Anyone who reaches {host} could read and delete every model. "
            "Pass --no-auth if that is safe here."
        )
    migrate(settings)
    if demo:
        _start_demo(settings, f"http://{f'[{host}]' if ':' in host else host}:{port}")
    # uvicorn raises SIGTERM again once it has stopped, which by default would skip our clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _kept_worker(settings) if worker else nullcontext():
        uvicorn.run(
            "meanmap.app.api.application:create_app",
            factory=True,
            host=host,
            port=port,
            workers=processes,
            access_log=False,
            timeout_graceful_shutdown=STOP_PATIENCE,
        )


@contextmanager
def _reaching_the_database() -> Iterator[None]:
    try:
        yield
    except OUTAGES as error:
        raise StartupError(f"Cannot reach the database: {cause(error)}") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _start_demo(settings: Settings, url: str) -> None:
    from meanmap.app import demo  # loads scikit-learn

    database = Database(settings.database_url)
    demo.load(database)
    Thread(target=demo.announce, args=(database, url), daemon=True).start()


@contextmanager
def _kept_worker(settings: Settings) -> Iterator[None]:
    """A worker process for as long as the block lasts, started again whenever it ends."""
    ended, end = multiprocessing.Pipe(duplex=False)

    def keep() -> None:
        while not ended.poll():
            process = multiprocessing.get_context("spawn").Process(target=work, args=(settings,))
            process.start()
            wait([process.sentinel, ended])
            process.terminate()
            process.join(STOP_PATIENCE)
            process.kill()
            if not ended.poll(2):
                logger.warning("The worker exited with %s. Starting another.", process.exitcode)

    keeper = Thread(target=keep)
    keeper.start()
    try:
        yield
    finally:
        end.send(None)
        keeper.join()
