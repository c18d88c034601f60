"""Raw messages and mailboxes. A message stays the bytes that it was."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO

import numpy as np

from meanmap.app.inputs import envelopes
from meanmap.app.inputs.reading import Reading, in_parts
from meanmap.core.data.frames import as_table
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError

# Some writers leave `From ` lines in a body unquoted, so an envelope line must have more to show:
# its date or, where it has none, a header below it.
_DATED = rb"[^\n]{0,300}? [A-Z][a-z]{2},? +\w{1,3} +\w{1,3} +(?:\d{4} )?\d?\d:\d\d[^\n]{0,40}\n"
_UNDATED = rb"\S{0,300}(?: +\d[\d:TZ+./ -]{9,40})? *\r?\n(?=[A-Za-z][\w-]{0,80}:)"
_ENVELOPE = re.compile(rb"\nFrom (?:%s|%s)" % (_DATED, _UNDATED))
_QUOTED = re.compile(rb"\n>(?=>*From )")
# A mailbox keeps a deleted message until it is compacted. Thunderbird flags it with 0x8 or, for
# IMAP, with 0x200000 in a second header. Mutt and Dovecot flag it with a D.
_DELETED = re.compile(
    rb"^(?:X-Mozilla-Status: *\w{3}[89a-f]|X-Mozilla-Status2: *\w\w[2367abef]\w{5}"
    rb"|X-Status: *[a-z]{0,3}D[a-z]{0,3})\s*$",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER_END = re.compile(rb"\n\r?\n")
LONGEST_ENVELOPE = 1000
MAX_FIRST_LINE = 2**20
BYTES_PER_READ = 2**20


def read_message(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    reading.check_message(file.seek(0, io.SEEK_END))
    file.seek(0)
    raw = file.read()
    if raw.startswith(b"From ") and _ENVELOPE.search(raw):
        raise _invalid("This holds several messages. Send it as application/mbox.")
    yield as_table([raw] if raw.strip() else [])


def read_mailbox(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    is_empty = True
    for part in in_parts(_kept(file, reading), lambda message: len(message[1]) + 100):
        lines, messages = zip(*part, strict=True)
        yield replace(as_table(list(messages)), lines=np.array(lines))
        is_empty = False
    if is_empty:
        raise InputError("no_rows", "There are no rows: the mailbox is empty, or all deleted.")


def from_base64(messages: object, reading: Reading) -> Table:
    if not isinstance(messages, list):
        raise _invalid("`messages` must be a list of raw messages in base64.")
    reading.check_rows(len(messages))
    raw = list(envelopes.from_base64(messages, "Message", "invalid_mail"))
    reading.check_message(max(map(len, raw), default=0))
    return as_table(raw)


def _kept(file: IO[bytes], reading: Reading) -> Iterator[tuple[int, bytes]]:
    for line, raw in _messages(file, reading):
        if _is_deleted(raw):
            reading.notes.skip([line], "the message that begins there, which is marked as deleted")
        else:
            yield line, raw


def _is_deleted(raw: bytes) -> bool:
    end = _HEADER_END.search(raw)
    head = raw[: end.start() if end else None]
    return b"-status" in head.lower() and _DELETED.search(head) is not None


def _messages(file: IO[bytes], reading: Reading) -> Iterator[tuple[int, bytes]]:
    """Yield each message, with the number of its envelope line."""
    lines = enumerate(iter(lambda: file.readline(MAX_FIRST_LINE), b""), 1)
    line, first = next((found for found in islice(lines, 1000) if found[1].strip()), (0, b""))
    if not first and not file.read(1):
        return
    if not first.startswith(b"From "):
        raise _invalid("A mailbox begins with a `From ` line. Send one message as message/rfc822.")
    pending = bytearray(b"\n")  # from the line end before a message
    while block := file.read(BYTES_PER_READ):
        searched, start = max(len(pending) - LONGEST_ENVELOPE, 0), 0
        pending += block
        while envelope := _ENVELOPE.search(pending, max(searched, start)):
            yield line, _message(pending[start : envelope.start() + 1], reading)
            line += pending.count(b"\n", start, envelope.start() + 1)
            start = envelope.end() - 1
        del pending[:start]
        reading.check_message(len(pending) - LONGEST_ENVELOPE)
    yield line, _message(pending, reading)


def _message(text: bytearray, reading: Reading) -> bytes:
    """Unquoted, and without the empty line that parts it from the next."""
    reading.check_message(len(text) - 1)
    empty = next((len(end) - 1 for end in (b"\n\n", b"\n\r\n") if text.endswith(end)), 0)
    raw = bytes(text[: len(text) - empty])
    return (_QUOTED.sub(b"\n", raw) if b">From " in raw else raw)[1:]


def _invalid(detail: str) -> InputError:
    return InputError("invalid_mail", detail)
