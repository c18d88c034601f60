"""The tokens of a text, in any script."""

import re
import string
import unicodedata
from itertools import filterfalse

from meanmap.core.data.cells import MAX_CHARACTERS, UNSPACED

_INVISIBLE = re.compile("[\u00ad\u034f\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff]")
# Combining marks and the Indic vowel signs, which \w leaves out, belong to their word.
_WORD = re.compile(r"[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff]+")
_SYMBOL = re.compile("[£€¥\u2600-\u27bf\U0001f300-\U0001faff]")
_URL = re.compile(r"://(?:[^\s/@\"'<>]{0,200}+@)?(?:www\.)?([\w.-]{1,253})[^\s\"'<>]*")
_AT_HOST = re.compile(r"@[\w-]++\.[\w.-]+")
_IN_ADDRESS = string.ascii_lowercase + string.digits + "._+=-"
# Tables that turn all other bytes into spaces, which is far quicker than a pattern.
_LETTERS = bytes(
    ord("0" if sign.isdigit() else sign.lower() if sign.isalpha() else " ")
    for sign in map(chr, range(128))
) + bytes(range(128, 256))
_SIGNS = bytes(code if chr(code) in string.punctuation else ord(" ") for code in range(256))


def tokens(text: str) -> set[str]:
    """Return its words and signs, and `url:HOST` for each link, whose path may name its reader.

    Mail addresses are left out for the same reason.
    """
    text = text[:MAX_CHARACTERS].lower()
    pieces = _URL.split(text.replace("://www.", "://").replace("www.", "://"))
    prose = without_addresses(" ".join(pieces[::2]))
    found = words(prose)
    found.update(signs(prose), _hosts(pieces[1::2]))
    return found


def without_addresses(text: str) -> str:
    *before, last = _AT_HOST.split(text)
    return " ".join([*(piece.rstrip(_IN_ADDRESS) for piece in before), last])


def links(text: str) -> list[str]:
    return _hosts(_URL.findall(text))


def words(text: str) -> set[str]:
    """Return them in lower case. A number keeps only its length, so that ids teach nothing."""
    found = _runs(text, _LETTERS)
    if text.isascii():
        return found
    foreign = " ".join(filterfalse(str.isascii, found))
    # Decorated and invisible letters disguise a word from a filter, but not from its reader.
    foreign = _INVISIBLE.sub("", unicodedata.normalize("NFKC", foreign)).casefold()
    foreign = " ".join(_runs(foreign, _LETTERS))
    return {
        *filter(str.isascii, found),
        *_WORD.findall(UNSPACED.sub(" ", foreign)),
        *_SYMBOL.findall(foreign),
        *_pairs(UNSPACED.findall(foreign)),
    }


def signs(text: str) -> list[str]:
    """Return the start of each run of punctuation, such as `!!!` or `$`."""
    return [run[:3] for run in _runs(text, _SIGNS)]


def domains(host: str) -> list[str]:
    """Return `example.co.uk`, `co.uk` and `uk` for `mail.example.co.uk`."""
    labels = host.strip(".").split(".")
    if labels[-1].isdigit():
        return ["0.0.0.0"]
    return [".".join(labels[-3:]), ".".join(labels[-2:]), labels[-1]]


def _runs(text: str, table: bytes) -> set[str]:
    return set(text.encode(errors="replace").translate(table).decode().split())


def _hosts(hosts: list[str]) -> list[str]:
    return [f"url:{name}" for host in set(hosts) for name in domains(host)]


def _pairs(runs: list[str]) -> set[str]:
    return {run[start : start + 2] for run in runs for start in range(max(len(run) - 1, 1))}
