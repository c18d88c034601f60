"""A worker's life: take fits from the queue, show that it is alive, and stand in for the dead."""

import logging
import signal
import uuid
from contextlib import suppress
from threading import Event

from meanmap.app.processes import configure_logging, when_parent_dies
from meanmap.app.settings import Settings
from meanmap.app.store import queue, runs, schema, workers
from meanmap.app.store.database import OUTAGES, Database, cause
from meanmap.app.store.queue import FitQueue
from meanmap.app.worker.supervisor import Supervisor

logger = logging.getLogger(__name__)

BEAT_SECONDS = 1.0


def work(settings: Settings) -> None:
    """Until SIGINT or SIGTERM, after which a fit that is under way goes back to the queue."""
    configure_logging()
    stopping = Event()
    when_parent_dies(stopping.set)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())

    database = Database(settings.database_url)
    schema.require_current(database)
    fits = FitQueue(database)
    worker_id = str(uuid.uuid4())
    with database.writing() as session:  # before any job: only a known worker can be missed
        workers.beat(session, worker_id)

    with queue.consuming(database, worker_id, Supervisor(database, stopping).fit):
        logger.info("Worker %s is waiting for fits", worker_id)
        while not stopping.wait(BEAT_SECONDS):
            try:
                _keep_house(database, fits, worker_id, settings.worker_timeout)
            except OUTAGES as error:
                logger.warning("Waiting for the database: %s", cause(error))
    with suppress(*OUTAGES), database.writing() as session:
        workers.retire(session, worker_id)


def _keep_house(database: Database, fits: FitQueue, worker_id: str, timeout: float) -> None:
    with database.writing() as session:
        workers.beat(session, worker_id)
        dead = workers.silent(session, timeout)
        unfinished = runs.unfinished(session)
    if dead:
        queue.take_over(dead)
        with database.writing() as session:
            workers.forget(session, dead)
    if unfinished:
        fits.restore(unfinished)
