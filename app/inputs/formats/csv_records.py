"""Cuts lines into cells, with the standard library: polars pads a short row without a word."""

import csv
from collections.abc import Iterable, Iterator

from meanmap.app.inputs.layout.records import Record
from meanmap.app.inputs.reading import Reading
from meanmap.core.errors import InputError

MIN_BYTES_PER_LINE = 16  # towards a row's limit, since even an empty line takes time

csv.field_size_limit(2**31 - 1)


def read(lines: Iterable[tuple[int, str]], separator: str, reading: Reading) -> Iterator[Record]:
    """Yield each record of some numbered lines, with the line on which it begins.

    Much TSV is written with no quoting at all. So among tabs, quotation marks are plain text where
    they are not valid, or would join lines that each make a whole row.
    """
    taken: dict[int, str] = {}  # the lines of the record that is being read
    reader = csv.reader(
        _noted(lines, taken, reading), delimiter=separator, skipinitialspace=True, strict=True
    )
    width = 0
    while True:
        try:
            cells: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if separator != "\t":
                line = next(iter(taken))
                detail = f"Line {line} is not valid CSV: {error}. Check its quotation marks."
                if len(taken) > 1:  # nobody can tell where the next row begins
                    raise InputError("invalid_csv", detail) from None
                reading.reject(line, InputError("invalid_csv", detail))
            cells = None
        line, texts = next(iter(taken)), taken.values()
        joins_rows = len(texts) > 1 and all(text.count(separator) == width - 1 for text in texts)
        if cells is None or (joins_rows and separator == "\t" and width > 1):
            if separator == "\t":
                reading.notes.add("quotation_marks", "Read quotation marks as plain text.", [line])
            for number, text in taken.items():
                yield Record(number, text.rstrip("\r\n").split(separator))
        else:
            if joins_rows:
                message = "Quotation marks join this to the lines below it, as one row."
                reading.notes.add("quotation_marks", message, [line])
            yield Record(line, cells)
            width = len(cells) or width
        taken.clear()


def _noted(
    lines: Iterable[tuple[int, str]], taken: dict[int, str], reading: Reading
) -> Iterator[str]:
    """Yield the lines, adding each to `taken`, which must stay within the limit of a row."""
    size = 0
    for number, line in lines:
        if taken:
            size += max(len(line), MIN_BYTES_PER_LINE)
            reading.check_row(size, "Shorten it, or close its quotation marks.")
        else:
            size = len(line)
        taken[number] = line
        yield line
