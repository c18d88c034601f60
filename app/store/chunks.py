"""Rows as Parquet, kept as they were sent: text stays text, and types are worked out at the fit."""

import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import Self

import numpy as np
import polars as pl

from meanmap.core.arrays import Ints, Mask
from meanmap.core.data import cells, vectors
from meanmap.core.data.cells import Column, as_list
from meanmap.core.data.table import Table

FORMAT = 1
# A chunk is held in memory whole, and is rewritten whole when one of its bags is erased.
BYTES_PER_CHUNK = 32 * 2**20


@dataclass(frozen=True)
class RowLocations:
    """Each row's bag, and its number there. One chunk may hold many small bags."""

    bags: Ints
    numbers: Ints

    def __getitem__(self, rows: Mask) -> "RowLocations":
        return RowLocations(self.bags[rows], self.numbers[rows])

    def pack(self) -> bytes:
        return pack(
            Table({"bag": pl.Series(self.bags), "row": pl.Series(self.numbers)}, len(self.bags))
        )

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        frame = pl.read_parquet(data)
        return cls(frame["bag"].to_numpy(), frame["row"].to_numpy())


def typed(table: Table) -> Table:
    return Table(
        {name: _series(name, cells) for name, cells in table.columns.items()},
        len(table),
        table.kind,
    )


def cuts(table: Table) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of each chunk's rows. Only its last row takes one over the size."""
    sizes = np.full(len(table), 8 * len(table.columns))
    columns = list(starmap(_series, table.columns.items()))
    size = sizes.sum() + sum(column.estimated_size() for column in columns)
    if size <= BYTES_PER_CHUNK or len(table) == 1:
        return iter([(0, len(table))])
    for column in columns:
        if column.dtype in (pl.String, pl.Binary):
            sizes += column.cast(pl.Binary).bin.size().fill_null(0).to_numpy()
        elif isinstance(column.dtype, pl.List):
            sizes += 8 * column.list.len().fill_null(0).to_numpy().astype(int)
    _, starts = np.unique((sizes.cumsum() - sizes) // BYTES_PER_CHUNK, return_index=True)
    return pairwise([*starts.tolist(), len(table)])


def pack(table: Table) -> bytes:
    buffer = io.BytesIO()
    pl.DataFrame(typed(table).columns).write_parquet(buffer, statistics=False)
    return buffer.getvalue()


def unpack(chunk: bytes) -> Table:
    frame = pl.read_parquet(chunk)
    return Table({column.name: column for column in frame}, len(frame))


def with_parsed_numbers(table: Table, names: Collection[str]) -> Table:
    """Return the table with these columns as floats, which take half the memory of their text."""
    parsed = {name: cells.numbers(table.columns[name]) for name in names}
    floats = {name: pl.Series(of) for name, of in parsed.items() if not cells.unusable(of).any()}
    return replace(table, columns=table.columns | floats)


def _series(name: str, column: Column) -> pl.Series:
    if isinstance(column, pl.Series) and vectors.holds_lists(column):
        # With no number at all, nothing says that it is a vector, and its cells are only missing.
        return column if column.list.len().sum() else _text([None] * len(column))
    if isinstance(column, pl.Series) and column.dtype in (
        pl.String,
        pl.Binary,
        pl.Int64,
        pl.Float64,
    ):
        return column
    if isinstance(column, np.ndarray) and column.dtype == float:
        return pl.Series(column)
    cells = as_list(column)
    if cells and type(cells[0]) is str:
        with suppress(TypeError):  # most such columns are text throughout
            return pl.Series(cells, dtype=pl.String)
    types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if list in types:
        return _series(name, vectors.as_series(name, cells))
    if types == {bytes}:
        return pl.Series(cells, dtype=pl.Binary)
    # A float holds whole numbers exactly only so far, and a long one may be a category's code.
    if types <= {int, float} and not any(type(cell) is int and abs(cell) > 2**53 for cell in cells):
        return pl.Series(cells, dtype=pl.Int64 if types == {int} else pl.Float64, strict=False)
    return _text(cells)


def _text(cells: Sequence[object]) -> pl.Series:
    return pl.Series([cell if cell is None else str(cell) for cell in cells], dtype=pl.String)
