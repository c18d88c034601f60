"""A worker's life: take fits from the queue, show that it is alive, and stand in for the dead."""

import logging
import math
import signal
import time
import uuid
from contextlib import suppress
from threading import Event

from meanmap.app import logs
from meanmap.app.processes import when_parent_dies
from meanmap.app.settings import Settings
from meanmap.app.store import queue, runs, schema, workers
from meanmap.app.store.database import OUTAGES, Database, cause
from meanmap.app.store.queue import FitQueue
from meanmap.app.worker.supervisor import Supervisor, warm_up

logger = logging.getLogger(__name__)

BEAT_SECONDS = 1.0


def work(settings: Settings) -> None:
    """Until SIGINT or SIGTERM, after which a fit that is under way goes back to the queue."""
    logs.configure(settings.log_level)
    stopping = Event()
    when_parent_dies(stopping.set)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())

    database = Database(settings.database_url)
    schema.require_current(database)
    warm_up()
    fits = FitQueue(database)
    worker_id = str(uuid.uuid4())
    with database.writing() as session:  # before any job: only a known worker can be missed
        workers.beat(session, worker_id)

    with queue.consuming(database, worker_id, Supervisor(database, stopping, settings).fit):
        logger.info("Worker %s is waiting for fits", worker_id)
        timeout, last_beat, in_touch_since = settings.worker_timeout, time.monotonic(), -math.inf
        while not stopping.wait(BEAT_SECONDS):
            try:
                with database.writing() as session:
                    workers.beat(session, worker_id)
                # After an outage every heartbeat is old, so the others get time to show theirs.
                if (now := time.monotonic()) - last_beat > max(timeout / 2, 2 * BEAT_SECONDS):
                    in_touch_since = now
                last_beat = now
                if now - in_touch_since > timeout:
                    _keep_house(database, fits, timeout)
            except OUTAGES as error:
                logger.warning("Waiting for the database: %s", cause(error))
    with suppress(*OUTAGES), database.writing() as session:
        workers.retire(session, worker_id)


def _keep_house(database: Database, fits: FitQueue, timeout: float) -> None:
    with database.reading() as session:
        dead = workers.silent(session, timeout)
        unfinished = runs.unfinished(session)
    if dead:
        queue.take_over(dead)
        with database.writing() as session:
            workers.forget(session, dead)
    if unfinished:
        fits.restore(unfinished)
