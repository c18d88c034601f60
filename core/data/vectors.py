"""Columns that hold a list of numbers in each cell."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from meanmap.core.arrays import Floats
from meanmap.core.data import cells
from meanmap.core.data.cells import Column
from meanmap.core.errors import InputError, quoted

LISTS = (list, tuple, np.ndarray)
MAX_LENGTH = 10_000
MIN_INFERRED_LENGTH = 16  # of a list that is written as text; a shorter one may be a category
UNUSABLE = "an infinite or enormous number"

_WRITTEN = re.compile(r"\s*[\[({]([-+\d.eE,\s]*)[\])}]\s*")  # by JSON, NumPy or Postgres


def is_vector_type(dtype: pl.DataType) -> bool:
    is_list = isinstance(dtype, pl.List | pl.Array)
    return is_list and (dtype.inner.is_numeric() or dtype.inner == pl.Null)  # type: ignore[attr-defined]


def holds_lists(column: Column) -> bool:
    if isinstance(column, pl.Series):
        return is_vector_type(column.dtype)
    return not isinstance(column, np.ndarray) and list in set(map(type, column))


def as_series(name: str, column: Sequence[Any] | pl.Series, first_row: int = 1) -> pl.Series:
    """Return the cells as lists of floats, or null. They may be lists, or written as lists."""
    if not (isinstance(column, pl.Series) and is_vector_type(column.dtype)):
        numbered = enumerate(cells.as_list(column), first_row)
        lists = [_numbers(cell, name, row) for row, cell in numbered]
        column = pl.Series(lists, dtype=pl.List(pl.Float64))
    is_single = column.dtype in (pl.List(pl.Float32), pl.Array(pl.Float32, _size(column)))
    return column.cast(pl.List(pl.Float32 if is_single else pl.Float64))


def as_matrix(name: str, column: Column, length: int | None = None, first_row: int = 1) -> Floats:
    """Return rows × numbers, with NaN where a cell or a number is missing.

    Each list must have `length` numbers, or by default as many as the first.
    """
    lists = as_series(name, column, first_row)  # type: ignore[arg-type]
    lengths = lists.list.len().fill_null(0).to_numpy()
    rows = np.flatnonzero(lengths)
    length = int(lengths[rows[:1]].sum()) if length is None else length
    for row in rows[lengths[rows] != length][:1]:
        raise different_lengths(name, f"row {first_row + row} has {lengths[row]:,}", length)
    matrix = np.full((len(lists), length), np.nan)
    if len(rows):
        matrix[rows] = lists[rows].list.to_array(length).to_numpy()
    for row in np.flatnonzero(cells.unusable(matrix).any(axis=1))[:1]:
        raise not_a_vector(name, first_row + row, UNUSABLE)
    return matrix


def lengths_in(name: str, column: Column) -> list[int]:
    """Return the lengths that the column's lists have, apart from empty ones."""
    lengths = as_series(name, column).list.len().drop_nulls().unique().sort()  # type: ignore[arg-type]
    if (longest := max(lengths, default=0)) > MAX_LENGTH:
        detail = f"Column {quoted(name)} has a list of {longest:,} numbers."
        raise InputError("invalid_vector", f"{detail} The limit is {MAX_LENGTH:,}.")
    return [length for length in lengths if length]


def first_unusable(name: str, column: Column) -> int | None:
    """Return the position of the first list with an infinite or enormous number, if any."""
    lists = as_series(name, column)  # type: ignore[arg-type]
    sizes = pl.max_horizontal(lists.list.max(), -lists.list.min()).cast(pl.Float64)
    return next(iter(pl.select(sizes.fill_nan(0) > cells.MAX_NUMBER).to_series().arg_true()), None)


def is_written_out(column: Column) -> bool:
    """Return whether the cells are long lists of numbers as text, as CSV holds them."""
    written = (cell for cell in cells.as_list(column) if cells.category(cell))
    lengths = set()
    for cell in written:
        if not (found := _WRITTEN.fullmatch(str(cell))):
            return False
        lengths.add(len(found[1].replace(",", " ").split()))
    return len(lengths) == 1 and lengths.pop() >= MIN_INFERRED_LENGTH


def different_lengths(name: str, other: str, length: int) -> InputError:
    detail = f"Column {quoted(name)} takes lists of {length:,} numbers, but {other}."
    return InputError("invalid_vector", f"{detail} Make them all one length.")


def _size(column: pl.Series) -> int:
    return int(getattr(column.dtype, "size", 0))


def _numbers(cell: Any, name: str, row: int) -> list[float] | None:
    if not isinstance(cell, LISTS) and not cells.category(cell):
        return None
    try:
        if isinstance(cell, str) and (found := _WRITTEN.fullmatch(cell)):
            return list(map(float, found[1].split("," if "," in cell else None)))
        values = cell.tolist() if isinstance(cell, np.ndarray) else cell
        if isinstance(values, LISTS) and all(map(_is_number_type, set(map(type, values)))):
            return np.array(values, dtype=float).tolist()  # type: ignore[no-any-return]
    except (ValueError, OverflowError):
        pass
    raise not_a_vector(name, row, quoted(cell, 60))


def _is_number_type(kind: type) -> bool:
    return issubclass(kind, Real | None)


def not_a_vector(name: str, row: int, held: str) -> InputError:
    detail = f"Row {row} has {held} in column {quoted(name)}, which holds lists."
    advice = "Write a list of finite numbers, or give each of its values a column."
    return InputError("invalid_rows", f"{detail} {advice}")
