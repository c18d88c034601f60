"""Numbers and categories as a matrix: standardised, with flags for gaps, and one-hot."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.features import cells
from meanmap.core.features.columns import Finding, Kind, not_a_number
from meanmap.core.features.table import Table

MOST_LEVELS = 200  # of one column; rarer ones are treated as unseen
FURTHEST = 1e6  # standard deviations; keeps an absurd number from overflowing the scores


@dataclass(frozen=True)
class TableEncoder:
    """Columns are kept sorted by name, so the order they came in is lost."""

    number_columns: list[str]
    centers: Floats
    scales: Floats  # multipliers; 0 for a column that never varied
    gappy: Ints  # the number columns that get a flag for a missing value
    levels: dict[str, list[str]]
    means: Floats  # of the features

    @classmethod
    def fit(cls, table: Table, kinds: Mapping[str, Kind]) -> Self:
        names = sorted(name for name, kind in kinds.items() if kind == "number")
        numbers = _numbers(table, names)
        missing = np.isnan(numbers)
        spreads = np.array([_spread(column) for column in numbers.T]).reshape(-1, 2)
        categorical = sorted(name for name, kind in kinds.items() if kind == "category")
        gappy = np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0))
        levels = {name: _levels(table.columns[name]) for name in categorical}
        frequencies = [share for shares in levels.values() for share in shares.values()]
        return cls(
            number_columns=names,
            centers=spreads[:, 0],
            scales=spreads[:, 1],
            gappy=gappy,
            levels={name: list(shares) for name, shares in levels.items()},
            means=np.hstack([np.zeros(len(names)), missing[:, gappy].mean(axis=0), frequencies]),
        )

    @cached_property
    def columns(self) -> list[str]:
        return [*self.number_columns, *self.levels]

    @cached_property
    def column_of_feature(self) -> Ints:
        """Positions in `columns`."""
        numbers, categories = np.split(np.arange(len(self.columns)), [len(self.number_columns)])
        widths = np.array([len(levels) for levels in self.levels.values()], dtype=int)
        return np.concatenate([numbers, self.gappy, categories.repeat(widths)])

    def __call__(self, table: Table, first_row: int = 1) -> Floats:
        if not self.columns:
            return np.empty((len(table), 0))
        numbers = _numbers(table, self.number_columns, first_row)
        standard = np.nan_to_num((numbers - self.centers) * self.scales).clip(-FURTHEST, FURTHEST)
        one_hots = [_one_hot(table.columns[name], levels) for name, levels in self.levels.items()]
        return np.hstack([standard, np.isnan(numbers[:, self.gappy]), *one_hots], dtype=float)


def _numbers(table: Table, names: Sequence[str], first_row: int = 1) -> Floats:
    matrix = np.empty((len(table), len(names)), order="F")
    for index, name in enumerate(names):
        matrix[:, index] = cells.numbers(table.columns[name])
    for row, index in np.argwhere(cells.unusable(matrix))[:1].tolist():
        cell = table.columns[names[index]][row]
        raise not_a_number(names[index], Finding(first_row + row, str(cell)))
    return matrix


def _spread(column: Floats) -> tuple[float, float]:
    # Sorted, so that not even the rounding depends on the order of the rows.
    values = np.sort(column[~np.isnan(column)])
    if not len(values) or values[0] == values[-1] or (deviation := values.std()) < 1e-150:
        return 0.0, 0.0
    return values.mean(), 1 / deviation


def _levels(column: cells.Column) -> dict[str, float]:
    """The categories that get a feature, with their frequencies."""
    counts = Counter(sorted(cells.categories(column)))  # sorted, since ties go to the first seen
    commonest = counts.most_common(MOST_LEVELS)
    return {
        level: count / len(column) for level, count in sorted(commonest) if 1 < count < len(column)
    }


def _one_hot(column: cells.Column, levels: list[str]) -> Floats:
    positions = {level: position for position, level in enumerate(levels)}
    codes = np.array([positions.get(level, -1) for level in cells.categories(column)])
    return np.asarray(codes[:, None] == np.arange(len(levels)))
