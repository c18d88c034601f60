"""A number for each row, which is the same when the row comes again in another form.

Keys are stored, so after a change here earlier feedback would no longer be recognised.
"""

import hashlib
import json
import math
import re

import numpy as np

from meanmap.core.data import booleans, cells, dates, vectors
from meanmap.core.data.table import IMAGE, MESSAGE, Table
from meanmap.core.features.text import mime

# Digits that a float would change: those after a leading zero, too many, or around a letter.
_CODE = re.compile(r"0\d+|-?\d{16,}|\d+e\d+")
_WORD = re.compile(r"\w+")


def row_keys(table: Table) -> list[int]:
    """Return a signed 64-bit hash of each row."""
    if table.kind == "mail":
        return [_hash(_as_written(raw)) for raw in cells.as_list(table.columns[MESSAGE])]
    if table.kind == "image":
        files = cells.as_list(table.columns[IMAGE])
        return [_hash(hashlib.sha256(data).hexdigest()) for data in files]
    columns = (_plain(table.columns[name]) for name in sorted(table.columns))
    return list(map(_hash, zip(*columns, strict=True)))


def _plain(column: cells.Column) -> list[object]:
    """Return one value for all the spellings of a number, a date, a category or a vector."""
    if vectors.holds_lists(column):
        lists = cells.as_list(vectors.as_series("", column))  # type: ignore[arg-type]
        with np.errstate(over="ignore"):  # in single precision, which Parquet often has
            return [np.array(cell, np.float32).tolist() if cell else "" for cell in lists]

    def plain(category: str, number: float) -> object:
        if math.isfinite(number) and not _CODE.fullmatch(category):
            return number
        return str(dates.moment(category) or booleans.WORDS.get(category, category))

    return list(map(plain, cells.categories(column), cells.numbers(column).tolist()))


def _as_written(raw: bytes) -> list[object]:
    """Return what delivery leaves alone: it adds headers, tags subjects and changes line ends.

    A Message-ID is not enough, since a sender can reuse or copy one.
    """
    message = mime.parse(raw)
    names = ["message-id" if message.header("message-id") else "subject", "from", "date"]
    texts = [*map(message.header, names), *message.texts, *message.pages]
    return [[" ".join(_WORD.findall(text)) for text in texts], message.attachments]


def _hash(row: object) -> int:
    digest = hashlib.blake2b(json.dumps(row).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
