"""The keys of an aggregate's lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.arrays import Ints
from meanmap.core.data import cells
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed


@dataclass(frozen=True)
class Keys:
    """Each line's key as it was written, and as a number for each distinct text."""

    texts: dict[str, list[str]]  # by column
    codes: Ints  # columns × lines

    @classmethod
    def of(cls, table: Table, by: Sequence[str]) -> Self:
        written = {name: texts(table.columns[name]) for name in by}
        return cls(written, np.array(list(map(_numbered, written.values()))))

    def as_categories(self) -> Self:
        """Return the keys numbered as the rows' values are, in which `AA` and `aa` are one."""
        codes = [_numbered(cells.categories(column)) for column in self.texts.values()]
        return type(self)(self.texts, np.array(codes))

    def take(self, lines: Ints) -> Self:
        kept = lines.tolist()
        texts = {name: [column[at] for at in kept] for name, column in self.texts.items()}
        return type(self)(texts, self.codes[:, lines])

    def groups(self, without: int | None = None) -> Ints:
        """Return a number for each line, from 0 on, that lines share if their keys agree."""
        groups = np.zeros(self.codes.shape[1], dtype=np.int64)
        for at, codes in enumerate(self.codes):
            if at != without:
                groups = np.unique(groups * (codes.max() + 1) + codes, return_inverse=True)[1]
        return groups

    def refuse_repeats(self, groups: Ints, numbers: Ints, advice: str) -> None:
        """Name the first lines that are in one group, given each line's number in its file."""
        if len(repeats := np.flatnonzero(np.bincount(groups)[groups] > 1)):
            first, second = np.flatnonzero(groups == groups[repeats[0]])[:2]
            key = [column[first] for column in self.texts.values()]
            if "" in key:
                advice += " A blank key is a missing value, and does not repeat the line above."
            detail = f"Lines {numbers[first]} and {numbers[second]} both have the key {listed(key)}"
            raise InputError("duplicate_cell", f"{detail}. {advice}")


def texts(column: cells.Column) -> list[str]:
    """Return the cells as plainly spelled text, whatever type their file gave them."""

    def text(cell: cells.Cell) -> str:
        if isinstance(cell, float):
            return "" if cell != cell else str(cell).removesuffix(".0")
        return "" if cell is None else cells.spelled_plainly(str(cell))

    values = cells.as_list(column)
    spelled = {cell: text(cell) for cell in set(values)}
    return [spelled.get(cell, "") for cell in values]  # NaN equals no key


def _numbered(values: Iterable[str]) -> list[int]:
    found: dict[str, int] = {}
    return [found.setdefault(value, len(found)) for value in values]
