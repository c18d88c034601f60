import io

import pytest

from meanmap import InputError
from meanmap.app.inputs import reading
from meanmap.app.inputs.formats import mail
from meanmap.core.data.table import Table
from tests.support.files import READING

BODY = b"Subject: a\n\nHello\n\nFrom here on\nNote: it is text\n"


def read(data, reader=mail.read_mailbox):
    return Table.concat(list(reader(io.BytesIO(data), READING))).columns["message"]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "envelope",
    [
        b"From a@b.example Mon Mar  2 10:00:00 2026",
        b"From - Mon Mar 02 10:00:00 2026",
        b"From 17@xxx Mon Mar 02 10:00:00 +0000 2026",
        b"From a@b.example  Mon, 2 Mar 2026 10:00 +0100",
        b"From a@b.example 2026-03-02 10:00:00",
        b"From MAILER-DAEMON",
        b"From ",
    ],
)
def test_envelopes_part_messages_and_other_from_lines_do_not(envelope, line_end, monkeypatch):
    monkeypatch.setattr(mail, "BYTES_PER_READ", 7)
    data = (envelope + b"\n" + BODY + b"\n") * 2
    assert read(data.replace(b"\n", line_end)) == [BODY.replace(b"\n", line_end)] * 2


def test_quoting_is_undone():
    assert read(b"From a\nA: b\n\n>From x\n>>From y\n> From z\n") == [
        b"A: b\n\nFrom x\n>From y\n> From z\n"
    ]


def test_a_large_mailbox_comes_in_parts(monkeypatch):
    monkeypatch.setattr(reading, "BYTES_PER_PART", 200)
    parts = mail.read_mailbox(io.BytesIO((b"From a\n" + BODY) * 5), READING)
    assert [len(part) for part in parts] == [2, 2, 1]


@pytest.mark.parametrize(
    ("reader", "data", "message"),
    [
        (mail.read_mailbox, BODY, "as message/rfc822"),
        (mail.read_mailbox, b"\n", "no rows"),
        (mail.read_message, (b"From a\n" + BODY) * 2, "as application/mbox"),
        (mail.read_message, b"", "no rows"),
    ],
)
def test_the_wrong_form_is_refused(reader, data, message):
    with pytest.raises(InputError, match=message):
        read(data, reader)
