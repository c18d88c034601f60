"""A version's rows as tensors: one for each column by name, or one of rows × columns."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from meanmap.app.api.open_inference.messages import TensorMetadata
from meanmap.app.inputs.formats import images
from meanmap.app.inputs.reading import Reading
from meanmap.core.data.frames import as_table
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table, positions
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.features.encoder import Encoder


def described(encoder: Encoder) -> list[TensorMetadata]:
    """Return the tensors that the version takes."""
    if encoder.array_width and {*encoder.kinds.values()} <= {"number", "sparse", "ignore"}:
        return [{"name": "rows", "datatype": "FP64", "shape": [-1, encoder.array_width]}]

    def column(name: str) -> TensorMetadata:
        kind = encoder.kinds[name]
        shape = [-1, len(encoder.tabular.vectors[name])] if kind == "vector" else [-1]
        is_numeric = kind in ("number", "vector")
        return {"name": name, "datatype": "FP64" if is_numeric else "BYTES", "shape": shape}

    return list(map(column, _columns(encoder)))


def tables(tensors: Mapping[str, Any], encoder: Encoder, reading: Reading) -> Iterator[Table]:
    """Return the rows of these arrays, each of which has one or two dimensions."""
    if len({len(array) for array in tensors.values()}) > 1:
        raise InputError("ragged_rows", "The tensors differ in their first dimension, the rows.")
    if encoder.row_kind in ("mail", "image"):
        return _files(tensors, encoder, reading)
    (name, first), *others = tensors.items()
    if others or found_among([name], encoder.kinds):
        table = _of_columns(tensors, encoder, reading)
    elif len(names := _columns(encoder)) == 1 and first.shape[1:] != (len(encoder.kinds),):
        table = _of_columns({names[0]: first}, encoder, reading)
    else:
        table = _of_matrix(name, first, encoder, reading)
    return reading.limited([table])


def _columns(encoder: Encoder) -> list[str]:
    """Return the columns that a row needs, in the order of the uploads."""
    if encoder.array_width:
        return positions(encoder.array_width)
    needed = set(encoder.columns)
    return [name for name in encoder.kinds if name in needed]


def _of_matrix(name: str, matrix: Any, encoder: Encoder, reading: Reading) -> Table:
    names = _columns(encoder)
    if not encoder.array_width and matrix.shape[1:] == (len(encoder.kinds),):
        names = list(encoder.kinds)  # as they were uploaded, with those that the fit ignored
    if matrix.shape[1:] != (len(names),):
        raise InputError(
            "wrong_row_length",
            f"Tensor {quoted(name)} has the shape {list(matrix.shape)}. Send one of the shape "
            f"[rows, {len(names)}], or one for each of the columns {listed(names)}.",
        )
    if matrix.dtype.kind == "f":
        return Table.of_numbers(matrix, names)
    return _of_columns(dict(zip(names, matrix.T, strict=True)), encoder, reading)


def _of_columns(tensors: Mapping[str, Any], encoder: Encoder, reading: Reading) -> Table:
    vectors = found_among(
        tensors, [name for name, kind in encoder.kinds.items() if kind == "vector"]
    )
    columns = []
    for name, array in tensors.items():
        if name not in vectors and array.shape[1:] == (1,):
            array = array[:, 0]
        columns.append(_texts(name, array, reading) if array.dtype == object else pl.Series(array))
    return as_table(pl.DataFrame(dict(zip(tensors, columns, strict=True))))


def _texts(name: str, array: Any, reading: Reading) -> pl.Series:
    if array.ndim > 1:
        raise InputError("invalid_tensor", f"Tensor {quoted(name)} must have one text a row.")
    try:
        texts = [cell.decode() if isinstance(cell, bytes) else cell for cell in array]
    except UnicodeDecodeError:
        raise InputError("invalid_tensor", f"Tensor {quoted(name)} is not UTF-8.") from None
    reading.check_row(max(len(text or "") for text in texts))
    return pl.Series(texts, dtype=pl.String)


def _files(tensors: Mapping[str, Any], encoder: Encoder, reading: Reading) -> Iterator[Table]:
    """Return messages or images. In JSON, a message is its text, and an image is in base64."""
    array, *others = tensors.values()
    files = array.ravel().tolist()
    if others or len(files) != len(array) or not {*map(type, files)} <= {str, bytes}:
        detail = f"Send one tensor of BYTES, with one {encoder.columns[0]} for each row."
        raise InputError("wrong_row_kind", detail)
    is_json = isinstance(files[0], str)
    if encoder.row_kind == "image":
        return images.from_base64(files, reading) if is_json else images.from_bytes(files, reading)
    messages = [text.encode() for text in files] if is_json else files
    reading.check_message(max(map(len, messages)))
    return iter([as_table(messages)])
