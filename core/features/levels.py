"""The less common values of a category that has very many, such as campaigns or postcodes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats
from meanmap.core.data import cells
from meanmap.core.data.bins import NO_BIN, CategoryBins


@dataclass(frozen=True)
class RareLevels:
    """One-hot features, kept sparse, for each value that occurs twice and has no dense one."""

    bins: CategoryBins

    @classmethod
    def fit(cls, name: str, column: cells.Column, counts: Floats, common: Collection[str]) -> Self:
        positions: dict[str, int] = {}
        index = [positions.setdefault(level, len(positions)) for level in cells.categories(column)]
        totals = np.bincount(index, counts)
        levels = {level for level, position in positions.items() if totals[position] > 1}
        return cls(CategoryBins(name, sorted(levels.difference(common))))

    @property
    def names(self) -> list[str]:
        return self.bins.levels

    def __call__(self, column: cells.Column) -> sparse.csr_array:
        rows = np.flatnonzero((codes := self.bins(column)) != NO_BIN)
        entries = np.ones(len(rows)), (rows, codes[rows])
        return sparse.csr_array(entries, (len(codes), len(self.bins)))
