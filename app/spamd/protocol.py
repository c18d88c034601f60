"""Requests and replies on the wire. Clients are strict about these, down to the letter case."""

import asyncio
import re
from dataclasses import dataclass, field
from enum import IntEnum

from meanmap.app.spamd.verdict import REQUIRED, Verdict

VERBS = ("PING", "CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "HEADERS", "PROCESS", "TELL")
PONG = b"SPAMD/1.5 0 PONG\r\n"
MAX_HEADERS = 20

_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d\.\d)")
_SPAMC_END_OF_HEADERS = re.compile(rb"\r\n\r\n|\n\n")


class Status(IntEnum):
    EX_DATAERR = 65
    EX_SOFTWARE = 70
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_CONFIG = 78
    EX_TIMEOUT = 79


class Refused(Exception):
    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.reply = f"SPAMD/1.1 {status.value} {status.name} {reason}\r\n".encode()


@dataclass(frozen=True)
class Request:
    verb: str
    version: str
    message: bytes
    headers: dict[str, str] = field(default_factory=dict)  # by names in lower case

    @classmethod
    async def read(cls, stream: asyncio.StreamReader, max_bytes: int) -> "Request":
        found = _REQUEST_LINE.fullmatch(await _line(stream))
        if found is None or found[1] not in VERBS:
            raise Refused(Status.EX_PROTOCOL, "unknown command")
        if found[1] == "PING":
            return cls(found[1], found[2], b"")
        headers = await _headers(stream)
        if "compress" in headers:
            raise Refused(Status.EX_PROTOCOL, "compression is not supported")
        return cls(found[1], found[2], await _message(stream, headers, max_bytes), headers)

    def reply(self, verdict: Verdict) -> bytes:
        content = self._content(verdict)
        lines = [
            "SPAMD/1.1 0 EX_OK",
            # Exim, which speaks 1.2, expects the verdict on the second line.
            *[f"Content-length: {len(content)}"] * (self.version >= "1.3" and self.verb != "CHECK"),
            f"Spam: {verdict.is_spam} ; {verdict.points:.1f} / {REQUIRED:.1f}",
        ]
        return "\r\n".join([*lines, "", ""]).encode() + content

    def _content(self, verdict: Verdict) -> bytes:
        match self.verb:
            case "SYMBOLS":
                return verdict.symbols.encode()
            case "REPORT":
                return verdict.report.encode()
            case "REPORT_IFSPAM" if verdict.is_spam:
                return verdict.report.encode()
            case "HEADERS":
                return self._tagged_head(verdict)
            case "PROCESS":
                return b"".join(verdict.tag(self.message))
        return b""

    def _tagged_head(self, verdict: Verdict) -> bytes:
        """Return the tagged message, up to where spamc goes on from its own copy.

        spamc overlooks an empty line with mixed line ends, and takes the next one for the first.
        """
        head, body = verdict.tag(self.message)
        end = _SPAMC_END_OF_HEADERS.search(self.message)
        return head + self.message[len(self.message) - len(body) : end.end() if end else 0]


async def _line(stream: asyncio.StreamReader) -> str:
    try:
        return (await stream.readline()).decode("latin-1").strip()
    except ValueError:
        raise Refused(Status.EX_PROTOCOL, "line too long") from None


async def _headers(stream: asyncio.StreamReader) -> dict[str, str]:
    headers: dict[str, str] = {}
    for _ in range(MAX_HEADERS):
        if not (line := await _line(stream)):
            return headers
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    raise Refused(Status.EX_PROTOCOL, "too many headers")


async def _message(stream: asyncio.StreamReader, headers: dict[str, str], most: int) -> bytes:
    """Some clients give a length and keep the connection open. Others give none, and close it."""
    length = headers.get("content-length")
    if length is not None and not re.fullmatch("[0-9]{1,18}", length):
        raise Refused(Status.EX_PROTOCOL, "bad Content-length")
    too_large = Refused(Status.EX_DATAERR, f"message over {most} bytes")
    if length is not None and int(length) > most:
        raise too_large
    try:
        message = await stream.readexactly(most + 1 if length is None else int(length))
    except asyncio.IncompleteReadError as ended:
        if length is not None:
            raise Refused(Status.EX_PROTOCOL, "message shorter than Content-length") from None
        return ended.partial
    if length is None:
        raise too_large
    return message
