"""Parquet files, whose columns keep their types.

A few bytes can stand for gigabytes here, so sizes are taken from the file's metadata, and a text
that a dictionary repeats is measured before it is copied.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from meanmap.app.inputs.formats.arrow_types import as_column, check_type, is_text
from meanmap.app.inputs.reading import BYTES_PER_CELL, Reading
from meanmap.core.arrays import Ints
from meanmap.core.data.names import check_distinct, found_among
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError

BYTES_PER_BATCH = 16 * 2**20
BYTES_PER_LISTED_NUMBER = 4
MAX_DICTIONARY_BYTES = 8 * 2**20  # packed; a larger column is mostly distinct texts
MAX_PREFIX_CODED_BYTES = 256 * 2**20  # that a batch could unpack to

_INDEX = re.compile(r"__index_level_\d+__")  # pandas's

# Arrow's own allocator reserves a gigabyte of address space, which `ulimit -v` would count.
pa.set_memory_pool(pa.system_memory_pool())


class _Group(NamedTuple):
    row_count: int
    chunks: dict[str, Any]  # their metadata, by column


def read(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    try:
        yield from _tables(file, reading)
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError):
        raise _damaged() from None


def _tables(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    metadata = pq.read_metadata(file)
    reading.check_columns(metadata.num_columns)
    reading.check_rows(row_count := metadata.num_rows)
    fields = _chosen(metadata.schema.to_arrow_schema(), reading)
    if not row_count or not fields:
        raise InputError("no_rows", "There are no rows. Send at least one.")
    names = [field.name for field in fields]
    reading.check_bytes(row_count * len(names))  # no cell takes less than a byte
    groups = _row_groups(metadata, names)
    batch_size = _batch_size(groups, reading)
    repeated = [field.name for field in fields if _is_dictionary_coded(field, groups)]
    parquet = pq.ParquetFile(
        file, metadata=metadata, read_dictionary=repeated, buffer_size=2**20, pre_buffer=False
    )
    if repeated:
        for _ in _measured(parquet.iter_batches(batch_size, columns=repeated), reading):
            pass
    first_row = 1
    for batch, sizes in _measured(parquet.iter_batches(batch_size, columns=names), reading):
        for part in _cut(batch, sizes):
            table = Table({name: as_column(name, part[name]) for name in names}, len(part))
            yield replace(table, lines=np.arange(first_row, first_row := first_row + len(part)))
    if first_row != row_count + 1:
        raise _damaged()


def _chosen(schema: Any, reading: Reading) -> list[Any]:
    check_distinct(schema.names)
    wanted = found_among(schema.names, reading.needed or ()) or set(schema.names)
    for name in sorted(filter(_INDEX.fullmatch, wanted)):
        reading.notes.skip_column(name)
        wanted.remove(name)
    return [check_type(field) for field in schema if field.name in wanted]


def _row_groups(metadata: Any, names: Sequence[str]) -> list[_Group]:
    """Return the metadata of these columns' chunks, for each row group."""
    schema, wanted = metadata.schema, set(names)
    owners = (_owner(schema.column(at), wanted) for at in range(len(schema)))
    places = {at: name for at, name in enumerate(owners) if name is not None}
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [
        _Group(group.num_rows, {name: group.column(at) for at, name in places.items()})
        for group in groups
    ]


def _owner(column: Any, wanted: Collection[str]) -> str | None:
    """Return the wanted name of a stored column. A list's path has up to two further parts."""
    paths = (
        column.path.rsplit(".", cut)[0] for cut in range(3 if column.max_repetition_level else 1)
    )
    return next((path for path in paths if path in wanted), None)


def _batch_size(groups: Sequence[_Group], reading: Reading) -> int:
    """Return how many rows to unpack at once, having checked the sizes that the file states."""
    total, batch_size = 0, BYTES_PER_BATCH
    for row_count, group in groups:
        size = sum(_unpacked_size(chunk, row_count) for chunk in group.values())
        reading.check_bytes(total := total + size)
        row_size = max(size, 0) // max(row_count, 1)
        reading.check_row(row_size - 1000 * len(group))  # less the pages' headers
        batch_size = min(batch_size, BYTES_PER_BATCH // (row_size + BYTES_PER_CELL * len(group)))
        # Where a text is stored as what it adds to the one before, any may be as long as them all.
        if any(_is_prefix_coded(chunk) for chunk in group.values()):
            batch_size = min(batch_size, max(MAX_PREFIX_CODED_BYTES // max(size, 1), 16))
    return max(batch_size, 1)


def _unpacked_size(chunk: Any, row_count: int) -> int:
    """Return the least that it takes. A run of equal numbers in lists is stored as one."""
    in_lists = chunk.num_values * BYTES_PER_LISTED_NUMBER if chunk.num_values > row_count else 0
    return int(max(chunk.total_uncompressed_size, in_lists))


def _is_prefix_coded(chunk: Any) -> bool:
    return "DELTA_BYTE_ARRAY" in chunk.encodings


def _is_dictionary_coded(field: Any, groups: Sequence[_Group]) -> bool:
    """Return whether the column is text that Arrow can hold as a dictionary, at little cost."""
    chunks = [group.chunks[field.name] for group in groups]
    encodings = " ".join(encoding for chunk in chunks for encoding in chunk.encodings)
    is_small = all(chunk.total_compressed_size <= MAX_DICTIONARY_BYTES for chunk in chunks)
    return (
        is_text(field.type) and is_small and "DICTIONARY" in encodings and "DELTA" not in encodings
    )


def _measured(batches: Iterator[Any], reading: Reading) -> Iterator[tuple[Any, Ints]]:
    """Yield each batch with its rows' sizes in bytes, as long as they keep within the limits."""
    total = 0
    for batch in filter(len, batches):
        sizes = np.zeros(len(batch), dtype=np.int64)
        for column in batch.columns:
            sizes += _cell_sizes(column)
        reading.check_row(int(sizes.max()))
        reading.check_bytes(total := total + int(sizes.sum()))
        yield batch, sizes


def _cell_sizes(column: Any) -> Any:
    if pa.types.is_dictionary(column.type) and is_text(column.type):
        sizes = pc.binary_length(column.dictionary.cast(pa.large_binary())).take(column.indices)
    elif is_text(column.type):
        sizes = pc.binary_length(column.cast(pa.large_binary()))
    else:
        return column.nbytes // len(column)
    return sizes.fill_null(0).to_numpy()


def _cut(batch: Any, sizes: Ints) -> Iterator[Any]:
    _, starts = np.unique((sizes.cumsum() - sizes) // BYTES_PER_BATCH, return_index=True)
    return (batch[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True))


def _damaged() -> InputError:
    return InputError("invalid_parquet", "The file is not whole Parquet data.")
