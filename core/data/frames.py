"""Rows in any of the shapes that Python holds them in, as a `Table`."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from meanmap.core.data import images, vectors
from meanmap.core.data.cells import Column
from meanmap.core.data.names import check_distinct, respellings
from meanmap.core.data.table import IMAGE, MESSAGE, TEXT, Table, positions
from meanmap.core.errors import InputError, quoted

_PLAIN = {str, int, float, type(None)}


def as_table(rows: Any, needed: Collection[str] | None = None, first_row: int = 1) -> Table:
    """Return a data frame, a matrix, or a list of objects, arrays, texts or files as a table.

    With `needed`, objects may differ in their other keys, and those are not read.
    """
    if isinstance(rows, Table):
        table = rows
    elif isinstance(rows, list | tuple):
        table = _from_list(rows, needed, first_row)
    elif isinstance(rows, pl.DataFrame) or hasattr(rows, "column_names"):  # or Arrow's
        columns = {column.name: _from_polars(column) for column in pl.DataFrame(rows)}
        table = Table(columns, len(rows))
    elif hasattr(rows, "iloc") and hasattr(rows, "columns"):
        table = _from_pandas(rows)
    elif isinstance(rows, pl.Series):
        table = _from_list(rows.to_list(), needed)
    elif sparse.issparse(rows) and rows.ndim == 2:
        table = Table.of_sparse(rows)
    elif hasattr(rows, "__array__"):
        table = _from_matrix(np.asarray(rows))
    else:
        raise InputError("invalid_rows", "Rows must be a list of objects, of arrays or of texts.")
    if not table.length:
        raise InputError("no_rows", "There are no rows. Send at least one.")
    if not table.columns and needed is None:
        raise InputError("invalid_rows", "The rows have no columns. Give each at least one value.")
    return table


def categorical_columns(rows: Any) -> list[str]:
    """Return the columns of a data frame whose type says that they hold categories."""
    if isinstance(rows, pl.DataFrame) or hasattr(rows, "column_names"):
        return pl.DataFrame(rows).select(pl.col(pl.Categorical, pl.Enum)).columns
    is_pandas = hasattr(rows, "select_dtypes")
    return list(map(str, rows.select_dtypes("category"))) if is_pandas else []


def _from_polars(column: pl.Series) -> Column:
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if vectors.is_vector_type(column.dtype):
        return vectors.as_series(column.name, column)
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
        detail = f"Rows must have 2 dimensions, not {matrix.ndim}. Reshape your data."
        raise InputError("invalid_rows", detail)
    if matrix.dtype.kind not in "iuf":
        return _from_list(matrix.tolist(), None)
    return Table.of_numbers(matrix, positions(matrix.shape[1]))


def _from_list(rows: Sequence[Any], needed: Collection[str] | None, first_row: int = 1) -> Table:
    first = next((row for row in rows if not _is_blank(row)), None)
    if isinstance(first, str):
        texts = ["" if _is_blank(row) else row for row in rows]
        _check_forms(texts, str, "a text", first_row)
        return Table({TEXT: texts}, len(rows), "text")
    if isinstance(first, Path) or (isinstance(first, bytes) and any(map(_is_image, rows))):
        _check_forms(rows, (bytes, Path), "an image's bytes or path", first_row)
        return Table({IMAGE: list(map(_image_bytes, rows))}, len(rows), "image")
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
        plain = {name: _plain_cells(name, cells, first_row) for name, cells in columns.items()}
        return Table(plain, len(rows))
    return Table({**columns}, len(rows))


def _is_image(row: object) -> bool:
    return isinstance(row, bytes) and images.is_image(row)


def _image_bytes(row: bytes | Path) -> bytes:
    data = row.read_bytes() if isinstance(row, Path) else row
    if isinstance(row, Path):
        images.decode(data, f"File {quoted(row)}")  # while it still has a name
    return data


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


def _plain_cells(name: str, cells: Sequence[Any], first_row: int = 1) -> Column:
    """Return all but plain numbers and lists as text, so that `true` means what it does in CSV."""
    if (types := set(map(type, cells))) <= _PLAIN:
        return cells
    if any(issubclass(one, vectors.LISTS) for one in types):
        return vectors.as_series(name, cells, first_row)
    for number, cell in enumerate(cells, first_row):
        if isinstance(cell, Mapping | complex):
            what = "a complex number" if isinstance(cell, complex) else "an object"
            raise InputError(
                "invalid_rows",
                f"Row {number} has {what} in column {quoted(name)}. "
                "Give each of its values a column.",
            )
    return [cell if type(cell) in _PLAIN else str(cell) for cell in cells]
