"""Finds the header among the first records of a table, under any titles."""

import re
from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise

from meanmap.app.inputs.layout.records import Record, is_figure
from meanmap.app.inputs.reading import Reading
from meanmap.core.data import cells
from meanmap.core.data.names import check_distinct, found_among
from meanmap.core.data.table import positions
from meanmap.core.errors import InputError

_WORD = re.compile(r"[^\W\d]{2}")  # which a mark such as (X), * or 250,000+ lacks


def split_header(preview: Sequence[Record], reading: Reading) -> tuple[Record, list[Record]]:
    """Return the header, with two lines joined if need be, and the records below it."""
    preview = _joined(preview, reading)
    named = _naming(preview, reading.expected)
    is_results = reading.purpose == "results"  # whose first line may have marks for figures
    at = _title_count(preview, is_results) if named is None else named
    header, *below = preview[at:]
    reading.notes.skip([record.line for record in preview[:at]], "as a title above the header")
    if len(header.filled) > 1 and below and not "".join(below[0].cells).strip(" -"):
        reading.notes.skip([below.pop(0).line], "as dashes under the header")
    if named is None and not is_results:
        _check_not_values(header, below)
    elif not is_results and below and _heads_figures(below[0], below[1:]):
        raise _two_headers(header, below[0])
    check_distinct([header.cells[at].strip() for at in header.filled])
    return header, below


def holds(record: Record, names: Collection[str]) -> bool:
    """Return whether each of the names is a cell of the record, whatever its case or spacing."""
    return len(found_among({cell.strip() for cell in record.cells}, names)) == len(set(names))


def _naming(preview: Sequence[Record], expected: Collection[str]) -> int | None:
    """Return the position of the widest record with the expected names, if they can show one."""
    if all(map(is_figure, expected)):
        return None
    found = [at for at, record in enumerate(preview) if holds(record, expected)]
    return max(found, key=lambda at: len(preview[at].filled), default=None)


def _joined(preview: Sequence[Record], reading: Reading) -> list[Record]:
    """Join a header of two lines, as where `Ames` stands over `early` and `day`."""
    for at, (upper, lower) in enumerate(pairwise(preview)):
        if lower.has_figures:
            break
        if _spans(upper, lower) and _heads_figures(lower, preview[at + 2 :]):
            spread = accumulate(upper.cells, _or_left)
            names = [
                " ".join(dict.fromkeys(filter(None, [over.strip(), under.strip()])))
                if own.strip() or under.strip()
                else ""
                for own, over, under in zip(upper.cells, spread, lower.cells, strict=True)
            ]
            reading.notes.add("joined_header", "Joined as one header.", [upper.line, lower.line])
            return [*preview[:at], upper._replace(cells=names), *preview[at + 2 :]]
    return list(preview)


def _or_left(left: str, cell: str) -> str:
    return cell if cell.strip() else left


def _spans(upper: Record, lower: Record) -> bool:
    """Return whether `upper` names groups of columns, which `lower` alone cannot all name."""
    if len(upper.cells) != len(lower.cells) or lower.after_gap or upper.has_figures:
        return False
    over, under = ([record.cells[at].strip() for at in record.filled] for record in (upper, lower))
    above, beneath = set(upper.filled), set(lower.filled)
    lower_lacks_names = len(set(under)) < len(under) or bool(above - beneath)
    spreads = len(set(over)) < len(over) or (bool(beneath - above) and lower_lacks_names)
    return len(set(over)) > 1 and spreads


def _title_count(preview: Sequence[Record], is_results: bool) -> int:
    """Return how many records stand above the header, judging by their shapes."""
    first = min(record.filled[0] for record in preview)
    width = max(len(record.filled) for record in preview)
    for index, record in enumerate(preview[:-1]):
        below, filled = preview[index + 1 :], record.filled
        is_short = len(filled) == 1 or 2 * len(filled) < width
        if is_short and width > 1 and filled[0] == first and _has_header(record, below):
            continue
        if not _heads_figures(below[0], below[1:]):
            return index
        is_title = below[0].after_gap or len(filled) < len(below[0].filled)
        if not is_title and not record.has_figures:
            if is_results:
                return index
            raise _two_headers(record, below[0])
    return len(preview) - 1


def _has_header(short: Record, below: Sequence[Record]) -> bool:
    """Return whether the first wide record below could be a header. If not, the short one is."""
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
        or any(record.has_figures for record in below)
    )
    return is_table and at + 1 < len(below) and not below[at].has_figures


def _heads_figures(record: Record, below: Sequence[Record]) -> bool:
    """Return whether it is all words that do not recur, some of which stand over numbers."""
    rows = [other.cells for other in below if len(other.cells) == len(record.cells)]
    if len(rows) < 2 or record.has_figures or len(record.filled) < 2:
        return False
    named = [
        (name, [cell for cell in column if cells.category(cell)])
        for name, column in zip(record.cells, zip(*rows, strict=True), strict=True)
        if cells.category(name)
    ]
    recurs = any(name in column for name, column in named)
    return not recurs and any(_is_over_figures(name, column) for name, column in named)


def _is_over_figures(name: str, column: Sequence[str]) -> bool:
    """Under a word, a column of figures may also hold marks for those that were withheld."""
    others = [cell for cell in column if not is_figure(cell)]
    are_marks = bool(_WORD.search(name)) and not any(map(_WORD.search, others))
    return len(column) > max(len(others), 1) and (not others or are_marks)


def _check_not_values(header: Record, below: Sequence[Record]) -> None:
    names = {at: header.cells[at].strip() for at in header.filled}
    figures = [name for name in names.values() if is_figure(name)]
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
        detail = f"Line {header.line} holds values. Put a header of column names above it."
        raise InputError("invalid_table", detail)


def _two_headers(first: Record, second: Record) -> InputError:
    return InputError(
        "invalid_table",
        f"Lines {first.line} and {second.line} both look like a header. "
        "Remove the one that is a title or a second header, or that gives units.",
    )
