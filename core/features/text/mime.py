"""What a raw message says, however broken it is. Spammers break MIME on purpose."""

import binascii
import email
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.errors import InvalidBase64LengthDefect
from email.message import Message as Part

from fast_mail_parser import ParseError, parse_email

MOST_BYTES = 16 * 2**20  # the rest is cut; attachments are skipped undecoded, so this is quick
MOST_BYTES_TO_SALVAGE = 256 * 2**10
MOST_FORWARDED = 3


@dataclass
class Message:
    headers: dict[str, list[str]]  # by names in lower case
    texts: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)  # HTML
    attachments: list[tuple[str, str]] = field(default_factory=list)  # type and file name
    broken: bool = False

    def header(self, name: str) -> str:
        return self.headers.get(name, [""])[0]


def parse(raw: bytes, depth: int = 0) -> Message:
    raw = raw[:MOST_BYTES].removeprefix(b"\xef\xbb\xbf").lstrip()
    if raw.startswith(b"From "):  # a mailbox's envelope line
        raw = raw.partition(b"\n")[2]
    try:
        mail = parse_email(raw, mode="lazy")
    except ParseError:
        return _salvaged(raw)
    message = Message(_folded(mail.headers), list(mail.text_plain), list(mail.text_html))
    for index, part in enumerate(mail.attachments):
        if part.mimetype.startswith("text/") and " " in part.mimetype:  # lacks a semicolon
            return _salvaged(raw)
        message.attachments.append((part.mimetype, part.filename))
        if part.mimetype == "message/rfc822" and depth + index < MOST_FORWARDED:
            with suppress(ParseError):
                forwarded = parse(part.content, depth + 1)
                message.texts += forwarded.texts
                message.pages += forwarded.pages
    return message if message.texts or message.pages or message.attachments else _salvaged(raw)


def _salvaged(raw: bytes) -> Message:
    """The standard library is four times slower, but decodes what it can of a damaged part."""
    raw = raw[:MOST_BYTES_TO_SALVAGE]
    head, *_ = re.split(rb"\n\r?\n", raw, maxsplit=1)
    message = Message({}, broken=True)
    with suppress(ParseError):
        message.headers = _folded(parse_email(head, mode="metadata").headers)
    try:
        parts = [part for part in email.message_from_bytes(raw).walk() if not part.is_multipart()]
    except RecursionError:
        return replace(message, texts=[raw.decode("latin-1")])
    for part in parts:
        kind = part.get_content_type()
        if not kind.startswith(("text/", "multipart/")):  # whose boundary never appears
            message.attachments.append((kind, ""))
        else:
            (message.pages if kind.startswith("text/html") else message.texts).append(_text(part))
    return message


def _text(part: Part) -> str:
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes), "a part that is not multipart has bytes"
    if any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects):
        letters = re.sub(rb"[^A-Za-z0-9+/]", b"", content)  # which it leaves undecoded
        content = binascii.a2b_base64(letters[: len(letters) // 4 * 4])
    try:
        return content.decode(part.get_content_charset("latin-1"), "replace")
    except (LookupError, ValueError):  # a made-up charset
        return content.decode("latin-1")


def _folded(headers: dict[str, list[str]]) -> dict[str, list[str]]:
    return dict(zip(map(str.lower, headers), headers.values(), strict=True))
