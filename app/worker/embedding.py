"""The embeddings of a fit's rows: those that earlier fits kept, and the rest a few at a time."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np

from meanmap.app.store import embeddings
from meanmap.app.store.database import Database, retry
from meanmap.app.store.embeddings import VECTOR_TYPE, Entry
from meanmap.app.store.rows import Part
from meanmap.app.store.tables import Version
from meanmap.core.data import cells
from meanmap.core.data.embeddings import Embedder, Embeddings
from meanmap.core.data.table import Table
from meanmap.core.features.pretrained import choice

# Between two saves. Texts are quicker the more of them can be sorted by length.
IMAGES_AT_ONCE, TEXTS_AT_ONCE = 64, 1024

Place = tuple[int, int, int]  # a row's chunk, its bag, and its number there


@dataclass(frozen=True)
class Embedded:
    """New vectors, for the worker to store."""

    entries: list[Entry]


@dataclass(frozen=True)
class RowEmbedder:
    """Embeds stored rows. It reads a chunk only if that lacks a vector, and one at a time."""

    database: Database
    version: Version
    allowed: Sequence[str]
    keep: Callable[[Embedded], None]
    embedder: Embedder
    arranged: Callable[[Table], Table] = lambda table: table  # to have the columns that are asked
    _digests: dict[tuple[str, Place], bytes] = field(default_factory=dict)
    _vectors: dict[bytes, bytes] = field(default_factory=dict)  # by digest, so copies share one

    def embed(
        self,
        parts: Sequence[Part],
        columns: Sequence[str],
        progress: Callable[[float, str], None] = lambda *_: None,
    ) -> Embeddings:
        """Return the embeddings of the parts' rows, one after another."""
        for part in parts:
            self._remember(retry(partial(self._stored, part)))
        places = [place for part in parts for place in _places(part)]
        total = sum(cell not in self._digests for cell in product(columns, places))
        count = choice.counting(progress, total)
        for part in parts:
            if not all(cell in self._digests for cell in product(columns, _places(part))):
                table = self.arranged(retry(partial(self._read, part)))
                for name in columns:
                    self._fill(name, table, _places(part), count)
        vectors = {
            name: b"".join(self._vectors[self._digests[name, place]] for place in places)
            for name in columns
        }
        return Embeddings(
            self.embedder,
            {
                name: np.frombuffer(data, VECTOR_TYPE).reshape(len(places), -1)
                for name, data in vectors.items()
            },
        )

    def _fill(
        self, name: str, table: Table, places: list[Place], count: Callable[[int], None]
    ) -> None:
        column, embedder = cells.as_list(table.columns[name]), str(self.embedder)
        lacking = [row for row, place in enumerate(places) if (name, place) not in self._digests]
        for rows in _cut(lacking, IMAGES_AT_ONCE if table.kind == "image" else TEXTS_AT_ONCE):
            digests = {row: _digest(column[row]) for row in rows}
            new = {of: column[row] for row, of in digests.items() if of not in self._vectors}
            count(len(rows) - len(new))
            if new:
                network = choice.for_version(self.embedder, self.allowed)
                unseen = Table({name: list(new.values())}, len(new), table.kind)
                matrix = network.embed(unseen, [name], count).vectors[name].astype(VECTOR_TYPE)
                self._vectors.update(zip(new, map(bytes, matrix), strict=True))
            entries = [
                Entry(places[row][0], embedder, name, *places[row][1:], of, self._vectors[of])
                for row, of in digests.items()
            ]
            self._remember(entries)
            self.keep(Embedded(entries))

    def _remember(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            place = entry.chunk_id, entry.bag_id, entry.number
            self._digests[entry.column_name, place] = entry.digest
            self._vectors.setdefault(entry.digest, entry.vector)

    def _stored(self, part: Part) -> list[Entry]:
        with self.database.reading() as session:
            return embeddings.of_chunk(session, part.chunk_id, self.embedder)

    def _read(self, part: Part) -> Table:
        """Read in a short transaction, since one of hours would keep erased rows on disk."""
        with self.database.reading() as session:
            return part.table(session, self.version.row_kind, self.version.columns)


def _places(part: Part) -> list[Place]:
    seen = part.locations[part.seen]
    return [
        (part.chunk_id, *at) for at in zip(seen.bags.tolist(), seen.numbers.tolist(), strict=True)
    ]


def _cut(rows: list[int], size: int) -> Iterator[list[int]]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _digest(cell: object) -> bytes:
    return hashlib.sha256(cell if isinstance(cell, bytes) else ascii(cell).encode()).digest()
