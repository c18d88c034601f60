"""All the rows of a fit, which are read a part at a time and need never be in memory together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, compress, pairwise, starmap
from typing import Any, NamedTuple, Self

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data import cells
from meanmap.core.data.dataset import Dataset, Partitions
from meanmap.core.data.embeddings import Embeddings
from meanmap.core.data.schema import Schema
from meanmap.core.data.table import Table
from meanmap.core.data.weights import KINDS, RowWeights
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import rank_in_bag
from meanmap.core.executors.embedded import EmbeddedExecutor
from meanmap.core.executors.executor import Executor, Result

SOURCE_ROWS = 100_000  # that are read at once, where there is a choice


class BaggedRows(NamedTuple):
    table: Table
    bag_index: Ints
    numbers: Ints  # of each row within its bag, from 1
    weights: RowWeights

    def take(self, rows: Ints) -> "BaggedRows":
        parts = self.bag_index[rows], self.numbers[rows], self.weights.take(rows)
        return BaggedRows(self.table.take(rows), *parts)

    @staticmethod
    def concat(parts: Sequence["BaggedRows"]) -> "BaggedRows":
        tables, indexes, numbers, weights = zip(*parts, strict=True)
        positions = np.concatenate(indexes), np.concatenate(numbers)
        return BaggedRows(Table.concat(tables), *positions, RowWeights.concat(weights))


Source = Callable[[], BaggedRows]
Step = Callable[[BaggedRows], BaggedRows]


@dataclass(frozen=True)
class Stream:
    """Until it is `weighed`, its bags' sizes are their numbers of rows."""

    schema: Schema
    bags: Bags
    sources: Sequence[Source]
    lengths: Sequence[int]  # of the sources
    has_weights: bool = False  # of the sources' own, beside any in columns
    executor: Executor = field(default_factory=EmbeddedExecutor)
    steps: Sequence[Step] = ()  # that each source's rows go through

    @classmethod
    def of(cls, table: Table, schema: Schema, evidence: Evidence) -> Self:
        """Return the stream of rows that are in memory."""
        index, weights = evidence.bag_index, evidence.row_weights
        numbers, sources = rank_in_bag(index) + 1, []
        for start in range(0, len(table), SOURCE_ROWS):
            span = np.s_[start : start + SOURCE_ROWS]
            parts = table.slice(span.start, span.stop), index[span], numbers[span]
            sources.append(partial(BaggedRows, *parts, weights.take(span)))
        sizes, has_weights = (
            np.bincount(index) * 1.0,
            weights.is_survey or (weights.counts != 1).any(),
        )
        bags = replace(evidence.bags, sizes=sizes, squared_weights=sizes)
        lengths = [len(source().table) for source in sources]
        return cls(schema, bags, sources, lengths, bool(has_weights))

    def with_embeddings(self, of_all: Embeddings) -> Self:
        spans = starmap(slice, pairwise(accumulate(self.lengths, initial=0)))
        pairs = zip(self.sources, spans, strict=True)
        return replace(self, sources=[partial(_embedded, one, of_all[span]) for one, span in pairs])

    def then(self, step: Step) -> Self:
        return replace(self, steps=[*self.steps, step])

    def after_steps(self, function: Callable[[BaggedRows], Result]) -> Callable[[Any], Result]:
        """Return the function as one of a source's own rows."""
        return partial(_after, self.steps, function)

    def map(self, function: Callable[[BaggedRows], Result]) -> Iterator[Result]:
        return self.executor.map([(self.after_steps(function), one) for one in self.sources])

    def values_among(self, name: str, numbers: list[float]) -> list[float]:
        """Return those of the numbers that the column holds, in ascending order."""
        return sorted(set().union(*self.map(partial(_values_among, name, numbers))))

    def in_memory(self) -> Self:
        """Return the stream with its rows read, so that it needs no database and no cluster."""
        rows = BaggedRows.concat(self._read_here())
        return replace(
            self,
            sources=[lambda: rows],
            lengths=[len(rows.table)],
            steps=(),
            executor=EmbeddedExecutor(),
        )

    def collect(self) -> tuple[Dataset, Evidence]:
        """Return all the rows and their evidence in memory, for the methods that need them so."""
        parts = self._read_here()
        index = np.concatenate([part.bag_index for part in parts])
        weights = RowWeights.concat([part.weights for part in parts])
        partitions: Partitions[Table] = Partitions.of([part.table for part in parts])
        return Dataset(self.schema, partitions), Evidence.disjoint(self.bags, index, weights)

    def weighed(self) -> tuple[Self, "Census"]:
        """Return the rows whose count and weight are not 0, in bags that are sized by those."""
        if not (self.has_weights or self.schema.of_kind(*KINDS)):
            sizes = self.bags.sizes
            return self, Census(sizes, sizes, sizes, sizes, is_survey=False)
        stream = self.then(partial(_with_weights, self.schema, self.bags.names))
        totals, is_survey, lengths = np.zeros((5, len(self.bags.names))), False, []
        for present, sums, has_survey_weights in stream.map(_sums_by_bag):
            totals[:, present] += sums
            is_survey |= has_survey_weights
            lengths.append(int(sums[0].sum()))
        sources = list(compress(self.sources, lengths))
        stream = replace(stream, sources=sources, lengths=list(filter(None, lengths)))
        rows, people, counts, weights, squares = totals[:, used := np.flatnonzero(totals[0])]
        RowWeights(weights, counts).nonempty()
        # Survey weights have any scale, while a likelihood takes 1 for one row's evidence.
        scale = weights.sum() / squares.sum() if is_survey else 1.0
        bags = replace(
            self.bags.take(used), sizes=scale * weights, squared_weights=scale**2 * squares
        )
        stream = stream.then(partial(_rescaled, np.cumsum(totals[0] > 0) - 1, scale))
        census = Census(rows, people, counts, weights, is_survey)
        return replace(stream, bags=bags), census

    def _read_here(self) -> list[BaggedRows]:
        return [_after(self.steps, BaggedRows._make, source()) for source in self.sources]


class Census(NamedTuple):
    """What each bag holds."""

    rows: Floats
    people: Floats  # the rows' counts, each rounded up
    counts: Floats
    weights: Floats  # as they were given
    is_survey: bool

    def as_given(self, weighed: Evidence) -> Evidence:
        """Return the evidence on all the rows, with survey weights at the scale that they had."""
        own, scale = weighed.row_weights, self.weights.sum() / weighed.bags.sizes.sum()
        rows = replace(own, weights=scale * own.weights)
        return weighed.take(np.arange(len(weighed)), rows) if self.is_survey else weighed


def _after(steps: Sequence[Step], function: Callable[[Any], Result], rows: BaggedRows) -> Result:
    for step in steps:
        rows = step(rows)
    return function(rows)


def _embedded(source: Source, embeddings: Embeddings) -> BaggedRows:
    rows = source()
    return rows._replace(table=replace(rows.table, embeddings=embeddings))


def _values_among(name: str, numbers: list[float], rows: BaggedRows) -> list[float]:
    return list(map(float, np.intersect1d(numbers, cells.numbers(rows.table.columns[name]))))


def _with_weights(schema: Schema, names: Any, rows: BaggedRows) -> BaggedRows:
    def locate(position: int) -> tuple[int, str]:
        return int(rows.numbers[position]), names[rows.bag_index[position]]

    rows = rows._replace(weights=rows.weights * RowWeights.read(rows.table, schema.kinds, locate))
    return rows if rows.weights.weights.all() else rows.take(np.flatnonzero(rows.weights.weights))


def _sums_by_bag(rows: BaggedRows) -> tuple[Ints, Floats, bool]:
    (bags, index), own = np.unique(rows.bag_index, return_inverse=True), rows.weights
    terms = None, np.ceil(own.counts), own.counts, own.weights, own.squares
    return bags, np.array([np.bincount(index, term) for term in terms]), own.is_survey


def _rescaled(positions: Ints, scale: float, rows: BaggedRows) -> BaggedRows:
    weights = replace(rows.weights, weights=rows.weights.weights * scale)
    return rows._replace(bag_index=positions[rows.bag_index], weights=weights)
