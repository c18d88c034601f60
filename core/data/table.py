"""Rows as named columns, whatever they came as."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import sparse

from meanmap.core.arrays import Floats, Ints, Matrix
from meanmap.core.data.cells import Column, as_list, unusable
from meanmap.core.data.embeddings import Embeddings
from meanmap.core.data.names import respellings
from meanmap.core.errors import InputError, listed

RowKind = Literal["table", "text", "mail", "image"]

TEXT, MESSAGE, IMAGE, SPARSE = "text", "message", "image", "(sparse)"  # the one column of such rows
FILE_NAME = "name"  # a column that new images may have too, by which errors then call them
HOW_TO_SEND: dict[RowKind, str] = {
    "table": "The model's rows are a table. Send objects or arrays, or a file with its columns.",
    "text": 'The model\'s rows are texts. Send strings, as in {"rows": ["Hello"]}.',
    "mail": "The model's rows are mail. Send raw messages: message/rfc822, application/mbox, "
    '{"messages": […]} in base64 or, in Python, bytes.',
    "image": "The model's rows are images. Send image/jpeg, image/png, image/webp, "
    'application/zip, {"images": […]} in base64 or, in Python, bytes or paths.',
}


@dataclass(frozen=True)
class Table:
    """Named columns of one length. The columns of arrays are named "0", "1" and so on."""

    columns: dict[str, Column]
    length: int
    kind: RowKind = "table"
    matrix: Floats | None = None  # rows × columns, if they came as one; it is quicker to read
    lines: Ints | None = None  # where each row stood in its file
    embeddings: Embeddings | None = None  # of its images or texts

    @classmethod
    def of_numbers(cls, matrix: Floats, names: Sequence[str]) -> "Table":
        return cls(dict(zip(names, matrix.T, strict=True)), len(matrix), matrix=matrix)

    @classmethod
    def of_sparse(cls, matrix: Matrix) -> "Table":
        """Return a table whose one column is the matrix, in which a missing value becomes 0."""
        matrix = sparse.csr_array(matrix, dtype=float, copy=True)
        if unusable(matrix.data).any():
            raise InputError("not_a_number", "The matrix holds infinity. Write finite numbers.")
        np.nan_to_num(matrix.data, copy=False)
        return cls({SPARSE: matrix}, matrix.shape[0])

    def __len__(self) -> int:
        return self.length

    @property
    def is_sparse(self) -> bool:
        return self._sparse is not None and sparse.issparse(self._sparse)

    @property
    def _sparse(self) -> Any:
        return self.columns.get(SPARSE)

    def densified(self) -> "Table":
        return self.of_numbers(self._sparse.toarray(), positions(self._sparse.shape[1]))

    @property
    def array_width(self) -> int | None:
        """The length of each row, if the rows were arrays."""
        if self.is_sparse:
            return int(self._sparse.shape[1])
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
        embeddings = self.embeddings and self.embeddings[start:stop]
        return Table(columns, min(stop, self.length) - start, self.kind, matrix, lines, embeddings)

    def take(self, rows: Ints) -> "Table":
        if self.matrix is not None and self.embeddings is None:
            return Table.of_numbers(self.matrix[rows], list(self.columns))

        def of(column: Column) -> Column:
            return [column[row] for row in rows] if isinstance(column, Sequence) else column[rows]

        columns = {name: of(column) for name, column in self.columns.items()}
        lines = None if self.lines is None else self.lines[rows]
        embeddings = self.embeddings and self.embeddings[rows]
        return Table(columns, len(rows), self.kind, lines=lines, embeddings=embeddings)

    @staticmethod
    def concat(tables: Sequence["Table"]) -> "Table":
        """Return the rows of tables that have the same columns, one after another."""
        first, *others = tables
        if not others:
            return first
        for other in others:
            if first.kind != other.kind:
                raise InputError("missing_column", "Only some of the rows have columns.")
            if differing := sorted(first.columns.keys() ^ other.columns.keys()):
                detail = f"Only some of the rows have column {listed(differing)}."
                raise InputError("missing_column", detail)
        columns = {
            name: _joined([table.columns[name] for table in tables]) for name in first.columns
        }
        lines = np.concatenate([table.line_numbers for table in tables])
        embedded = [table.embeddings for table in tables if table.embeddings]
        embeddings = Embeddings.concat(embedded) if embedded else None
        return Table(columns, len(lines), first.kind, lines=lines, embeddings=embeddings)

    def blocks(self, size: int) -> Iterator["Table"]:
        """Yield the rows `size` at a time."""
        if self.length <= size:
            yield self
            return
        # Arrays are far quicker to slice than series, and are made for a few blocks at a time.
        for first in range(0, self.length, 4 * size):
            few = self.slice(first, first + 4 * size)
            floats = {
                name: column.to_numpy()
                for name, column in few.columns.items()
                if isinstance(column, pl.Series) and column.dtype.is_float()
            }
            few = replace(few, columns=few.columns | floats)
            yield from (few.slice(start, start + size) for start in range(0, len(few), size))

    def respelled(self, wanted: Collection[str]) -> "Table":
        """Return the table with the `wanted` spelling for names that differ in case or spacing."""
        if not (names := respellings(self.columns, wanted)):
            return self
        columns = {names.get(name, name): column for name, column in self.columns.items()}
        return replace(self, columns=columns)


def _joined(parts: list[Any]) -> Any:
    """Return one column from its parts. Where their types differ, each cell keeps its own."""
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, "csr")
    if all(isinstance(part, type(parts[0])) for part in parts):
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)
        if isinstance(parts[0], pl.Series) and len({part.dtype for part in parts}) == 1:
            return pl.concat([part.rename("") for part in parts])
        if isinstance(parts[0], pl.Series) and (lists := _as_vectors(parts)):
            return pl.concat(lists)
    return [cell for part in parts for cell in as_list(part)]


def _as_vectors(parts: list[pl.Series]) -> list[pl.Series]:
    """Return the parts with one type if all their cells are lists or null, and else nothing."""
    filled = [part.dtype for part in parts if part.count()]
    if not filled or not all(isinstance(dtype, pl.List) for dtype in filled):
        return []
    dtype = filled[0] if len(set(filled)) == 1 else pl.List(pl.Float64)
    return [
        part.cast(dtype).rename("") if part.count() else pl.Series([None] * len(part), dtype=dtype)
        for part in parts
    ]


@lru_cache(16)
def positions(width: int) -> list[str]:
    return [str(position) for position in range(width)]
