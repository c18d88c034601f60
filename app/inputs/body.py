"""A request's bytes, and which reader they are for."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self

from meanmap.app import media_types
from meanmap.app.errors import Invalid, Unsupported
from meanmap.app.inputs import envelopes
from meanmap.app.inputs.envelopes import Envelope
from meanmap.app.inputs.formats import archives, delimited, images, json_rows, mail
from meanmap.app.inputs.reading import Reading, check_size
from meanmap.app.settings import BYTES_IN_MEMORY, Limits
from meanmap.core.data.table import Table
from meanmap.core.errors import quoted

GRIDS = (media_types.CSV, media_types.TSV, media_types.XLSX)  # laid out for people
TABLES = (*GRIDS, media_types.JSON_LINES, media_types.PARQUET)
READABLE = (*TABLES, media_types.MESSAGE, media_types.MAILBOX, *media_types.IMAGES, media_types.ZIP)
COMPRESSED = (media_types.PARQUET, media_types.XLSX, *media_types.IMAGES, media_types.ZIP)

_OLD_OR_LOCKED_WORKBOOK = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Body:
    file: IO[bytes]
    size: int
    content_type: str

    @property
    def media_type(self) -> str:
        return media_types.named(self.content_type)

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

    @property
    def may_be_large(self) -> bool:
        """Return whether it is large, or in a form whose size says little of what it holds."""
        return self.size > BYTES_IN_MEMORY or self.media_type in (
            *COMPRESSED,
            media_types.MULTIPART,
        )

    @property
    def may_hold_images(self) -> bool:
        """Return whether it is JSON that names images. This reads all of it."""
        return self.is_json and b'"images"' in self.rewound().read()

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

    def envelope(self, envelope: type[Envelope], limits: Limits) -> Envelope:
        return envelopes.read(self.json(limits), envelope)

    def json(self, limits: Limits) -> bytes:
        if self.size and not self.is_json:
            raise self.unsupported(media_types.JSON)
        envelopes.check_json(self.rewound(), self.size, limits)
        return self.rewound().read()

    def tables(self, reading: Reading) -> Iterator[Table]:
        """Yield the rows of a file, a part at a time."""
        if self.rewound().read(4) == _OLD_OR_LOCKED_WORKBOOK:
            detail = "This is an old .xls workbook, or has a password. Save it as .xlsx or CSV."
            if self.media_type in READABLE:
                raise Invalid("invalid_workbook", detail)
            raise Unsupported("unsupported_media_type", detail)
        return reading.limited(self._read(self.rewound(), reading))

    def _read(self, file: IO[bytes], reading: Reading) -> Iterator[Table]:
        match self.media_type:
            case media_types.CSV | media_types.TSV:
                return delimited.read(file, self.charset, reading)
            case media_types.JSON_LINES:
                return json_rows.read_lines(file, reading)
            case media_types.MESSAGE:
                return mail.read_message(file, reading)
            case media_types.MAILBOX:
                return mail.read_mailbox(file, reading)
            case image if image in media_types.IMAGES:
                return images.read_one(file, reading)
            case media_types.ZIP if not archives.is_workbook(file):
                return images.read_archive(file, reading)
            case media_types.PARQUET:
                from meanmap.app.inputs.formats import parquet  # only helpers need load Arrow

                return parquet.read(file, reading)
            case media_types.XLSX | media_types.ZIP:
                from meanmap.app.inputs.formats import workbooks  # or openpyxl

                return workbooks.read(file, reading)
        raise self.unsupported(media_types.JSON, *READABLE)

    def unsupported(self, *accepted: str) -> Unsupported:
        return Unsupported(
            "unsupported_media_type",
            f"Cannot read a body of type {quoted(self.media_type)}. "
            f"Set Content-Type to {' or '.join(accepted)}.",
        )


def spool(files: ExitStack) -> IO[bytes]:
    """Return a file that moves to disk as it grows. It has no name, so a crash leaves nothing."""
    return files.enter_context(SpooledTemporaryFile(BYTES_IN_MEMORY))
