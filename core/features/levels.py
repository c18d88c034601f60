"""The less common values of a category that has very many, such as campaigns or postcodes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.data import cells
from meanmap.core.data.bins import NO_BIN, CategoryBins
from meanmap.core.data.table import Table
from meanmap.core.evidence.stream import BaggedRows, Stream

MAX_LEVELS = 200  # of one column, that get dense features
MAX_COUNTED_LEVELS = 1_000_000  # past which the rarest so far are forgotten

Totals = dict[str, float]  # how many people have each value


@dataclass(frozen=True)
class RareLevels:
    """One-hot features, kept sparse, for each value that occurs twice and has no dense one."""

    bins: CategoryBins

    @classmethod
    def fit(cls, name: str, totals: Totals, common: Collection[str]) -> Self:
        levels = {level for level, total in totals.items() if total > 1}
        return cls(CategoryBins(name, sorted(levels.difference(common))))

    @property
    def names(self) -> list[str]:
        return self.bins.levels

    def __call__(self, column: cells.Column) -> sparse.csr_array:
        rows = np.flatnonzero((codes := self.bins(column)) != NO_BIN)
        entries = np.ones(len(rows)), (rows, codes[rows])
        return sparse.csr_array(entries, (len(codes), len(self.bins)))


def level_totals(stream: Stream, sample: Table, keys: Collection[str]) -> dict[str, Totals]:
    """Count the values of each category that has too many in the sample, and is none of `keys`."""
    names = [
        name
        for name in stream.schema.of_kind("category")
        if name not in keys and len(set(cells.categories(sample.columns[name]))) > MAX_LEVELS
    ]
    totals = {name: Counter[str]() for name in names}
    for part in stream.map(partial(_totals_of, names)) if names else ():
        for name, own in zip(names, part, strict=True):
            totals[name].update(own)
            if len(totals[name]) > MAX_COUNTED_LEVELS:
                totals[name] = Counter(dict(totals[name].most_common(MAX_COUNTED_LEVELS // 2)))
    return {name: dict(own) for name, own in totals.items()}


def _totals_of(names: Sequence[str], rows: BaggedRows) -> list[Totals]:
    found = []
    for name in names:
        levels, positions = cells.categories(rows.table.columns[name]), dict[str, int]()
        index = np.array([positions.setdefault(level, len(positions)) for level in levels], int)
        found.append(dict(zip(positions, np.bincount(index, rows.weights.counts), strict=True)))
    return found
