"""The labelled messages, and the trap and inbox that are cut from them."""

import gzip
import re
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path

import numpy as np
import polars as pl

from meanmap.app.inputs.formats.mail import read_mailbox
from meanmap.app.inputs.reading import Reading
from meanmap.app.settings import Limits
from meanmap.core.data.table import MESSAGE, Table
from meanmap.core.features.text.mime import parse

TEST_SHARE = 0.3
MAILBOXES = {True: b"ann.lee@staff.example", False: b"honeypot@traps.example"}  # by `in_inbox`

_RECIPIENT = re.compile(rb"^To:.*\n(?:[ \t].*\n)*", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Corpus:
    rows: np.ndarray  # of messages or texts
    is_spam: np.ndarray

    @classmethod
    def mail(cls, data: Path) -> "Corpus":
        rows, is_spam = [], []
        for path in sorted((data / "mail").glob("*.mbox.gz")):
            with gzip.open(path) as file:
                messages = Table.concat(
                    list(read_mailbox(file, Reading(Limits(), 10**9, 10**6)))
                ).columns[MESSAGE]
            rows += messages
            is_spam += [path.name.startswith("spam")] * len(messages)
        return cls(np.array(rows, dtype=object), np.array(is_spam))

    @classmethod
    def sms(cls, data: Path) -> "Corpus":
        table = pl.read_csv(data / "text" / "sms.csv.gz")
        return cls(table["text"].to_numpy(), (table["label"] == "spam").to_numpy())

    def __getitem__(self, chosen: np.ndarray) -> "Corpus":
        return Corpus(self.rows[chosen], self.is_spam[chosen])

    def split(self, seed: int, by_date: bool) -> tuple["Corpus", "Corpus"]:
        """Training rows, shuffled, and test rows. By date, the test is each label's latest."""
        order = np.random.default_rng(seed).permutation(len(self.rows))
        rank = order.argsort() / len(order)
        if by_date:
            dates = np.array([_received_at(message) for message in self.rows])
            for label in (self.is_spam, ~self.is_spam):
                rank[label] = (-dates[label]).argsort().argsort() / label.sum()
        in_test = rank[order] < TEST_SHARE
        return self[order[~in_test]], self[order[in_test]]

    def stamped(self, in_inbox: np.ndarray) -> "Corpus":
        stamped = [
            _stamp(row, MAILBOXES[bag]) for row, bag in zip(self.rows, in_inbox, strict=True)
        ]
        return replace(self, rows=np.array(stamped, dtype=object))


def fill_inbox(is_spam: np.ndarray, share: float, ham_in_trap: float) -> np.ndarray:
    """Which rows go to the inbox: the ham, and `share` of spam. The trap has the rest."""
    spam, ham = np.flatnonzero(is_spam), np.flatnonzero(~is_spam)
    odds, stray_odds = share / (1 - share), ham_in_trap / (1 - ham_in_trap)
    strays = round(stray_odds * (len(spam) - odds * len(ham)) / (1 - stray_odds * odds))
    in_inbox = ~is_spam
    in_inbox[ham[:strays]] = False
    in_inbox[spam[: round(odds * (len(ham) - strays))]] = True
    return in_inbox


def _received_at(message: bytes) -> int:
    """The last hop's clock, since a spammer's own date may be anything."""
    parsed = parse(message)
    date = parsedate_tz(parsed.header("received").rpartition(";")[2] or parsed.header("date"))
    return mktime_tz(date) if date else 0


def _stamp(message: bytes, address: bytes) -> bytes:
    head, blank, body = message.partition(b"\n\n")
    stamps = (
        b"Delivered-To: %(to)s\nX-Original-To: %(to)s\n"
        b"Received: from mx.%(host)s by store.%(host)s with LMTP for <%(to)s>\nTo: %(to)s\n"
    ) % {b"to": address, b"host": address.partition(b"@")[2]}
    return stamps + _RECIPIENT.sub(b"", head + blank[:1]) + blank[1:] + body
