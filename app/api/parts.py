"""The rows to predict, a table at a time: those to answer, those that are bad, and their ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from meanmap.app.api.embedding import embedded
from meanmap.app.errors import Invalid
from meanmap.app.inputs.reading import Reading
from meanmap.core.arrays import Ints
from meanmap.core.data.cells import as_list
from meanmap.core.data.table import FILE_NAME, MESSAGE, Table
from meanmap.core.errors import InputError, quoted
from meanmap.core.features.bad_cells import bad_cells
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.text import mime


class Part(NamedTuple):
    table: Table  # without the bad rows, and as the encoder takes it
    lines: Ints  # of all the rows, as are the ids and the errors
    ids: list[Any]
    id_type: pl.DataType | None  # where the file gives the column one
    errors: list[str | None] | None  # if the reading keeps going
    headers: list[dict[str, str | None]]  # of messages, if any were asked for


def parts(
    tables: Iterable[Table],
    id_column: str | None,
    encoder: Encoder,
    reading: Reading,
    header_names: Sequence[str] = (),
) -> Iterator[Part]:
    """Yield a part for each table. Unless the reading keeps going, its first bad row is raised."""
    first_row, bad_rows = 1, reading.bad_rows
    try:
        for table in tables:
            lines, (ids, id_type), errors = table.line_numbers, _ids(table, id_column), None
            headers = _headers(table, header_names) if header_names else []
            if bad_rows is not None:
                for line, error in bad_cells(encoder, table):
                    bad_rows.setdefault(line, error)
                if reading.keeps_going:
                    table, errors = _without(table, bad_rows)
                elif bad_rows and min(bad_rows) <= lines[-1]:
                    break
            if encoder.embedder and len(table):
                (table,) = embedded([table], encoder, reading.limits, first_row)
            yield Part(table, lines, ids, id_type, errors, headers)
            first_row += len(lines)
    except InputError:
        if reading.keeps_going or not bad_rows:  # else a bad row came first, and may be the cause
            raise
    if bad_rows:  # or a line that was bad but is no row, such as the header
        raise bad_rows[min(bad_rows)]


def _without(table: Table, bad_rows: dict[int, InputError]) -> tuple[Table, list[str | None]]:
    """Return the good rows and every row's error, which leaves `bad_rows`."""
    found = [bad_rows.pop(line, None) for line in table.line_numbers.tolist()]
    if any(found):
        good = np.flatnonzero([error is None for error in found])
        table = replace(table.take(good), lines=table.line_numbers[good])
    return table, [error.detail if error else None for error in found]


def _headers(table: Table, names: Sequence[str]) -> list[dict[str, str | None]]:
    if table.kind != "mail":
        raise Invalid("invalid_request", "Only mail has a `header`. Use `id_column`.")
    messages = map(mime.parse, as_list(table.columns[MESSAGE]))
    return [{name: one.header(name.lower()).strip() or None for name in names} for one in messages]


def _ids(table: Table, name: str | None) -> tuple[list[Any], pl.DataType | None]:
    if name is None:
        return [], None
    if table.kind == "mail":
        return [found[name] for found in _headers(table, [name])], None
    if table.kind == "image":
        if name != FILE_NAME:
            detail = f"Images have no column {quoted(name)}. Set `id_column` to {FILE_NAME}."
            raise Invalid("missing_column", detail)
        return list(table.columns[FILE_NAME]), None
    if table.kind != "table" or name not in (columns := table.respelled([name]).columns):
        detail = f"The rows lack column {quoted(name)}. Add it, or drop `id_column`."
        raise Invalid("missing_column", detail)
    column = columns[name]
    ids = [cell.strip() if isinstance(cell, str) else cell for cell in as_list(column)]
    return ids, column.dtype if isinstance(column, pl.Series) else None
