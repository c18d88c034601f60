"""A version's rows as a stream, whose sources any process that reaches the database can read."""

import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.store import chunks, rows
from meanmap.app.store.chunks import RowLocations
from meanmap.app.store.database import OUTAGES, Database, cause, retry
from meanmap.app.store.tables import Chunk, Version
from meanmap.app.store.uploads import STATS, stats_of
from meanmap.core.arrays import Ints
from meanmap.core.data.column_stats import TableStats, merged
from meanmap.core.data.schema import Kind, Schema
from meanmap.core.data.table import IMAGE, RowKind, Table
from meanmap.core.data.weights import RowWeights
from meanmap.core.errors import InputError
from meanmap.core.evidence.stream import SOURCE_ROWS, BaggedRows

MAX_OUTAGE_SECONDS = 300


class _Wanted(NamedTuple):
    """A chunk, and the bags whose rows are to be read from it."""

    chunk_id: int
    bag_ids: Ints  # ascending
    positions: Ints  # of those among the fit's bags
    length: int


@dataclass(frozen=True)
class ChunkSource:
    dsn: str = field(repr=False)  # Dask logs the arguments of a task that fails
    kind: RowKind
    columns: Sequence[str]
    number_columns: Sequence[str]
    wanted: Sequence[_Wanted]

    def __call__(self) -> BaggedRows:
        deadline = time.monotonic() + MAX_OUTAGE_SECONDS
        try:
            return retry(self._read, give_up=lambda: time.monotonic() > deadline)
        except OUTAGES as error:
            detail = f"The rows could not be read on {socket.gethostname()}: {cause(error)}."
            advice = "Every Dask worker must reach the database at the same URL as the service."
            raise InputError("database_unavailable", f"{detail} {advice}") from None

    def _read(self) -> BaggedRows:
        with closing(Database(self.dsn)) as database, database.reading() as session:
            return BaggedRows.concat([self._of_chunk(session, one) for one in self.wanted])

    def _of_chunk(self, session: Session, wanted: _Wanted) -> BaggedRows:
        """Return its rows. The chunk may have lost other bags since the fit began."""
        packed = session.scalar(sa.select(Chunk.locations).where(Chunk.id == wanted.chunk_id))
        locations = RowLocations.unpack(packed) if packed else None
        if not locations or (seen := np.isin(locations.bags, wanted.bag_ids)).sum() < wanted.length:
            raise InputError("cancelled", "Rows of this fit were erased while it ran.")
        if self.kind == "image":  # of which a fit needs only the embeddings
            table = Table({IMAGE: [None] * wanted.length}, wanted.length, "image")
        else:
            table = rows.of_chunk(session, wanted.chunk_id, self.kind, self.columns)
            table = table if seen.all() else table.take(np.flatnonzero(seen))
            table = chunks.with_parsed_numbers(table, self.number_columns)
        index = wanted.positions[wanted.bag_ids.searchsorted(locations.bags[seen])]
        return BaggedRows(table, index, locations.numbers[seen], RowWeights.ones(wanted.length))


class StoredRows(NamedTuple):
    schema: Schema
    sources: list[ChunkSource]
    lengths: list[int]  # of the sources
    sizes: Ints  # of the bags


def of_version(
    session: Session, dsn: str, version: Version, bags: Sequence[Any], stated: Mapping[str, Kind]
) -> StoredRows:
    """Return the bags' rows as they were when the fit was requested, without reading them."""
    names, stats = {bag.bag_id: bag.name for bag in bags}, TableStats()
    by_id, sizes = np.argsort(ids := np.array(list(names))), np.zeros(len(bags), np.int64)
    ids, groups, share = ids[by_id], list[list[_Wanted]](), np.inf
    for part in rows.each_part(session, version, bags):
        own = part.locations[part.seen]
        if part.seen.all() and part.stats.keys() == version.columns.keys():
            stats = merged(stats, STATS.validate_python(part.stats))
        else:
            stats = merged(stats, stats_of(part.table_for_fit(session, version), own, names))
        present, counts = np.unique(own.bags, return_counts=True)
        sizes[positions := by_id[ids.searchsorted(present)]] += counts
        # Small chunks are read together, up to the rows of a source or the bytes of a chunk.
        part_share = max(len(own.bags) / SOURCE_ROWS, part.size / chunks.BYTES_PER_CHUNK)
        if (share := share + part_share) > 1:
            groups, share = [*groups, []], part_share
        groups[-1].append(_Wanted(part.chunk_id, present, positions, len(own.bags)))
    schema = Schema.infer({name: stats[name] for name in version.columns}, stated, version.row_kind)
    shared = dsn, version.row_kind, list(version.columns), schema.of_kind("number")
    lengths = [sum(one.length for one in group) for group in groups]
    return StoredRows(schema, [ChunkSource(*shared, group) for group in groups], lengths, sizes)
