"""Rows in any form that a caller holds them in, as the body of a request."""

import base64
import io
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO, Any

from pydantic_core import to_json

from meanmap.app import media_types
from meanmap.app.client import mailboxes
from meanmap.app.client.errors import ServiceError

logger = logging.getLogger(__name__)

_STARTS = {
    media_types.MAILBOX: rb"\s*From .*\n>?" + mailboxes.HEADER,
    media_types.MESSAGE: mailboxes.FIRST_HEADER + rb".*(\Z|\n(\s|\Z|%s))" % mailboxes.HEADER,
    media_types.JSON: rb'\s*[{[]\s*["{[]',
    media_types.PARQUET: rb"PAR1\x15",
    media_types.XLSX: rb"PK\x03\x04",
}


@dataclass(frozen=True)
class Payload:
    file: IO[bytes]  # read again from its start for each attempt
    media_type: str
    packed: bool = False


@contextmanager
def payload_of(rows: Any) -> Iterator[Payload]:
    if isinstance(rows, Payload):
        yield rows
    elif isinstance(rows, str | os.PathLike):
        with _of_path(Path(rows)) as payload:
            yield payload
    elif _is_file(rows):
        with of_stream(rows) as payload:
            yield payload
    elif isinstance(rows, list | tuple) and rows and isinstance(rows[0], os.PathLike):
        with _of_mail(list(map(Path, rows))) as payload:
            yield payload
    elif isinstance(rows, bytes):
        yield Payload(io.BytesIO(rows), media_types.MESSAGE)
    elif hasattr(rows, "write_parquet"):  # polars
        with TemporaryFile() as file:
            rows.write_parquet(file)
            yield Payload(file, media_types.PARQUET)
    else:
        yield Payload(io.BytesIO(as_json(as_fields(rows))), media_types.JSON)


def as_fields(rows: Any) -> dict[str, Any]:
    """The `rows` or `messages` of a JSON body."""
    if isinstance(rows, str | bytes | os.PathLike) or _is_file(rows):
        raise ServiceError("invalid_rows", "These rows must be in memory. `upload` takes a file.")
    if hasattr(rows, "to_dicts"):
        rows = rows.to_dicts()
    elif hasattr(rows, "iloc") and hasattr(rows, "columns"):
        if not rows.columns.is_unique:
            raise ServiceError("duplicate_column", "A column appears twice. Rename or drop one.")
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")
    elif hasattr(rows, "toarray"):
        rows = rows.toarray()
    elif isinstance(rows, Mapping):
        raise ServiceError("invalid_rows", "Rows come as a list. Put this one row in a list.")
    rows = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    if rows and all(isinstance(row, bytes) for row in rows):
        return {"messages": [base64.b64encode(row).decode() for row in rows]}
    return {"rows": rows}


def as_json(fields: Mapping[str, Any]) -> bytes:
    """Infinity stays what it is, for the service to refuse. As null it would be a missing value."""
    return to_json(
        fields, fallback=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd)
    )


@contextmanager
def of_stream(stream: IO[Any], media_type: str | None = None) -> Iterator[Payload]:
    with NamedTemporaryFile() as copy:  # which a retry can read again
        while block := stream.read(2**20):
            copy.write(block.encode() if isinstance(block, str) else block)
        copy.flush()
        start = mailboxes.start_of(path := Path(copy.name))
        by_name = media_type_of(Path(str(getattr(stream, "name", ""))))
        by_start = next((form for form, sign in _STARTS.items() if re.match(sign, start)), None)
        media_type = media_type or by_name or by_start or media_types.CSV
        yield Payload(copy, media_type, mailboxes.is_packed(path))


@contextmanager
def mail_in(paths: Sequence[Path]) -> Iterator[tuple[Payload, mailboxes.Gathered]]:
    for path in paths:
        path.stat()  # a mistyped name is an error, not a file to skip
        if media_type_of(path) not in (None, media_types.MAILBOX, media_types.MESSAGE):
            detail = f"Only mail may come as a list of files. Send {path} on its own."
            raise ServiceError("invalid_rows", detail)
    with TemporaryFile() as mailbox:
        yield Payload(mailbox, media_types.MAILBOX), mailboxes.gather(paths, mailbox)


@contextmanager
def _of_mail(paths: Sequence[Path]) -> Iterator[Payload]:
    with mail_in(paths) as (payload, found):
        for path, reason in found.skipped:
            logger.warning("Skipped %s: %s", path, reason)
        yield payload


def _is_file(rows: Any) -> bool:
    return callable(getattr(rows, "read", None))


def media_type_of(path: Path) -> str | None:
    """By its name, before any `.gz`."""
    return media_types.BY_SUFFIX.get(Path(path.name.lower().removesuffix(".gz")).suffix)


@contextmanager
def _of_path(path: Path) -> Iterator[Payload]:
    if path.is_dir():
        with _of_mail([path]) as payload:
            yield payload
        return
    with path.open("rb") as file:
        by_content = {"mailbox": media_types.MAILBOX, "message": media_types.MESSAGE}
        if not (media_type := media_type_of(path) or by_content.get(mailboxes.form_of(path) or "")):
            endings = ", ".join(media_types.BY_SUFFIX)
            detail = f"Cannot tell what {path} holds. Give it one of these endings: {endings}."
            raise ServiceError("unsupported_media_type", detail)
        yield Payload(file, media_type, mailboxes.is_packed(path))
