"""Queries on aggregates.

Cells never change. A replacement gets new ones, and the old stay for as long as a fit that was
requested before has still to read them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.store import aggregate_cells, blobs
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import (
    AggregateCells,
    Model,
    StoredAggregate,
    Version,
    VersionAggregate,
    now,
    under_way,
)
from meanmap.core.evidence.aggregates import Aggregate


@dataclass(frozen=True)
class Packed:
    """An aggregate that is ready to be stored, so that the transaction is short."""

    outline: dict[str, Any]  # by the attributes of `StoredAggregate`
    data: bytes

    @classmethod
    def of(cls, aggregate: Aggregate) -> Self:
        outline = {name: getattr(aggregate, name) for name in aggregate_cells.FIELDS}
        return cls(outline | {"cell_count": len(aggregate.totals)}, aggregate_cells.pack(aggregate))


def find(session: Session, model: Model, name: str) -> StoredAggregate | None:
    return session.scalar(_of(model).where(StoredAggregate.name == name))


def page(session: Session, model: Model, paging: Paging) -> Page[StoredAggregate]:
    return paging.of(session, _of(model), StoredAggregate.id)


def outlines(session: Session, model: Model) -> list[StoredAggregate]:
    """Return every aggregate without its cells, sorted by name."""
    return sorted(session.scalars(_of(model)), key=lambda aggregate: aggregate.name)


def put(session: Session, model: Model, packed: Packed) -> StoredAggregate:
    stored = find(session, model, packed.outline["name"]) or StoredAggregate(model_id=model.id)
    cells_id = blobs.AGGREGATE_CELLS.insert(
        session, packed.data, model_id=model.id, format=aggregate_cells.FORMAT
    )
    for name, value in {**packed.outline, "cells_id": cells_id, "updated_at": now()}.items():
        setattr(stored, name, value)
    session.add(stored)
    sweep(session, model)
    return stored


def delete(session: Session, model: Model, aggregates: Iterable[StoredAggregate]) -> None:
    """Delete the aggregates. Their cells stay for as long as an unfinished fit awaits them."""
    for aggregate in aggregates:
        session.delete(aggregate)
    sweep(session, model)


def sweep(session: Session, model: Model) -> None:
    """Erase the cells that no aggregate holds and no unfinished fit awaits."""
    session.flush()
    held = _of(model).with_only_columns(StoredAggregate.cells_id)
    awaited = sa.select(VersionAggregate.cells_id).join(Version).where(under_way(model))
    unneeded = AggregateCells.id.not_in(held), AggregateCells.id.not_in(awaited)
    session.execute(sa.delete(AggregateCells).where(AggregateCells.model_id == model.id, *unneeded))


def snapshot(session: Session, version: Version, aggregates: Sequence[StoredAggregate]) -> None:
    """Record the aggregates that a fit is to use."""
    session.add_all(
        VersionAggregate(version_id=version.id, name=aggregate.name, cells_id=aggregate.cells_id)
        for aggregate in aggregates
    )


def of_version(session: Session, version: Version) -> list[Aggregate]:
    """Return the aggregates as they were when the fit was requested, sorted by name."""
    query = sa.select(VersionAggregate.name, VersionAggregate.cells_id)
    found = sorted(session.execute(query.where(VersionAggregate.version_id == version.id)))
    return [aggregate_cells.unpack(blobs.AGGREGATE_CELLS.read(session, at)) for _, at in found]


def _of(model: Model) -> sa.Select[StoredAggregate]:
    return sa.select(StoredAggregate).where(StoredAggregate.model_id == model.id)
