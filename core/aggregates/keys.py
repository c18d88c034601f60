"""Turns the aggregates' keys into bins of the rows' columns, and each cell into a cross of them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from meanmap.core.aggregates.ranges import Range, date_ranges, number_ranges
from meanmap.core.arrays import Ints
from meanmap.core.data import booleans, cells
from meanmap.core.data.bins import Bins, CategoryBins, RangeBins
from meanmap.core.data.crosses import NONE
from meanmap.core.data.names import respellings
from meanmap.core.data.schema import Kind, Schema
from meanmap.core.errors import InputError, quoted
from meanmap.core.evidence.aggregates import Aggregate, key_columns

Meaning = str | Range


class SharedEnd(NamedTuple):
    """A number that two of an aggregate's ranges claim, and that some rows have."""

    aggregate: str
    column: str
    value: float


@dataclass(frozen=True)
class Keys:
    """The bins that all the aggregates share. Ranges that overlap are in different sets."""

    bins: list[Bins]
    levels: list[Ints]  # for each aggregate, cells × key columns; `NONE` if a key cannot be read
    shared_ends: list[SharedEnd]

    @classmethod
    def of(
        cls,
        aggregates: Sequence[Aggregate],
        schema: Schema,
        occurring: Callable[[str, list[float]], list[float]],
    ) -> Self:
        """Return the keys. `occurring` gives those of some numbers that a column holds."""
        read, shared_ends = [], []
        of_column: defaultdict[str, set[Meaning]] = defaultdict(set)
        for table in aggregates:
            read.append(own := list[tuple[str, list[str], dict[str, Meaning]]]())
            for name, keys in zip(key_columns(table, schema), table.keys.values(), strict=True):
                meanings, doubtful = _meanings(set(keys), name, schema)
                of_column[name].update(meanings.values())
                own.append((name, keys, meanings))
                if doubtful:
                    met = occurring(name, doubtful)[:1]
                    shared_ends += [SharedEnd(table.name, name, value) for value in met]

        bins: list[Bins] = []
        level_of: dict[tuple[str, Meaning | None], int] = {}
        for name in sorted(of_column):
            for members in _disjoint_sets(of_column[name]):
                bins.append(_bins(name, members, schema))
                level_of |= {(name, one): at for at, one in enumerate(members, len(level_of))}
        if aggregates and not bins:
            first, (name, keys, _) = aggregates[0], read[0][0]
            detail = (
                f"No key of aggregate {quoted(first.name)} can be read, such as {quoted(keys[0])}. "
                f"Column {quoted(name)} holds {schema.kinds[name]}s, so give those or their ranges."
            )
            raise InputError("aggregates_match_no_row", detail)
        levels = [
            np.array(
                [
                    [level_of.get((name, meanings.get(key)), NONE) for key in keys]
                    for name, keys, meanings in own
                ],
                dtype=np.int64,
            ).T
            for own in read
        ]
        return cls(bins, levels, shared_ends)


def with_keys_as_categories(schema: Schema, aggregates: Sequence[Aggregate]) -> Schema:
    """Return the schema with no key taken for free text, as long names of campaigns would be."""
    names = {name for table in aggregates for name in table.by}
    names |= {*respellings(names, schema.kinds).values()}
    texts = names.intersection(schema.of_kind("text")) - schema.stated.keys()
    categories: dict[str, Kind] = dict.fromkeys(texts, "category")
    return replace(schema, kinds=schema.kinds | categories)


def _meanings(keys: set[str], name: str, schema: Schema) -> tuple[dict[str, Meaning], list[float]]:
    if schema.kinds[name] != "category":
        ranges, doubtful = (date_ranges if schema.kinds[name] == "date" else number_ranges)(keys)
        return {**ranges}, doubtful
    spellings = booleans.SPELLINGS if schema.stats[name].is_boolean else {}
    pairs = zip(keys, cells.categories(list(keys)), strict=True)
    return {key: spellings.get(level, level) for key, level in pairs}, []


def _disjoint_sets(meanings: set[Meaning]) -> list[list[Meaning]]:
    """Return the categories or ranges in order, in as few sets as leave none overlapping."""
    sets: list[list[Meaning]] = []
    for one in sorted(meanings):
        free = (own for own in sets if isinstance(one, str) or own[-1][1] <= one[0])  # type: ignore[operator]
        if (own := next(free, None)) is None:
            sets.append(own := [])
        own.append(one)
    return sets


def _bins(name: str, members: list[Meaning], schema: Schema) -> Bins:
    if schema.kinds[name] == "category":
        return CategoryBins(name, list(map(str, members)), schema.stats[name].is_boolean)
    starts, ends = np.array(members, dtype=float).T.copy()
    return RangeBins(name, starts, ends, schema.kinds[name] == "date")
