"""JSON Lines: a row on each line."""

import codecs
from collections.abc import Iterator
from typing import IO, Any

from meanmap.app.inputs.envelopes import parse
from meanmap.app.inputs.reading import Reading, in_parts
from meanmap.core.errors import InputError
from meanmap.core.features.shapes import as_table
from meanmap.core.features.table import Table


def read(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    lines = enumerate(reading.lines(file.readline), 1)
    filled = (numbered for numbered in lines if numbered[1].removeprefix(codecs.BOM_UTF8).strip())
    row_count = 0
    for part in in_parts(filled, lambda numbered: len(numbered[1])):
        rows: list[Any] = [parse(line, f"Line {number}") for number, line in part]
        yield as_table(rows, reading.needed, first_row=row_count + 1)
        row_count += len(rows)
    if not row_count:
        raise InputError("no_rows", "There are no rows. Send at least one.")
