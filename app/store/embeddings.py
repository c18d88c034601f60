"""Queries on the vectors of stored images and texts. They go when their row or its chunk does."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from meanmap.app.store.chunks import RowLocations
from meanmap.app.store.tables import Chunk, Embedding
from meanmap.core.data.embeddings import Embedder

VECTOR_TYPE = "<f4"


class Entry(NamedTuple):
    """A row of the table `Embedding`."""

    chunk_id: int
    embedder: str
    column_name: str
    bag_id: int
    number: int
    digest: bytes
    vector: bytes


def of_chunk(session: Session, chunk_id: int, embedder: Embedder | None = None) -> list[Entry]:
    """Return the chunk's vectors by this embedder, or by any."""
    query = sa.select(Embedding.__table__).where(Embedding.chunk_id == chunk_id)
    if embedder:
        query = query.where(Embedding.embedder == str(embedder))
    return list(map(Entry._make, session.execute(query)))


def by_row(session: Session, chunk_id: int) -> list[list[Entry]]:
    """Return the vectors of each row in turn, in a chunk that holds only one bag."""
    packed = session.scalars(sa.select(Chunk.locations).where(Chunk.id == chunk_id)).one()
    found: dict[int, list[Entry]] = {n: [] for n in RowLocations.unpack(packed).numbers.tolist()}
    for entry in of_chunk(session, chunk_id):
        found[entry.number].append(entry)
    return list(found.values())


def add(session: Session, entries: Sequence[Entry]) -> None:
    """Store the vectors, but for those that a fit beside this one has stored meanwhile."""
    if entries:
        dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
        insert = dialect.insert(Embedding).on_conflict_do_nothing()
        session.execute(insert, [entry._asdict() for entry in entries])


def erase(session: Session, chunk_id: int, bag_ids: Collection[int]) -> None:
    """Erase the vectors of bags that have left a chunk which others still share."""
    in_chunk = Embedding.chunk_id == chunk_id
    embedded = session.scalars(sa.select(Embedding.bag_id).where(in_chunk).distinct())
    for bag_id in set(embedded).intersection(bag_ids):
        session.execute(sa.delete(Embedding).where(in_chunk, Embedding.bag_id == bag_id))
