"""A line of cells, as the readers of CSV files and of sheets hand it on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import polars as pl

from meanmap.app.inputs.reading import BYTES_PER_CELL
from meanmap.core.data import cells, dates

TextColumn = Sequence[str] | pl.Series


class Number(str):
    """The text of a cell that its file stores as a number, so its decimal mark is certain."""

    __slots__ = ()


class Record(NamedTuple):
    line: int
    cells: list[str]
    after_gap: bool = False

    @property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell.strip()]

    @property
    def has_figures(self) -> bool:
        return any(map(is_figure, self.cells))


class Blocks(Protocol):
    """The file behind some records, from which many rows can be taken at once, in their place."""

    last_line: int  # that has been read, in either way
    row_count: int  # in the blocks so far

    def take(self, width: int, is_usable: Callable[[pl.DataFrame], bool]) -> pl.DataFrame | None:
        """Return the next part's rows, a line each, or else None, which leaves them unread."""


def row_size(characters: int, width: int) -> int:
    """Return what a row of this many cells counts towards the size of a part."""
    return characters + BYTES_PER_CELL * (width + 8)


def is_figure(cell: str) -> bool:
    """Return whether the cell looks like a number or a date."""
    return cells.looks_numeric(cell) or dates.is_date(cell)
