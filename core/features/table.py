"""Rows in any of the shapes that Python holds them in, as one kind of table."""

import struct
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, starmap
from operator import itemgetter
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import sparse

from meanmap.core.arrays import Floats, Ints
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.features.cells import Column, as_list, spelled_plainly

RowKind = Literal["table", "text", "mail"]

TEXT, MESSAGE = "text", "message"  # the one column of texts, and of mail
HOW_TO_SEND: dict[RowKind, str] = {
    "table": "The model's rows are a table. Send objects or arrays, or a file with its columns.",
    "text": 'The model\'s rows are texts. Send strings, as in {"rows": ["Hello"]}.',
    "mail": "The model's rows are mail. Send raw messages: message/rfc822, application/mbox, "
    '{"messages": […]} in base64 or, in Python, bytes.',
}

_PLAIN = {str, int, float, type(None)}


@dataclass(frozen=True)
class Table:
    """Named columns of one length. The columns of arrays are named "0", "1" and so on."""

    columns: dict[str, Column]
    length: int
    kind: RowKind = "table"
    matrix: Floats | None = None  # rows × columns, if they came as one; it is quicker to read

    def __len__(self) -> int:
        return self.length

    @property
    def array_width(self) -> int | None:
        """The length of each row, if the rows were arrays."""
        names = list(self.columns)
        return len(names) if names and names == positions(len(names)) else None

    def slice(self, start: int, stop: int) -> "Table":
        columns = {name: column[start:stop] for name, column in self.columns.items()}
        matrix = None if self.matrix is None else self.matrix[start:stop]
        return Table(columns, min(stop, self.length) - start, self.kind, matrix)

    def take(self, rows: Ints) -> "Table":
        if self.matrix is not None:
            return _of_numbers(self.matrix[rows], list(self.columns))

        def of(column: Column) -> Column:
            return [column[row] for row in rows] if isinstance(column, Sequence) else column[rows]

        columns = {name: of(column) for name, column in self.columns.items()}
        return Table(columns, len(rows), self.kind)

    def with_arrays(self) -> "Table":
        """Its series of floats as arrays, which are far quicker to slice."""
        floats = {
            name: column.to_numpy()
            for name, column in self.columns.items()
            if isinstance(column, pl.Series) and column.dtype.is_float()
        }
        return replace(self, columns=self.columns | floats)

    def respelled(self, wanted: Collection[str]) -> "Table":
        """With the `wanted` spelling for each name that differs only in case or spacing."""
        if not (names := respellings(self.columns, wanted)):
            return self
        columns = {names.get(name, name): column for name, column in self.columns.items()}
        return replace(self, columns=columns)


def as_table(rows: Any, needed: Collection[str] | None = None, first_row: int = 1) -> Table:
    """From a data frame, a matrix, or a list of objects, arrays, texts or raw messages.

    With `needed`, objects may differ in their other keys, and those are not read.
    """
    if isinstance(rows, Table):
        table = rows
    elif isinstance(rows, list | tuple):
        table = _from_list(rows, needed, first_row)
    elif isinstance(rows, pl.DataFrame):
        table = Table({column.name: _from_polars(column) for column in rows}, len(rows))
    elif hasattr(rows, "iloc") and hasattr(rows, "columns"):
        table = _from_pandas(rows)
    elif isinstance(rows, pl.Series):
        table = _from_list(rows.to_list(), needed)
    elif sparse.issparse(rows) or hasattr(rows, "__array__"):
        table = _from_matrix(rows.toarray() if sparse.issparse(rows) else np.asarray(rows))
    else:
        raise InputError("invalid_rows", "Rows must be a list of objects, of arrays or of texts.")
    if not table.length:
        raise InputError("no_rows", "There are no rows. Send at least one.")
    if not table.columns and needed is None:
        raise InputError("invalid_rows", "The rows have no columns. Give each at least one value.")
    return table


def as_numbers(rows: Any, names: Sequence[str]) -> Table | None:
    """A short cut, for objects or arrays that hold just these columns' numbers, and no booleans."""
    try:
        if isinstance(rows[0], dict):
            rows = map(itemgetter(*names), rows)
        elif set(names) != set(names := positions(len(names))):
            return None
        packed = b"".join(starmap(struct.Struct(f"{len(names)}d").pack, rows))
    except (struct.error, LookupError, TypeError):  # `as_table` will say what is wrong, if anything
        return None
    return _of_numbers(np.frombuffer(packed).reshape(-1, len(names)), names)


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns, one after another."""
    first, *others = tables
    for other in others:
        if differing := first.columns.keys() ^ other.columns.keys() or first.kind != other.kind:
            which = "" if differing is True else f" column {listed(sorted(differing))}"
            raise InputError("missing_column", f"Only some of the rows have{which or ' columns'}.")
    columns = {name: _chained([table.columns[name] for table in tables]) for name in first.columns}
    return Table(columns, sum(map(len, tables)), first.kind)


def _chained(parts: Sequence[Column]) -> Column:
    series = [part for part in parts if isinstance(part, pl.Series)]
    if len(series) == len(parts):  # of one file, and so of one type
        return pl.concat(series)
    return [cell for part in parts for cell in as_list(part)] if parts[1:] else parts[0]


def check_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = sorted({name for name in names if names.count(name) > 1})
        raise InputError(
            "duplicate_column", f"Column {listed(repeated)} appears twice. Rename or drop one."
        )


def respellings(names: Collection[str], wanted: Collection[str]) -> dict[str, str]:
    """Which of `names` stands for which of `wanted`, where only case or spacing differs."""
    if not (absent := sorted(set(wanted) - set(names))):
        return {}
    spare: dict[str, list[str]] = {}
    for name in set(names) - set(wanted):
        spare.setdefault(_plain(name), []).append(name)
    return {found[0]: name for name in absent if len(found := spare.get(_plain(name), [])) == 1}


def _plain(name: str) -> str:
    return "".join(spelled_plainly(name).casefold().replace("_", " ").replace("-", " ").split())


@lru_cache(16)
def positions(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def _from_polars(column: pl.Series) -> Column:
    plain = column.dtype.is_integer() or column.dtype.is_float() or column.dtype == pl.String
    return column if plain else _plain_cells(column.name, column.to_list())


def _from_pandas(frame: Any) -> Table:
    check_distinct([str(name) for name in frame.columns])
    columns: dict[str, Column] = {
        str(name): _plain_cells(str(name), cells.tolist()) for name, cells in frame.items()
    }
    return Table(columns, len(frame))


def _from_matrix(matrix: Any) -> Table:
    if matrix.ndim == 1 and matrix.dtype.kind in "OUT":
        return _from_list(matrix.tolist(), None)
    if matrix.ndim != 2:
        raise InputError(
            "invalid_rows", f"Rows must have 2 dimensions, not {matrix.ndim}. Reshape the array."
        )
    if matrix.dtype.kind not in "iuf":
        return _from_list(matrix.tolist(), None)
    return _of_numbers(matrix, positions(matrix.shape[1]))


def _of_numbers(matrix: Floats, names: Sequence[str]) -> Table:
    return Table(dict(zip(names, matrix.T, strict=True)), len(matrix), matrix=matrix)


def _from_list(rows: Sequence[Any], needed: Collection[str] | None, first_row: int = 1) -> Table:
    first = next((row for row in rows if not _is_blank(row)), None)
    if isinstance(first, str):
        texts = ["" if _is_blank(row) else row for row in rows]
        _check_forms(texts, str, "a text", first_row)
        return Table({TEXT: texts}, len(rows), "text")
    if isinstance(first, bytes):
        _check_forms(rows, bytes, "a raw message", first_row)
        return Table({MESSAGE: rows}, len(rows), "mail")
    if isinstance(first, (dict, Mapping)):
        _check_forms(rows, (dict, Mapping), "an object", first_row)
        columns = _from_objects(rows, needed, first_row)
    else:
        _check_forms(rows, (list, tuple, np.ndarray), "an array", first_row)
        columns = _from_arrays(rows, first_row)
    if not set(map(type, chain.from_iterable(columns.values()))) <= _PLAIN:
        columns = {name: _plain_cells(name, cells, first_row) for name, cells in columns.items()}
    return Table({**columns}, len(rows))


def _is_blank(row: object) -> bool:
    return row is None or (isinstance(row, float) and row != row)


def _check_forms(rows: Sequence[Any], form: Any, name: str, first_row: int) -> None:
    for number, row in enumerate(rows, first_row):
        if not isinstance(row, form):
            detail = f"Row {number} is not {name}. Make every row an object, an array or a text."
            raise InputError("invalid_rows", detail)


def _from_arrays(rows: Sequence[Sequence[Any]], first_row: int) -> dict[str, Sequence[Any]]:
    width = len(rows[0]) if rows else 0
    for number, row in enumerate(rows, first_row):
        if len(row) != width:
            raise InputError(
                "ragged_rows",
                f"Row {number} has {len(row)} values, but row {first_row} has {width}. "
                "Write null for a missing value.",
            )
    return dict(zip(positions(width), zip(*rows, strict=True), strict=True))


def _from_objects(
    rows: Sequence[Mapping[Any, Any]], needed: Collection[str] | None, first_row: int
) -> dict[str, Sequence[Any]]:
    keys = list(rows[0])
    if len(everywhere := set().union(*rows)) > len(keys):
        keys = list(dict.fromkeys(chain.from_iterable(rows)))
    if needed is not None and not everywhere.issubset(needed):
        wanted = {*needed, *respellings(list(map(str, keys)), needed)}
        keys = [key for key in keys if str(key) in wanted]
    try:
        cells = [list(map(row.__getitem__, keys)) for row in rows]
    except KeyError as error:
        (key,) = error.args
        number = next(number for number, row in enumerate(rows, first_row) if key not in row)
        raise InputError(
            "missing_column",
            f"Row {number} lacks column {quoted(key)}, which other rows have. "
            "Write null for a missing value.",
        ) from None
    return dict(zip(map(str, keys), zip(*cells, strict=True), strict=True))


def _plain_cells(name: str, cells: Sequence[Any], first_row: int = 1) -> Sequence[Any]:
    """Anything but a plain number becomes text, so that `true` means what it does in CSV."""
    if set(map(type, cells)) <= _PLAIN:
        return cells
    for number, cell in enumerate(cells, first_row):
        if isinstance(cell, Mapping | list | tuple | np.ndarray):
            raise InputError(
                "invalid_rows",
                f"Row {number} has a list or an object in column {quoted(name)}. "
                "Give each of its values a column.",
            )
    return [cell if type(cell) in _PLAIN else str(cell) for cell in cells]
