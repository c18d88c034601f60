"""Rows in JSON: the list in a body, or JSON Lines, which has a row on each line."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np
import polars as pl

from meanmap.app.inputs.envelopes import parse
from meanmap.app.inputs.reading import BYTES_PER_CELL, Reading, in_parts
from meanmap.core.data.frames import as_table
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError

MAX_CELLS_PER_PART = 500_000


def read_lines(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    row_count = 0
    for part in in_parts(_filled(file, reading), lambda line: len(line[1]) + 8 * BYTES_PER_CELL):
        rows = [parse(text, f"Line {number}") for number, text in part]
        _check_width(rows, reading)
        table = as_table(rows, reading.needed, first_row=row_count + 1)
        yield replace(table, lines=np.array([number for number, _ in part]))
        row_count += len(rows)
    if not row_count:
        raise InputError("no_rows", "There are no rows. Send at least one.")


def read_list(rows: Any, body_size: int, reading: Reading) -> Iterator[Table]:
    """Yield the parsed rows of a body of this size, a part at a time."""
    if not isinstance(rows, list) or not rows:
        yield as_table(rows)  # which says what is wrong
        return
    reading.check_rows(len(rows))
    step = MAX_CELLS_PER_PART // _check_width(rows, reading) + 1
    for start in range(0, len(rows), step):
        table = as_table(rows[start : start + step], reading.needed, first_row=start + 1)
        if body_size > reading.max_table_row_bytes:
            reading.check_row(_longest_row(table))
        yield replace(table, lines=np.arange(len(table)) + start + 1) if start else table


def _filled(file: IO[bytes], reading: Reading) -> Iterator[tuple[int, bytes]]:
    last = 0
    for number, text in enumerate(reading.lines(file.readline), 1):
        if text.removeprefix(codecs.BOM_UTF8).strip():
            reading.notes.skip(range(last + 1, last := number), "as empty")
            yield number, text
        else:
            reading.check_rows(number - last)


def _check_width(rows: Sequence[Any], reading: Reading) -> int:
    """Return the number of cells in the widest row, before any are turned into columns."""
    width = max((len(row) for row in rows if type(row) in (list, dict)), default=1)
    reading.check_columns(width)
    return width or 1


def _longest_row(table: Table) -> int:
    sizes = np.zeros(len(table), dtype=np.int64)
    for column in table.columns.values():
        if not isinstance(column, pl.Series) and str in set(map(type, column)):
            sizes += [len(cell.encode()) if type(cell) is str else 0 for cell in column]
    return int(sizes.max())
