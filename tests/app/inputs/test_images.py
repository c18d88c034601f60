import zipfile

import pytest

from meanmap.app.errors import TooLarge
from meanmap.app.media_types import IMAGES, ZIP
from meanmap.app.settings import Limits
from meanmap.core.errors import InputError
from tests.support.api import assert_problem
from tests.support.files import read, said, workbook, zipped
from tests.support.images import needs_extra, picture


def with_flags(archive, change):
    """Return an archive of one file with the flags changed in both of its headers."""
    data = bytearray(archive)
    for at in (6, archive.rindex(b"PK\x01\x02") + 8):
        data[at : at + 2] = change(int.from_bytes(data[at : at + 2], "little")).to_bytes(
            2, "little"
        )
    return bytes(data)


@needs_extra
@pytest.mark.parametrize("media_type", IMAGES)
def test_an_image_stays_the_bytes_that_it_was(media_type):
    data = picture("circle", 0, media_type.removeprefix("image/"))
    assert read(data, media_type) == {"image": [data]}


@needs_extra
def test_an_archive_gives_its_images_in_order_and_tells_what_it_skipped(preview):
    data = picture("circle", 0)
    names = ["b.JPG", "__MACOSX/._b.JPG", "./a/no-ending", "a\\.hidden.jpg", "a/Thumbs.db", "a.png"]
    archive = zipped({"a/": b"", **dict.fromkeys(names, data), "labels.csv": b"a,b"})
    reply = preview(archive, "application/x-zip-compressed")
    assert (reply["row_kind"], reply["columns"]) == ("image", {"image": "image"})
    assert reply["rows"] == [["b.JPG"], ["./a/no-ending"], ["a.png"]]
    assert "not images: 'labels.csv'." in said(reply)
    assert "system files: '__MACOSX/._b.JPG', " in said(reply)


@needs_extra
def test_a_name_is_read_as_macos_writes_it():
    archive = with_flags(zipped({"Åre.jpg": picture("circle", 0)}), lambda flags: flags & ~0x800)
    assert read(archive, ZIP, keeps_file_names=True)["name"] == ["Åre.jpg"]


@needs_extra
@pytest.mark.parametrize(
    ("name", "length", "words"),
    [("b.jpg", -200, "damaged"), ("b.jpg", 0, "not a JPEG"), ("b.HEIC", 2, "not a JPEG")],
)
def test_an_image_that_cannot_be_read_is_named(post, name, length, words):
    data = picture("circle", 0)
    refused = post(zipped({"a.jpg": data, name: data[:length]}), ZIP)
    assert_problem(refused, 422, "invalid_image", f"File '{name}'", words)


@needs_extra
def test_pixels_are_counted_before_decoding():
    start = picture("circle", 0, "PNG")[:100]
    with pytest.raises(InputError, match=r"'a\.png' has more than 3,000 pixels"):
        read(zipped({"a.png": start}), ZIP, limits=Limits(max_image_pixels=3000))


def test_sizes_are_checked_before_unpacking():
    archive = zipped({"a.jpg": bytes(600), "b.jpg": bytes(700)})  # which would be no images
    with pytest.raises(TooLarge, match="1,000 bytes, unpacked"):
        read(archive, ZIP, max_bytes=1000)
    with pytest.raises(TooLarge, match=r"File 'b\.jpg' is over the limit of 650 bytes"):
        read(archive, ZIP, limits=Limits(max_row_bytes=650))
    with pytest.raises(TooLarge, match="more rows than the limit of 1"):
        read(archive, ZIP, max_rows=1)


ONE = {"a.jpg": b"jackpot"}
FAULTS = {
    "not a whole zip": zipped(ONE)[:-30],
    "'a.jpg' has a password": with_flags(zipped(ONE), lambda flags: flags | 1),
    "'a.jpg' is damaged": zipped(ONE, zipfile.ZIP_STORED).replace(b"jackpot", b"jackpit"),
    "'a.jpg' is packed by a rare method": zipped(ONE, zipfile.ZIP_BZIP2),
    "a document": zipped({"mimetype": b"", "Thumbnails/thumbnail.png": b""}),
    "no images, only 'a.csv'": zipped({"a.csv": b"a\n1"}),
}


@pytest.mark.parametrize("words", FAULTS)
def test_an_archive_that_cannot_be_used_says_why(post, words):
    code = "no_rows" if "no images" in words else "invalid_archive"
    assert_problem(post(FAULTS[words], ZIP), 422, code, words)


def test_a_workbook_that_is_sent_as_a_zip_is_a_workbook():
    assert read(workbook(a=[["x"], ["y"]]), ZIP) == {"x": ["y"]}


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ({"images": ["QQ==", "data:image/png"]}, "invalid_image", "Image 2 is not base64"),
        ({"images": "QQ=="}, "invalid_image", "must be a list"),
        ({"images": []}, "no_rows", "no rows"),
        ({"images": ["QQ=="], "rows": ["a"]}, "invalid_request", "either"),
    ],
)
def test_json_must_have_a_list_in_base64(shared_api, body, code, words):
    assert_problem(shared_api.http.post("/preview", json=body), 422, code, words)
