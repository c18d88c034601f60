"""CSV and its kin. Every cell stays text.

The standard library reads them, because polars pads a row that is too short without a word.
"""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import chardet

from meanmap.app.inputs import conventions, grid
from meanmap.app.inputs.grid import Record
from meanmap.app.inputs.reading import Reading
from meanmap.core.errors import InputError, quoted
from meanmap.core.features.table import Table

SEPARATORS = "\t;,|"  # of two that fit, the first is less likely to be part of the text
NO_CHARSETS = {"utf-7", "unicode-escape", "raw-unicode-escape", "idna", "punycode"}
# A table has too little prose to tell code pages apart, so any other must be named.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
BYTES_TO_DETECT = 8 * 2**20

csv.field_size_limit(2**31 - 1)


def read(file: IO[bytes], charset: str | None, reading: Reading) -> Iterator[Table]:
    text = decoded(file, charset)
    try:
        lines = reading.lines(text.readline)
        preview = list(islice(lines, grid.PREVIEW))
        if any("\0" in line for line in preview):
            raise _invalid("The file is not text. Set Content-Type to what it is.")
        separator = _separator(preview)
        tables = grid.tables(_records(chain(preview, lines), separator), reading)
        yield from conventions.settled(tables, reading, separator)
    except UnicodeError:
        raise _invalid(
            f"The file is not {text.encoding} throughout. Save it as UTF-8, or name its encoding "
            "as in `Content-Type: text/csv; charset=windows-1250`."
        ) from None
    finally:
        if not text.closed:
            text.detach()  # the file is its owner's to close


def decoded(file: IO[bytes], charset: str | None) -> io.TextIOWrapper:
    if charset is None:
        start = file.read(BYTES_TO_DETECT)
        charset = chardet.detect(start, max_bytes=BYTES_TO_DETECT, include_encodings=ENCODINGS)[
            "encoding"
        ]
        file.seek(0)
    try:
        if (name := codecs.lookup(charset or "utf-8").name) in NO_CHARSETS:
            raise LookupError
        return io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name, newline="")
    except (LookupError, ValueError):
        raise _invalid(f"The charset {quoted(charset)} is unknown. Try utf-8.") from None


def _separator(preview: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def regularity(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(InputError):  # the preview may end inside quotes
            widths.update(len(record.cells) for record in _records(preview, separator))
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max(SEPARATORS, key=regularity)


def _records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield Record(reader.line_num, cells)
    except csv.Error as error:
        detail = f"Line {reader.line_num} is not valid CSV: {error}. Check its quotation marks."
        raise _invalid(detail) from None


def _invalid(detail: str) -> InputError:
    return InputError("invalid_csv", detail)
