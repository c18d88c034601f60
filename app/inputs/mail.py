"""Raw messages and mailboxes. A message stays the bytes that it was."""

import base64
import io
import re
from collections.abc import Iterator
from typing import IO, Any

from meanmap.app.inputs.reading import Reading, in_parts
from meanmap.core.errors import InputError
from meanmap.core.features.shapes import as_table
from meanmap.core.features.table import Table

# Some writers leave `From ` lines in a body unquoted, so an envelope line must have more to show:
# its date or, where it has none, a header below it.
_DATED = rb"[^\n]{0,300}? [A-Z][a-z]{2},? +\w{1,3} +\w{1,3} +(?:\d{4} )?\d?\d:\d\d[^\n]{0,40}\n"
_UNDATED = rb"\S{0,300}(?: +\d[\d:TZ+./ -]{9,40})? *\r?\n(?=[A-Za-z][\w-]{0,80}:)"
_ENVELOPE = re.compile(rb"\nFrom (?:%s|%s)" % (_DATED, _UNDATED))
_QUOTED = re.compile(rb"\n>(?=>*From )")
LONGEST_ENVELOPE = 1000
BYTES_PER_READ = 2**20


def read_message(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    reading.check_row(file.seek(0, io.SEEK_END))
    file.seek(0)
    raw = file.read()
    if raw.startswith(b"From ") and _ENVELOPE.search(raw):
        raise _invalid("This holds several messages. Send it as application/mbox.")
    yield as_table([raw] if raw.strip() else [])


def read_mailbox(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    parts = in_parts(_messages(file, reading), lambda raw: len(raw) + 100)
    yield as_table(next(parts, []))
    yield from map(as_table, parts)


def from_base64(messages: object) -> Table:
    if not isinstance(messages, list):
        raise _invalid("`messages` must be a list of raw messages in base64.")
    return as_table([_decoded(number, text) for number, text in enumerate(messages, 1)])


def _decoded(number: int, text: Any) -> bytes:
    try:
        return base64.b64decode("".join(str.split(text)), validate=True)
    except (TypeError, ValueError):
        raise _invalid(f"Message {number} is not base64. Encode its raw bytes so.") from None


def _messages(file: IO[bytes], reading: Reading) -> Iterator[bytes]:
    first = next((line for line in reading.lines(file.readline) if line.strip()), None)
    if first is None:
        return
    if not first.startswith(b"From "):
        raise _invalid("A mailbox begins with a `From ` line. Send one message as message/rfc822.")
    pending = bytearray(b"\n")  # from the line end before a message
    while block := file.read(BYTES_PER_READ):
        searched, start = max(len(pending) - LONGEST_ENVELOPE, 0), 0
        pending += block
        while envelope := _ENVELOPE.search(pending, max(searched, start)):
            yield _message(pending[start : envelope.start() + 1], reading)
            start = envelope.end() - 1
        del pending[:start]
        reading.check_row(len(pending) - LONGEST_ENVELOPE)
    yield _message(pending, reading)


def _message(text: bytearray, reading: Reading) -> bytes:
    """Unquoted, and without the empty line that parts it from the next."""
    reading.check_row(len(text) - 1)
    empty = next((len(end) - 1 for end in (b"\n\n", b"\n\r\n") if text.endswith(end)), 0)
    raw = bytes(text[: len(text) - empty])
    return (_QUOTED.sub(b"\n", raw) if b">From " in raw else raw)[1:]


def _invalid(detail: str) -> InputError:
    return InputError("invalid_mail", detail)
