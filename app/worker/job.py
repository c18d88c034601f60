"""The fit itself. It has a process of its own, which can be killed, or can crash, alone."""

import logging
import os
import signal
from dataclasses import dataclass
from multiprocessing.connection import Connection

import numpy as np

from meanmap.app import logs
from meanmap.app.cores import idle_cores, step_back
from meanmap.app.processes import when_parent_dies
from meanmap.app.store import bags, rows, runs, versions
from meanmap.app.store.database import Database, retry
from meanmap.app.store.runs import Failure, FitResult, Run
from meanmap.core.data.dataset import Dataset
from meanmap.core.errors import InputError
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.options import FitOptions, parse_options

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    fraction: float
    stage: str


Message = Progress | FitResult | Failure


def main(database_url: str, run: Run, threads: int | None, worker: Connection) -> None:
    """Send the worker the fit's progress and then its outcome. This writes to no database."""
    logs.configure("WARNING")
    when_parent_dies(lambda: os._exit(1))
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the worker decides
        signal.signal(stop, signal.SIG_IGN)
    step_back(threads or idle_cores())
    worker.send(_outcome(Database(database_url), run, worker))


def _outcome(database: Database, run: Run, worker: Connection) -> FitResult | Failure:
    from meanmap.core.fit import pipeline  # only the fork server loads it, and not the worker

    try:
        if (inputs := retry(lambda: _inputs(database, run))) is None:
            return Failure("cancelled", "The fit is no longer wanted.")
        database.close()
        return FitResult.of(pipeline.fit(*inputs, lambda *step: worker.send(Progress(*step))))
    except InputError as error:
        return Failure(error.code, error.detail)
    except MemoryError:
        return Failure("out_of_memory", "The fit ran out of memory. Use fewer rows or columns.")
    except Exception as error:
        logger.exception("Fit %s failed", run.version_id)
        return Failure("internal_error", f"The fit raised {type(error).__name__}. See the log.")


def _inputs(database: Database, run: Run) -> tuple[Dataset, Evidence, FitOptions] | None:
    """Return the rows and bags as they were when the fit was requested, and its options."""
    with database.reading() as session:
        if (version := runs.version_of(session, run)) is None:
            return None
        options = parse_options(
            {k: v for k, v in version.options.items() if k not in runs.ACTIVATION}
        )
        snapshot = versions.bag_snapshot(session, version)
        dataset, bag_index = rows.of_version(session, version, snapshot, options.columns)
    sizes = dict(zip([bag.name for bag in snapshot], np.bincount(bag_index).tolist(), strict=True))
    used = Bags.of(bags.stated_proportions(snapshot), sizes, options)
    return dataset, Evidence.disjoint(used, bag_index), options
