"""Rows that are checked and packed on disk, so that the transaction which stores them is short."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from pydantic import TypeAdapter

from meanmap.app.settings import BYTES_IN_MEMORY
from meanmap.app.store import chunks
from meanmap.app.store.chunks import Places
from meanmap.core.arrays import Ints
from meanmap.core.features.columns import Survey, survey
from meanmap.core.features.table import RowKind, Table, stacked

CELLS_PER_CHUNK = 500_000
SURVEY = TypeAdapter(Survey)

Owned = tuple[Table, Ints | int]  # rows, and the position of each one's bag


@dataclass(frozen=True)
class Part:
    """What is known of one chunk. It stays packed, as an upload may have thousands."""

    kind: RowKind
    packed_survey: bytes
    packed_places: bytes
    size: int  # in bytes

    @property
    def survey(self) -> Survey:
        return SURVEY.validate_json(zlib.decompress(self.packed_survey))

    @property
    def places(self) -> Places:
        """Its bags are positions in the upload's names."""
        return Places.unpack(self.packed_places)


@dataclass(frozen=True)
class Manifest:
    """What a file of chunks holds."""

    names: Sequence[str]
    row_counts: Ints
    parts: list[Part]


@dataclass(frozen=True)
class Upload(Manifest):
    file: IO[bytes]

    def chunks(self) -> Iterator[tuple[Part, bytes]]:
        self.file.seek(0)
        return ((part, self.file.read(part.size)) for part in self.parts)


def pack(names: Sequence[str], tables: Iterable[Owned], file: IO[bytes]) -> Manifest:
    """Write the rows of the bags with these names to `file`, as chunks."""
    counts, parts = np.zeros(len(names), dtype=np.int64), []
    for table, owners in _in_chunks(tables):
        places = Places(owners, counts[owners] + _running_counts(owners))
        counts += np.bincount(owners, minlength=len(names))
        tallies = zlib.compress(SURVEY.dump_json(surveyed(table, places, names)), 1)
        parts.append(Part(table.kind, tallies, places.pack(), file.write(chunks.pack(table))))
    return Manifest(names, counts, parts)


@contextmanager
def packed(names: Sequence[str], tables: Iterable[Owned]) -> Iterator[Upload]:
    with SpooledTemporaryFile(BYTES_IN_MEMORY) as file:
        yield Upload(**vars(pack(names, tables, file)), file=file)


def surveyed(table: Table, places: Places, names: Sequence[str] | dict[int, str]) -> Survey:
    return survey(table, lambda row: (int(places.numbers[row]), names[places.bags[row]]))


def _in_chunks(tables: Iterable[Owned]) -> Iterator[tuple[Table, Ints]]:
    for run in _runs(tables):
        table = run[0][0] if len(run) == 1 else stacked([table for table, _ in run])
        owners = np.concatenate([np.broadcast_to(owners, len(table)) for table, owners in run])
        table = chunks.typed(table)
        for start, stop in chunks.cuts(table):
            yield table.slice(start, stop), owners[start:stop]


def _runs(tables: Iterable[Owned]) -> Iterator[list[Owned]]:
    """Small bags that have the same columns go together. One bag's parts are large already."""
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


def _running_counts(owners: Ints) -> Ints:
    """1 for a bag's first row here, 2 for its second, and so on."""
    order = np.argsort(owners, kind="stable")
    counts = np.empty_like(order)
    counts[order] = np.arange(1, len(order) + 1) - np.searchsorted(owners[order], owners[order])
    return counts
