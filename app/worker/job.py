"""The fit itself. It has a process of its own, which can be killed, or can crash, alone."""

import logging
import os
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection

from meanmap.app import logs
from meanmap.app.cores import idle_cores, step_back
from meanmap.app.processes import when_parent_dies
from meanmap.app.settings import Limits
from meanmap.app.store.database import Database, retry
from meanmap.app.store.runs import Failure, FitResult, Run
from meanmap.app.worker import checks
from meanmap.app.worker.embedding import Embedded, RowEmbedder
from meanmap.app.worker.inputs import read
from meanmap.core.errors import InputError
from meanmap.core.executors.cluster import DaskExecutor
from meanmap.core.executors.embedded import EmbeddedExecutor
from meanmap.core.executors.executor import Executor
from meanmap.core.executors.scratch import Scratch
from meanmap.core.features.pretrained import choice

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    fraction: float
    stage: str


Message = Progress | Embedded | FitResult | Failure


def main(database_url: str, run: Run, limits: Limits, worker: Connection) -> None:
    """Send the worker the fit's progress, vectors and outcome. This writes to no database."""
    logs.configure("WARNING")
    when_parent_dies(lambda: os._exit(1))
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the worker decides
        signal.signal(stop, signal.SIG_IGN)
    step_back(limits.fit_threads or idle_cores(), limits.idle_priority)
    worker.send(outcome(Database(database_url), run, limits, worker.send))


def outcome(
    database: Database, run: Run, limits: Limits, send: Callable[[Message], None]
) -> FitResult | Failure:
    """Run the fit in this process."""
    try:
        return _fit(database, run, limits, send)
    except InputError as error:
        return Failure(error.code, error.detail)
    except MemoryError:
        return Failure("out_of_memory", "The fit ran out of memory. Use fewer rows or columns.")
    except Exception as error:
        logger.exception("Fit %s failed", run.version_id)
        return Failure("internal_error", f"The fit raised {type(error).__name__}. See the log.")


def _fit(
    database: Database, run: Run, limits: Limits, send: Callable[[Message], None]
) -> FitResult | Failure:
    # Only the fork server loads these, and not the worker.
    from meanmap.core.evidence.stream_sample import with_texts
    from meanmap.core.fit import pipeline
    from meanmap.core.fit.preparation import is_large

    def progress(fraction: float, stage: str) -> None:
        send(Progress(fraction, stage))

    if (inputs := retry(lambda: read(database, run))) is None:
        return Failure("cancelled", "The fit is no longer wanted.")
    allowed = limits.embeddings
    embedding_by = partial(RowEmbedder, database, inputs.version, allowed, send)
    if source := choice.source_for(inputs.options.embedding, inputs.version.row_kind, allowed):
        inputs = replace(inputs, stream=with_texts(inputs.stream))
        columns = choice.embedded_columns(inputs.stream.schema)
        parts = retry(partial(inputs.parts, database))
        progress(0.0, "loading the pretrained model")
        embeddings = embedding_by(choice.embedder_of(source)).embed(parts, columns, progress)
        inputs = inputs.with_embeddings(embeddings)
    database.close()
    with _executor(limits, is_large(inputs.stream)) as executor:
        artifact = pipeline.fit(
            replace(inputs.stream, executor=executor),
            inputs.options,
            progress,
            feedback=inputs.feedback,
            checks=inputs.checks,
            aggregates=inputs.aggregates,
        )
    origin = artifact.origin.model_copy(update={"bags": inputs.learned_bags})
    comparison = retry(partial(checks.compare, database, inputs, artifact.model, embedding_by))
    return FitResult.of(replace(artifact, origin=origin), comparison)


def _executor(limits: Limits, is_large: bool) -> AbstractContextManager[Executor]:
    if limits.dask_scheduler and is_large:
        return DaskExecutor.connected(limits.dask_scheduler)
    return nullcontext(EmbeddedExecutor(Scratch(limits.max_scratch_bytes)))
