"""The fit itself. It has a process of its own, which can be killed, or can crash, alone."""

import logging
import os
import signal
from dataclasses import dataclass
from multiprocessing.connection import Connection

from meanmap.app import logs
from meanmap.app.cores import idle_cores, step_back
from meanmap.app.processes import when_parent_dies
from meanmap.app.store import runs
from meanmap.app.store.database import Database, patiently
from meanmap.app.store.runs import Failure, Fitted, Run
from meanmap.core.errors import InputError
from meanmap.core.fitted import model_format

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    progress: float
    stage: str


Message = Step | Fitted | Failure


def main(database_url: str, run: Run, threads: int | None, worker: Connection) -> None:
    """Sends the worker some steps and then the outcome. Writes nothing to the database."""
    logs.configure("WARNING")
    when_parent_dies(lambda: os._exit(1))
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the worker decides
        signal.signal(stop, signal.SIG_IGN)
    step_back(threads or idle_cores())
    worker.send(_outcome(Database(database_url), run, worker))


def _outcome(database: Database, run: Run, worker: Connection) -> Fitted | Failure:
    try:
        return _fit(database, run, worker)
    except InputError as error:
        return Failure(error.code, error.detail)
    except MemoryError:
        return Failure("out_of_memory", "The fit ran out of memory. Use fewer rows or columns.")
    except Exception as error:
        logger.exception("Fit %s failed", run.version_id)
        return Failure("internal_error", f"The fit raised {type(error).__name__}. See the log.")


def _fit(database: Database, run: Run, worker: Connection) -> Fitted | Failure:
    from meanmap.core.estimator import MeanMapClassifier  # the fork server has loaded it

    def read() -> runs.Inputs | None:
        with database.reading() as session:
            return runs.inputs(session, run)

    if (inputs := patiently(read)) is None:
        return Failure("cancelled", "The fit is no longer wanted.")
    database.close()
    classifier = MeanMapClassifier(**inputs.options).fit(
        inputs.table,
        bags=inputs.bag_of_row,
        proportions=inputs.proportions,
        progress=lambda fraction, stage: worker.send(Step(fraction, stage)),
    )
    return Fitted(model_format.dump(classifier._saved), classifier.report_)
