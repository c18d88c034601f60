"""Gathers mbox files, Maildirs and folders of messages into one mailbox."""

import gzip
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os.path import realpath
from pathlib import Path
from typing import IO, Literal

ENVELOPE = b"From meanmap Thu Jan  1 00:00:00 1970\n"

HEADER = rb"[A-Za-z][\w-]*:"
FIRST_HEADER = rb"(\xef\xbb\xbf)?\s*" + HEADER
_NEEDS_QUOTING = re.compile(rb"^(?=>*From )", re.MULTILINE)
_BOOKKEEPING = re.compile(r"\.|dovecot|courier|maildir|subscriptions$|.*\.msf$")


@dataclass
class Gathered:
    mailboxes: int = 0
    messages: int = 0  # that had a file of their own
    skipped: list[tuple[Path, str]] = field(default_factory=list)  # and why


def gather(paths: Sequence[Path], mailbox: IO[bytes]) -> Gathered:
    """A file counts once, however many of the paths lead to it."""
    gathered = Gathered()
    files = {realpath(file): file for given in paths for file in _files(given, gathered)}
    named = {realpath(path) for path in paths}
    gathered.skipped = [
        (path, why) for path, why in dict(gathered.skipped).items() if realpath(path) not in named
    ]
    for path in files.values():
        start = mailbox.tell()
        try:
            _copy(path, mailbox, gathered)
        except (OSError, EOFError, zlib.error) as error:
            mailbox.truncate(mailbox.seek(start))
            gathered.skipped.append((path, getattr(error, "strerror", None) or "damaged gzip data"))
    return gathered


def form_of(path: Path) -> Literal["mailbox", "message"] | None:
    """By its content, since mail files seldom have a telling name."""
    start = start_of(path)
    if start.lstrip().startswith(b"From "):
        return (
            "message" if ".eml" in path.suffixes or _is_maildir(path.parent.parent) else "mailbox"
        )
    return (
        "message" if re.match(FIRST_HEADER, start) or (start and ".eml" in path.suffixes) else None
    )


def start_of(path: Path) -> bytes:
    with _unpacked(path) as file:
        return file.read(1000)


def _files(path: Path, gathered: Gathered) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    is_maildir = _is_maildir(path)
    for entry in sorted(path.iterdir()):
        if is_maildir and entry.is_dir() and entry.name not in ("cur", "new"):
            # Junk, Sent and Trash hold other proportions than the inbox does.
            if entry.name != "tmp":
                gathered.skipped.append((entry, "another folder; name it to include it"))
            elif any(entry.iterdir()):
                gathered.skipped.append((entry, "deliveries that are under way"))
        elif _BOOKKEEPING.match(entry.name) or (is_maildir and not entry.is_dir()):
            if entry.name != "maildirfolder":  # which only marks a subfolder
                gathered.skipped.append((entry, "not mail"))
        else:
            yield from _files(entry, gathered)


def _is_maildir(path: Path) -> bool:
    return (path / "cur").is_dir() or ((path / "new").is_dir() and (path / "tmp").is_dir())


def _copy(path: Path, mailbox: IO[bytes], gathered: Gathered) -> None:
    if (form := form_of(path)) is None:
        gathered.skipped.append((path, "not mail"))
        return
    with _unpacked(path) as file:
        if form == "mailbox":
            shutil.copyfileobj(file, mailbox)
            gathered.mailboxes += 1
        else:
            message = file.read()
            message = message.partition(b"\n")[2] if message.startswith(b"From ") else message
            mailbox.write(ENVELOPE + _NEEDS_QUOTING.sub(b">", message))
            gathered.messages += 1
    mailbox.write(b"\n")


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _unpacked(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if is_packed(path) else path.open("rb")
