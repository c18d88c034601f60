"""Decodes the parts and headers of mail that do not say truly what their charset is."""

import codecs
import re
from email.errors import HeaderParseError
from email.header import decode_header

import chardet

# Other code pages cannot be told from Windows-1252 in a few words.
ENCODINGS = ("utf-8", "cp1252")
MAX_ENCODED_WORDS = 30

# RFC 1428's label, which gateways give to the 8-bit headers that they encode.
_UNKNOWN_WORDS = re.compile(
    rf"(?:\s?=\?(?:x-)?unknown(?:-8bit)?\?[bq]\?[!->@-~]{{0,999}}\?=){{1,{MAX_ENCODED_WORDS}}}",
    re.IGNORECASE,
)


def is_informative(charset: str | None) -> bool:
    """Return whether a label says how to read 8-bit bytes, which ASCII and made-up ones do not."""
    try:
        b"\xff".decode(charset or "ascii", "replace")  # codecs such as hex give no text
    except (LookupError, ValueError):
        return False
    return codecs.lookup(charset or "ascii").name != "ascii"


def decode(content: bytes, charset: str | None) -> str:
    """Return the text of a part, by its label if that is informative."""
    if not is_informative(charset):
        charset = chardet.detect(content, include_encodings=ENCODINGS)["encoding"]
    return content.decode(charset or "cp1252", "replace")


def decode_unknown_words(header: str) -> str:
    """Return a header with its `=?unknown-8bit?…?=` words decoded, which the parser leaves."""
    return _UNKNOWN_WORDS.sub(_decoded_words, header, MAX_ENCODED_WORDS)


def _decoded_words(words: re.Match[str]) -> str:
    try:
        return " " + decode(b"".join(content for content, _ in decode_header(words[0])), None)
    except HeaderParseError:
        return words[0]
