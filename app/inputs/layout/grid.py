"""From records to tables: leaves out the gaps, rules, notes and margins among the rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from meanmap.app.inputs.layout import conventions, totals
from meanmap.app.inputs.layout.headers import split_header
from meanmap.app.inputs.layout.records import Blocks, Record, TextColumn, row_size
from meanmap.app.inputs.reading import Reading, in_parts
from meanmap.core.arrays import Ints
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError

PREVIEW = 50  # records, from which the layout is judged
MAX_PREVIEW_BYTES = 32 * 2**20
MAX_FOOTNOTES = 1000
MAX_ROWS_AS_LISTS = 100

_INDEX = re.compile(r"|Unnamed: 0")
_FOOTNOTE = re.compile(r"\s*([*†©]|\w+( \w+)?: )")


def tables(
    records: Iterable[Record], reading: Reading, separator: str | None, blocks: Blocks | None = None
) -> Iterator[Table]:
    """Yield the rows under the header, with plain numbers and dates. A sheet has no separator."""
    as_written = _tables(records, reading, blocks)
    found = map(_compact, conventions.settled(as_written, reading, separator))
    # Which results are totals shows best once they are matched with the rows.
    return found if reading.purpose == "results" else totals.left_out(found, reading)


def _tables(records: Iterable[Record], reading: Reading, blocks: Blocks | None) -> Iterator[Table]:
    records = _without_gaps(records, reading)
    if not (preview := list(_preview(records, reading))):
        raise _no_rows()
    header, below = split_header(preview, reading)
    for part in in_parts(_rows(chain(below, records), header, reading, blocks), _size):
        columns = zip(*(row.cells for row in part), strict=True)
        yield _table(header, columns, np.array([row.line for row in part]), reading)
        # Blocks can follow only if no record has been read ahead, and pay only for many rows.
        if blocks and blocks.last_line == part[-1].line and len(part) > MAX_ROWS_AS_LISTS:
            yield from _in_blocks(blocks, header, reading)


def _in_blocks(blocks: Blocks, header: Record, reading: Reading) -> Iterator[Table]:
    """Yield the next parts, until one has a line that needs a closer look."""
    while (rows := blocks.take(len(header.cells), partial(_are_rows, header))) is not None:
        lines = np.arange(blocks.last_line - len(rows), blocks.last_line) + 1
        yield _table(header, rows.get_columns(), lines, reading)


def _are_rows(header: Record, lines: pl.DataFrame) -> bool:
    """Return whether no line is empty, a footnote or the header. Its first cells show most."""
    is_blank = ~pl.nth(range(min(lines.width, 2))).str.contains(r"[^\s\p{Cc}]")
    doubtful = lines.filter(pl.any_horizontal(is_blank, pl.first() == header.cells[0]))
    return not any(
        not any(map(str.strip, cells))
        or cells == header.cells
        or (cells.count("") == len(cells) - 1 and _is_footnote(Record(0, cells), False))
        for cells in map(list, doubtful.iter_rows())
    )


def _compact(table: Table) -> Table:
    """Lists are quickest for a few rows, and series for many."""
    if len(table) <= MAX_ROWS_AS_LISTS:
        return table
    columns = {name: pl.Series(column, dtype=pl.String) for name, column in table.columns.items()}
    return replace(table, columns={**columns})


def _without_gaps(records: Iterable[Record], reading: Reading) -> Iterator[Record]:
    """Blank lines at the end of a file are not worth a note, unless they have cells."""
    gap, has_cells = range(0), False
    for record in records:
        if any(map(str.strip, record.cells)):
            if gap:
                reading.notes.skip(gap, "as empty")
                record, gap, has_cells = record._replace(after_gap=True), range(0), False
            yield record
        else:
            gap = range(gap.start or record.line, record.line + 1)
            has_cells = has_cells or bool(record.cells)
            reading.check_rows(len(gap))
    if has_cells:
        reading.notes.skip(gap, "as empty")


def _preview(records: Iterator[Record], reading: Reading) -> Iterator[Record]:
    size = 0
    for record in islice(records, PREVIEW):
        reading.check_columns(len(record.cells))
        drawn = "".join(record.cells)
        if drawn.strip(" -=:") or not any("---" in cell or "===" in cell for cell in record.cells):
            yield record
        else:
            reading.notes.skip([record.line], "as a rule")
        if (size := size + len(drawn)) > MAX_PREVIEW_BYTES:
            return


def _rows(
    records: Iterable[Record], header: Record, reading: Reading, blocks: Blocks | None
) -> Iterator[Record]:
    """Lone cells that stand apart are held back: they are footnotes, unless the table goes on."""
    width, has_footnotes = len(header.cells), len(header.filled) > 1
    held: list[Record] = []
    count, first_width = 0, width
    for record in records:
        cells = record.cells
        is_lone = has_footnotes and count and cells.count("") == len(cells) - 1
        # Among results it may be a bag with blank figures, which the matching skips and lists.
        is_lone = is_lone and not (reading.purpose == "results" and len(cells) == width)
        if is_lone and len(held) < MAX_FOOTNOTES and _is_footnote(record, bool(held)):
            held.append(record)
        elif cells == header.cells:  # as where two files were joined
            reading.notes.skip([record.line], "as a repeat of the header")
        else:
            first_width = first_width if count else len(cells)
            for row in (*held, record):
                count += 1
                fitted = row if len(row.cells) == width else _fitted(row, header, first_width)
                if fitted is None:
                    number = count + (blocks.row_count if blocks else 0)
                    reading.reject(row.line, _ragged(row, number, header))
                is_bad = reading.bad_rows and row.line in reading.bad_rows
                yield fitted if fitted and not is_bad else _emptied(row, header, reading)
            held.clear()
    if not count:
        raise _no_rows()
    reading.notes.skip([record.line for record in held], "as a footnote below the table")


def _fitted(row: Record, header: Record, first_width: int) -> Record | None:
    """Some programs end each row, or only the header, with a separator.

    A row that differs from the first is refused, since its cells may have slipped by a column.
    """
    width, named = len(header.cells), header.filled[-1] + 1
    if len(row.cells) == first_width >= named > row.filled[-1]:
        return row._replace(cells=row.cells[:named] + [""] * (width - named))
    return None


def _emptied(row: Record, header: Record, reading: Reading) -> Record:
    """Return a bad row without its cells, but for an id in the first, which cannot have slipped."""
    has_id = reading.verbatim and found_among([header.cells[0].strip()], reading.verbatim)
    return row._replace(cells=[row.cells[0] if has_id else ""] + [""] * (len(header.cells) - 1))


def _ragged(row: Record, number: int, header: Record) -> InputError:
    return InputError(
        "ragged_rows",
        f"Row {number} (line {row.line}) has {len(row.cells)} cells, but the header (line "
        f"{header.line}) has {len(header.cells)}. Leave a cell empty for a missing value, "
        "quote text that holds the separator, and remove titles and notes.",
    )


def _is_footnote(record: Record, follows_one: bool) -> bool:
    """Return whether a lone cell is a phrase that stands apart, or begins as `Source: …` does."""
    text = record.cells[record.filled[0]]
    apart = follows_one or record.after_gap or len(record.cells) == 1 or _FOOTNOTE.match(text)
    return bool(apart) and len(text.split(maxsplit=1)) > 1


def _size(record: Record) -> int:
    return row_size(len("".join(record.cells)), len(record.cells))


def _table(header: Record, cells: Iterable[TextColumn], lines: Ints, reading: Reading) -> Table:
    names = map(str.strip, header.cells)
    columns = [
        (position, name, column)
        for position, (name, column) in enumerate(zip(names, cells, strict=True), 1)
        if name or any(map(str.strip, column))  # else a spreadsheet's margin
    ]
    if _INDEX.fullmatch(columns[0][1]):
        reading.notes.skip_column(columns.pop(0)[1])
    if not columns:
        raise InputError("no_columns", "There is only an index. Send columns with names.")
    for position in (position for position, name, _ in columns if not name):
        raise InputError(
            "invalid_table",
            f"Column {position} has no name in the header (line {header.line}). "
            "Name it or, if that line is a title, remove the line.",
        )
    return Table({name: column for _, name, column in columns}, len(lines), lines=lines)


def _no_rows() -> InputError:
    return InputError("no_rows", "There are no rows. Send a header line and at least one.")
