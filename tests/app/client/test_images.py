import zipfile

import pytest

from meanmap import ServiceError
from meanmap.app.client.payloads import files_in
from meanmap.app.media_types import MAILBOX, ZIP
from tests.support.mail import HAM
from tests.support.pictures import save

JPEG = b"\xff\xd8\xff\xe0"


def gathered(*paths):
    with files_in(paths) as (payload, found):
        assert payload.media_type == ZIP
        return zipfile.ZipFile(payload.file).namelist(), [path.name for path, _ in found.skipped]


def test_a_folder_is_walked_in_order_and_what_is_skipped_is_told(tmp_path):
    names = ["b/2.JPG", "b/1", "a.heic", "é\udcff.jpg", ".git/c.jpg", "._a.jpg", "Thumbs.db"]
    folder = save(tmp_path / ".in/here", dict.fromkeys(names, JPEG) | {"notes.txt": b"a"})
    (folder / "b/loop").symlink_to(folder)
    assert gathered(folder) == (
        ["a.heic", "b/1", "b/2.JPG", "é\ufffd.jpg"],
        ["._a.jpg", ".git", "Thumbs.db", "notes.txt"],
    )


def test_several_paths_keep_their_order_and_distinct_names(tmp_path):
    save(tmp_path, dict.fromkeys(["a/1.jpg", "b/1.jpg"], JPEG))
    paths = tmp_path / "b", tmp_path / "a/1.jpg", tmp_path / "b/1.jpg"
    assert gathered(*paths) == (["b/1.jpg", "a/1.jpg"], [])


def test_a_link_to_a_lost_image_is_an_error(tmp_path):
    (tmp_path / "a.jpg").symlink_to(tmp_path / "gone")
    with pytest.raises(ServiceError, match=r"a\.jpg leads to no file"):
        gathered(tmp_path)


def test_a_folder_with_any_mail_is_mail(tmp_path):
    with files_in([save(tmp_path, {"a.eml": HAM, "b.jpg": JPEG, "c.jpg": JPEG})]) as (sent, found):
        assert (sent.media_type, found.messages, len(found.skipped)) == (MAILBOX, 1, 2)
