"""A line of cells, as the readers of CSV files and of sheets hand it on."""

from typing import NamedTuple

from meanmap.core.data import cells, dates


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


def is_figure(cell: str) -> bool:
    """Return whether the cell looks like a number or a date."""
    return cells.looks_numeric(cell) or dates.is_date(cell)
