"""Rewrites the cells whose meaning depends on where a file was saved: 1,5 and 01/02/2024.

A column shows its convention if any of its cells can be read only one way. One that does not
follows the file's other columns, or what is usual in such a file. If nothing settles it, the file
is refused.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import polars as pl

from meanmap.app.inputs.layout.records import Number, TextColumn
from meanmap.app.inputs.layout.sums import TOTAL_WORD
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.core.data import cells, dates
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, quoted

Texts = dict[str, TextColumn]

MAX_STRAY_SHARE = 0.05

_NUMBER = (
    r"[^\d.,]*(?:[\d\s'\u2019]*|[1-9]\d{0,2}(?:GROUP\d\d)*(?:GROUP\d{3})+)"
    r"(?:MARK\d*)?(?:[eE][-+]?\d+)?[^\d.,]*"
)
_WITH_MARK = {
    "point": re.compile(_NUMBER.replace("GROUP", ",").replace("MARK", r"\.")),
    "comma": re.compile(_NUMBER.replace("GROUP", r"\.").replace("MARK", ",")),
}
_TO_PLAIN = {"point": str.maketrans("", "", ","), "comma": str.maketrans(",", ".", ".")}
_PLAINLY_POINT = re.compile(r"^-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))$", re.MULTILINE)
_YEAR_LAST = re.compile(r"\n *\d\d?[-/.]\d\d?[-/.]\d")


@dataclass
class Convention:
    """One question, such as which sign is the decimal mark, through all the parts of a file."""

    answers: Callable[[str], Collection[str] | None]  # None for a cell that does not raise it
    rewrite: Callable[[str, str], str]
    advice: str
    stated: str | None
    notes: Notes
    # The answers that a column's cell may have, given those that the file has shown so far.
    likely: Callable[[str, str, set[str]], set[str]] = lambda name, cell, shown: shown
    is_plain: bool = False  # whether a cell that stays as it is needs no note
    has_marks: bool = False  # whether a column of mostly words may still be one of figures
    _shown: set[str] = field(default_factory=set)
    _of_column: dict[str, str] = field(default_factory=dict)

    def apply(
        self, columns: Texts, witnesses: Mapping[str, Sequence[str]], figures: Collection[str]
    ) -> dict[str, set[str]]:
        """Rewrites `columns`. A column's `witnesses` are all its cells that may need it.

        Among the `figures`, a bad cell must not change how the others are read. So those that
        follow another convention are left out, and returned.
        """
        asking = {name: self._asking(of, name in figures) for name, of in witnesses.items()}
        strays = {
            name: self._strays(name, asking[name], witnesses[name])
            for name in asking
            if name in figures
        }
        for name, odd in strays.items():
            asking[name] = {cell: of for cell, of in asking[name].items() if of and cell not in odd}
        possible = {
            name: set.intersection(*found.values()) for name, found in asking.items() if found
        }
        self._shown.update(*(answers for answers in possible.values() if len(answers) == 1))
        for name, answers in possible.items():
            if answers:  # else they are no numbers or dates at all, or the fit names the odd one
                answer = self._answer(name, answers, asking[name])
                rewritten = {cell: self.rewrite(cell, answer) for cell in asking[name]}
                if any(old != new for old, new in rewritten.items()):
                    columns[name] = [
                        cell if type(cell) is Number else rewritten.get(cell, cell)
                        for cell in cells.as_list(columns[name])
                    ]
        return strays

    def _strays(self, name: str, asking: dict[str, set[str]], column: Sequence[str]) -> set[str]:
        """Return the cells that contradict what was stated or, if they are few, the others."""
        shown = {cell: min(answers) for cell, answers in asking.items() if len(answers) == 1}
        if len(set(shown.values())) < 2:
            return set()
        (usual, many), (_, few) = Counter(filter(None, map(shown.get, column))).most_common()
        strays = {cell for cell, answer in shown.items() if answer != (self.stated or usual)}
        if not self.stated and (few == many or few > max(MAX_STRAY_SHARE * many, 1)):
            raise self._ambiguous(name, min(strays), "does not fit how other rows are written")
        return strays

    def _asking(self, column: Sequence[str], is_figures: bool) -> dict[str, set[str]]:
        """Nothing for a column of words, among which a few figures happen to stand."""
        distinct = set(column)
        found = {
            cell: set(answers) for cell in distinct if (answers := self.answers(cell)) is not None
        }
        others = distinct - found.keys() if found and not (self.has_marks or is_figures) else ()
        words = sum(bool(cells.category(cell)) and not cells.looks_numeric(cell) for cell in others)
        return found if 2 * words <= len(distinct) else {}

    def _answer(self, name: str, answers: set[str], asking: dict[str, set[str]]) -> str:
        first, before = min(answers), self._of_column.get(name)
        if len(answers) == 1:
            if self._of_column.setdefault(name, first) != first:
                cell = min(cell for cell in asking if len(asking[cell]) == 1)
                raise self._ambiguous(name, cell, "does not fit how the rows above it were read")
            return first
        differing = (
            cell for cell in asking if len({self.rewrite(cell, each) for each in answers}) > 1
        )
        if not (cell := min(differing, default="")):
            return first
        if answer := before or self.stated:
            return self._of_column.setdefault(name, answer)
        if len(likely := self.likely(name, cell, self._shown)) != 1:
            raise self._ambiguous(name, cell, "can be read in two ways")
        answer = self._of_column[name] = min(likely)
        if (read := self.rewrite(cell, answer)) != cell or not self.is_plain:
            message = f"Read {quoted(cell)} in column {quoted(name)} as {read}."
            self.notes.add("assumed_convention", f"{message} If that is wrong: {self.advice}")
        return answer

    def _ambiguous(self, name: str, cell: str, fault: str) -> InputError:
        detail = f"Column {quoted(name)} holds {quoted(cell)}, which {fault}. {self.advice}"
        return InputError("ambiguous_value", detail)


def settled(tables: Iterable[Table], reading: Reading, separator: str | None) -> Iterator[Table]:
    """Yield the tables, whose cells are all text, with plain numbers and ISO dates."""
    likely = partial(_likely_marks, separator=separator, reading=reading)
    advice = "Set `decimal` to point or comma."
    marks = Convention(
        _marks,
        _plain,
        advice,
        reading.decimal,
        reading.notes,
        likely,
        is_plain=separator == ",",
        has_marks=reading.has_marks,
    )
    advice = "Set `dates` to dmy or mdy."
    orders = Convention(dates.orders, _iso, advice, reading.dates, reading.notes)
    for table in tables:
        columns = cast(Texts, dict(table.columns))
        names = found_among(columns, reading.needed or columns)
        names -= found_among(columns, reading.verbatim)
        texts = {
            name: columns[name] if separator else _without_numbers(columns[name])
            for name in sorted(names)
        }
        joined = _joined(texts)
        figures = found_among(columns, reading.figure_columns)
        witnesses = {name: _witnesses(joined[name], texts[name]) for name in texts}
        _reject(marks.apply(columns, witnesses, figures), table, reading)
        if reading.purpose != "results":
            dated = [name for name, text in joined.items() if _YEAR_LAST.search(text, 0, 10_000)]
            witnesses = {name: cells.as_list(columns[name]) for name in dated}
            _reject(orders.apply(columns, witnesses, figures), table, reading)
        yield replace(table, columns={**columns})


def _reject(strays: dict[str, set[str]], table: Table, reading: Reading) -> None:
    for name, odd in strays.items():
        for row, cell in enumerate(cells.as_list(table.columns[name]) if odd else ()):
            if cell in odd and type(cell) is not Number:
                line = int(table.line_numbers[row])
                detail = f"Line {line} holds {quoted(cell)} in column {quoted(name)}"
                error = InputError("ambiguous_value", f"{detail}. Write it as the other rows do.")
                reading.reject(line, error)


def with_iso_dates(column: cells.Column, order: dates.Order) -> list[str]:
    """Return a verbatim column with dates such as 01/02/2024 read in the order that was stated."""
    texts = cells.as_list(column)
    read = {cell: _iso(cell, order) for cell in set(texts) if dates.orders(cell)}
    return [read.get(cell, cell) for cell in texts]


def _likely_marks(
    name: str, cell: str, shown: set[str], separator: str | None, reading: Reading
) -> set[str]:
    """Return the decimal marks that a cell such as 1.234 or 1,234 may well have."""
    shown = shown if len(shown) == 1 else set()
    is_total = reading.count_columns and TOTAL_WORD.search(name)
    if reading.counts or is_total or found_among([name], reading.count_columns):  # which are whole
        return shown | {"comma" if "." in cell else "point"}
    # Semicolons come with either mark. Elsewhere 1.234 is plain, as is 1,234 among commas.
    usual = {"point"} if separator == "," or (separator != ";" and "." in cell) else set()
    return shown | usual if separator else shown or usual


def _without_numbers(column: TextColumn) -> list[str]:
    return [cell for cell in column if type(cell) is not Number]


def _joined(columns: Texts) -> dict[str, str]:
    """Return each column as one text, with a line end before each cell."""
    texts: Iterable[str] = map("\n".join, columns.values())
    if any(isinstance(column, pl.Series) for column in columns.values()):
        texts = pl.DataFrame(columns).select(pl.all().str.join("\n")).row(0)
    return {name: "\n" + text for name, text in zip(columns, texts, strict=True)}


def _witnesses(joined: str, column: TextColumn) -> Sequence[str]:
    """Most columns are plain numbers, and one cell is enough to show it."""
    if "," in joined:
        return cells.as_list(column)
    if "." not in joined:
        return []
    return [found[0]] if (found := _PLAINLY_POINT.search(joined)) else cells.as_list(column)


def _marks(cell: str) -> list[str] | None:
    if ("," not in cell and "." not in cell) or not cells.looks_numeric(cell):
        return None
    return [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(cell.strip())]


def _plain(cell: str, mark: str) -> str:
    return cell.translate(_TO_PLAIN[mark])


def _iso(cell: str, order: str) -> str:
    found = dates.moment(cell, "dmy" if order == "dmy" else "mdy")
    return dates.in_iso(found) if found else cell
