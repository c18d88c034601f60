"""A short cut for JSON whose rows hold only numbers, which it reads several times as fast."""

import re
import struct
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import starmap
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import orjson

from meanmap.core.arrays import Floats
from meanmap.core.data.table import positions

HAS_SIMDJSON = find_spec("simdjson") is not None  # it has no wheels for the newest Pythons
MIN_BYTES_FOR_SIMDJSON = 4096

_OPENS_ARRAYS = re.compile(rb'\s*\{\s*"rows"\s*:\s*\[\s*\[')
_NOT_NUMBERS = (ValueError, LookupError, TypeError, RuntimeError, MemoryError, struct.error)


class Numbers(NamedTuple):
    matrix: Floats  # rows × names
    names: Sequence[str]
    fields: dict[str, Any]  # the body's others


def read(data: bytes, columns: Sequence[str]) -> Numbers | None:
    """Return the body's `rows` and other fields, if each row has a plain number for these columns.

    Any other body gets None, and the general reader then reads it or says what is wrong.
    """
    # `struct` would take a Boolean for a number. Single letters are found at the speed of memory.
    if (b"u" in data and (b"true" in data or b"null" in data)) or (
        b"f" in data and b"false" in data
    ):
        return None
    in_order = positions(len(columns))
    takes_arrays = set(columns).issuperset(in_order)
    try:
        if HAS_SIMDJSON and takes_arrays and _has_only_many_arrays(data):
            return Numbers(_arrays(data, len(columns)), in_order, {})
        fields = orjson.loads(data)  # which rounds long integers, and so is not for categories
        if isinstance((rows := fields["rows"])[0], list) and takes_arrays:
            columns = in_order
        elif len(columns) > 1:  # or `itemgetter` would give the cell itself, which may be a list
            rows = map(itemgetter(*columns), rows)
        else:
            return None
        packed = b"".join(starmap(struct.Struct(f"{len(columns)}d").pack, rows))
    except _NOT_NUMBERS:
        return None
    del fields["rows"]
    return Numbers(np.frombuffer(packed).reshape(-1, len(columns)), columns, fields)


def _has_only_many_arrays(data: bytes) -> bool:
    opening = _OPENS_ARRAYS.match(data) if len(data) >= MIN_BYTES_FOR_SIMDJSON else None
    return opening is not None and data.find(b'"', opening.end()) < 0


def _arrays(data: bytes, width: int) -> Floats:
    """Return the body's rows as a matrix, without making a Python object of each number."""
    import simdjson

    body: Any = simdjson.Parser().parse(data)
    rows = body["rows"]
    # The buffer takes the numbers of arrays of any length and depth.
    array_count = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("["))
    if set(map(len, rows)) != {width} or array_count != 1 + len(rows):
        raise ValueError("The rows are ragged or nested.")
    return np.frombuffer(rows.as_buffer(of_type="d")).reshape(len(rows), width)
