"""Whether a column holds numbers, dates, categories or text, decided from a survey of its cells.

Surveys add up, so the service takes one per chunk and can refuse a fit without reading a row.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from meanmap.core.errors import InputError, Notice, listed, quoted
from meanmap.core.features import booleans, cells, dates
from meanmap.core.features.names import respellings
from meanmap.core.features.table import RowKind, Table
from meanmap.core.features.text import words
from meanmap.core.options import ColumnKind

Kind = Literal[ColumnKind, "mail"]

STRAY_SHARE = 0.05  # fewer words than this among numbers are slips, not categories
LONGEST_FINDING = 60
PHRASE, SENTENCE = 2.5, 8  # words
MOST_PHRASES = 30  # that a column of categories may be expected to have
CELLS_TO_JUDGE = 1000

_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?|\d*\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Finding:
    """A cell, for a message to point at."""

    row: int
    text: str
    bag: str | None = None

    def __str__(self) -> str:
        place = f"row {self.row}" + (f" of bag {quoted(self.bag)}" if self.bag else "")
        return f"{place} holds {quoted(self.text)}"


@dataclass(frozen=True)
class Tally:
    numeric: int = 0  # cells that were meant as numbers
    dates: int = 0
    words: int = 0
    non_number: Finding | None = None  # the first cell that a number column could not take
    non_date: Finding | None = None
    booleans: int = 0  # the numbers and words that spell true or false

    @property
    def is_boolean(self) -> bool:
        """Whether every cell spells true or false, and not only as 1 and 0."""
        return self.words > 0 and self.booleans == self.numeric + self.dates + self.words

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.numeric + other.numeric,
            self.dates + other.dates,
            self.words + other.words,
            self.non_number or other.non_number,
            self.non_date or other.non_date,
            self.booleans + other.booleans,
        )

    def shifted(self, rows_before: int) -> "Tally":
        """This tally of an upload, once its rows follow `rows_before` others in a bag."""
        non_number, non_date = (
            found and replace(found, row=rows_before + found.row)
            for found in (self.non_number, self.non_date)
        )
        return replace(self, non_number=non_number, non_date=non_date)


Survey = dict[str, Tally]
Locate = Callable[[int], tuple[int, str | None]]  # from a position to a row's number and its bag


def survey(table: Table, locate: Locate = lambda position: (position + 1, None)) -> Survey:
    """Tally each column. Refuses infinities, which no fit option could mend."""
    if table.kind != "table":
        return {name: Tally() for name in table.columns}
    return {name: _tally(name, column, locate) for name, column in table.columns.items()}


def merged(first: Survey, second: Survey) -> Survey:
    return {name: first.get(name, Tally()) + second.get(name, Tally()) for name in first | second}


def column_kinds(
    tallies: Survey, stated: Mapping[str, ColumnKind], row_kind: RowKind = "table"
) -> dict[str, Kind]:
    """Whether a `category` that was not stated is free text is for `with_texts` to say."""
    stated = as_spelled_in(tallies, stated)
    if unknown := [name for name in stated if name not in tallies]:
        raise InputError(
            "unknown_column",
            f"`columns` names {listed(unknown)}, but the rows have {listed(tallies)}.",
        )
    if row_kind != "table":
        if set(stated.values()) - {row_kind}:
            raise InputError("invalid_options", f"`columns` is for tables, not for {row_kind}.")
        return dict.fromkeys(tallies, row_kind)
    kinds: dict[str, Kind] = {
        name: _kind(name, tally, stated.get(name)) for name, tally in tallies.items()
    }
    if set(kinds.values()) == {"ignore"}:
        raise InputError("no_columns", "`columns` ignores every column. Keep at least one.")
    return kinds


def with_texts(
    table: Table, kinds: Mapping[str, Kind], stated: Mapping[str, ColumnKind]
) -> dict[str, Kind]:
    settled = {*stated, *respellings(stated, kinds).values()}
    return {
        name: "text"
        if kind == "category" and name not in settled and _is_free_text(table.columns[name])
        else kind
        for name, kind in kinds.items()
    }


def as_spelled_in(tallies: Survey, stated: Mapping[str, ColumnKind]) -> dict[str, ColumnKind]:
    names = respellings(stated, tallies)
    return {names.get(name, name): kind for name, kind in stated.items()}


def mixed_columns(tallies: Survey, stated: Mapping[str, ColumnKind]) -> list[Notice]:
    return [
        Notice(
            code="mixed_column",
            message=f"Column {quoted(name)} is mostly numbers, but was read as categories because "
            f"{tally.non_number}. Empty such cells, or confirm the kind in `columns`.",
        )
        for name, tally in tallies.items()
        if name not in stated and 0 < tally.words < tally.numeric and not tally.is_boolean
    ]


def not_a_number(name: str, cell: Finding, mend: str = "") -> InputError:
    advice = "Write a plain number such as 1234.5, or leave the value empty."
    if _PLAIN_NUMBER.fullmatch(cell.text[:LONGEST_FINDING]):
        advice = (
            f"That is too large: the limit is ±{cells.LARGEST_NUMBER:g}. "
            "Use a larger unit, or leave the value empty."
        )
    detail = f"Column {quoted(name)} takes finite numbers, but {cell}. {advice} {mend}"
    return InputError("not_a_number", detail.strip())


def not_a_date(name: str, cell: Finding, mend: str = "") -> InputError:
    return InputError(
        "not_a_date",
        f"Column {quoted(name)} takes dates that can be read only one way, but {cell}. "
        f"Write one such as 2024-12-31, or leave the value empty. {mend}".strip(),
    )


def _tally(name: str, column: cells.Column, locate: Locate) -> Tally:
    def finding(position: int) -> Finding:
        row, bag = locate(position)
        return Finding(row, str(column[position])[:LONGEST_FINDING], bag)

    values = cells.numbers(column)
    filled, odd_rows = ~np.isnan(values), np.flatnonzero(cells.unusable(values)).tolist()
    first = finding(int(filled.argmax())) if filled.any() else None
    binary = int(np.count_nonzero((values == 0) | (values == 1)))
    if not odd_rows:
        return Tally(numeric=int(filled.sum()), non_date=first, booleans=binary)

    raw = cells.as_list(column)
    odd = Counter(raw[row] for row in odd_rows)
    infinite, dated = set(filter(cells.is_infinite, odd)), set(filter(dates.is_date, odd))
    worded = sum(
        odd[cell] for cell in odd.keys() - infinite - dated if not cells.looks_numeric(cell)
    )
    if infinite and not worded:
        raise not_a_number(name, finding(next(row for row in odd_rows if raw[row] in infinite)))
    if dated:
        undated = np.flatnonzero(np.isinf(dates.days(raw)))[:1].tolist()
        first = next(map(finding, undated), None)
    date_count = sum(odd[cell] for cell in dated)
    spelled = sum(
        rows
        for cell, rows in odd.items()
        if isinstance(cell, str) and cell.strip()[:LONGEST_FINDING].lower() in booleans.SPELLINGS
    )
    numeric = int(filled.sum()) - worded - date_count
    return Tally(numeric, date_count, worded, finding(odd_rows[0]), first, binary + spelled)


def _is_free_text(column: cells.Column) -> bool:
    """Sentences, or phrases that are too many to be the answers to a question."""
    counts = Counter(cell for cell in cells.as_list(column) if isinstance(cell, str) and cell)
    judged = sorted(counts)[:: len(counts) // CELLS_TO_JUDGE + 1]
    length = sum(map(words.count, judged)) / max(len(judged), 1)
    many = len(counts) > min(MOST_PHRASES, counts.total() / 2)
    return length >= (PHRASE if many else SENTENCE)


def _kind(name: str, tally: Tally, stated: ColumnKind | None) -> ColumnKind:
    if tally.is_boolean and stated != "date":
        return stated or "category"
    most = (1 - STRAY_SHARE) * (tally.numeric + tally.dates + tally.words)
    counts: dict[ColumnKind, int] = {"number": tally.numeric, "date": tally.dates}
    kind = stated or next((kind for kind, count in counts.items() if count >= most > 0), "category")
    mend = "If the column holds categories, say so in the fit option `columns`."
    if kind == "number" and tally.non_number:
        raise not_a_number(name, tally.non_number, mend)
    if kind == "date" and tally.non_date:
        raise not_a_date(name, tally.non_date, mend)
    return kind
