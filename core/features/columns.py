"""Whether a column holds numbers, categories or text, decided from a survey of its cells.

Surveys add up, so the service takes one per upload and can refuse a fit without reading a row.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from meanmap.core.errors import InputError, Notice, listed, quoted
from meanmap.core.features import cells
from meanmap.core.features.table import RowKind, Table, respellings
from meanmap.core.features.text import words
from meanmap.core.options import ColumnKind

Kind = Literal[ColumnKind, "mail"]

STRAY_SHARE = 0.05  # fewer words than this among numbers are slips, not categories
LONGEST_FINDING = 60
PHRASE, SENTENCE = 2.5, 8  # words
MOST_PHRASES = 30  # that a column of categories may be expected to have
CELLS_TO_JUDGE = 1000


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
    words: int = 0
    non_number: Finding | None = None  # the first cell that a number column could not take

    def __add__(self, other: "Tally") -> "Tally":
        first = self.non_number or other.non_number
        return Tally(self.numeric + other.numeric, self.words + other.words, first)

    def placed(self, bag: str, rows_before: int) -> "Tally":
        """This tally of an upload, once its rows follow `rows_before` others in a bag."""
        found = self.non_number
        placed = found and Finding(rows_before + found.row, found.text, bag)
        return replace(self, non_number=placed)


Survey = dict[str, Tally]


def survey(table: Table, first_row: int = 1) -> Survey:
    """Tally each column. Refuses infinities, which no fit option could mend."""
    if table.kind != "table":
        return {name: Tally() for name in table.columns}
    return {name: _tally(name, column, first_row) for name, column in table.columns.items()}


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
        if name not in stated and 0 < tally.words < tally.numeric
    ]


def not_a_number(name: str, cell: Finding, mend: str = "") -> InputError:
    return InputError(
        "not_a_number",
        f"Column {quoted(name)} takes finite numbers, but {cell}. "
        f"Write a plain number such as 1234.5, or leave the value empty. {mend}".strip(),
    )


def _tally(name: str, column: cells.Column, first_row: int) -> Tally:
    values = cells.numbers(column)
    filled = int(np.count_nonzero(~np.isnan(values)))
    odd_rows = np.flatnonzero(cells.unusable(values)).tolist()
    if not odd_rows:
        return Tally(numeric=filled)

    def finding(row: int) -> Finding:
        return Finding(first_row + row, str(raw[row])[:LONGEST_FINDING])

    raw = cells.as_list(column)
    odd = Counter(raw[row] for row in odd_rows)
    infinite = set(filter(cells.is_infinite, odd))
    worded = sum(odd[cell] for cell in odd.keys() - infinite if not cells.is_dressed_number(cell))
    if infinite and not worded:
        raise not_a_number(name, finding(next(row for row in odd_rows if raw[row] in infinite)))
    return Tally(filled - worded, worded, finding(odd_rows[0]))


def _is_free_text(column: cells.Column) -> bool:
    """Sentences, or phrases that are too many to be the answers to a question."""
    counts = Counter(cell for cell in cells.as_list(column) if isinstance(cell, str) and cell)
    judged = sorted(counts)[:: len(counts) // CELLS_TO_JUDGE + 1]
    length = sum(map(words.count, judged)) / max(len(judged), 1)
    many = len(counts) > min(MOST_PHRASES, counts.total() / 2)
    return length >= (PHRASE if many else SENTENCE)


def _kind(name: str, tally: Tally, stated: ColumnKind | None) -> ColumnKind:
    numeric = tally.numeric > 0 and tally.words <= STRAY_SHARE * (tally.numeric + tally.words)
    kind = stated or ("number" if numeric else "category")
    if kind == "number" and tally.non_number:
        mend = "If the column holds categories, say so in the fit option `columns`."
        raise not_a_number(name, tally.non_number, mend)
    return kind
