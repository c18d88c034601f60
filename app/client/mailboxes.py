"""Gathers mbox files, Maildirs and folders of messages into one mailbox."""

import gzip
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os.path import realpath
from pathlib import Path
from typing import IO

from meanmap.app import media_types
from meanmap.app.client import sniffing

ENVELOPE = b"From meanmap Thu Jan  1 00:00:00 1970\n"

_NEEDS_QUOTING = re.compile(rb"^(?=>*From )", re.MULTILINE)
_BOOKKEEPING = re.compile(r"\.|dovecot|courier|maildir|subscriptions$|.*\.msf$")
# A Maildir's T (trashed) flag. Where a name cannot hold a colon, ; or ! stands in for it.
_DELETED = re.compile(r"[:;!]2,[A-Za-z]*T[^:;!]*$")


@dataclass
class Gathered:
    mailboxes: int = 0
    messages: int = 0  # that had a file of their own
    images: int = 0  # in place of mail
    skipped: list[tuple[Path, str]] = field(default_factory=list)  # and why


def gather(paths: Sequence[Path], mailbox: IO[bytes]) -> Gathered:
    """Return the mail at these paths. A file counts once, however many of them lead to it."""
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


def mail_type_of(path: Path) -> str | None:
    """Return the media type of a message or a mailbox, and None for any other file."""
    start = sniffing.start_of(path)
    sniffed, is_eml = sniffing.sniff(start), ".eml" in path.suffixes
    if sniffed is None and start and is_eml:
        return media_types.MESSAGE
    if sniffed not in sniffing.MAIL:
        return None
    return media_types.MESSAGE if is_eml or _is_maildir(path.parent.parent) else sniffed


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
    if _DELETED.search(path.name):
        gathered.skipped.append((path, "marked as deleted"))
        return
    if (media_type := mail_type_of(path)) is None:
        gathered.skipped.append((path, "not mail"))
        return
    with _unpacked(path) as file:
        if media_type == media_types.MAILBOX:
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
        return file.read(2) == sniffing.GZIP_SIGNATURE


def _unpacked(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if is_packed(path) else path.open("rb")
