"""Sorts a column's values into the categories, or the ranges, by which an aggregate counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data import booleans, cells, dates

NO_BIN = -1
# Both are beyond any usable number, and finite, as everything in a model's file must be.
UNBOUNDED, MISSING = 1e200, -1e300


@dataclass(frozen=True)
class CategoryBins:
    column: str
    levels: list[str]
    is_boolean: bool = False  # then every spelling of true and false has the same bin

    def __len__(self) -> int:
        return len(self.levels)

    def __call__(self, column: cells.Column) -> Ints:
        """Return the position of each value's bin, or `NO_BIN`."""
        positions = self._positions
        return np.array([positions.get(level, NO_BIN) for level in cells.categories(column)])

    @cached_property
    def _positions(self) -> dict[str, int]:
        positions = {level: position for position, level in enumerate(self.levels)}
        spellings = booleans.SPELLINGS.items() if self.is_boolean else ()
        return positions | {text: positions.get(meaning, NO_BIN) for text, meaning in spellings}


@dataclass(frozen=True)
class RangeBins:
    """Ascending ranges of numbers or days, each of which holds its start but not its end."""

    column: str
    starts: Floats
    ends: Floats
    is_date: bool = False

    def __len__(self) -> int:
        return len(self.starts)

    def __call__(self, column: cells.Column) -> Ints:
        values = self.values(column)
        bins = self.starts.searchsorted(values, "right") - 1
        return np.where(values < self.ends[bins], bins, NO_BIN)

    def values(self, column: cells.Column) -> Floats:
        values = dates.days(column) if self.is_date else cells.numbers(column)
        if not self.is_date and np.isinf(values).any():
            values = booleans.as_numbers(column)
        return np.where(np.isnan(values), MISSING, values)


Bins = CategoryBins | RangeBins
