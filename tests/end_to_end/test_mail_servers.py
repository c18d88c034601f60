"""The spamd listener, with the real spamc, Exim and procmail, and the example configurations."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import mail
from tests.support.api import MODEL, Api, ok
from tests.support.mail import HAM, SPAM
from tests.support.processes import eventually, free_port, serving
from tests.support.programs import required

pytestmark = pytest.mark.xdist_group("mail servers")

EXAMPLES = Path(__file__).parents[2] / "examples" / "mail"
FORGED = b"X-Spam-Flag: YES\n"

# Mail is only queued, and no name is looked up.
EXIM = """
primary_hostname = mx.test
spool_directory = {folder}
log_file_path = {folder}/%slog
exim_user = {uid}
exim_group = {gid}
keep_environment =
host_lookup =
tls_advertise_hosts =
queue_only
spamd_address = 127.0.0.1 {port} tmo=30s
acl_smtp_rcpt = accept
acl_smtp_data = scan
begin acl
scan:
.include {folder}/exim-acl.conf
accept
"""


@dataclass
class Listener:
    api: Api
    port: int

    def spamc(self, message, *flags):
        command = [required("spamc"), "-F", os.devnull, "-d", "127.0.0.1", "-p", str(self.port)]
        return subprocess.run([*command, *flags], input=message, capture_output=True, timeout=60)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def ask(self, request, half_close=True):
        with self.connect() as connection, connection.makefile("rb") as reply:
            connection.sendall(request)
            if half_close:
                connection.shutdown(socket.SHUT_WR)
            return reply.read()


@pytest.fixture(scope="module")
def listener(tmp_path_factory):
    url, port = f"sqlite:///{tmp_path_factory.mktemp('spamd')}/a.db", free_port()
    limits = {"spamd_max_bytes": 3_000_000, "spamd_max_connections": 5, "spamd_timeout": 2}
    with serving(url, "--spamd-port", port, "--spamd-model", "spam", **limits) as (api, _):
        listener = Listener(api, port)
        assert listener.ask(b"CHECK SPAMC/1.5\r\n\r\n" + SPAM).startswith(b"SPAMD/1.1 75 ")
        assert listener.spamc(SPAM).stdout == SPAM
        mail.upload(api)
        api.version(api.request_fit(target="inbox"), wait=90)
        yield listener


def test_every_verb_of_spamc(listener):
    assert listener.spamc(b"", "-K").returncode == 0
    assert [listener.spamc(raw, "--check").returncode for raw in (SPAM, HAM)] == [1, 0]
    assert listener.spamc(SPAM, "--tests").stdout == b"MEANMAP_SPAM"
    assert b"MEANMAP_HAM: probability 0.0" in listener.spamc(HAM, "--full").stdout
    reports = [listener.spamc(raw, "--full-spam").stdout for raw in (SPAM, HAM)]
    assert (b"MEANMAP_SPAM" in reports[0], reports[1]) == (True, b"")
    assert listener.spamc(SPAM, "--headers").stdout == listener.spamc(SPAM).stdout


@pytest.mark.parametrize(
    "raw", [SPAM, SPAM.replace(b"\n", b"\r\n"), SPAM + b"cash \xff\n" * 300_000], ids=len
)
def test_a_message_gains_headers_and_nothing_else_changes(listener, raw):
    tagged = listener.spamc(raw, "--max-size=3000000").stdout
    assert tagged.endswith(raw)
    ours = tagged.removesuffix(raw).decode().splitlines()
    assert all(line.startswith("X-Spam-") for line in ours)
    headers = {"Content-Type": "message/rfc822"}
    [answer] = ok(listener.api.http.post("/predict?model=spam", content=raw, headers=headers))[
        "predictions"
    ]
    assert {"X-Spam-Flag: YES", f"X-Spam-Probability: {answer['probabilities']['spam']:.4f}"} < set(
        ours
    )


@pytest.mark.parametrize("empty_line", [b"\n\n", b"\n\r\n", b"\r\n\n", b"\r\n\r\n"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_asking_for_headers_alone_loses_no_paragraph(listener, empty_line, line_end):
    raw = b"Subject: cash" + empty_line + b"first\n\nsecond\n".replace(b"\n", line_end)
    tagged = listener.spamc(FORGED + raw, "--headers").stdout
    assert tagged.startswith(b"X-Spam-Checker-Version")
    assert tagged.endswith(raw)
    assert tagged == listener.spamc(FORGED + raw).stdout


def test_a_message_in_which_spamc_finds_no_empty_line_comes_back_whole(listener):
    raw = b"Subject: cash\n\r\nonly\n"
    assert listener.spamc(raw, "--headers").stdout == raw
    assert listener.spamc(raw).stdout.startswith(b"X-Spam-Checker-Version")


def test_a_length_needs_no_close_and_a_close_needs_no_length(listener):
    with_length = b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(SPAM), SPAM)
    reply = listener.ask(with_length, half_close=False)
    assert reply.startswith(b"SPAMD/1.1 0 EX_OK\r\nSpam: True ; ")
    assert listener.ask(b"CHECK SPAMC/1.5\r\n\r\n" + SPAM) == reply


def test_it_follows_activations(listener):
    listener.api.version(listener.api.request_fit(), wait=90)
    eventually(lambda: b"version 2" in listener.spamc(SPAM).stdout)
    ok(listener.api.http.put(f"{MODEL}/active", json={"version": 1}))
    eventually(lambda: b"version 1" in listener.spamc(SPAM).stdout)


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        (b"TELL SPAMC/1.5\r\n\r\n", 76),
        (b"x" * 100_000, 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nshort", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: 3000001\r\n\r\n", 65),
        (b"CHECK SPAMC/1.5\r\n\r\n" + b"x" * 3_000_001, 65),
    ],
    ids=range(6),
)
def test_a_bad_request_gets_its_code(listener, request_, status):
    assert listener.ask(request_).startswith(b"SPAMD/1.1 %d " % status)


def test_idle_connections_are_limited_and_time_out(listener):
    with ExitStack() as stack:
        connections = [stack.enter_context(listener.connect()) for _ in range(7)]
        statuses = [connection.recv(100).split()[1] for connection in connections]
    assert set(statuses) == {b"75", b"79"}
    eventually(lambda: listener.spamc(SPAM, "--check").returncode == 1)


def test_a_message_with_no_known_word_is_marked(listener):
    foreign = "Subject: 当選\n\n今日購入\n".encode()
    assert listener.spamc(foreign, "--tests").stdout.endswith(b",MEANMAP_UNFAMILIAR")
    assert b",MEANMAP_UNFAMILIAR autolearn" in listener.spamc(foreign).stdout


def test_scored_mail_counts_as_traffic(listener):
    def report():
        return ok(listener.api.http.get(f"{MODEL}/drift"))

    before = report()["last_at"]
    for message in mail.messages(100, 0.5):
        listener.ask(b"CHECK SPAMC/1.5\r\n\r\n" + message)
    eventually(lambda: report()["last_at"] != before)


def test_feedback_is_off_unless_switched_on(listener):
    assert listener.spamc(SPAM, "-L", "spam").returncode != 0
    assert {bag["role"] for bag in listener.api.bags()} == {"train"}


def test_spamc_teaches_corrects_and_takes_back(listener, tmp_path):
    def learn(message, kind):
        said = telling.spamc(message, "-L", kind).stdout.decode()
        held = {bag["name"]: bag["row_count"] for bag in api.bags()}
        return "successfully" in said, held

    port, file = free_port(), listener.api.http.get(f"{MODEL}/versions/1/export").content
    flags = "--no-worker", "--spamd-port", port, "--spamd-model", "spam"
    with serving(f"sqlite:///{tmp_path}/a.db", *flags, spamd_allow_tell="true") as (api, _):
        ok(api.http.post(f"{MODEL}/import", content=file))
        tagged = (telling := Listener(api, port)).spamc(SPAM).stdout
        assert tagged != SPAM
        assert learn(SPAM, "spam") == (True, {"feedback/spam": 1})
        assert learn(tagged, "spam") == (False, {"feedback/spam": 1})
        assert learn(tagged, "ham") == (True, {"feedback/ham": 1})
        assert learn(HAM, "forget") == (False, {"feedback/ham": 1})
        for headers in (b"Set: local", b"Message-class: spam\r\nSet: remote"):
            reply = telling.ask(b"TELL SPAMC/1.5\r\n%s\r\n\r\n%s" % (headers, HAM))
            assert reply.startswith(b"SPAMD/1.1 76 ")
        assert learn(SPAM, "forget") == (True, {})


def through_exim(message, port):
    """The head of the message as Exim queued it."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(EXAMPLES / "exim-acl.conf", folder)
        shutil.chown(folder, user := "nobody" if os.geteuid() == 0 else getpass.getuser())
        owner = {"uid": user, "gid": Path(folder).stat().st_gid}
        config = Path(folder, "exim.conf")
        config.write_text(EXIM.format(folder=folder, port=port, **owner))
        exim = [required("exim4", "exim4-daemon-heavy"), "-C", config]
        dialogue = (
            b"HELO a.test\nMAIL FROM:<a@a.test>\nRCPT TO:<b@mx.test>\nDATA\n%s.\nQUIT\n" % message
        )
        done = subprocess.run(
            [*exim, "-bs"], input=dialogue.replace(b"\n", b"\r\n"), capture_output=True, timeout=60
        )
        assert b"250 OK id=" in done.stdout, done
        [head] = Path(folder).glob("input/*-H")
        return [line[5:] for line in head.read_text().splitlines() if line[3:5] == "  "]


def test_exim_tags_mail_and_lets_it_pass_when_the_listener_is_down(listener):
    assert "X-Spam-Flag: YES" in through_exim(SPAM, listener.port)
    [status] = [line for line in through_exim(FORGED + HAM, listener.port) if "X-Spam" in line]
    assert status.startswith("X-Spam-Status: No, score=")
    assert not [line for line in through_exim(FORGED + SPAM, free_port()) if "X-Spam" in line]


def test_procmail_files_spam_and_delivers_when_the_listener_is_down(listener, tmp_path):
    def folder_of(message, port):
        home = Path(tempfile.mkdtemp(dir=tmp_path))
        (home / "rc").write_text((EXAMPLES / "procmailrc").read_text().replace("7833", str(port)))
        command = [required("procmail"), "-m", "DEFAULT=Inbox/", f"MAILDIR={home}", home / "rc"]
        subprocess.run(command, input=message, cwd=home, check=True, timeout=60)
        [delivered] = home.glob("*/new/*")
        return delivered.parent.parent.name

    assert folder_of(SPAM, listener.port) == "Junk"
    assert folder_of(FORGED + HAM, listener.port) == "Inbox"
    assert folder_of(SPAM, free_port()) == "Inbox"


def test_the_example_backend_delivers_when_the_service_is_down(listener):
    def folder_of(message, url):
        command, env = [sys.executable, EXAMPLES / "backend.py"], {"MEANMAP_URL": str(url)}
        return subprocess.check_output(command, input=message, env=env).strip()

    assert folder_of(SPAM, listener.api.http.base_url) == b"Junk"
    assert folder_of(SPAM, f"http://127.0.0.1:{free_port()}") == b"Inbox"
