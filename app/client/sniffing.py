"""Tells what a file holds from its first bytes, for when its name does not say."""

import re
import zlib
from pathlib import Path

from meanmap.app import image_files, media_types

SNIFFED_BYTES = 16 * 2**10
GZIP_SIGNATURE = b"\x1f\x8b"
MAIL = (media_types.MESSAGE, media_types.MAILBOX)

# The first that matches counts, as an .ods file is a zip file too.
_SIGNATURES = {
    media_types.JSON_LINES: rb'\s*(\{ *".*\}|\[.*\])[ \t\r]*\n\s*[{[]',
    media_types.JSON: rb'\s*[{[]\s*["{[]',
    media_types.PARQUET: rb"PAR1\x15",
    media_types.ODS: rb"(?s)PK\x03\x04.{26}mimetype" + re.escape(media_types.ODS.encode()),
    media_types.XLSX: rb"(?s)PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/)",
    media_types.ZIP: rb"PK\x03\x04",
    media_types.XLS: rb"\xd0\xcf\x11\xe0",
    "application/pdf": rb"%PDF-",
    **image_files.SIGNATURES,
}
_DATED_ENVELOPE = re.compile(rb"From .* (Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +\w+ +\w+ .*\d:\d\d")
_HEADER = re.compile(rb"[A-Za-z][\w.-]* ?:")
# Date is not among them, since it also heads many a published table.
_MAIL_HEADER = re.compile(
    rb"(from|to|cc|bcc|sender|reply-to|subject|message-id|in-reply-to|references|received|"
    rb"return-path|delivered-to|envelope-to|mime-version|dkim-signature|authentication-results|"
    rb"(content|list|resent|arc|x)-[\w.-]+) ?:",
    re.IGNORECASE,
)


def start_of(path: Path) -> bytes:
    """Return as many of a file's first bytes as `sniff` needs."""
    with path.open("rb") as file:
        return file.read(SNIFFED_BYTES)


def sniff(data: bytes) -> str | None:
    """Return the media type that data begins like, gzipped or not. Plain text gives None."""
    start = data[:SNIFFED_BYTES]
    if start.startswith(GZIP_SIGNATURE):
        try:
            start = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(start, SNIFFED_BYTES)
        except zlib.error:
            return None  # whoever unpacks it will say that it is damaged
    lines = start.removeprefix(b"\xef\xbb\xbf").lstrip().splitlines() or [b""]
    has_envelope = lines[0].startswith((b"From ", b">From ")) and not _HEADER.match(lines[0])
    if _begins_with_mail_headers(lines[has_envelope:]) or _DATED_ENVELOPE.match(lines[0][:1000]):
        is_mailbox = has_envelope and lines[0].startswith(b"From ")
        return media_types.MAILBOX if is_mailbox else media_types.MESSAGE
    return next((form for form, sign in _SIGNATURES.items() if re.match(sign, start)), None)


def _begins_with_mail_headers(lines: list[bytes]) -> bool:
    """Any text may begin `Word:`, so it takes a header that is peculiar to mail.

    If a line before the first empty one is no header, as in broken mail, it takes two.
    """
    head = lines[: lines.index(b"")] if b"" in lines else lines
    fields = [line.removeprefix(b">") for line in head if not line.startswith((b" ", b"\t"))]
    is_header = [bool(_HEADER.match(line)) for line in fields]
    known = sum(bool(_MAIL_HEADER.match(line)) for line in fields)
    return known >= (1 if all(is_header) else 2) and is_header[0]
