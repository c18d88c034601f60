"""From the types of a Parquet file's columns to numbers, texts and vectors."""

from typing import Any

import polars as pl
import pyarrow as pa

from meanmap.core.data import vectors
from meanmap.core.data.cells import Column
from meanmap.core.errors import InputError, quoted

_TEXTS = (pa.string(), pa.large_string(), pa.string_view())
# Impala and older versions of Hive and Spark do not mark their strings as such.
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_UUID_BYTES = pa.binary(16)


def is_text(kind: Any) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in _TEXTS + _BYTES


def is_vector(kind: Any) -> bool:
    kind = getattr(kind, "storage_type", kind)
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_null)
    return any(holds(kind.value_type) for holds in tests)


def check_type(field: Any) -> Any:
    """Return the field, unless its cells hold raw bytes, or several values that are no vector."""
    kind = getattr(field.type, "storage_type", field.type)
    if pa.types.is_nested(kind) and not is_vector(kind):
        detail = f"Column {quoted(field.name)} has a list or an object in each cell ({kind})."
        raise InputError("invalid_rows", f"{detail} Give each of its values a column.")
    if pa.types.is_fixed_size_binary(kind) and kind != _UUID_BYTES:
        raise _unreadable(field.name, kind)
    return field


def as_column(name: str, array: Any) -> Column:
    """Return numbers and vectors as they are, and all else as Python writes it."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind = array.type
    try:
        if is_text(kind):
            (texts := array.cast(pa.large_string())).validate(full=True)  # polars trusts its UTF-8
            return pl.Series(texts)
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return pl.Series(array.cast(pa.float32()) if kind == pa.float16() else array)
        if is_vector(kind):
            return vectors.as_series(name, pl.Series(getattr(array, "storage", array)))
        values = _in_python_s_types(array).to_pylist()
    except (ValueError, OverflowError, LookupError, pa.ArrowNotImplementedError):
        raise _unreadable(name, kind) from None
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _in_python_s_types(array: Any) -> Any:
    """Python has no nanoseconds."""
    kind = array.type
    if kind == _UUID_BYTES:
        return pa.ExtensionArray.from_storage(pa.uuid(), array)
    if pa.types.is_timestamp(kind):
        return array.cast(pa.timestamp("us", kind.tz), safe=False)
    if pa.types.is_duration(kind):
        return array.cast(pa.duration("us"), safe=False)
    return array.cast(pa.time64("us"), safe=False) if pa.types.is_time(kind) else array


def _unreadable(name: str, kind: Any) -> InputError:
    detail = f"Column {quoted(name)} holds values of type {quoted(kind)} that cannot be read."
    return InputError("invalid_parquet", f"{detail} Save it as text or numbers, or drop it.")
