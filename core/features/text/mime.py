"""What a raw message says, however broken it is. Spammers break MIME on purpose."""

import binascii
import email
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.errors import InvalidBase64LengthDefect
from email.message import Message as Part

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email, parse_email_tree

from meanmap.core.features.text import charsets

MAX_BYTES = 16 * 2**20  # the rest is cut; attachments are skipped undecoded, so this is quick
MAX_BYTES_TO_SALVAGE = 256 * 2**10
MAX_FORWARDED = 3
MAX_PARTS_TO_DETECT = 20

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]{1,40})""", re.IGNORECASE)


@dataclass
class Message:
    headers: dict[str, list[str]]  # by names in lower case
    texts: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)  # HTML
    attachments: list[tuple[str, str]] = field(default_factory=list)  # type and file name
    broken: bool = False

    def header(self, name: str) -> str:
        value = self.headers.get(name, [""])[0]
        return charsets.decode_unknown_words(value) if "=?" in value else value


def parse(raw: bytes, depth: int = 0) -> Message:
    raw = raw[:MAX_BYTES].removeprefix(b"\xef\xbb\xbf").lstrip()
    if raw.startswith(b"From "):  # a mailbox's envelope line
        raw = raw.partition(b"\n")[2]
    try:
        mail = parse_email(raw, mode="lazy")
    except ParseError:
        return _salvaged(raw)
    message = Message(_folded(mail.headers), list(mail.text_plain), list(mail.text_html))
    if not all(map(str.isascii, message.texts + message.pages)):
        unknown = {found.part_path for found in mail.warnings if found.kind == "charset-fallback"}
        with suppress(ParseError):
            _decode_again(raw, message, unknown)
    for index, part in enumerate(mail.attachments):
        if part.mimetype.startswith("text/") and " " in part.mimetype:  # lacks a semicolon
            return _salvaged(raw)
        message.attachments.append((part.mimetype, part.filename))
        if part.mimetype == "message/rfc822" and depth + index < MAX_FORWARDED:
            with suppress(ParseError):
                forwarded = parse(part.content, depth + 1)
                message.texts += forwarded.texts
                message.pages += forwarded.pages
    return message if message.texts or message.pages or message.attachments else _salvaged(raw)


def _decode_again(raw: bytes, message: Message, unknown: set[str]) -> None:
    """Mend the bodies that have no usable charset.

    The parser takes an absent one or ASCII for Windows-1252. Under one that it does not know, it
    drops every 8-bit byte, and `unknown` names those bodies, as in `text_plain[0]`.
    """
    bodies = list(_bodies(parse_email_tree(raw, mode="lazy")))
    for kind, texts in (("plain", message.texts), ("html", message.pages)):
        parts = [part for part in bodies if part.content_type == f"text/{kind}"]
        for index, part in enumerate(parts[: min(len(texts), MAX_PARTS_TO_DETECT)]):
            label = _CHARSET.search(Message(_folded(part.headers)).header("content-type"))
            charset = label[1].lower() if label else "us-ascii"
            if charset in ("us-ascii", "ascii") or f"text_{kind}[{index}]" in unknown:
                texts[index] = charsets.decode(part.content or b"", charset)


def _bodies(part: PyLazyMimePart) -> Iterator[PyLazyMimePart]:
    if part.content_type.startswith("multipart/"):
        for child in part.children:
            yield from _bodies(child)
    elif (part.disposition or "").lower() != "attachment":
        yield part


def _salvaged(raw: bytes) -> Message:
    """Return what the standard library, which is four times slower, can read of a damaged one."""
    raw = raw[:MAX_BYTES_TO_SALVAGE]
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
    return charsets.decode(content, part.get_content_charset())


def _folded(headers: dict[str, list[str]]) -> dict[str, list[str]]:
    return dict(zip(map(str.lower, headers), headers.values(), strict=True))
