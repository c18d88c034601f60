"""Finds all the rows that an encoder would refuse, where it stops at the first."""

from collections.abc import Iterator

import numpy as np

from meanmap.core.data import booleans, cells, dates
from meanmap.core.data.column_stats import CellLocation, not_a_date, not_a_number
from meanmap.core.data.table import Table
from meanmap.core.data.vectors import as_matrix
from meanmap.core.errors import InputError
from meanmap.core.features.encoder import Encoder


class _OnLine(CellLocation):
    def __str__(self) -> str:
        return "line" + super().__str__().removeprefix("row")


def bad_cells(encoder: Encoder, table: Table) -> Iterator[tuple[int, InputError]]:
    """Yield the line and the fault of each cell that is not its column's number, date or vector."""
    columns, tabular = encoder.checked(table).columns, encoder.tabular
    lines = table.line_numbers.tolist()
    numbered = encoder.columns if encoder.takes_sparse else tabular.number_columns
    for name in [*numbered, *tabular.date_columns]:
        column, is_dated = columns[name], name in tabular.date_columns
        is_bad = cells.unusable(dates.days(column) if is_dated else cells.numbers(column))
        if is_bad.any() and name in tabular.binary_columns:
            is_bad = cells.unusable(booleans.as_numbers(column))
        if is_bad.any():
            texts, fault = cells.as_list(column), not_a_date if is_dated else not_a_number
            for row in np.flatnonzero(is_bad).tolist():
                yield lines[row], fault(name, _OnLine(lines[row], str(texts[row])))
    for name, scaler in tabular.vectors.items():
        if name not in encoder.embedded_columns and _fault(name, columns[name], len(scaler), 1):
            for row, line in enumerate(lines):
                if error := _fault(name, columns[name][row : row + 1], len(scaler), line):
                    yield line, error


def _fault(name: str, vectors: cells.Column, length: int, first_row: int) -> InputError | None:
    try:
        as_matrix(name, vectors, length, first_row)
    except InputError as error:
        return error
    return None
