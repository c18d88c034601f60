"""Raw messages and mailboxes. A message stays the bytes that it was."""

import base64
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import IO, Any

from meanmap.core.errors import InputError
from meanmap.core.features.table import Table, as_table

BYTES_PER_TABLE = 8 * 2**20

# Some writers leave `From ` lines in a body unquoted, so an envelope line must have more to show:
# its date or, where it has none, a header below it.
_DATED = re.compile(
    rb"From .{0,300}?\s[A-Z][a-z]{2},? +\w{1,3} +\w{1,3} +(\d{4} )?\d?\d:\d\d.{0,40}\s*"
)
_UNDATED = re.compile(rb"From \S*\s*")
_HEADER = re.compile(rb"[A-Za-z][\w-]*:")
_QUOTED = re.compile(rb">+From ")


def read_message(file: IO[bytes]) -> Iterator[Table]:
    raw = file.read()
    if raw.startswith(b"From ") and sum(1 for _ in _messages(raw.splitlines(keepends=True))) > 1:
        raise _invalid("This holds several messages. Send it as application/mbox.")
    yield as_table([raw] if raw.strip() else [])


def read_mailbox(file: IO[bytes]) -> Iterator[Table]:
    part: list[bytes] = []
    size = 0
    for message in _messages(file):
        if size > BYTES_PER_TABLE:
            yield as_table(part)
            part, size = [], 0
        part.append(message)
        size += len(message)
    yield as_table(part)


def from_base64(messages: object) -> Table:
    if not isinstance(messages, list):
        raise _invalid("`messages` must be a list of raw messages in base64.")
    return as_table([_decoded(number, text) for number, text in enumerate(messages, 1)])


def _decoded(number: int, text: Any) -> bytes:
    try:
        return base64.b64decode("".join(str.split(text)), validate=True)
    except (TypeError, ValueError):
        raise _invalid(f"Message {number} is not base64. Encode its raw bytes so.") from None


def _messages(lines: Iterable[bytes]) -> Iterator[bytes]:
    message: list[bytes] | None = None
    for line, following in pairwise(chain(lines, [b""])):
        if line[:5] == b"From " and (message is None or _is_envelope(line, following)):
            if message is not None:
                yield _joined(message)
            message = []
        elif message is not None:
            message.append(line[1:] if line[0] == ord(">") and _QUOTED.match(line) else line)
        elif line.strip():
            raise _invalid(
                "A mailbox begins with a `From ` line. Send a single message as message/rfc822."
            )
    if message is not None:
        yield _joined(message)


def _is_envelope(line: bytes, following: bytes) -> bool:
    return bool(_DATED.fullmatch(line) or (_UNDATED.fullmatch(line) and _HEADER.match(following)))


def _joined(lines: list[bytes]) -> bytes:
    """Without the empty line that parts it from the next."""
    return b"".join(lines[:-1] if lines and not lines[-1].strip(b"\r\n") else lines)


def _invalid(detail: str) -> InputError:
    return InputError("invalid_mail", detail)
