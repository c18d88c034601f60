"""A request's bytes, and which reader they are for."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from tempfile import NamedTemporaryFile, SpooledTemporaryFile
from typing import IO, Any, Self

from meanmap.app import media_types
from meanmap.app.errors import Invalid, Unsupported
from meanmap.app.inputs import delimited, envelopes, json_lines, mail, parquet, workbooks
from meanmap.app.inputs.envelopes import Envelope
from meanmap.app.inputs.reading import Reading, check_size
from meanmap.app.settings import BYTES_IN_MEMORY
from meanmap.core.errors import quoted
from meanmap.core.features.table import Table

# Each yields a body's rows, a part at a time.
READERS: dict[str, Callable[["Body", Reading], Iterator[Table]]] = {
    media_types.CSV: lambda body, how: delimited.read(body.file, body.charset, how),
    media_types.TSV: lambda body, how: delimited.read(body.file, body.charset, how),
    media_types.JSON_LINES: lambda body, how: json_lines.read(body.file, how),
    media_types.PARQUET: lambda body, how: parquet.read(body.file, how),
    media_types.XLSX: lambda body, how: workbooks.read(body.file, how),
    media_types.MESSAGE: lambda body, how: mail.read_message(body.file, how),
    media_types.MAILBOX: lambda body, how: mail.read_mailbox(body.file, how),
}


@dataclass(frozen=True)
class Body:
    file: IO[bytes]
    size: int
    content_type: str

    @cached_property
    def media_type(self) -> str:
        stated = self.content_type.partition(";")[0].strip().lower()
        return media_types.ALIASES.get(stated, stated)

    @property
    def charset(self) -> str | None:
        found = re.search(r'charset="?([\w.:-]+)', self.content_type.lower())
        return found[1] if found else None

    @property
    def is_json(self) -> bool:
        return self.media_type == media_types.JSON

    @property
    def is_packed(self) -> bool:
        """No form of rows begins as gzip does."""
        return self.rewound().read(2) == b"\x1f\x8b"

    def rewound(self) -> IO[bytes]:
        self.file.seek(0)
        return self.file

    def digest(self) -> str:
        file: Any = self.rewound()
        return hashlib.file_digest(file, "sha256").hexdigest()

    def unpacked(self, limit: int, files: ExitStack) -> Self:
        file = spool(files)
        try:
            with gzip.GzipFile(fileobj=self.rewound(), mode="rb") as stream:
                while block := stream.read(2**20):
                    check_size(file.tell() + len(block), limit)
                    file.write(block)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            detail = "The body is not whole gzip data. Pack it again, or drop Content-Encoding."
            raise Invalid("invalid_gzip", detail) from None
        return replace(self, file=file, size=file.tell())

    def envelope(self, envelope: type[Envelope], limit: int) -> Envelope:
        return envelopes.read(self.json(limit), envelope)

    def json(self, limit: int) -> bytes:
        if self.size and not self.is_json:
            raise self.unsupported(media_types.JSON)
        check_size(self.size, limit)
        return self.rewound().read()

    def tables(self, reading: Reading) -> Iterator[Table]:
        if self.media_type not in READERS:
            raise self.unsupported(media_types.JSON, *READERS)
        self.rewound()
        return reading.limited(READERS[self.media_type](self, reading))

    def unsupported(self, *accepted: str) -> Unsupported:
        return Unsupported(
            "unsupported_media_type",
            f"Cannot read a body of type {quoted(self.media_type)}. "
            f"Set Content-Type to {' or '.join(accepted)}.",
        )


def spool(files: ExitStack, named: bool = False) -> IO[bytes]:
    """Another process can open a file that has a name, but a crash leaves it behind."""
    if named:
        return files.enter_context(NamedTemporaryFile())
    return files.enter_context(SpooledTemporaryFile(BYTES_IN_MEMORY))
