import gzip
import io
import zipfile

import pytest

from meanmap import ServiceError
from meanmap.app.client.payloads import as_fields, payload_of
from meanmap.app.media_types import CSV, MAILBOX, MESSAGE, WEBP, XLSX, ZIP
from tests.support.files import workbook, xlsx, zipped
from tests.support.mail import HAM, as_mbox

MESSAGES = [
    b"Subject: hi\n\nbody",
    b"subject:hi",
    b"\xef\xbb\xbf\r\nTo: a@b\r\n\r\n\x00\xff",
    b"Odd-Header: a\n b\nX-Mailer: c\n\nbody",
    b"Received: a\nnot a header\nFrom: b\nbody",
    b"DKIM-Signature: " + b"a\n " * 9000 + b"\n" + HAM,
    gzip.compress(HAM),
]
TEXTS = [
    b"Hey: buy",
    b"Hey: buy\nNote: now\n\nplease",
    b"From me to you\nPS: hello\n",
    b"From 10:00,To 12:00\n1,2\n",
    b"a,b\n1,2\n",
    b"Date: 2024-11-05\n\nward\tvotes\nAsh\t3\n",
    b"Subject: turnout\nward,votes\nAsh,3\n",
    b'id,message\n1,"Date: today\nFrom: a@b\nTo: c@d\n\nhello"\n',
    "a\tb\n1\t2\n".encode("utf-16"),
]
BINARIES = {
    "image/png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "image/jpeg": b"\xff\xd8\xff\xe0\0\x10JFIF",
    "application/pdf": b"%PDF-1.7\n1 0 obj\n",
}


def media_type(rows):
    with payload_of(rows) as payload:
        return payload.media_type


@pytest.fixture(params=["bytes", "stream", "path"])
def given_as(request, tmp_path):
    def as_path(data):
        (path := tmp_path / "a.txt").write_bytes(data)
        return path

    return {"bytes": bytes, "stream": io.BytesIO, "path": as_path}[request.param]


@pytest.mark.parametrize("raw", MESSAGES, ids=range(len(MESSAGES)))
def test_short_and_broken_messages_are_mail(given_as, raw):
    assert media_type(given_as(raw)) == MESSAGE


@pytest.mark.parametrize("raw", [as_mbox([b"jackpot"]), b"From -\n" + HAM], ids=["dated", "bare"])
def test_an_envelope_line_begins_a_mailbox_but_bytes_are_one_message(given_as, raw):
    assert media_type(given_as(raw)) == (MESSAGE if given_as is bytes else MAILBOX)


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_other_text_is_sent_as_a_table(given_as, text):
    assert media_type(given_as(text)) == CSV


def test_a_document_is_refused_by_what_it_is(given_as):
    with pytest.raises(ServiceError, match="holds application/pdf"):
        media_type(given_as(BINARIES["application/pdf"]))


def test_images_archives_and_workbooks_are_told_by_their_start(given_as):
    files = {kind: data for kind, data in BINARIES.items() if kind.startswith("image")}
    files |= {WEBP: b"RIFF\n\0\0\0WEBP", ZIP: zipped({"a.jpg": b""})}
    for kind, data in [*files.items(), (XLSX, workbook(a=[["x"]])), (XLSX, xlsx([["x"]]))]:
        assert media_type(given_as(data)) == kind


def test_a_list_of_images_goes_in_base64_and_paths_never_as_texts(tmp_path):
    assert as_fields([b"\xff\xd8\xff"]) == {"images": ["/9j/"]}
    with pytest.raises(ServiceError, match="each file's bytes"):
        as_fields([tmp_path / "a.jpg"])


@pytest.mark.parametrize("data", [*BINARIES.values(), b"PK\x03\x04", b"a,b\n1,2\n"], ids=range(5))
def test_bytes_in_a_list_must_be_mail(data):
    with pytest.raises(ServiceError, match="Row 2 is not mail"):
        as_fields([HAM, data])


@pytest.mark.parametrize("name", ["a.xls", "a.ODS", "a.xlsb", "a.xls.gz"])
def test_a_workbook_in_another_format_is_told_by_its_name(tmp_path, name):
    (path := tmp_path / name).write_bytes(b"PK\x03\x04")
    with path.open("rb") as file:
        for rows in (path, file):
            with pytest.raises(ServiceError, match=r"Save the workbook as \.xlsx"):
                media_type(rows)


def test_a_workbook_in_another_format_is_told_by_its_start(given_as):
    with zipfile.ZipFile(ods := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    for data in (ods.getvalue(), b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
        with pytest.raises(ServiceError, match=r"Save the workbook as \.xlsx"):
            media_type(given_as(data))


def test_a_workbook_with_macros_is_an_xlsx(tmp_path):
    (path := tmp_path / "a.xlsm").write_bytes(workbook(a=[["x"], [1]]))
    assert media_type(path) == XLSX
