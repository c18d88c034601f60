"""Matches all the aggregates' cells to a fit's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from meanmap.core.aggregates.counts import Counts, Reconciled, reconcile
from meanmap.core.aggregates.keys import Keys
from meanmap.core.aggregates.membership import Membership
from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data.crosses import NONE, Crosses
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.evidence import Evidence


class MatchedTable(NamedTuple):
    aggregate: Aggregate
    lines: Ints  # the first published line of each cell
    cells: Ints  # positions among the crosses, as are the next two
    keys: Ints  # (1 + key columns) × cells: the whole key, and each of its values, in any bag
    margins: Ints  # the same in the aggregate's bag, and then that bag as a whole
    reconciled: Reconciled  # in people, and not in the fit's weights
    bags: Mask  # whose rows it counts

    def key(self, cell: int, columns: slice = slice(None)) -> str:
        """Return a cell's key as it was published."""
        line, keys = self.lines[cell], list(self.aggregate.keys.items())[columns]
        return ", ".join(f"{name} {quoted(values[line], 60)}" for name, values in keys)

    def margin(self, position: int, cell: int) -> str:
        """Return which rows one of a cell's `margins` has, in words."""
        key = self.key(cell, slice(position - 1, position) if position else slice(None))
        return f"the rows with {key}" if key else "all their rows"


@dataclass(frozen=True)
class Matched:
    """The crosses are the cells and their margins. Their last set of bins is the bags."""

    keys: Keys
    tables: list[MatchedTable]
    crosses: Crosses
    membership: Membership  # rows × crosses
    sizes: Floats  # of the crosses, in people
    people_per_weight: float  # 1, but for survey weights

    @classmethod
    def of(
        cls,
        aggregates: Sequence[Aggregate],
        keys: Keys,
        codes: Ints,
        evidence: Evidence,
        people: float,
    ) -> Self:
        """Return the aggregates matched to rows with these codes, who stand for so many people."""
        bags, sizes = evidence.bags, [*map(len, keys.bins), len(evidence.bags.names) + 1]
        of_bags = {name: level for level, name in enumerate(bags.names, sum(sizes[:-1]))}
        nowhere, width = sum(sizes) - 1, 1 + max(len(table.by) for table in aggregates)
        parts, places = list[Ints](), list[Ints]()
        for table, levels in zip(aggregates, keys.levels, strict=True):
            bag = NONE if table.bag is None else of_bags.get(table.bag, nowhere)
            part, own = _distinct(_crosses(np.where(levels == NONE, nowhere, levels), bag, width))
            places.append(own + sum(map(len, parts)))
            parts.append(part)
        levels, index = _distinct(np.vstack(parts))
        crosses = Crosses(levels, np.array(sizes))
        membership = Membership.of(crosses, np.insert(codes, codes.shape[1], evidence.bag_index, 1))
        scale = people / evidence.weights.sum()
        rows, tables = scale * membership.sums(evidence.weights), []
        for table, own in zip(aggregates, places, strict=True):
            in_any_bag, in_bag = np.split(
                index[own].reshape(-1, len(table.lower)), [1 + len(table.by)]
            )
            cells, lines, of_lines = np.unique(in_bag[0], True, True)
            found = reconcile(table, bags.labels, of_lines, rows[cells])
            counted = np.asarray((bags.names == table.bag) | (table.bag is None))
            crossed = in_any_bag[:, lines], in_bag[:, lines]
            tables.append(MatchedTable(table, lines, cells, *crossed, found, counted))
        return cls(keys, tables, crosses, membership, rows, scale)._checked()

    @cached_property
    def counts(self) -> Counts:
        """The cells of all the tables that say something, in the fit's weights."""
        return self._all_counts.take(self._is_used).scaled(1 / self.people_per_weight)

    @cached_property
    def cells(self) -> Membership:
        """Which rows those cells count."""
        cells = np.concatenate([table.cells for table in self.tables])
        return self.membership.select(cells[self._is_used])

    @cached_property
    def keys_of_cells(self) -> Ints:
        """Pairs of one of those cells and a cross: its whole key, or one of that key's values."""
        pairs, first = [], 0
        for table in self.tables:
            used = table.keys[:, table.reconciled.counts.is_informative]
            cells = np.broadcast_to(first + np.arange(used.shape[1]), used.shape)
            pairs.append(np.column_stack([cells.ravel(), used.ravel()]))
            first += used.shape[1]
        return _distinct(np.vstack(pairs))[0]

    @cached_property
    def bags(self) -> Mask:
        """Which bags have their rows counted by some aggregate."""
        return np.asarray(np.any([table.bags for table in self.tables], axis=0))

    @cached_property
    def _all_counts(self) -> Counts:
        return Counts.concat([table.reconciled.counts for table in self.tables])

    @cached_property
    def _is_used(self) -> Mask:
        return self._all_counts.is_informative

    def _checked(self) -> Self:
        if self._is_used.any():
            return self
        names, first = listed(table.aggregate.name for table in self.tables), self.tables[0]
        cause = (
            "is suppressed, or counts more people than it has rows"
            if self._all_counts.sizes.any()
            else f"matches no row, such as {first.key(0)}. Spell the keys as the rows do"
        )
        raise InputError("aggregates_match_no_row", f"Every cell of aggregate {names} {cause}.")


def _crosses(levels: Ints, bag: int, width: int) -> Ints:
    """Return a table's `keys` and then its `margins`, one after another for all its lines."""
    count = levels.shape[1]
    kept = np.vstack([np.ones(count), np.eye(count), np.zeros(count)]).astype(bool)
    crosses = np.full((2 * count + 3, len(levels), width), NONE, np.int32)
    crosses[..., :count] = np.where(np.vstack([kept[:-1], kept])[:, None], levels, NONE)
    crosses[1 + count :, :, -1] = bag
    return np.sort(crosses).reshape(-1, width)


def _distinct(lines: Ints) -> tuple[Ints, Any]:
    """Return the distinct lines and each line's place among them, far faster than `np.unique`."""
    order = np.lexsort(lines.T[::-1])
    is_new = np.append(True, np.diff(lines[order], axis=0).any(axis=1))
    index = np.empty(len(order), np.int32)
    index[order] = is_new.cumsum() - 1
    return lines[order[is_new]], index
