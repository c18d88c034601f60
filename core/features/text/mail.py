"""The tokens of a message: what its sender wrote, and nothing of where it was delivered.

Trap mail and inbox mail differ above all in their recipients and routes. A model that sees those
learns the mailbox and not the spam, so headers come from an allow-list. No link is ever followed.
"""

import re

from selectolax.lexbor import LexborHTMLParser

from meanmap.core.data.cells import MAX_CHARACTERS
from meanmap.core.features.text import words
from meanmap.core.features.text.mime import Message, parse

WORDED = ("from", "list-id", "x-mailer", "user-agent", "precedence", "x-priority", "content-type")
ADDRESSED = ("from", "reply-to", "sender", "message-id")
NOTED = frozenset(
    {*WORDED, *ADDRESSED, "in-reply-to", "references", "list-unsubscribe"}
    | {"mime-version", "organization", "dkim-signature", "x-msmail-priority", "importance"}
)
DELIVERED = ("delivered-to", "x-original-to", "envelope-to", "x-envelope-to")

MAX_HEADER_LENGTH = 1000
GREETING_WITHIN = 200  # characters
MIN_NAME_LENGTH = 6
MAX_HTML = 200_000  # characters
MAX_TAGS = 4000  # parsing takes time by the square of their depth
MAX_ATTACHMENTS = 20

# Another filter's verdict: [SPAM], ***SPAM***, {Spam?}, [Possible junk 7.1], SPAM:
_VERDICT = re.compile(
    r"[\[{(*]+[^\[\]{}()*]{0,20}\b(spam|junk|bulk|external)\b[^\[\]{}()*]{0,20}[\]})*]+|^\s*spam:"
)
# A pattern is found far sooner if it opens with letters than with \b, so this looks behind them.
_SALUTATION = "|".join(rf"{word}(?<!\w{word})" for word in ("dear", "hi", "hello", "hey", "attn"))
_GREETING = re.compile(rf"({_SALUTATION}) [\w.-]+(?![\w.@-])( \w+(?=[,:!]))?")
_ADDRESSEE = re.compile(r"^\s*\w+(?=,)")  # Ann, claim your prize
_HOST = re.compile(r"@([\w.-]+)")
_CAPITALS, _SMALL = re.compile("[A-Z]+"), re.compile("[a-z0-9]+")
_TAG = re.compile(r"<([a-z][a-z0-9]{0,9})[\s>]")


def tokens(raw: bytes) -> set[str]:
    message = parse(raw)
    html = "<".join(" ".join(message.pages)[:MAX_HTML].split("<", MAX_TAGS)[:MAX_TAGS])
    subject = _ADDRESSEE.sub(" ", _VERDICT.sub(" ", _header(message, "subject")))
    body = " ".join([*message.texts, _visible(html)])[:MAX_CHARACTERS].lower()
    in_subject = words.tokens(_impersonal(subject, message))
    found = words.tokens(_impersonal(body, message))
    found.update(in_subject, [f"subject:{token}" for token in in_subject])
    found.update(_of_html(html.lower()), _of_headers(message), _of_parts(message))
    return found


def _header(message: Message, name: str) -> str:
    return message.header(name)[:MAX_HEADER_LENGTH].lower()


def _visible(html: str) -> str:
    if not html:
        return ""
    page = LexborHTMLParser(html.encode(errors="replace"))
    page.strip_tags(["script", "style"])
    return page.text(separator=" ")


def _impersonal(text: str, message: Message) -> str:
    """Return the text without whom it greets or the mailbox's name. A short name stays: it may be
    an ordinary word, whose absence would give the mailbox away as surely as its presence."""
    start = text.lstrip()
    text = _GREETING.sub(r"\1", start[:GREETING_WITHIN], count=1) + start[GREETING_WITHIN:]
    for name in DELIVERED:
        for address in message.headers.get(name, [])[:3]:
            if len(user := address.partition("@")[0].strip("<").lower()) >= MIN_NAME_LENGTH:
                text = text.replace(user, "x")
    return text


def _of_html(html: str) -> list[str]:
    return words.links(html) + [f"html:{tag}" for tag in set(_TAG.findall(html))] if html else []


def _of_headers(message: Message) -> list[str]:
    found = []
    for name in message.headers.keys() & NOTED:
        found.append(f"header:{name}")
        if name in WORDED:
            value = _header(message, name).partition("boundary")[0]
            found += [f"{name}:{word}" for word in words.words(value)]
        if name in ADDRESSED and (hosts := _HOST.findall(_header(message, name))):
            found += [f"{name}:@{domain}" for domain in words.domains(hosts[-1])]
    if message_id := message.header("message-id")[:100].partition("@")[0]:  # betrays its mailer
        found.append(f"message-id:{_CAPITALS.sub('A', _SMALL.sub('a', message_id))[:12]}")
    return found


def _of_parts(message: Message) -> set[str]:
    parts = {"text": any(message.texts), "html": any(message.pages), "broken": message.broken}
    found = {f"mime:{name}" for name, present in parts.items() if present}
    for kind, filename in message.attachments[:MAX_ATTACHMENTS]:
        found.add(f"attachment:{kind[:80]}")
        if "." in filename:
            found.add(f"attachment:.{filename.rpartition('.')[2][:8].lower()}")
    return found
