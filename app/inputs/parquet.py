"""Parquet files, whose columns keep their types."""

import re
from collections.abc import Iterator
from typing import IO

import polars as pl

from meanmap.app.inputs.reading import Reading
from meanmap.core.errors import InputError
from meanmap.core.features.names import respellings
from meanmap.core.features.shapes import as_table
from meanmap.core.features.table import Table

CELLS_PER_PART = 1_000_000

_INDEX = re.compile(r"__index_level_\d+__")  # pandas's


def read(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    try:
        yield from _tables(pl.scan_parquet(file), reading)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise _damaged() from None


def _tables(frame: pl.LazyFrame, reading: Reading) -> Iterator[Table]:
    names = frame.collect_schema().names()
    reading.check_columns(names)
    row_count = frame.select(pl.len()).collect().item()
    reading.check_rows(row_count)
    reading.check_bytes(row_count * len(names))  # no cell takes less than a byte
    wanted = reading.needed and {*reading.needed, *respellings(names, reading.needed)} & {*names}
    chosen = [
        at
        for at, name in enumerate(names)
        if name in (wanted or names) and not _INDEX.fullmatch(name)
    ]
    if not row_count or not chosen:
        raise InputError("no_rows", "There are no rows. Send at least one.")
    size, unread = 0, row_count
    for part in frame.select(pl.nth(chosen)).collect_batches(
        chunk_size=CELLS_PER_PART // len(chosen) + 1
    ):
        reading.check_bytes(size := size + sum(map(_size, part)))
        unread -= len(part)
        yield as_table(part)
    if unread:
        raise _damaged()


def _damaged() -> InputError:
    return InputError("invalid_parquet", "The file is not whole Parquet data.")


def _size(column: pl.Series) -> int:
    """Repeated text is held once here, but not once it is read."""
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return int(column.cast(pl.String).str.len_bytes().cast(pl.Int64).sum())
    return int(column.estimated_size())
