import gzip
import io

from meanmap.app.cli.sources import rows_in
from meanmap.app.client.mailboxes import gather
from meanmap.app.client.payloads import payload_of
from meanmap.app.inputs.formats.mail import read_mailbox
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


def test_messages_that_are_marked_as_deleted_are_left_out(tmp_path):
    deleted = ["1.host:2,ST", "2;2,T", "3!2,RSTa", "4,S=9,W=9:2,FT"]
    kept = ["5.HOST:2,S", "6:2,St", "7.T"]
    files = {f"cur/{name}": SPAM for name in deleted} | {f"cur/{name}": HAM for name in kept}
    assert gathered(tmp_path, files) == ([HAM] * 3, set(deleted))


def test_the_client_and_the_command_say_what_they_skipped(tmp_path, caplog, capsys):
    files = {f"cur/{number:02}:2,ST": SPAM for number in range(12)}
    gathered(tmp_path, files | {"cur/kept": HAM, "cur/photo": b"\x89PNG"})
    with payload_of(tmp_path), rows_in([tmp_path], None):
        printed = capsys.readouterr().err
    for said in (caplog.text, printed):
        assert "00:2,ST: marked as deleted" in said
        assert "photo: not mail" in said
    assert "and 2 more: marked as deleted" in printed


def test_other_files_in_a_folder_are_not_taken_for_mail(tmp_path):
    others = {"a.txt": b"Hey: buy", "b.txt": b"From me to you\nWith love", "c.eml": b"%PDF-1.7"}
    files = others | {"d.txt": HAM, "e.eml": b"jackpot\n"}
    assert gathered(tmp_path, files) == ([HAM, b"jackpot\n"], set(others))
