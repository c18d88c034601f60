"""The queue of fits. This is the one module that knows DBOS.

A job is only a version's id. The versions table is the truth: `restore` rebuilds the queue from it.
"""

import logging
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as dbos_errors
from sqlalchemy.orm import Session

from meanmap.app.startup import StartupError
from meanmap.app.store.database import NO_PREPARED_STATEMENTS, Database

APPLICATION = "meanmap"
# By default this is a hash of the code, and jobs queued before an upgrade would never run.
APPLICATION_VERSION = "1"
QUEUE = "fits"
WORKFLOW = "fit"
POLL_SECONDS = 0.25


class FitQueue:
    def __init__(self, database: Database) -> None:
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),  # the default is pickle
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def add(self, session: Session, version_id: uuid.UUID) -> None:
        """Queue a fit. The job commits with the session, or not at all."""
        self._client.enqueue_in_transaction(session, _job(version_id), str(version_id))

    def restore(self, version_ids: Iterable[uuid.UUID]) -> None:
        """Give a job to each of these versions that has none."""
        jobs = self._client.list_workflows(
            status=["ENQUEUED", "PENDING"], load_input=False, load_output=False
        )
        covered = {job.deduplication_id for job in jobs}
        for version_id in version_ids:
            if str(version_id) not in covered:
                job = _job(version_id)
                job["duplication_policy"] = "return-existing"  # another worker may be quicker
                self._client.enqueue(job, str(version_id))


def create_schema(database: Database) -> None:
    def unprepared(dialect: sa.Dialect, _: object, __: object, options: dict[str, Any]) -> None:
        if dialect.name == "postgresql":
            options.update(NO_PREPARED_STATEMENTS)

    # DBOS makes its own engine for this, and takes no options for it.
    sa.event.listen(sa.Engine, "do_connect", unprepared)
    try:
        DBOS.migrate(database.dsn)
    except dbos_errors.DBOSInitializationError as error:
        raise StartupError(f"Cannot migrate the queue of fits: {error.message}") from None
    finally:
        sa.event.remove(sa.Engine, "do_connect", unprepared)


@contextmanager
def consuming(
    database: Database, worker_id: str, run: Callable[[uuid.UUID], None]
) -> Iterator[None]:
    """While the block lasts, a thread calls `run` for one job after another, at least once each."""

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=10)
    def fit(version_id: str) -> None:
        run(uuid.UUID(version_id))

    DBOS(
        config={
            "name": APPLICATION,
            "application_version": APPLICATION_VERSION,
            "executor_id": worker_id,
            "system_database_url": database.dsn,
            # On SQLite ours would take the write lock for every poll, so DBOS makes its own.
            "system_database_engine": None if database.is_sqlite else database.engine,
            "sys_db_pool_size": 4,
            "use_listen_notify": False,  # jobs are polled for, and a pooler passes on no NOTIFY
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )
    _launch()
    try:
        DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=POLL_SECONDS)
        yield
    finally:
        DBOS.destroy(workflow_completion_timeout_sec=5)


def take_over(worker_ids: list[str]) -> None:
    """Put the jobs of dead workers back in the queue. Only for use while `consuming`."""
    DBOS.recover_workflows(worker_ids)


def _launch() -> None:
    """Start DBOS, or raise a StartupError if its tables are older than its code."""
    logger = logging.getLogger("dbos")
    logger.disabled = True  # it logs the traceback of an error that it also raises
    try:
        DBOS.launch()
    except dbos_errors.DBOSInitializationError:
        raise StartupError("The queue's schema is out of date. Run `meanmap migrate`.") from None
    finally:
        logger.disabled = False


def _job(version_id: uuid.UUID) -> EnqueueOptions:
    return {
        "workflow_name": WORKFLOW,
        "queue_name": QUEUE,
        "app_version": APPLICATION_VERSION,
        "deduplication_id": str(version_id),
    }
