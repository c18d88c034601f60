"""What a fit reads from the database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sqlalchemy.orm import Session

from meanmap.app.store import aggregates, bags, rows, runs, streams, versions
from meanmap.app.store.database import Database
from meanmap.app.store.rows import Part
from meanmap.app.store.runs import Run
from meanmap.app.store.tables import Version
from meanmap.core.data.embeddings import Embeddings
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.labelled import LabelledRows
from meanmap.core.evidence.stream import Stream
from meanmap.core.options import FitOptions, parse_options

ROLES = ("train", "feedback", "check")


@dataclass(frozen=True)
class Inputs:
    """The rows, bags and aggregates as they were when the fit was requested, and its options."""

    version: Version
    stream: Stream
    aggregates: list[Aggregate]
    options: FitOptions
    feedback: LabelledRows | None
    checks: LabelledRows | None
    bags: dict[str, list[Any]]  # by role

    @property
    def learned_bags(self) -> list[str]:
        """The bags whose words and rows the version may retain."""
        return sorted(bag.name for bag in [*self.bags["train"], *self.bags["feedback"]])

    def parts(self, database: Database, roles: Sequence[str] = ROLES) -> list[Part]:
        """Return where the rows of these roles are stored, in their order."""
        with database.reading() as session:
            found = [rows.parts_of(session, self.version, self.bags[role]) for role in roles]
        return [part for of_role in found for part in of_role]

    def with_embeddings(self, of_all: Embeddings) -> Self:
        """Return the inputs with the embeddings of all their `parts`."""
        first = sum(self.stream.lengths)
        last = first + (len(self.feedback.table) if self.feedback else 0)
        return replace(
            self,
            stream=self.stream.with_embeddings(of_all[:first]),
            feedback=self.feedback and with_embeddings(self.feedback, of_all[first:last]),
            checks=self.checks and with_embeddings(self.checks, of_all[last:]),
        )


def with_embeddings(labelled: LabelledRows, embeddings: Embeddings) -> LabelledRows:
    return labelled._replace(table=replace(labelled.table, embeddings=embeddings))


def read(database: Database, run: Run) -> Inputs | None:
    """Return None if the fit is no longer wanted."""
    with database.reading() as session:
        if (version := runs.version_of(session, run)) is None:
            return None
        options = parse_options(
            {k: v for k, v in version.options.items() if k not in runs.ACTIVATION}
        )
        snapshot = versions.bag_snapshot(session, version)
        by_role = {role: [bag for bag in snapshot if bag.role == role] for role in ROLES}
        train = by_role["train"]
        stored = streams.of_version(session, database.dsn, version, train, options.columns)
        sizes = dict(zip([bag.name for bag in train], stored.sizes.tolist(), strict=True))
        tables = aggregates.of_version(session, version)
        used = Bags.of(bags.stated_proportions(train), sizes, options, aggregates=tables)
        return Inputs(
            version=version,
            stream=Stream(stored.schema, used, stored.sources, stored.lengths),
            aggregates=tables,
            options=options,
            feedback=_labelled(session, version, by_role["feedback"]),
            checks=_labelled(session, version, by_role["check"]),
            bags=by_role,
        )


def _labelled(session: Session, version: Version, pure_bags: list[Any]) -> LabelledRows | None:
    if not pure_bags:
        return None
    table, bag_index = rows.as_one_table(session, version, pure_bags)
    labels = np.array(list(map(bags.pure_label, pure_bags)), dtype=object)
    return LabelledRows(table, labels[bag_index].tolist())
