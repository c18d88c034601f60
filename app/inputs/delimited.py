"""CSV and its kin. Every cell stays text.

The standard library reads them, because polars pads a row that is too short without a word.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import numpy as np

from meanmap.core.errors import InputError, quoted
from meanmap.core.features.cells import numbers
from meanmap.core.features.table import Table, check_distinct, positions

SEPARATORS = "\t;,|"  # of two that fit, the first is less likely to be part of the text
NO_CHARSETS = {"utf-7", "unicode-escape", "raw-unicode-escape"}  # these make broken text
PREVIEW_LINES = 50
CELLS_PER_TABLE = 500_000
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)

csv.field_size_limit(2**31 - 1)

Record = tuple[int, list[str]]  # a line number, and the cells that end on that line


def read(file: IO[bytes], charset: str | None) -> Iterator[Table]:
    try:
        name = codecs.lookup(charset or "utf-8").name
        if name in NO_CHARSETS:
            raise LookupError
        text = io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name, newline="")
    except (LookupError, ValueError):
        raise _invalid(f"The charset {quoted(charset)} is unknown. Try utf-8.") from None
    try:
        yield from _tables(text)
    except UnicodeError:
        raise _invalid(
            "The file is not text in the expected encoding. Save it as UTF-8, or name its encoding "
            "as in `Content-Type: text/csv; charset=windows-1252`. If it is packed, send "
            "`Content-Encoding: gzip`."
        ) from None
    finally:
        if not text.closed:
            text.detach()  # the file is its owner's to close


def _tables(lines: Iterator[str]) -> Iterator[Table]:
    preview = list(islice(lines, PREVIEW_LINES))
    if any("\0" in line for line in preview):
        raise UnicodeError
    separator = _separator(preview)
    records = _records(chain(preview, lines), separator)
    header_line, header = next(records, (0, []))
    names = [name.strip() for name in header]
    _check_header([name for name in names if name], header_line)

    row_count = 0
    while part := list(islice(records, CELLS_PER_TABLE // max(len(names), 1) + 1)):
        for row, (line, cells) in enumerate(part, row_count + 1):
            if len(cells) != len(names):
                raise InputError(
                    "ragged_rows",
                    f"Row {row} (line {line}) has {len(cells)} cells, but the header (line "
                    f"{header_line}) has {len(names)}. Leave a cell empty for a missing value, "
                    f"quote text that holds {quoted(separator)}, and remove titles and notes.",
                )
        row_count += len(part)
        _check_totals(part)
        yield _table(names, [cells for _, cells in part], header_line)
    if not row_count:
        raise InputError("no_rows", "There are no rows. Send a header line and at least one.")


def _check_header(names: list[str], line: int) -> None:
    check_distinct(names)
    if names != positions(len(names)) and np.isfinite(numbers(names)).all():
        raise _invalid(f"Line {line} holds only numbers. Put a header of column names above it.")


def _check_totals(part: list[Record]) -> None:
    """A spreadsheet's closing line would count as a row, and a wild one."""
    (line, last), earlier = part[-1], part[:-1]
    position, word = next((index, cell) for index, cell in enumerate(last) if cell.strip())
    if _TOTAL.fullmatch(word) and earlier and all(row[position] != word for _, row in earlier):
        raise _invalid(
            f"Line {line} begins with {quoted(word)}. Remove it if it adds up the others, or move "
            "it up if it is a row."
        )


def _separator(preview: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def regularity(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(InputError):  # the preview may end inside quotes
            widths.update(len(cells) for _, cells in _records(preview, separator))
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max(SEPARATORS, key=regularity)


def _records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(cell.strip(" \t-") for cell in cells):  # dashes underline a header
                yield reader.line_num, cells
    except csv.Error as error:
        detail = f"Line {reader.line_num} is not valid CSV: {error}. Check its quotation marks."
        raise _invalid(detail) from None


def _table(names: list[str], rows: list[list[str]], header_line: int) -> Table:
    columns = list(zip(names, zip(*rows, strict=True), strict=True))
    # A first column without a name is a data frame's index; an empty one is a spreadsheet's margin.
    for position, (name, cells) in enumerate(columns[1:], 2):
        if not name and any(map(str.strip, cells)):
            raise _invalid(
                f"Column {position} has no name in the header (line {header_line}). "
                "Name it or, if that line is a title, remove the line."
            )
    return Table({name: cells for name, cells in columns if name}, len(rows))


def _invalid(detail: str) -> InputError:
    return InputError("invalid_csv", detail)
