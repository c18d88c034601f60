"""A short cut for JSON whose rows hold only numbers, which it reads in a third of the time."""

import struct
from collections.abc import Sequence
from itertools import starmap
from operator import itemgetter
from typing import Any

import numpy as np
import orjson

from meanmap.core.data.table import Table, positions


def read(data: bytes, columns: Sequence[str]) -> tuple[dict[str, Any], Table] | None:
    """Return the body's fields and its `rows`, if each has a plain number for just these columns.

    Any other body gets None, and the general reader then reads it or says what is wrong.
    """
    # `struct` would take a Boolean for a number. Single letters are found at the speed of memory.
    if (b"u" in data and (b"true" in data or b"null" in data)) or (
        b"f" in data and b"false" in data
    ):
        return None
    try:
        fields = orjson.loads(data)  # which rounds long integers, and so is not for categories
        if isinstance((rows := fields["rows"])[0], dict):
            rows = map(itemgetter(*columns), rows)
        elif set(columns) != set(columns := positions(len(columns))):
            return None
        packed = b"".join(starmap(struct.Struct(f"{len(columns)}d").pack, rows))
    except (ValueError, LookupError, TypeError, struct.error):
        return None
    return fields, Table.of_numbers(np.frombuffer(packed).reshape(-1, len(columns)), columns)
