"""The rows that a command's paths stand for."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from meanmap.app import media_types
from meanmap.app.cli import terminal
from meanmap.app.client import mailboxes
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.payloads import Payload, files_in, media_type_of, of_stream, payload_of

STANDARD_INPUT = Path("-")
MAX_LISTED = 10  # of the files that are skipped for one reason


def by_request(paths: Sequence[Path], form: str | None) -> list[Sequence[Path]]:
    """Return the paths that each request takes. Tables go alone, as each has its own layout."""
    stated = media_types.BY_SUFFIX[f".{form}"] if form else None
    gathered = (None, media_types.MESSAGE, media_types.MAILBOX, *media_types.IMAGES)
    if any(path.is_dir() or (stated or media_type_of(path)) in gathered for path in paths):
        return [paths]
    for path in paths:
        if path != STANDARD_INPUT:
            path.stat()  # a mistyped name should not wait for the files before it
    return [[path] for path in paths]


@contextmanager
def rows_in(paths: Sequence[Path], form: str | None) -> Iterator[Payload]:
    """One file of any form, standard input, or mail or images in many files and folders."""
    path, *others = paths
    stated = media_types.BY_SUFFIX[f".{form}"] if form else None
    if others or path.is_dir():
        with _files_in(paths) as payload:
            yield payload
    elif path == STANDARD_INPUT or (path.exists() and not path.is_file()):  # a pipe
        with (
            sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb") as pipe,
            of_stream(pipe, stated) as payload,
        ):
            yield payload
    elif stated:
        with path.open("rb") as file:
            yield Payload(file, stated, mailboxes.is_packed(path))
    else:
        with payload_of(path) as payload:
            yield payload


@contextmanager
def _files_in(paths: Sequence[Path]) -> Iterator[Payload]:
    with files_in(paths) as (payload, found):
        mail = f"{found.messages:,} message files and {found.mailboxes:,} mailboxes"
        read = f"{found.images:,} images" if found.images else mail
        terminal.note(f"Read {read}; skipped {len(found.skipped):,}.")
        _list_skipped(found.skipped)
        if not payload.file.tell():
            raise ServiceError("no_rows", "There is no mail in there, and no image.")
        yield payload


def _list_skipped(skipped: Sequence[tuple[Path, str]]) -> None:
    """List them by reason, so that a thousand deleted messages cannot hide a damaged mailbox."""
    for reason in dict.fromkeys(why for _, why in skipped):
        paths = [path for path, why in skipped if why == reason]
        for path in paths[:MAX_LISTED]:
            terminal.note(f"  {path}: {reason}")
        if paths[MAX_LISTED:]:
            terminal.note(f"  and {len(paths) - MAX_LISTED:,} more: {reason}")
