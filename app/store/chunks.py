"""Rows as Parquet, kept as they were sent: text stays text, and types are worked out at the fit."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from meanmap.core.features.cells import Column, as_list
from meanmap.core.features.columns import Survey, merged, survey
from meanmap.core.features.table import RowKind, Table

FORMAT = 1
CELLS_PER_CHUNK = 500_000


@dataclass(frozen=True)
class Upload:
    """Rows that are checked and packed, so that the transaction which stores them is short."""

    kind: RowKind
    chunks: list[bytes]
    survey: Survey
    row_count: int

    @classmethod
    def of(cls, tables: Iterable[Table]) -> Self:
        chunks: list[bytes] = []
        tallies: Survey = {}
        row_count = 0
        for table in tables:
            step = max(CELLS_PER_CHUNK // len(table.columns), 1)
            for start in range(0, len(table), step):
                part = table.slice(start, start + step)
                tallies = merged(tallies, survey(part, first_row=row_count + 1))
                chunks.append(pack(part))
                row_count += len(part)
        return cls(table.kind, chunks, tallies, row_count)


def pack(table: Table) -> bytes:
    buffer = io.BytesIO()
    pl.DataFrame({name: _series(cells) for name, cells in table.columns.items()}).write_parquet(
        buffer, statistics=False
    )
    return buffer.getvalue()


def unpack(chunk: bytes) -> Table:
    frame = pl.read_parquet(chunk)
    return Table({column.name: column for column in frame}, len(frame))


def joined(tables: Sequence[Table], columns: Sequence[str], kind: RowKind) -> Table:
    """One table of these `columns` from unpacked chunks, however each of them spelled and typed."""
    tables = [table.respelled(columns) for table in tables]
    return Table(
        {name: _join([pl.Series(table.columns[name]) for table in tables]) for name in columns},
        sum(map(len, tables)),
        kind,
    )


def _series(column: Column) -> pl.Series:
    cells = as_list(column)
    types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if types == {bytes}:
        return pl.Series(cells, dtype=pl.Binary)
    # A float holds whole numbers exactly only so far, and a long one may be a category's code.
    if types <= {int, float} and not any(type(cell) is int and abs(cell) > 2**53 for cell in cells):
        return pl.Series(cells, dtype=pl.Int64 if types == {int} else pl.Float64, strict=False)
    return _text(cells)


def _text(cells: Sequence[object]) -> pl.Series:
    return pl.Series([cell if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _join(parts: Sequence[pl.Series]) -> pl.Series:
    types = {part.dtype for part in parts}
    if pl.String in types:  # Python's spelling of a float, which is how a row to predict has it
        parts = [part if part.dtype == pl.String else _text(part.to_list()) for part in parts]
    elif pl.Float64 in types:
        parts = [part.cast(pl.Float64) for part in parts]
    return pl.concat([part.rename("cells") for part in parts])
