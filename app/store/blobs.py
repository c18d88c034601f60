"""Bytes of any length: the first piece in its row, and further pieces in an overflow table.

Postgres sends bytes as hexadecimal text of at most 1 GiB, so it accepts a value of over 512 MiB
that neither a query nor pg_dump can then read. SQLite refuses a value of over 1 GB.
"""

import uuid
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.store.tables import (
    AggregateCells,
    AggregateOverflow,
    Chunk,
    ChunkOverflow,
    Version,
    VersionOverflow,
)

MAX_VALUE_BYTES = 128 * 2**20

RowId = int | uuid.UUID


@dataclass(frozen=True)
class BlobColumn:
    table: type[Chunk | AggregateCells | Version]
    name: str
    overflow: type[ChunkOverflow | AggregateOverflow | VersionOverflow]

    def read(self, session: Session, row_id: RowId) -> bytes:
        first = sa.select(getattr(self.table, self.name)).where(self.table.id == row_id)
        rest = sa.select(self.overflow.data).where(self.overflow.owner_id == row_id)
        return b"".join(
            [session.scalars(first).one(), *session.scalars(rest.order_by(self.overflow.number))]
        )

    def insert(self, session: Session, data: bytes, **values: object) -> RowId:
        """Add a row with these bytes and those values in its other columns, and return its id."""
        row = sa.insert(self.table).values({**values, self.name: data[:MAX_VALUE_BYTES]})
        row_id: RowId = session.execute(row.returning(self.table.id)).one().id
        self._add_overflow(session, row_id, data)
        return row_id

    def write(self, session: Session, row_id: RowId, data: bytes) -> None:
        """Replace the bytes of a row that exists."""
        row = sa.update(self.table).where(self.table.id == row_id)
        session.execute(row.values({self.name: data[:MAX_VALUE_BYTES]}))
        session.execute(sa.delete(self.overflow).where(self.overflow.owner_id == row_id))
        self._add_overflow(session, row_id, data)

    def _add_overflow(self, session: Session, row_id: RowId, data: bytes) -> None:
        for number, start in enumerate(range(MAX_VALUE_BYTES, len(data), MAX_VALUE_BYTES), 1):
            piece = {"number": number, "data": data[start : start + MAX_VALUE_BYTES]}
            session.execute(sa.insert(self.overflow).values(owner_id=row_id, **piece))


CHUNK_DATA = BlobColumn(Chunk, "data", ChunkOverflow)
AGGREGATE_CELLS = BlobColumn(AggregateCells, "data", AggregateOverflow)
MODEL_FILE = BlobColumn(Version, "model_file", VersionOverflow)
