"""A request's bytes, and which reader they are for."""

import gzip
import hashlib
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from meanmap.app.errors import Invalid, TooLarge, Unsupported
from meanmap.app.inputs import delimited, mail
from meanmap.core.errors import quoted
from meanmap.core.features.table import Table

JSON = "application/json"

# Each yields a body's rows, a part at a time.
READERS: dict[str, Callable[["Body"], Iterator[Table]]] = {
    "text/csv": lambda body: delimited.read(body.file, body.charset),
    "text/tab-separated-values": lambda body: delimited.read(body.file, body.charset),
    "message/rfc822": lambda body: mail.read_message(body.file),
    "application/mbox": lambda body: mail.read_mailbox(body.file),
}


@dataclass(frozen=True)
class Body:
    file: IO[bytes]
    size: int
    media_type: str
    charset: str | None

    @property
    def is_json(self) -> bool:
        return self.media_type == JSON

    def read(self) -> bytes:
        self.file.seek(0)
        return self.file.read()

    def digest(self) -> str:
        self.file.seek(0)
        digest = hashlib.sha256()
        while block := self.file.read(2**20):
            digest.update(block)
        return digest.hexdigest()

    def tables(self) -> Iterator[Table]:
        if self.media_type not in READERS:
            raise self.unsupported(JSON, *READERS)
        self.file.seek(0)
        return READERS[self.media_type](self)

    def unsupported(self, *accepted: str) -> Unsupported:
        return Unsupported(
            "unsupported_media_type",
            f"Cannot read a body of type {quoted(self.media_type)}. "
            f"Set Content-Type to {' or '.join(accepted)}.",
        )


def gunzip(packed: IO[bytes], unpacked: IO[bytes], limit: int) -> None:
    packed.seek(0)
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as stream:
            while block := stream.read(2**20):
                unpacked.write(block)
                check_size(unpacked.tell(), limit)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        detail = "The body is not whole gzip data. Pack it again, or drop Content-Encoding."
        raise Invalid("invalid_gzip", detail) from None


def check_size(size: int, limit: int) -> None:
    if size > limit:
        detail = f"The body is over the limit of {limit:,} bytes, unpacked. Send it in parts."
        raise TooLarge("body_too_large", detail)
