"""Rows as named columns, whatever they came as."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np
import polars as pl

from meanmap.core.arrays import Floats, Ints
from meanmap.core.errors import InputError, listed
from meanmap.core.features.cells import Column, as_list
from meanmap.core.features.names import respellings

RowKind = Literal["table", "text", "mail"]

TEXT, MESSAGE = "text", "message"  # the one column of texts, and of mail
HOW_TO_SEND: dict[RowKind, str] = {
    "table": "The model's rows are a table. Send objects or arrays, or a file with its columns.",
    "text": 'The model\'s rows are texts. Send strings, as in {"rows": ["Hello"]}.',
    "mail": "The model's rows are mail. Send raw messages: message/rfc822, application/mbox, "
    '{"messages": […]} in base64 or, in Python, bytes.',
}


@dataclass(frozen=True)
class Table:
    """Named columns of one length. The columns of arrays are named "0", "1" and so on."""

    columns: dict[str, Column]
    length: int
    kind: RowKind = "table"
    matrix: Floats | None = None  # rows × columns, if they came as one; it is quicker to read
    lines: Ints | None = None  # where each row stood in its file

    @classmethod
    def of_numbers(cls, matrix: Floats, names: Sequence[str]) -> "Table":
        return cls(dict(zip(names, matrix.T, strict=True)), len(matrix), matrix=matrix)

    def __len__(self) -> int:
        return self.length

    @property
    def array_width(self) -> int | None:
        """The length of each row, if the rows were arrays."""
        names = list(self.columns)
        return len(names) if names and names == positions(len(names)) else None

    @property
    def line_numbers(self) -> Ints:
        """Each row's line in its file or, if it came from none, its number."""
        return np.arange(1, self.length + 1) if self.lines is None else self.lines

    def slice(self, start: int, stop: int) -> "Table":
        columns = {name: column[start:stop] for name, column in self.columns.items()}
        matrix = None if self.matrix is None else self.matrix[start:stop]
        lines = None if self.lines is None else self.lines[start:stop]
        return Table(columns, min(stop, self.length) - start, self.kind, matrix, lines)

    def take(self, rows: Ints) -> "Table":
        if self.matrix is not None:
            return Table.of_numbers(self.matrix[rows], list(self.columns))

        def of(column: Column) -> Column:
            return [column[row] for row in rows] if isinstance(column, Sequence) else column[rows]

        columns = {name: of(column) for name, column in self.columns.items()}
        lines = None if self.lines is None else self.lines[rows]
        return Table(columns, len(rows), self.kind, lines=lines)

    def blocks(self, size: int) -> Iterator["Table"]:
        """Arrays are far quicker to slice than series, and are made for a few blocks at a time."""
        for first in range(0, self.length, 4 * size):
            few = self.slice(first, first + 4 * size)._with_arrays()
            yield from (few.slice(start, start + size) for start in range(0, len(few), size))

    def _with_arrays(self) -> "Table":
        floats = {
            name: column.to_numpy()
            for name, column in self.columns.items()
            if isinstance(column, pl.Series) and column.dtype.is_float()
        }
        return replace(self, columns=self.columns | floats)

    def respelled(self, wanted: Collection[str]) -> "Table":
        """With the `wanted` spelling for each name that differs only in case or spacing."""
        if not (names := respellings(self.columns, wanted)):
            return self
        columns = {names.get(name, name): column for name, column in self.columns.items()}
        return replace(self, columns=columns)


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns, one after another."""
    first, *others = tables
    if not others:
        return first
    for other in others:
        if differing := first.columns.keys() ^ other.columns.keys() or first.kind != other.kind:
            which = "" if differing is True else f" column {listed(sorted(differing))}"
            raise InputError("missing_column", f"Only some of the rows have{which or ' columns'}.")
    columns = {name: _chained([table.columns[name] for table in tables]) for name in first.columns}
    lines = np.concatenate([table.line_numbers for table in tables])
    return Table(columns, len(lines), first.kind, lines=lines)


def _chained(parts: Sequence[Column]) -> Column:
    series = [part for part in parts if isinstance(part, pl.Series)]
    if len(series) == len(parts):  # of one file, and so of one type
        return pl.concat(series)
    return [cell for part in parts for cell in as_list(part)]


@lru_cache(16)
def positions(width: int) -> list[str]:
    return [str(position) for position in range(width)]
