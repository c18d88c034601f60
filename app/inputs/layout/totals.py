"""Leaves out the lines of totals that stand among a table's rows. Their sums give them away."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from meanmap.app.inputs.layout.sums import TOTAL_WORD, Sums, total_rows
from meanmap.app.inputs.reading import Reading
from meanmap.core.arrays import Floats, Ints
from meanmap.core.data import cells
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, quoted

MAX_COINCIDENCE = 0.002
MIN_TERMS_AT_PREDICTION = 5  # where a missing answer does more harm than a needless one
CELLS_TO_JUDGE = 20
NAMING_COLUMNS = 8  # a total's name stands in one of the first

_ONLY_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


def left_out(tables: Iterator[Table], reading: Reading) -> Iterator[Table]:
    """Yield the tables without their totals. Subtotals are found only in a table of one part."""
    first = next(tables)
    names = [name for name, column in first.columns.items() if _holds_figures(column)]
    if (second := next(tables, None)) is None:
        yield _checked(_without(first, _totals_in(first, names, reading), reading))
        return
    opening = _figures(first.slice(0, 1), names)[0]
    last, sums = first, Sums.of(_figures(first, names))
    for table in chain([second], tables):
        yield last
        last, sums = table, sums + Sums.of(_figures(table, names))
    closing = _figures(last.slice(len(last) - 1, len(last)), names)[0]
    if sums.without(opening).coincidence(opening) < MAX_COINCIDENCE:
        detail = f"Line {first.line_numbers[0]} is the total of the rows below it. Remove it."
        raise InputError("invalid_table", detail)
    if sums.without(closing).coincidence(closing) >= MAX_COINCIDENCE:
        yield _checked(last)
    elif len(last := _without(last, [len(last) - 1], reading)):
        yield last


def _totals_in(table: Table, names: Sequence[str], reading: Reading) -> list[int]:
    if len(table) < 3:
        return []
    figures = _figures(table, names)
    first_columns = list(map(cells.as_list, islice(table.columns.values(), NAMING_COLUMNS)))
    min_terms = MIN_TERMS_AT_PREDICTION if reading.purpose == "prediction" else 2
    found: set[int] = set()
    doubtful: set[int] = set()

    def is_total(row: int, others: Ints) -> bool:
        sums = Sums.of(figures[others])
        # Other subtotals vouch for that of a group of one.
        vouched = bool(found) and sums.matched_by(figures[row]).sum() * 2 > len(names)
        unlikely = sums.coincidence(figures[row]) < MAX_COINCIDENCE and len(others) >= min_terms
        own = _own_names(first_columns, row, others)
        if own and (unlikely or vouched or any(map(TOTAL_WORD.search, own))):
            found.add(row)
        elif own and len(others) == len(table) - 1:
            doubtful.add(row)
        return row in found

    rows = total_rows(figures, is_total)
    if kept := sorted(doubtful - set(rows)):
        message = "Kept as a row, though it adds up the others in some column."
        reading.notes.add("possible_total", message, table.line_numbers[kept].tolist())
    return rows


def _own_names(columns: Sequence[Sequence[str]], row: int, others: Ints) -> list[str]:
    """Return the row's cells that set it apart from the others, as `All` is from `P1` and `P2`."""

    def shape(cell: str) -> str:
        """Return a cell's pattern. All numbers have the same one, as do all single letters."""
        letters = re.sub(r"\d", "", cell[:100].strip())
        return "0" if cells.looks_numeric(cell) else "a" if len(letters) == 1 else letters

    judged = others[:CELLS_TO_JUDGE].tolist()
    return [
        column[row]
        for column in columns
        if shape(column[row]) not in {"0", *(shape(column[other]) for other in judged)}
    ]


def _holds_figures(column: cells.Column) -> bool:
    filled = [cell for cell in cells.as_list(column[:CELLS_TO_JUDGE]) if cell]
    return 2 * sum(map(cells.looks_numeric, filled)) >= len(filled) > 0


def _figures(table: Table, names: Sequence[str]) -> Floats:
    """Return rows × the named columns, with 0 for a cell that is no number."""
    figures = np.zeros((len(table), len(names)))
    for at, name in enumerate(names):
        figures[:, at] = cells.numbers(table.columns[name])
    return np.where(np.abs(figures) <= cells.MAX_NUMBER, figures, 0)


def _without(table: Table, rows: list[int], reading: Reading) -> Table:
    reading.notes.skip(table.line_numbers[rows].tolist(), "as a total of other rows")
    return table.take(np.setdiff1d(np.arange(len(table)), rows)) if rows else table


def _checked(table: Table) -> Table:
    """Refuse a last row that calls itself the total, though its sums do not show it."""
    column = cells.as_list(next(iter(table.columns.values()))[-2:])
    if len(table) > 1 and _ONLY_TOTAL.fullmatch(word := column[-1]) and column[-2] != word:
        raise InputError(
            "invalid_table",
            f"Line {table.line_numbers[-1]} begins with {quoted(word)}, but is not the sum of the "
            "rows above. Remove it if it is a total, or move it up if it is a row.",
        )
    return table
