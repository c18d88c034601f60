"""The rows that a command's paths stand for."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from typer import BadParameter

from meanmap.app import media_types
from meanmap.app.cli import terminal
from meanmap.app.client import mailboxes
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.payloads import Payload, copied, mail_in, payload_of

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
            sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb") as pipe,
            copied(pipe) as copy,
            rows_in([copy], form or _form_of_pipe(copy)) as payload,
        ):
            yield payload
    elif form:
        with path.open("rb") as file:
            yield Payload(file, media_types.BY_SUFFIX[f".{form}"], mailboxes.is_packed(path))
    else:
        with payload_of(path) as payload:
            yield payload


def _form_of_pipe(copy: Path) -> str | None:
    with copy.open("rb") as file:
        if file.read(2) in (b'{"', b"{\n", b"[{", b"[["):
            raise BadParameter("This looks like JSON. Add --format json, or --format jsonl.")
    return None if mailboxes.form_of(copy) else "csv"


@contextmanager
def _mail_in(paths: Sequence[Path]) -> Iterator[Payload]:
    with mail_in(paths) as (payload, found):
        terminal.note(
            f"Read {found.messages:,} message files and {found.mailboxes:,} mailboxes; "
            f"skipped {len(found.skipped):,}."
        )
        for path, reason in found.skipped[:MOST_SKIPPED]:
            terminal.note(f"  {path}: {reason}")
        if found.skipped[MOST_SKIPPED:]:
            terminal.note(f"  and {len(found.skipped) - MOST_SKIPPED:,} more")
        if not payload.file.tell():
            raise ServiceError("no_rows", "There is no mail in there.")
        yield payload
