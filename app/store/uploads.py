"""Rows that are checked and packed on disk, so that the transaction which stores them is short."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from pydantic import TypeAdapter

from meanmap.app.settings import BYTES_IN_MEMORY
from meanmap.app.store import chunks
from meanmap.app.store.chunks import RowLocations
from meanmap.core.arrays import Ints
from meanmap.core.data.column_stats import TableStats, column_stats
from meanmap.core.data.table import RowKind, Table
from meanmap.core.evidence.folds import rank_in_bag

CELLS_PER_CHUNK = 500_000
STATS = TypeAdapter(TableStats)

Owned = tuple[Table, Ints | int]  # rows, and the position of each one's bag


@dataclass(frozen=True)
class ChunkInfo:
    """What is known of one chunk. It stays packed, as an upload may have thousands."""

    kind: RowKind
    packed_stats: bytes
    packed_locations: bytes
    size: int  # in bytes

    @property
    def stats(self) -> TableStats:
        return STATS.validate_json(zlib.decompress(self.packed_stats))

    @property
    def locations(self) -> RowLocations:
        """The rows' bags are positions in the upload's names."""
        return RowLocations.unpack(self.packed_locations)


@dataclass(frozen=True)
class Manifest:
    """What a file of chunks holds."""

    names: Sequence[str]
    row_counts: Ints
    chunks: list[ChunkInfo]

    @cached_property
    def filled(self) -> dict[str, int]:
        """The number of rows of each bag that has any."""
        return {name: n for name, n in zip(self.names, self.row_counts.tolist(), strict=True) if n}


@dataclass(frozen=True)
class Upload(Manifest):
    file: IO[bytes]

    def read(self) -> Iterator[tuple[ChunkInfo, bytes]]:
        self.file.seek(0)
        return ((part, self.file.read(part.size)) for part in self.chunks)


def pack(names: Sequence[str], tables: Iterable[Owned], file: IO[bytes]) -> Manifest:
    """Write the rows of these bags to `file`, as chunks. `names` may grow as `tables` is read."""
    counts, parts = np.zeros(len(names), dtype=np.int64), []
    for table, owners in _in_chunks(tables):
        counts = np.pad(counts, (0, len(names) - len(counts)))
        locations = RowLocations(owners, counts[owners] + rank_in_bag(owners) + 1)
        counts += np.bincount(owners, minlength=len(names))
        stats = zlib.compress(STATS.dump_json(stats_of(table, locations, names)), 1)
        parts.append(ChunkInfo(table.kind, stats, locations.pack(), file.write(chunks.pack(table))))
    return Manifest(names, counts, parts)


@contextmanager
def packed(names: Sequence[str], tables: Iterable[Owned]) -> Iterator[Upload]:
    with SpooledTemporaryFile(BYTES_IN_MEMORY) as file:
        yield Upload(**vars(pack(names, tables, file)), file=file)


def stats_of(
    table: Table, locations: RowLocations, names: Sequence[str] | dict[int, str]
) -> TableStats:
    return column_stats(
        table, lambda row: (int(locations.numbers[row]), names[locations.bags[row]])
    )


def _in_chunks(tables: Iterable[Owned]) -> Iterator[tuple[Table, Ints]]:
    for run in _runs(tables):
        table = run[0][0] if len(run) == 1 else Table.concat([table for table, _ in run])
        owners = np.concatenate([np.broadcast_to(owners, len(table)) for table, owners in run])
        table = chunks.typed(table)
        for start, stop in chunks.cuts(table):
            yield table.slice(start, stop), owners[start:stop]


def _runs(tables: Iterable[Owned]) -> Iterator[list[Owned]]:
    """Group small bags that have the same columns. The parts of one bag are large already."""
    run: list[Owned] = []
    cell_count = 0
    for table, owners in tables:
        if run and not (cell_count < CELLS_PER_CHUNK and _follows(run[-1], (table, owners))):
            yield run
            run, cell_count = [], 0
        run.append((table, owners))
        cell_count += len(table) * len(table.columns)
    if run:
        yield run


def _follows(last: Owned, following: Owned) -> bool:
    (table, bag), (other, other_bag) = last, following
    alike = table.kind == other.kind and table.columns.keys() == other.columns.keys()
    return alike and isinstance(bag, int) and bag != other_bag
