"""The first job again, in the other browser."""

import pytest

from tests.console.firefox import firefox
from tests.support import mail
from tests.support.processes import eventually

pytestmark = pytest.mark.xdist_group("console")


def test_two_mailboxes_in_firefox(url, model, tmp_path):
    (trap := tmp_path / "Junk").write_bytes(mail.as_mbox(mail.messages(60, 1, seed=1)))
    (inbox := tmp_path / "inbox.mbox").write_bytes(mail.as_mbox(mail.messages(90, 0.2, seed=2)))
    with firefox(tmp_path) as browser:
        browser.visit(url)
        browser.click("Two mailboxes")
        browser.type("Model name", model.name)
        browser.choose("The spam", trap)
        browser.choose("The inbox", inbox)
        browser.shows("60 messages.", "90 messages.")

        inbox.write_bytes(mail.as_mbox(mail.messages(100, 0.2, seed=2)))
        browser.click("Upload and fit")
        browser.shows("“inbox.mbox” has changed")
        browser.choose("The inbox", inbox)
        browser.shows("100 messages.")
        browser.click("Upload and fit")
        browser.shows("100 messages as the bag “inbox”", "Choosing a threshold")

        browser.click("Predict with it")
        browser.type("The whole message", "Subject: cash prize")
        browser.click("Predict")
        browser.shows("spam says version 1")
        browser.choose("The messages to score", inbox)
        browser.shows("100 messages.")
        browser.click("Score them")
        browser.shows("scored 100 messages")
        browser.click("Download all as CSV")
        saved = tmp_path / f"inbox-{model.name}-1.csv"
        eventually(lambda: saved.exists() and saved.read_text().count("a@b.example") == 100)

        browser.click("Bags")
        browser.click("Erase inbox")
        browser.shows("This erases its 100 rows")
        browser.click("Erase")
        browser.shows("“inbox” was erased")
        assert not browser.errors
