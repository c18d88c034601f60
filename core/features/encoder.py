"""A table as a matrix: standardised numbers, flags for missing ones, and one-hot categories."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.errors import InputError, listed
from meanmap.core.features import cells
from meanmap.core.features.columns import Finding, not_a_number
from meanmap.core.features.table import Table
from meanmap.core.options import ColumnKind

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
    array_width: int | None  # for rows that are arrays

    @classmethod
    def fit(cls, table: Table, kinds: Mapping[str, ColumnKind]) -> Self:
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
            array_width=table.array_width,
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
        table = self._checked(table)
        numbers = _numbers(table, self.number_columns, first_row)
        standard = np.nan_to_num((numbers - self.centers) * self.scales).clip(-FURTHEST, FURTHEST)
        one_hots = [_one_hot(table.columns[name], levels) for name, levels in self.levels.items()]
        return np.hstack([standard, np.isnan(numbers[:, self.gappy]), *one_hots], dtype=float)

    def _checked(self, table: Table) -> Table:
        if self.array_width and table.array_width and table.array_width != self.array_width:
            raise InputError(
                "wrong_row_length",
                f"The rows have {table.array_width} values, but the model's have "
                f"{self.array_width}. Send the same ones in order, with null for a missing one.",
            )
        table = table.respelled(self.columns)
        if absent := [name for name in self.columns if name not in table.columns]:
            mend = "Add it, with null or an empty cell where the value is not known."
            if self.array_width:
                mend = f"The model's rows are arrays of {self.array_width} values, so send arrays."
            elif table.array_width:
                mend = "The model's columns have names, so send objects rather than arrays."
            raise InputError("missing_column", f"Row 1 lacks column {listed(absent)}. {mend}")
        return table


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
