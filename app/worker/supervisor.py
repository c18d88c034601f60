"""Runs one fit in a child process, and keeps its version's row true to what happens there."""

import logging
import multiprocessing
import signal
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from threading import Event
from typing import Any, TypeVar

import psutil
from sqlalchemy.orm import Session

from meanmap.app.settings import Limits
from meanmap.app.store import runs
from meanmap.app.store.database import OUTAGES, Database, retry
from meanmap.app.store.runs import Failure, FitResult, Run
from meanmap.app.worker import job
from meanmap.app.worker.embedding import Embedded

logger = logging.getLogger(__name__)
Result = TypeVar("Result")

CHECK_SECONDS = 0.25  # how soon a fit stops that is cancelled or over a limit

# A fork of the worker would inherit its threads' locks, and a fresh interpreter takes seconds.
_children = multiprocessing.get_context("forkserver")
_children.set_forkserver_preload(["__main__", job.__name__, "meanmap.core.fit.pipeline"])


def warm_up() -> None:
    """Start the fork server, so that the first fit need not wait for it to load the numerics."""
    forkserver.ensure_running()


@dataclass(frozen=True)
class Supervisor:
    database: Database
    stopping: Event
    limits: Limits

    def fit(self, version_id: uuid.UUID) -> None:
        run = Run(version_id, uuid.uuid4())

        def begin(session: Session) -> dict[str, Any] | None:
            return runs.address(session, version_id) if runs.begin(session, run) else None

        if self.stopping.is_set() or not (address := self._write(begin)):
            return
        logger.info("Fit began", extra={"fields": address})
        if (outcome := self._run_child(run)) is None:
            self._write(lambda session: runs.give_back(session, run))
            logger.info("Fit was stopped", extra={"fields": address})
        else:
            self._end(run, outcome)

    def _end(self, run: Run, outcome: FitResult | Failure) -> None:
        try:
            self._write(lambda session: runs.end(session, run, outcome))
        except OUTAGES:
            raise
        except Exception:
            logger.exception("The outcome of fit %s could not be stored", run.version_id)
            failure = Failure("internal_error", "The version could not be stored. See the log.")
            self._write(lambda session: runs.end(session, run, failure))

    def _run_child(self, run: Run) -> FitResult | Failure | None:
        """Return the fit's outcome, or None if it was cancelled, or this worker is stopping."""
        receiver, sender = _children.Pipe(duplex=False)
        child = _children.Process(
            target=job.main, args=(self.database.dsn, run, self.limits, sender)
        )
        with receiver:
            with sender:
                child.start()
            try:
                return self._follow(run, receiver, child.pid)
            except (EOFError, OSError):
                child.join(5)
                advice = (
                    "The machine probably ran out of memory."
                    if child.exitcode == -signal.SIGKILL
                    else "See the worker's log."
                )
                detail = f"The fit's process died with exit code {child.exitcode}. {advice}"
                return Failure("fit_crashed", detail)
            finally:
                child.kill()
                child.join()

    def _follow(self, run: Run, child: Connection, pid: int | None) -> FitResult | Failure | None:
        began = time.monotonic()
        while not self.stopping.is_set():
            message: job.Message | None = child.recv() if child.poll(CHECK_SECONDS) else None
            if isinstance(message, FitResult | Failure):
                return message
            if failure := self._over_a_limit(time.monotonic() - began, _memory_of(pid)):
                return failure
            with suppress(*OUTAGES):  # the fit needs no database until it ends
                if isinstance(message, Embedded):
                    with self.database.writing() as session:
                        runs.keep_embeddings(session, run, message.entries)
                elif message is not None:
                    with self.database.writing() as session:
                        runs.note_progress(session, run, message.fraction, message.stage)
                with self.database.reading() as session:
                    if not runs.is_wanted(session, run):
                        break
        return None

    def _over_a_limit(self, seconds: float, memory: int) -> Failure | None:
        advice = "Use fewer rows, columns or labels, or raise"
        if memory > (most := self.limits.max_fit_bytes):
            detail = f"The fit needed over {most:,} bytes. {advice} MEANMAP_MAX_FIT_BYTES."
            return Failure("out_of_memory", detail)
        if seconds > (longest := self.limits.max_fit_seconds):
            detail = f"The fit took over {longest:g} seconds. {advice} MEANMAP_MAX_FIT_SECONDS."
            return Failure("out_of_time", detail)
        return None

    def _write(self, change: Callable[[Session], Result]) -> Result:
        def attempt() -> Result:
            with self.database.writing() as session:
                return change(session)

        return retry(attempt, give_up=self.stopping.is_set)


def _memory_of(pid: int | None) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:  # its outcome may still be in the pipe
        return 0
