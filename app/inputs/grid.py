"""Finds the table in a grid of cells, as people lay one out: under a title, with gaps and notes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from meanmap.app.inputs.reading import Reading, in_parts
from meanmap.core.errors import InputError, quoted
from meanmap.core.features import cells, dates
from meanmap.core.features.names import check_distinct
from meanmap.core.features.table import Table, positions

PREVIEW = 50  # records
BYTES_PER_CELL = 8  # beside its text, when parts are measured

_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)
_INDEX = re.compile(r"|Unnamed: 0")


class Record(NamedTuple):
    line: int
    cells: list[str]
    after_gap: bool = False

    @property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell.strip()]


def tables(records: Iterable[Record], reading: Reading) -> Iterator[Table]:
    records = _without_gaps(records)
    if not (preview := [record for record in islice(records, PREVIEW) if not _is_rule(record)]):
        raise _no_rows()
    header, *rest = preview[_titles(preview) :]
    if len(header.filled) > 1 and rest and not "".join(rest[0].cells).strip(" -"):
        del rest[0]  # the units, of columns that have none
    names = [cell.strip() for cell in header.cells]
    reading.check_columns(names)
    _check_header(header, rest)

    rows = _rows(chain(rest, records), header)
    for part in in_parts(rows, lambda row: len("".join(row)) + BYTES_PER_CELL * len(row)):
        yield _table(names, part, header.line)


def _without_gaps(records: Iterable[Record]) -> Iterator[Record]:
    after_gap = False
    for record in records:
        if is_filled := any(map(str.strip, record.cells)):
            yield record._replace(after_gap=True) if after_gap else record
        after_gap = not is_filled


def _titles(preview: Sequence[Record]) -> int:
    """How many records stand above the header."""
    used = Counter(position for record in preview for position in record.filled)
    first, width = min(used), max(len(record.filled) for record in preview)
    for index, record in enumerate(preview[:-1]):
        below, filled = preview[index + 1 :], record.filled
        is_short = len(filled) == 1 or 2 * len(filled) < width
        if is_short and width > 1 and filled[0] == first and _has_header(record, below):
            continue
        if not _heads_figures(below[0], below[1:]):
            return index
        is_title = below[0].after_gap or len(filled) < len(below[0].filled)
        if not is_title and not any(map(_is_figure, record.cells)):
            raise _invalid(
                f"Lines {record.line} and {below[0].line} both look like a header. "
                "Remove the one that is a title, or that gives units."
            )
    return len(preview) - 1


def _has_header(short: Record, below: Sequence[Record]) -> bool:
    """Whether the first wide record below could be a header. Otherwise the short one is."""
    widest = max(len(record.filled) for record in below)
    at = next(
        at
        for at, record in enumerate(below)
        if len(record.filled) >= min(max(2, widest / 2), widest)
    )
    # Or else these may be one column of texts, which happen to hold a separator.
    is_table = (
        len(short.cells) > 1
        or any(record.after_gap for record in below[: at + 1])
        or any(_is_figure(cell) for record in below for cell in record.cells)
    )
    return is_table and at + 1 < len(below) and not any(map(_is_figure, below[at].cells))


def _heads_figures(record: Record, below: Sequence[Record]) -> bool:
    """Whether it is all words that do not recur, and some of them stand over numbers."""
    rows = [other.cells for other in below if len(other.cells) == len(record.cells)]
    if len(rows) < 2 or any(map(_is_figure, record.cells)) or len(record.filled) < 2:
        return False
    named = [
        (name, [cell for cell in column if cells.category(cell)])
        for name, column in zip(record.cells, zip(*rows, strict=True), strict=True)
        if cells.category(name)
    ]
    recurs = any(name in column for name, column in named)
    return not recurs and any(
        len(column) > 1 and all(map(_is_figure, column)) for _, column in named
    )


def _is_figure(cell: str) -> bool:
    return cells.looks_numeric(cell) or dates.is_date(cell)


def _check_header(header: Record, below: Sequence[Record]) -> None:
    names = {at: header.cells[at].strip() for at in header.filled}
    figures = [name for name in names.values() if _is_figure(name)]
    if figures == positions(len(figures)) and len(figures) == len(names):
        return
    # Years may head columns, but then no other name is also a value.
    recurs = any(
        record.cells[at : at + 1] == [name]
        for record in below
        if record.cells != header.cells
        for at, name in names.items()
    )
    if len(figures) == len(names) or (figures and recurs) or any("." in name for name in figures):
        raise _invalid(f"Line {header.line} holds values. Put a header of column names above it.")
    check_distinct(list(names.values()))


def _rows(records: Iterable[Record], header: Record) -> Iterator[list[str]]:
    """Lone cells below a gap are held back: they are notes, if the table does not go on."""
    width, has_notes = len(header.cells), len(header.filled) > 1
    notes: list[Record] = []
    before, last, count = header, header, 0
    for record in records:
        after_gap = count and (notes or record.after_gap)
        if after_gap and has_notes and _is_note(record):
            notes.append(record)
        elif record.cells != header.cells:  # as where two files were joined
            for row in (*notes, record):
                if len(row.cells) != width:
                    raise _ragged(count + 1, row, header)
                count += 1
                if not has_notes or row.cells.count("") < width - 1 or not _is_note(row):
                    before, last = last, row
                yield row.cells
            notes = []
    if not count:
        raise _no_rows()
    word = last.cells[position := last.filled[0]]
    if _TOTAL.fullmatch(word) and count > 1 and before.cells[position] != word:
        raise _invalid(
            f"Line {last.line} begins with {quoted(word)}. Remove it if it adds up the others, or "
            "move it up if it is a row."
        )


def _is_rule(record: Record) -> bool:
    drawn = "".join(record.cells)
    return not drawn.strip(" -=:") and any(
        line in cell for cell in record.cells for line in ("---", "===")
    )


def _is_note(record: Record) -> bool:
    first, *others = record.filled
    return not others and len(record.cells[first].split()) > 1


def _table(names: list[str], rows: list[list[str]], header_line: int) -> Table:
    columns = [
        (position, name, column)
        for position, (name, column) in enumerate(
            zip(names, zip(*rows, strict=True), strict=True), 1
        )
        if name or any(map(str.strip, column))  # else a spreadsheet's margin
    ]
    columns = columns[bool(_INDEX.fullmatch(columns[0][1])) :]  # a data frame's
    if not columns:
        raise InputError("no_columns", "There is only an index. Send columns with names.")
    for position in (position for position, name, _ in columns if not name):
        raise _invalid(
            f"Column {position} has no name in the header (line {header_line}). "
            "Name it or, if that line is a title, remove the line."
        )
    return Table({name: column for _, name, column in columns}, len(rows))


def _ragged(row: int, record: Record, header: Record) -> InputError:
    return InputError(
        "ragged_rows",
        f"Row {row} (line {record.line}) has {len(record.cells)} cells, but the header (line "
        f"{header.line}) has {len(header.cells)}. Leave a cell empty for a missing value, quote "
        "text that holds the separator, and remove titles and notes.",
    )


def _no_rows() -> InputError:
    return InputError("no_rows", "There are no rows. Send a header line and at least one.")


def _invalid(detail: str) -> InputError:
    return InputError("invalid_table", detail)
