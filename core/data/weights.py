"""Reads the columns that say how many people each row stands for: a count, and a survey weight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data import cells
from meanmap.core.data.column_stats import CellLocation, Locate
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, quoted
from meanmap.core.options import ColumnKind

KINDS: tuple[ColumnKind, ...] = ("count", "weight")
MAX_WEIGHT = 1e15  # beyond which a float no longer holds every whole number


@dataclass(frozen=True)
class RowWeights:
    """A row stands for `counts` sampled people, whose survey weights add up to `weights`."""

    weights: Floats
    counts: Floats

    @classmethod
    def ones(cls, length: int) -> Self:
        return cls(ones := np.ones(length), ones)

    @classmethod
    def read(cls, table: Table, kinds: Mapping[str, str], locate: Locate) -> Self:
        """Return the weights from the table's columns of those kinds. Absent ones count as 1."""
        named = {name: kind for name, kind in kinds.items() if kind in KINDS}
        columns, found = table.respelled(named).columns, dict[str, Floats]()
        for name in named.keys() & columns.keys():
            subject = f"Column {quoted(name)} is a {named[name]}"
            found[named[name]] = checked(columns[name], subject, locate)
        counts, weights = (found.get(kind, np.ones(len(table))) for kind in KINDS)
        return cls(counts * weights, counts * (weights > 0))

    @staticmethod
    def concat(parts: Sequence["RowWeights"]) -> "RowWeights":
        return RowWeights(*np.hstack([[part.weights, part.counts] for part in parts]))

    def __len__(self) -> int:
        return len(self.weights)

    def __mul__(self, other: "RowWeights") -> Self:
        return type(self)(self.weights * other.weights, self.counts * other.counts)

    def take(self, rows: Any) -> Self:
        return type(self)(self.weights[rows], self.counts[rows])

    def scaled(self, shares: Floats) -> Self:
        """Return the weights when only this share of each row's people is left."""
        return type(self)(self.weights * shares, self.counts * shares)

    def summed(self, index: Ints) -> Self:
        """Return the weights of the rows that result when those with one `index` are merged."""
        weights = np.bincount(index, self.weights).astype(float)
        if not self.is_survey:
            return type(self)(weights, weights)
        return type(self)(weights, weights**2 / np.bincount(index, self.squares))

    def nonempty(self) -> Self:
        """Return the weights, unless they leave no row at all."""
        if not self.weights.any():
            raise InputError("no_rows", "Every row has a count or weight of 0. Send some others.")
        return self

    @property
    def is_survey(self) -> bool:
        return not np.array_equal(self.weights, self.counts)

    @property
    def squares(self) -> Floats:
        """The sum of the squared survey weights of each row's people."""
        return np.asarray(self.weights**2 / np.where(self.counts > 0, self.counts, 1))

    @property
    def effective_size(self) -> float:
        """Kish's effective sample size: how many unweighted rows would say as much."""
        return float(self.weights.sum() ** 2 / self.squares.sum()) if self.weights.any() else 0


def checked(column: cells.Column, subject: str, locate: Locate) -> Floats:
    """Return the cells as counts or weights. A missing one is an error, since it may not be 0."""
    values = cells.numbers(column)
    for position in np.flatnonzero(~((values >= 0) & (values <= MAX_WEIGHT)))[:1].tolist():
        row, bag = locate(position)
        text = "" if np.isnan(values[position]) else str(column[position])
        raise invalid_weight(subject, CellLocation(row, text, bag))
    return values


def invalid_weight(subject: str, cell: CellLocation) -> InputError:
    advice = "Write a plain number from 0 up in every row, with 0 to leave a row out."
    return InputError("invalid_weight", f"{subject}, but {cell}. {advice}")
