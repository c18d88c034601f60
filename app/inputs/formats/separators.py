"""Works out from a file's first lines which character separates its cells, if any does."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from meanmap.app.inputs.formats import csv_records
from meanmap.app.inputs.layout.headers import holds
from meanmap.app.inputs.layout.records import Record, is_figure
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.core.errors import InputError, quoted

SEPARATORS = "\t;,|"  # of two that fit, the first is less likely to be part of the text
ONE_COLUMN = "\t"
MAX_SPACED_LINE = 100_000  # characters that are looked at


def choose(lines: Sequence[str], reading: Reading) -> str:
    """Return the separator that gives the expected columns, or else the most regular table."""
    trials = {separator: _records(lines, separator, reading) for separator in SEPARATORS}
    fitting = [
        separator
        for separator, records in trials.items()
        if reading.expected and any(holds(record, reading.expected) for record in records)
    ]
    best = max(fitting or SEPARATORS, key=lambda separator: _regularity(trials[separator]))
    if reading.needed and fitting and _is_whole_line(trials[best], reading):
        return ONE_COLUMN
    reading.check_columns(max((len(record.cells) for record in trials[best]), default=0))
    if not _regularity(trials[best]):
        _check_not_spaced(lines, reading)
    elif best != ONE_COLUMN and _is_prose(trials[best], best, lines):
        reading.notes.add("one_column", f"Read as one column, of texts that hold {quoted(best)}.")
        return ONE_COLUMN
    return best


def _records(lines: Sequence[str], separator: str, reading: Reading) -> list[Record]:
    records: list[Record] = []
    with suppress(InputError):  # the lines may end inside quotes
        records += csv_records.read(
            enumerate(lines, 1), separator, replace(reading, notes=Notes(), bad_rows=None)
        )
    return records


def _regularity(records: Sequence[Record]) -> int:
    """Return how many records have the commonest number of cells, other than one."""
    widths = Counter(len(record.cells) for record in records)
    return max((count for width, count in widths.items() if width > 1), default=0)


def _is_whole_line(records: Sequence[Record], reading: Reading) -> bool:
    """Return whether the header is the model's one column and nothing else."""
    return all(len(record.cells) == 1 for record in records if holds(record, reading.expected))


def _is_prose(records: Sequence[Record], separator: str, lines: Sequence[str]) -> bool:
    """Return whether a header of one name stands over texts, rather than a title over a table."""
    header, *below = (record for record in records if record.cells)
    wide = [record for record in below if len(record.cells) > 1]
    if len(header.cells) > 1 or 2 * sum(record.has_figures for record in wide) >= len(wide):
        return False
    text = "".join(lines)
    is_spaced = 2 * text.count(f"{separator} ") > text.count(separator)
    is_regular = 4 * _regularity(wide) > 3 * sum(record.line >= wide[0].line for record in below)
    has_gap = any(
        not record.cells and header.line < record.line < wide[0].line for record in records
    )
    return not is_regular or len(wide) == 1 or (is_spaced and not has_gap)


def _check_not_spaced(lines: Sequence[str], reading: Reading) -> None:
    """Refuse one column that is really several, with spaces between them."""
    filled = [line[:MAX_SPACED_LINE].strip() for line in lines if line.strip()]
    if len(filled) < 2:
        return
    header, *rows = (line.split() for line in filled)
    are_aligned = all(re.search(r"\S {2,}\S", line) for line in filled)
    are_figures = all(len(row) == len(header) > 1 and any(map(is_figure, row)) for row in rows)
    are_expected = len(reading.expected) > 1 and holds(Record(1, header), reading.expected)
    if are_aligned or are_figures or are_expected:
        raise InputError(
            "invalid_csv",
            "The columns seem to be separated by spaces. Separate them by commas, semicolons or "
            "tabs or, if there is only one, name it with one word.",
        )
