"""The fit itself. It has a process of its own, which can be killed, or can crash, alone."""

import logging
import os
import signal
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from meanmap.app import logs
from meanmap.app.cores import idle_cores, step_back
from meanmap.app.processes import when_parent_dies
from meanmap.app.store import aggregates, bags, rows, runs, versions
from meanmap.app.store.database import Database, retry
from meanmap.app.store.runs import Comparison, Failure, FitResult, Run
from meanmap.app.store.tables import Version
from meanmap.app.worker import checks
from meanmap.core.data.dataset import Dataset
from meanmap.core.errors import InputError
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.labelled import LabelledRows
from meanmap.core.model.model import Model
from meanmap.core.options import FitOptions, parse_options

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    fraction: float
    stage: str


@dataclass(frozen=True)
class Inputs:
    """The rows, bags and aggregates as they were when the fit was requested, and its options."""

    model_id: int
    dataset: Dataset
    evidence: Evidence
    aggregates: list[Aggregate]
    options: FitOptions
    feedback: LabelledRows | None
    checks: LabelledRows | None
    learned_bags: list[str]  # whose words and rows the version may retain
    is_strict: bool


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
        artifact = pipeline.fit(
            inputs.dataset,
            inputs.evidence,
            inputs.options,
            lambda *step: worker.send(Progress(*step)),
            feedback=inputs.feedback,
            checks=inputs.checks,
            aggregates=inputs.aggregates,
        )
        origin = artifact.origin.model_copy(update={"bags": inputs.learned_bags})
        comparison = retry(lambda: _comparison(database, inputs, artifact.model))
        return FitResult.of(replace(artifact, origin=origin), comparison)
    except InputError as error:
        return Failure(error.code, error.detail)
    except MemoryError:
        return Failure("out_of_memory", "The fit ran out of memory. Use fewer rows or columns.")
    except Exception as error:
        logger.exception("Fit %s failed", run.version_id)
        return Failure("internal_error", f"The fit raised {type(error).__name__}. See the log.")


def _inputs(database: Database, run: Run) -> Inputs | None:
    with database.reading() as session:
        if (version := runs.version_of(session, run)) is None:
            return None
        options = parse_options(
            {k: v for k, v in version.options.items() if k not in runs.ACTIVATION}
        )
        snapshot = versions.bag_snapshot(session, version)
        train, of_feedback, of_checks = (
            [bag for bag in snapshot if bag.role == role] for role in ("train", "feedback", "check")
        )
        dataset, bag_index = rows.of_version(session, version, train, options.columns)
        sizes = dict(zip([bag.name for bag in train], np.bincount(bag_index).tolist(), strict=True))
        tables = aggregates.of_version(session, version)
        used = Bags.of(bags.stated_proportions(train), sizes, options, aggregates=tables)
        return Inputs(
            model_id=version.model_id,
            dataset=dataset,
            evidence=Evidence.disjoint(used, bag_index),
            aggregates=tables,
            options=options,
            feedback=_labelled(session, version, of_feedback),
            checks=_labelled(session, version, of_checks),
            learned_bags=[bag.name for bag in snapshot if bag.role != "check"],
            is_strict=version.options["strict"],
        )


def _labelled(session: Session, version: Version, pure_bags: list[Any]) -> LabelledRows | None:
    if not pure_bags:
        return None
    table, bag_index = rows.as_one_table(session, version, pure_bags)
    labels = np.array(list(map(bags.pure_label, pure_bags)), dtype=object)
    return LabelledRows(table, labels[bag_index].tolist())


def _comparison(database: Database, inputs: Inputs, model: Model) -> Comparison | None:
    if not inputs.is_strict or inputs.checks is None:
        return None
    with database.reading() as session:
        return checks.compare(session, inputs.model_id, model, inputs.checks, inputs.feedback)
