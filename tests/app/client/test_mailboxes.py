import gzip
import io

from meanmap.app.client.mailboxes import gather
from meanmap.app.inputs.mail import read_mailbox
from tests.support.files import READING
from tests.support.mail import HAM, SPAM, as_mbox

TRICKY = b"Subject: a\n\nFrom a@b Mon Mar  2 10:00:00 2026\n>From x\n"


def gathered(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    found = gather([root], mailbox := io.BytesIO())
    [table] = read_mailbox(io.BytesIO(mailbox.getvalue()), READING)
    return table.columns["message"], {path.name for path, _ in found.skipped}


def test_a_maildir(tmp_path):
    files = {"cur/1:2,S": SPAM, "cur/2": gzip.compress(HAM), "new/3": TRICKY, "tmp/4": SPAM}
    files |= {"dovecot.index": b"\0\1", "dovecot-uidlist": b"3 V1", ".Junk/cur/5": SPAM}
    assert gathered(tmp_path, files) == (
        [SPAM, HAM, TRICKY],
        {"tmp", "dovecot.index", "dovecot-uidlist", ".Junk"},
    )


def test_a_subfolder_that_is_named_is_not_skipped_and_no_file_counts_twice(tmp_path):
    gathered(tmp_path, {"cur/1": HAM, ".Junk/cur/2": SPAM, ".Junk/maildirfolder": b""})
    (loop := tmp_path / "cur/loop").symlink_to("loop")
    found = gather([tmp_path, tmp_path / ".Junk", tmp_path / "cur/../.Junk"], io.BytesIO())
    assert (found.messages, list(dict(found.skipped))) == (2, [loop])


def test_a_folder_of_messages_and_mailboxes(tmp_path):
    files = {"a.eml": SPAM, "b/c.eml.gz": gzip.compress(HAM), "d": as_mbox([HAM, SPAM])[:-1]}
    files |= {"e.gz": gzip.compress(SPAM * 999)[:-9], "f.png": b"\x89PNG", "g.eml": b""}
    assert gathered(tmp_path, files) == ([SPAM, HAM, HAM, SPAM], {"e.gz", "f.png", "g.eml"})
