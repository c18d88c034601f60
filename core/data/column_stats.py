"""Counts the kinds of cell in each column.

The statistics of partitions add up, so the service keeps them for each chunk that it stores, under
these field names, and can infer a schema without reading a row.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from meanmap.core.data import booleans, cells, dates, vectors
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, quoted

MAX_QUOTED_LENGTH = 60

_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?|\d*\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class CellLocation:
    row: int
    text: str
    bag: str | None = None

    def __str__(self) -> str:
        place = f"row {self.row}" + (f" of bag {quoted(self.bag)}" if self.bag else "")
        return f"{place} holds {quoted(self.text)}"


@dataclass(frozen=True)
class ColumnStats:
    numeric: int = 0  # cells that were meant as numbers
    dates: int = 0
    words: int = 0
    non_number: CellLocation | None = None  # the first cell that a number column could not take
    non_date: CellLocation | None = None
    booleans: int = 0  # the numbers and words that spell true or false
    low: float = -cells.MAX_NUMBER  # no number is lower
    high: float = cells.MAX_NUMBER
    lengths: tuple[int, ...] = ()  # of its lists of numbers: the shortest and the longest

    @property
    def is_boolean(self) -> bool:
        """Whether every cell spells true or false, and not only as 1 and 0."""
        return self.words > 0 and self.booleans == self.numeric + self.dates + self.words

    def __add__(self, other: "ColumnStats") -> "ColumnStats":
        return ColumnStats(
            self.numeric + other.numeric,
            self.dates + other.dates,
            self.words + other.words,
            self.non_number or other.non_number,
            self.non_date or other.non_date,
            self.booleans + other.booleans,
            min(self.low, other.low),
            max(self.high, other.high),
            _extremes([*self.lengths, *other.lengths]),
        )


TableStats = dict[str, ColumnStats]
Locate = Callable[[int], tuple[int, str | None]]  # from a position to a row's number and its bag


def column_stats(
    table: Table, locate: Locate = lambda position: (position + 1, None)
) -> TableStats:
    """Return each column's statistics. Infinities are refused, since no fit option mends them."""
    if table.kind != "table" or table.is_sparse:
        return dict.fromkeys(table.columns, ColumnStats())
    if (matrix := table.matrix) is not None:  # whose columns are slow to read one by one
        ranges = np.column_stack([matrix.min(axis=0), matrix.max(axis=0)]).astype(float)
        if np.abs(ranges).max() <= cells.MAX_NUMBER:
            first = column_stats(replace(table.slice(0, 1), matrix=None), locate)
            return {
                name: replace(stats, numeric=len(table), low=low, high=high)
                for (name, stats), (low, high) in zip(first.items(), ranges.tolist(), strict=True)
            }
    return {name: _of_column(name, column, locate) for name, column in table.columns.items()}


def merged(first: TableStats, second: TableStats) -> TableStats:
    return first | second | {name: first[name] + second[name] for name in first.keys() & second}


def not_a_number(name: str, cell: CellLocation, advice: str = "") -> InputError:
    mend = "Write a plain number such as 1234.5"
    if _PLAIN_NUMBER.fullmatch(cell.text[:MAX_QUOTED_LENGTH]):
        mend = f"That is too large: the limit is ±{cells.MAX_NUMBER:g}. Use a larger unit"
    detail = f"Column {quoted(name)} takes finite numbers, but {cell}. {mend}"
    return InputError("not_a_number", f"{detail}, or leave the value empty. {advice}".strip())


def not_a_date(name: str, cell: CellLocation, advice: str = "") -> InputError:
    detail = f"Column {quoted(name)} takes dates that can be read only one way, but {cell}."
    mend = "Write one such as 2024-12-31, or leave the value empty."
    return InputError("not_a_date", f"{detail} {mend} {advice}".strip())


def _extremes(lengths: list[int]) -> tuple[int, ...]:
    return tuple(sorted({min(lengths), max(lengths)})) if lengths else ()


def _of_column(name: str, column: cells.Column, locate: Locate) -> ColumnStats:
    def location(position: int) -> CellLocation:
        row, bag = locate(position)
        return CellLocation(row, str(column[position])[:MAX_QUOTED_LENGTH], bag)

    if vectors.holds_lists(column):
        if (position := vectors.first_unusable(name, column)) is not None:
            raise vectors.not_a_vector(name, locate(position)[0], vectors.UNUSABLE)
        return ColumnStats(lengths=_extremes(vectors.lengths_in(name, column)))
    values = cells.numbers(column)
    filled, odd_rows = ~np.isnan(values), np.flatnonzero(cells.unusable(values)).tolist()
    count, binary = int(filled.sum()), int(np.count_nonzero((values == 0) | (values == 1)))
    non_date = location(int(filled.argmax())) if count else None
    if not odd_rows:
        low = float(np.fmin.reduce(values, initial=cells.MAX_NUMBER))
        high = float(np.fmax.reduce(values, initial=-cells.MAX_NUMBER))
        return ColumnStats(count, non_date=non_date, booleans=binary, low=low, high=high)

    raw = cells.as_list(column)
    odd = Counter(raw[row] for row in odd_rows)
    infinite, dated = set(filter(cells.is_infinite, odd)), set(filter(dates.is_date, odd))
    others = odd.keys() - infinite - dated
    words = sum(odd[cell] for cell in others if not cells.looks_numeric(cell))
    if infinite and not words:
        raise not_a_number(name, location(next(row for row in odd_rows if raw[row] in infinite)))
    if dated:
        non_date = next(map(location, np.flatnonzero(np.isinf(dates.days(raw))).tolist()), None)
    date_count = sum(odd[cell] for cell in dated)
    binary += sum(odd[cell] for cell in others if str(cell).strip().lower() in booleans.SPELLINGS)
    numeric = count - words - date_count
    return ColumnStats(numeric, date_count, words, location(odd_rows[0]), non_date, binary)
