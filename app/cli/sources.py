"""The rows that a command's paths stand for."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile

from typer import BadParameter

from meanmap.app import media_types
from meanmap.app.cli import terminal
from meanmap.app.client import mailboxes
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.payloads import Payload, media_type_of, payload_of

STANDARD_INPUT = Path("-")
MOST_SKIPPED = 10


@contextmanager
def rows_in(paths: Sequence[Path], form: str | None) -> Iterator[Payload]:
    """One file of any form, standard input, or mail in any number of files and folders."""
    path, *others = paths
    if others or path.is_dir():
        with _mail_in(paths) as payload:
            yield payload
    elif path == STANDARD_INPUT or (path.exists() and not path.is_file()):  # a pipe
        with (
            NamedTemporaryFile() as copy,
            sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb") as pipe,
        ):
            shutil.copyfileobj(pipe, copy)  # a retry reads it again
            copy.flush()
            is_mail = mailboxes.form_of(Path(copy.name))
            with rows_in([Path(copy.name)], form or (None if is_mail else "csv")) as payload:
                yield payload
    elif form:
        with path.open("rb") as file:
            yield Payload(file, media_types.BY_SUFFIX[f".{form}"], mailboxes.is_packed(path))
    else:
        with payload_of(path) as payload:
            yield payload


@contextmanager
def _mail_in(paths: Sequence[Path]) -> Iterator[Payload]:
    for path in paths:
        path.stat()  # a mistyped name is an error, not a file to skip
        if media_type_of(path) not in (None, media_types.MAILBOX, media_types.MESSAGE):
            raise BadParameter(f"Only mail may come in several files. Send {path} on its own.")
    with TemporaryFile() as mailbox:
        found = mailboxes.gather(paths, mailbox)
        terminal.note(
            f"Read {found.messages:,} message files and {found.mailboxes:,} mailboxes; "
            f"skipped {len(found.skipped):,}."
        )
        for path, reason in found.skipped[:MOST_SKIPPED]:
            terminal.note(f"  {path}: {reason}")
        if found.skipped[MOST_SKIPPED:]:
            terminal.note(f"  and {len(found.skipped) - MOST_SKIPPED:,} more")
        if not mailbox.tell():
            raise ServiceError("no_rows", "There is no mail in there.")
        yield Payload(mailbox, media_types.MAILBOX)
