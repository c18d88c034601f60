"""Rows in any form that a caller holds them in, as the body of a request."""

import base64
import io
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO, Any

from pydantic_core import to_json

from meanmap.app import image_files, media_types
from meanmap.app.client import images, mailboxes, sniffing
from meanmap.app.client.errors import ServiceError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Payload:
    file: IO[bytes]  # read again from its start for each attempt
    media_type: str
    packed: bool = False
    is_gathered: bool = False  # from image files, which may be beyond the limit of a prediction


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
        with _of_paths(list(map(Path, rows))) as payload:
            yield payload
    elif isinstance(rows, bytes):
        yield _of_bytes(rows)
    elif hasattr(rows, "write_parquet"):  # polars
        with TemporaryFile() as file:
            rows.write_parquet(file)
            yield Payload(file, media_types.PARQUET)
    else:
        yield Payload(io.BytesIO(as_json(as_fields(rows))), media_types.JSON)


def as_fields(rows: Any) -> dict[str, Any]:
    """Return the `rows`, `messages` or `images` of a JSON body."""
    if isinstance(rows, str | bytes | os.PathLike) or _is_file(rows):
        raise ServiceError("invalid_rows", "These rows must be in memory. `upload` takes a file.")
    if hasattr(rows, "to_dicts"):
        rows = rows.to_dicts()
    elif hasattr(rows, "to_pylist"):  # Arrow
        rows = rows.to_pylist()
    elif hasattr(rows, "iloc") and hasattr(rows, "columns"):
        if not rows.columns.is_unique:
            raise ServiceError("duplicate_column", "A column appears twice. Rename or drop one.")
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")
    elif hasattr(rows, "toarray"):
        rows = rows.toarray()
    elif isinstance(rows, Mapping):
        raise ServiceError("invalid_rows", "Rows come as a list. Put this one row in a list.")
    rows = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    if rows and (isinstance(rows[0], os.PathLike) or hasattr(rows[0], "getbands")):  # or Pillow's
        detail = "These rows would be read as their names. Send each file's bytes."
        raise ServiceError("invalid_rows", detail)
    if rows and all(isinstance(row, bytes) for row in rows):
        encoded = [base64.b64encode(row).decode() for row in rows]
        if image_files.media_type_of(rows[0]):
            return {"images": encoded}
        _check_mail(rows)
        return {"messages": encoded}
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
        name, path = Path(str(getattr(stream, "name", ""))), Path(copy.name)
        media_type = media_type or _by_name(name) or _by_content(sniffing.start_of(path))
        yield Payload(copy, media_type, mailboxes.is_packed(path))


@contextmanager
def files_in(paths: Sequence[Path]) -> Iterator[tuple[Payload, mailboxes.Gathered]]:
    """Yield the mail at these paths as one mailbox or, if there is none, their images as a zip."""
    for path in paths:
        path.stat()  # a mistyped name is an error, not a file to skip
        if (
            media_type_of(path) not in (None, *sniffing.MAIL, *media_types.IMAGES)
            and not path.is_dir()
        ):
            detail = f"Only mail and images may come as a list of files. Send {path} on its own."
            raise ServiceError("invalid_rows", detail)
    with TemporaryFile() as mailbox, TemporaryFile() as archive:
        mail = mailboxes.gather(paths, mailbox)
        if not mailbox.tell() and (found := images.gather(paths, archive)).images:
            yield Payload(archive, media_types.ZIP, is_gathered=True), found
        else:
            yield Payload(mailbox, media_types.MAILBOX), mail


@contextmanager
def _of_paths(paths: Sequence[Path]) -> Iterator[Payload]:
    with files_in(paths) as (payload, found):
        for path, reason in found.skipped:
            logger.warning("Skipped %s: %s", path, reason)
        yield payload


def _is_file(rows: Any) -> bool:
    return callable(getattr(rows, "read", None))


def media_type_of(path: Path) -> str | None:
    """Return the media type that a file's name shows, before any `.gz`."""
    return media_types.BY_SUFFIX.get(_suffix(path))


@contextmanager
def _of_path(path: Path) -> Iterator[Payload]:
    if path.is_dir():
        with _of_paths([path]) as payload:
            yield payload
        return
    with path.open("rb") as file:
        media_type = _by_name(path) or mailboxes.mail_type_of(path)
        media_type = media_type or image_files.media_type_of(sniffing.start_of(path))
        if not media_type and _suffix(path) != ".txt":
            endings = ", ".join([*media_types.BY_SUFFIX, ".txt"])
            detail = f"Cannot tell what {path} holds. Give it one of these endings: {endings}."
            raise ServiceError("unsupported_media_type", detail)
        media_type = media_type or _by_content(sniffing.start_of(path))
        yield Payload(file, media_type, mailboxes.is_packed(path))


def _of_bytes(data: bytes) -> Payload:
    media_type = _by_content(data)
    if media_type == media_types.MAILBOX:  # a delivery agent puts an envelope line on one message
        media_type = media_types.MESSAGE
    return Payload(io.BytesIO(data), media_type, data.startswith(sniffing.GZIP_SIGNATURE))


def _check_mail(messages: Sequence[bytes]) -> None:
    for number, raw in enumerate(messages, 1):
        if raw.startswith(sniffing.GZIP_SIGNATURE) or sniffing.sniff(raw) not in sniffing.MAIL:
            raise ServiceError(
                "invalid_rows",
                f"Row {number} is not mail: it does not begin with headers such as `Subject:`. "
                "Bytes in a list are all raw messages, or all images. Send texts as strings, "
                "and a file on its own.",
            )


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _by_name(path: Path) -> str | None:
    if _suffix(path) in media_types.UNSUPPORTED_WORKBOOKS:
        raise _unsupported_workbook(str(path))
    return media_type_of(path)


def _by_content(start: bytes) -> str:
    media_type = sniffing.sniff(start) or media_types.CSV
    if media_type in media_types.UNSUPPORTED_WORKBOOKS.values():
        raise _unsupported_workbook("The file")
    if media_type not in media_types.BY_SUFFIX.values():
        detail = f"The file holds {media_type}, which is no table, mail or image."
        raise ServiceError("unsupported_media_type", detail)
    return media_type


def _unsupported_workbook(subject: str) -> ServiceError:
    detail = f"{subject} is in a format that is not read. Save the workbook as .xlsx or .csv."
    return ServiceError("unsupported_media_type", detail)
