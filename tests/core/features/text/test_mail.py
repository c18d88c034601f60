import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from meanmap.core.features.text.mail import tokens
from tests.support.mail import HAM

MIXED = b'Content-Type: multipart/mixed; boundary="x"\n\n'
BASE64 = b"Content-Transfer-Encoding: base64\n\n"
PDF = b'--x\nContent-Type: application/pdf; name="Bill.PDF"\n' + BASE64


def test_subject_body_html_links_and_attachments():
    html = b"Content-Type: text/html\n\n<style>hidden</style><a href='https://shop.example/u'>Buy"
    found = tokens(
        b"From: Shop <a@mx.shop.example>\nSubject: =?utf-8?q?Caf=C3=A9?=\n"
        + (MIXED + b"--x\n" + html + b"&nbsp;now</a>\n" + PDF + b"AAAA\n--x--\n")
    )
    assert found >= {"subject:café", "buy", "now", "html:a", "url:shop.example", "mime:html"}
    assert found >= {"attachment:application/pdf", "attachment:.pdf", "from:@shop.example"}
    assert "hidden" not in found


@pytest.mark.parametrize(
    "stamp",
    [
        b"From trap@site.example Mon Mar  2 10:00:00 2026\n",
        b"Delivered-To: notes@site.example\nX-Original-To: notes@site.example\n",
        b"To: Budget <review@site.example>\nCc: trap@site.example\n",
        b"Received: from mx.site.example by store.site.example for <trap@site.example>\n",
        b"Return-Path: <bounce-trap=site.example@b.example>\nDate: Mon, 2 Mar 2026 10:00 +0000\n",
        b"X-Spam-Flag: YES\nX-Spam-Status: Yes\nStatus: RO\nX-Keywords: Junk\nX-UID: 7\n",
    ],
)
def test_where_it_was_delivered_leaves_no_trace(stamp):
    assert tokens(stamp + HAM) == tokens(HAM)


@pytest.mark.parametrize("tag", [b"[SPAM]", b"***SPAM***", b"{Spam?}", b"[Possible junk 7.1]"])
def test_another_filter_s_tag_leaves_no_trace(tag):
    assert tokens(HAM.replace(b"Subject: ", b"Subject: " + tag + b" ")) == tokens(HAM)


def test_a_recipient_that_the_text_repeats_leaves_no_trace():
    def sent_to(name, user, host):
        return tokens(
            f"Delivered-To: {user}@{host}\nSubject: {name.split()[0]}, look\n\nDear {name}, "
            f"user {user} is "
            f"{user}@{host} and http://out.example/?who={user}".encode()
        )

    assert sent_to("Ann Lee", "annlee", "staff.example") == sent_to("Pot", "honeypot", "traps.test")


def test_only_a_whole_word_greets():
    assert "ann" not in tokens(b"Subject: x\n\nWell, hi ann")
    assert {"sushi", "bar"} <= tokens(b"Subject: x\n\nSushi bar")


@pytest.mark.parametrize(
    "raw",
    [
        MIXED + b"jackpot, and the boundary never appears",
        MIXED + b"--x\n\njackpot, and no closing boundary",
        b"Content-Type: text/plain charset=us-ascii\n\njackpot",
        b"Content-Type: text/plain; charset=unknown-8bit\n\njackpot \xe9",
        b"Content-Type: text/plain; charset=hex\n" + BASE64 + b"amFja3BvdCAg!\nx",
        BASE64 + base64.b64encode(b"jackpot  ") + b"\n--list footer",
        b"Content-Type: text/plain; charset=utf-16\n"
        + BASE64
        + base64.b64encode("jackpot".encode("utf-16")),
        b"Message-ID: [a@b]\nnot a header\n\njackpot",
        b"jackpot",
        MIXED + b"--x\nContent-Type: message/rfc822\n\nSubject: a\n\njackpot\n--x--\n",
        MIXED + PDF + b"AAAA\n" * 10**6 + b"--x\n\njackpot\n--x--\n",
        b"\n\njackpot " + b"word " * 10**7,
        b"Content-Type: text/html\n\njackpot" + b"<div>" * 10**6,
        b"Subject: jackpot\n"
        + b"".join(
            b"Content-Type: multipart/mixed; boundary=%dx\n\n--%dx\n" % (n, n) for n in range(3000)
        ),
    ],
    ids=range(14),
)
def test_the_words_of_a_broken_or_huge_message_are_found(raw):
    assert "jackpot" in tokens(raw)


PIECES = [MIXED, PDF, BASE64, b"--x\n", b"\n", b"\r", b"Content-Type: ", b"text/html", b"To: "]
PIECES += [b"message/rfc822", b"; charset=", b"utf-7", b"*=", b"=?", b"?=", b"Subject: ", b"@"]
PIECES += [b"=?unknown-8bit?b?", b"=?x-unknown?q?", b"\xe9", b"idna", b"undefined"]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=6), max_size=30))
def test_any_bytes_give_tokens_that_can_be_stored(pieces):
    for token in tokens(b"".join(pieces)):
        assert token.encode()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("label", ["", "unknown-8bit", '"X-UNKNOWN"', "US-ASCII", "default"])
@pytest.mark.parametrize("form", ["plain", "html", "parts", "broken"])
def test_8_bit_text_without_a_usable_charset_gives_whole_words(encoding, label, form):
    head = f"Content-Type: text/{'html' if form == 'html' else 'plain'}"
    head = f"{head}{'; charset=' * bool(label)}{label}\n".encode()
    text = "café crème cœur".encode(encoding)
    raw = head + b"\n" + text
    if form == "parts":
        attached = b"--x\nContent-Disposition: attachment\n\nunread \xe9\n"
        raw = MIXED + attached + b"--x\n" + head + BASE64 + base64.b64encode(text) + b"\n--x--\n"
    if form == "broken":
        raw = MIXED + b"--x\n" + raw + b"\n--x\n" + BASE64 + b"A!\n--x--\n"
    found = tokens("Subject: déjà\n".encode(encoding) + raw)
    assert found >= {"café", "crème", "cœur", "subject:déjà"}
    assert ("mime:broken" in found) == (form == "broken")
    assert "unread" not in found


def test_a_part_keeps_its_own_charset_beside_one_that_has_none():
    russian = b"--x\nContent-Type: text/plain; charset=koi8-r\n\n" + "привет".encode("koi8-r")
    assert tokens(MIXED + russian + "\n--x\n\ncafé\n--x--\n".encode()) >= {"привет", "café"}


@pytest.mark.parametrize(
    "subject",
    [
        b"=?unknown-8bit?q?un_caf=E9?=",
        b"un =?UNKNOWN-8BIT?B?Y2Fmw6k=?=",
        b"=?x-unknown?q?un_caf=C3?=\n =?x-unknown?q?=A9?=",
    ],
)
def test_a_subject_that_is_encoded_in_an_unknown_charset_gives_whole_words(subject):
    found = tokens(b"Subject: " + subject + b"\n\nhello")
    assert {token for token in found if "subject:" in token} == {"subject:un", "subject:café"}
