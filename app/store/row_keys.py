"""A number for each row, which is the same when the row comes again in another form.

Keys are stored, so after a change here earlier feedback would no longer be recognised.
"""

import hashlib
import json
import re

from meanmap.core.data import booleans, cells
from meanmap.core.data.table import MESSAGE, Table
from meanmap.core.features.text import mime

_DECIMAL = re.compile(r"-?\d*\.\d+(e[-+]?\d+)?|-?\d+e[-+]\d+")
_WORD = re.compile(r"\w+")


def row_keys(table: Table) -> list[int]:
    """Return a signed 64-bit hash of each row."""
    if table.kind == "mail":
        return [_hash(_as_written(raw)) for raw in cells.as_list(table.columns[MESSAGE])]
    columns = (map(_plain, cells.categories(table.columns[name])) for name in sorted(table.columns))
    return list(map(_hash, zip(*columns, strict=True)))


def _plain(category: str) -> str:
    """Return one spelling for `1.50` and `1.5`, and for `yes` and `true`."""
    if _DECIMAL.fullmatch(category):
        return repr(float(category))
    return booleans.WORDS.get(category, category)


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
