"""Raw messages and mailboxes. A message stays the bytes that it was."""

import base64
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import IO, Any

from meanmap.app.inputs.reading import Reading, in_parts
from meanmap.core.errors import InputError
from meanmap.core.features.table import Table, as_table

# Some writers leave `From ` lines in a body unquoted, so an envelope line must have more to show:
# its date or, where it has none, a header below it.
_DATED = re.compile(
    rb"From .{0,300}?\s[A-Z][a-z]{2},? +\w{1,3} +\w{1,3} +(\d{4} )?\d?\d:\d\d.{0,40}\s*"
)
_UNDATED = re.compile(rb"From \S*\s*")
_HEADER = re.compile(rb"[A-Za-z][\w-]*:")
_QUOTED = re.compile(rb">+From ")


def read_message(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    reading.check_row(file.seek(0, io.SEEK_END))
    file.seek(0)
    raw = file.read()
    if raw.startswith(b"From ") and sum(1 for _ in _messages(io.BytesIO(raw), reading)) > 1:
        raise _invalid("This holds several messages. Send it as application/mbox.")
    yield as_table([raw] if raw.strip() else [])


def read_mailbox(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    parts = in_parts(_messages(reading.lines(file.readline), reading), lambda raw: len(raw) + 100)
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


def _messages(lines: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    message: bytearray | None = None
    most = reading.limits.max_row_bytes
    for line, following in pairwise(chain(lines, [b""])):
        if line[:5] == b"From " and (message is None or _is_envelope(line, following)):
            if message is not None:
                yield _ended(message)
            message = bytearray()
        elif message is not None:
            message += line[1:] if line[:1] == b">" and _QUOTED.match(line) else line
            if len(message) > most:
                reading.check_row(len(message))
        elif line.strip():
            raise _invalid(
                "A mailbox begins with a `From ` line. Send a single message as message/rfc822."
            )
    if message is not None:
        yield _ended(message)


def _is_envelope(line: bytes, following: bytes) -> bool:
    return bool(_DATED.fullmatch(line) or (_UNDATED.fullmatch(line) and _HEADER.match(following)))


def _ended(message: bytearray) -> bytes:
    """Without the empty line that parts it from the next."""
    empty = next((len(end) - 1 for end in (b"\n\n", b"\n\r\n") if message.endswith(end)), 0)
    return bytes(message[: len(message) - empty])


def _invalid(detail: str) -> InputError:
    return InputError("invalid_mail", detail)
