"""Infers whether each column holds numbers, dates, categories, text or vectors."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from meanmap.core.data import cells, vectors, weights
from meanmap.core.data.column_stats import ColumnStats, TableStats, not_a_date, not_a_number
from meanmap.core.data.names import respellings
from meanmap.core.data.table import RowKind, Table
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.options import ColumnKind

Kind = Literal[ColumnKind, "mail", "image", "sparse"]

MAX_STRAY_SHARE = 0.05  # so few words among numbers are slips, and do not make categories
PHRASE_WORDS, SENTENCE_WORDS = 2.5, 8
MAX_PHRASES = 30  # that a column of categories may be expected to have
CELLS_TO_JUDGE = 1000


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, Kind]
    stated: dict[str, Kind]  # those that the user set
    stats: TableStats

    @classmethod
    def infer(cls, stats: TableStats, stated: Mapping[str, Kind], row_kind: RowKind) -> Self:
        """Return the schema that the statistics show. Free text counts as a category so far."""
        spellings = respellings(stated, stats)
        stated = {spellings.get(name, name): kind for name, kind in stated.items()}
        if unknown := [name for name in stated if name not in stats]:
            detail = f"`columns` names {listed(unknown)}, but the rows have {listed(stats)}."
            raise InputError("unknown_column", detail)
        if row_kind != "table":
            if set(stated.values()) - {row_kind}:
                raise InputError("invalid_options", f"`columns` is for tables, not for {row_kind}.")
            return cls(dict.fromkeys(stats, row_kind), stated, stats)
        kinds = {name: _kind(name, column, stated.get(name)) for name, column in stats.items()}
        if set(kinds.values()) <= {"ignore", *weights.KINDS}:
            raise InputError("no_columns", "`columns` ignores every column. Keep at least one.")
        for kind in weights.KINDS:
            if len(names := [name for name in kinds if kinds[name] == kind]) > 1:
                detail = f"`columns` makes {listed(names)} a {kind}, but there can be only one."
                raise InputError("invalid_options", detail)
        return cls(kinds, stated, stats)

    def with_texts(self, sample: Table) -> Self:
        """Return the schema with each inferred category that these rows show to be a text, or a
        vector that is written as one, marked as such."""
        inferred = [name for name in self.of_kind("category") if name not in self.stated]
        texts = [name for name in inferred if _is_free_text(sample.columns[name])]
        lists = [name for name in inferred if vectors.is_written_out(sample.columns[name])]
        found: dict[str, Kind] = dict.fromkeys(texts, "text")
        return replace(self, kinds=self.kinds | found | dict.fromkeys(lists, "vector"))

    def crosstab_columns(self, by: Sequence[str]) -> list[str]:
        """Return the columns as the rows spell them, unless one cannot divide rows into groups."""
        fault = "`crosstabs` names {}, but takes categories, numbers and dates."
        return list(dict.fromkeys(self.grouping_columns(list(dict.fromkeys(by)), fault.format)))

    def grouping_columns(self, by: Sequence[str], fault: Callable[[str], str]) -> list[str]:
        """Return the rows' spellings, or raise the `fault` of the columns that make no groups."""
        spellings, usable = respellings(by, self.kinds), self.of_kind("category", "number", "date")
        names = [spellings.get(name, name) for name in by]
        if wrong := [name for name in names if name not in usable]:
            advice = f"Choose from {listed(usable, 30)}." if usable else "The rows have none."
            raise InputError("unknown_column", f"{fault(listed(wrong))} {advice}")
        return names

    def of_kind(self, *kinds: Kind) -> list[str]:
        """Return the names of such columns, sorted so that their order in a file has no effect."""
        return sorted(name for name, kind in self.kinds.items() if kind in kinds)


def _kind(name: str, stats: ColumnStats, stated: Kind | None) -> Kind:
    if stats.lengths and stated != "ignore":
        return _of_lists(name, stats, stated)
    if stats.is_boolean and stated != "date":
        return stated or "category"
    most = (1 - MAX_STRAY_SHARE) * (stats.numeric + stats.dates + stats.words)
    counts: dict[Kind, int] = {"number": stats.numeric, "date": stats.dates}
    kind = stated or next((kind for kind, count in counts.items() if count >= most > 0), "category")
    advice = "If the column holds categories, say so in the fit option `columns`."
    if kind == "number" and stats.non_number:
        raise not_a_number(name, stats.non_number, advice)
    if kind in weights.KINDS and stats.non_number:
        raise weights.invalid_weight(f"Column {quoted(name)} is a {kind}", stats.non_number)
    if kind == "date" and stats.non_date:
        raise not_a_date(name, stats.non_date, advice)
    return kind


def _of_lists(name: str, stats: ColumnStats, stated: Kind | None) -> Kind:
    if stated not in (None, "vector"):
        detail = f"Column {quoted(name)} holds lists of numbers, so it cannot be a {stated}."
        raise InputError("invalid_vector", f"{detail} Give it the kind `vector` or `ignore`.")
    if len(stats.lengths) > 1:
        raise vectors.different_lengths(name, f"some have {stats.lengths[1]:,}", stats.lengths[0])
    return "vector"


def _is_free_text(column: cells.Column) -> bool:
    """Return whether it holds sentences, or more phrases than a question has answers."""
    counts = Counter(cell for cell in cells.as_list(column) if isinstance(cell, str) and cell)
    judged = sorted(counts)[:: len(counts) // CELLS_TO_JUDGE + 1]
    length = sum(map(cells.word_count, judged)) / max(len(judged), 1)
    many = len(counts) > min(MAX_PHRASES, counts.total() / 2)
    return length >= (PHRASE_WORDS if many else SENTENCE_WORDS)
