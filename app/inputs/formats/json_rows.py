"""Rows in JSON: the list in a body, or JSON Lines, which has a row on each line."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np
import polars as pl

from meanmap.app.inputs.envelopes import parse
from meanmap.app.inputs.reading import BYTES_PER_CELL, Reading, in_parts
from meanmap.core.data.frames import as_table
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table, positions
from meanmap.core.errors import InputError

MAX_CELLS_PER_PART = 500_000


def read_lines(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    row_count = 0
    for part in in_parts(_filled(file, reading), lambda line: len(line[1]) + 8 * BYTES_PER_CELL):
        rows = [_parsed(text, number, reading) for number, text in part]
        _check_width(rows, reading)
        lines = [number for number, _ in part]
        yield replace(_table(rows, lines, row_count + 1, reading), lines=np.array(lines))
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
        numbers = range(1, len(rows) + 1)[start : start + step]
        table = _table(rows[start : start + step], numbers, start + 1, reading)
        if body_size > reading.max_table_row_bytes:
            reading.check_row(_longest_row(table))
        yield replace(table, lines=np.arange(len(table)) + start + 1) if start else table


def _parsed(text: bytes, line: int, reading: Reading) -> Any:
    try:
        return parse(text, f"Line {line}")
    except InputError as error:
        reading.reject(line, error)
        return None


def _table(rows: list[Any], lines: Sequence[int], first_row: int, reading: Reading) -> Table:
    """Return the rows as a table. If bad ones are collected, each leaves an empty row."""
    try:
        return as_table(rows, reading.needed, first_row)
    except InputError:
        if reading.bad_rows is None:
            raise
    typical = _typical(rows, reading)
    empty: Any = dict.fromkeys(typical) if isinstance(typical, dict) else ""
    empty = [None] * len(typical) if isinstance(typical, list) else empty
    kept = []
    for line, row in zip(lines, rows, strict=True):
        if error := _fault([typical, row], line - 1, reading):
            detail = re.sub(r"^Row ", "Line ", error.detail)
            reading.reject(line, InputError(error.code, detail))
        kept.append(empty if error else row)
    return as_table(kept, reading.needed, first_row)


def _typical(rows: list[Any], reading: Reading) -> Any:
    """Return a good row to hold the others against: one that has the columns, or the only text."""
    for row in rows:
        names = positions(len(row)) if isinstance(row, list) else row
        if isinstance(row, str):
            is_whole = len(reading.expected) == 1
        else:
            found = found_among(names, reading.expected) if isinstance(row, list | dict) else ()
            is_whole = len(found) == len(set(reading.expected))
        if is_whole and not _fault([row], 1, reading):
            return row
    return dict.fromkeys(reading.expected)


def _fault(rows: list[Any], first_row: int, reading: Reading) -> InputError | None:
    try:
        as_table(rows, reading.needed, first_row)
    except InputError as error:
        return error
    return None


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
