"""Rows in memory, in partitions that are worked on one at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, starmap
from typing import Any, Generic, Self, TypeVar

import numpy as np

from meanmap.core.arrays import Ints
from meanmap.core.data.schema import Schema
from meanmap.core.data.table import Table
from meanmap.core.parallel import parallel_map

Rows = TypeVar("Rows")
Result = TypeVar("Result")

PARTITION_ROWS = 8192  # whose features stay in the processor's cache between two products


@dataclass(frozen=True)
class Partitions(Generic[Rows]):
    """Consecutive blocks of rows, which `load` transforms only when they are needed.

    A source is a `Table` or `Encoded` rows: it has a length, `slice`, `take` and `concat`.
    """

    sources: Sequence[Any]
    load: Callable[[Any], Rows] = lambda source: source
    holds_gil: bool = False  # threads that shared such a `load` would take twice as long as one

    @classmethod
    def of(cls, pieces: Sequence[Any]) -> Self:
        """Return the rows of these pieces, cut anew into partitions of one size."""
        rows = pieces[0].concat(pieces)
        starts = range(0, len(rows), PARTITION_ROWS)
        return cls([rows.slice(start, start + PARTITION_ROWS) for start in starts])

    def __len__(self) -> int:
        return sum(map(len, self.sources))

    @property
    def slices(self) -> list[slice]:
        return list(starmap(slice, pairwise(accumulate(map(len, self.sources), initial=0))))

    def map(
        self, function: Callable[[Rows], Result], holds_gil: bool = False
    ) -> "Partitions[Result]":
        holds_gil |= self.holds_gil
        return Partitions(self.sources, lambda source: function(self.load(source)), holds_gil)

    def take(self, rows: Ints) -> Self:
        """Return the rows at these positions, which must not descend."""
        if len(rows) == len(self) and np.diff(rows).all():
            return self
        pieces = [
            source.take(rows[slice(*rows.searchsorted([span.start, span.stop]))] - span.start)
            for source, span in zip(self.sources, self.slices, strict=True)
        ]
        return replace(self, sources=self.of(pieces).sources)

    def compute(self) -> list[Rows]:
        return list((map if self.holds_gil else parallel_map)(self.load, self.sources))

    def collect(self) -> Rows:
        """Return all the rows as one block."""
        blocks: list[Any] = self.compute()
        whole: Rows = blocks[0].concat(blocks)
        return whole


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    partitions: Partitions[Table]

    def column(self, name: str) -> Table:
        return self.partitions.map(
            lambda part: Table({name: part.columns[name]}, len(part))
        ).collect()
