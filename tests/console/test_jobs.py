"""Each job of the first screen, from its files to a result."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.driver import MARKUP, PHONE
from tests.support import mail, pictures
from tests.support.data import as_csv, counts_by, mail_rows
from tests.support.files import zipped
from tests.support.images import needs_extra, picture, tiny_image_model

pytestmark = pytest.mark.xdist_group("console")

TRAP, INBOX = mail.as_mbox(mail.messages(60, 1, 1)), mail.as_mbox(mail.messages(100, 0.2, 2))
RISKY = mail.SPAM.replace(b"claim", b"=claim,").replace(b"\n\n", b"\nMessage-ID: <1@b>\n\n")
NEW = mail.as_mbox([RISKY, mail.HAM])


def test_two_mailboxes_by_keyboard_on_a_phone(console, model, tmp_path):
    keyboard = console.page.keyboard

    def use(name):
        console.tab_to(name)
        keyboard.press("Enter")

    def choose(label, name, content):
        (tmp_path / name).write_bytes(content)
        console.tab_to(label)
        with console.page.expect_file_chooser() as chooser:
            keyboard.press("Space")
        chooser.value.set_files(tmp_path / name)

    console.page.set_viewport_size(PHONE)
    console.audit()
    use("Two mailboxes")
    console.tab_to("Model name")
    keyboard.type(model.name)
    choose("The spam", "Junk", TRAP)
    choose("The inbox", "inbox.mbox", INBOX)
    console.shows("60 messages.", "100 messages.")
    console.audit()
    use("Upload and fit")
    console.shows("Uploaded 60 messages", "Estimated proportions", "conditional")
    assert model.bags()["inbox"] == (100, {"spam": [0, 1], "ham": [0, 1]})
    assert model.get("versions/1")["options"]["target"] == "inbox"

    use("The plot's figures")
    console.tab_to("Threshold")
    keyboard.press("ArrowRight")
    keyboard.press("ArrowRight")
    expect(console.page.get_by_role("slider")).to_have_attribute("aria-valuetext", "70%")
    expect(console.page.locator(".plot .guide")).to_have_attribute("x1", "70.00%")
    [(_, caught, _)] = [row for row in console.table("Thresholds") if row[0] == "70%"]
    console.shows(f"At a threshold of 70%, {caught} are caught")
    console.audit()

    use("Predict with the threshold of 70%")
    console.shows("The whole message")
    choose("The messages to score", "new.mbox", NEW)
    console.shows("2 messages.")
    use("Score them")
    console.shows("1 ham, 1 spam")
    console.audit()
    spam, ham = console.download("Download all as CSV")
    named = {"Subject": "'=claim, your prize", "From": "a@b.example", "Message-ID": "<1@b>"}
    assert spam.items() > {**named, "label": "spam", "threshold_spam": "0.7"}.items()
    assert (ham["Subject"], ham["label"]) == ("meeting agenda", "ham")

    use("Evaluate")
    console.shows("Known to be spam")
    choose("Known to be spam", "wrong.mbox", NEW)
    console.shows("2 messages.")
    use("Evaluate")
    assert console.table("True labels and answers") == [["ham", "0", "0"], ["spam", "1", "1"]]
    console.audit()


def test_precinct_results_in_one_table(console, model):
    rows = [
        {"ward": f"W{n}", MARKUP: 20 * n, "old": 600 - 20 * n, "2024": 60 + 14 * n}
        for n in range(30)
    ]
    console.follow("Precinct results")
    console.fill({"Model name": model.name})
    console.tick("One, with each bag's groups and its results")
    console.drop("The table", "wards.csv", as_csv(rows))
    preview = console.page.get_by_role("table", name="the first rows")
    expect(preview.locator("th")).to_contain_text(["ward", MARKUP, "old", "2024"])
    console.tick(MARKUP, "old", under="Columns that each count a group")
    console.tick("2024", under="Labels")
    console.fill({"Label for the rest": "no"})
    console.audit()
    console.press("Upload and fit")
    console.shows("'no' takes the 10,110 of 18,000 people", "Only the bounds hold")
    found = {(row[0], row[1]): float(row[3][:-1]) for row in console.table("Labels by group")}
    truth = {(MARKUP, "2024"): 80, (MARKUP, "no"): 20, ("old", "2024"): 10, ("old", "no"): 90}
    assert found == pytest.approx(truth, abs=3)
    assert console.download("Download CSV for each bag")[-1]["bag"].startswith("W")
    console.audit()


def test_reports(console, model):
    rows = mail_rows(400, 0.4)
    console.follow("Reports")
    console.fill({"Model name": model.name})
    console.drop("The rows", "clicks.csv", as_csv(rows))
    report = as_csv(counts_by(rows, 160, "sender")).replace("spam", MARKUP)
    console.drop("The report", "report.2024.csv", report)
    console.tick(MARKUP, under="Labels")
    console.fill({"Noise": "2.5"})
    console.press("Upload")
    console.refuses("Name the other with “Label for the rest”")
    console.audit()
    console.tick("ham", under="Labels")
    console.press("Upload")  # into the model that the first try left
    listed = ["report.2024", "sender", f"{MARKUP}, ham", "2", "2.5", "all bags", "Erase"]
    assert console.table("Aggregates") == [listed]
    console.follow("Fit now")
    console.press("Fit")
    console.shows("Aggregates allow no reliable estimate", "1 aggregate")
    assert console.table("Aggregates") == [["report.2024by sender", "2", "2", "0", "400", "2.5"]]
    console.audit()

    console.follow("Bags")
    console.follow("Add a report")
    console.drop("The report", "report.2024.csv", report)
    console.tick(MARKUP, "ham", under="Labels")
    console.press("Upload")
    console.asks("Replace the aggregate", "its 2 cells", answer="Cancel")
    console.follow("Back to the bags")
    assert console.table("Aggregates") == [listed]
    console.press("Erase aggregate report.2024")
    console.asks("its 2 cells", answer="Erase")
    console.shows("No bag to learn from has proportions", "“report.2024” was erased")


@needs_extra
def test_pictures(console, model, embedding, tmp_path):
    tiny_image_model(embedding)
    flagged = pictures.save(tmp_path / "flagged", pictures.pictures(20, 1, seed=1))
    every = pictures.save(tmp_path / "all", pictures.pictures(40, 0.25, seed=2))
    console.follow("Pictures")
    with console.page.expect_file_chooser() as chooser:
        console.press("Choose a folder of images: Flagged pictures")
    chooser.value.set_files(flagged)
    console.field("All uploads").set_input_files(list(every.iterdir()))
    console.tick("I know a range")
    console.fill({"Model name": model.name, "Label of the flagged ones": "bad"})
    console.fill({"At least, in percent": "10", "At most, in percent": "40"})
    console.shows("20 images.", "40 images.")
    console.audit()
    console.press("Upload and fit")
    console.shows(f"Embedded by {embedding}, revision")
    assert model.bags()["uploads"] == (40, {"bad": [0.1, 0.4], "fine": [0.6, 0.9]})

    console.follow("Predict with it")
    name = f"{MARKUP}.jpg"
    new = {"s.jpg": picture("stripes", 0), name: picture("circle", 0)}
    console.drop("The images to score", "new.zip", zipped(new))
    console.shows("2 images.")
    console.press("Score them")
    captions = console.page.locator(".gallery figcaption")
    expect(captions).to_have_text([re.compile(f"^bad.*{re.escape(name)}"), re.compile("^fine")])
    expect(console.page.locator(".gallery canvas[width='320'][height='240']")).to_have_count(2)
    console.fill({"Show the probability of": "fine"})
    expect(captions).to_contain_text(["s.jpg", name])
    console.audit()
    assert [row["name"] for row in console.download("Download all as CSV")] == list(new)


def test_any_bags_with_an_unknown_share_and_checks(console, model):
    trap = "<b>trap</b><script>alert(2)</script>" + "long" * 30
    console.follow("Any bags")
    console.drop("The bag's rows", "trap.csv", as_csv(mail_rows(150, 1)))
    console.shows("150 rows.")
    console.fill({"Model name": model.name, "Bag name": trap, "Label 1": MARKUP})
    console.fill({"Percent 1": "90", "Label 2": "ham", "Percent 2": "73"})
    console.press("Upload")
    console.refuses("add up to 163%")
    console.audit()
    console.fill({"Percent 2": "10"})
    console.press("Upload")
    console.shows("has 150 rows", "Add a second bag")
    console.press(f"Edit {trap}")
    console.press("Remove label 2")
    console.audit()
    console.press("Save")
    console.shows("Saved", "Add a second bag")
    assert model.bags() == {trap: (150, {MARKUP: 1})}

    console.follow("Add a bag")
    console.drop("The bag's rows", "inbox.csv", as_csv(mail_rows(200, 0.2, seed=1)))
    console.tick("Their names, but the proportions are unknown")
    console.fill({"Label 2": "ham"})
    console.shows("200 rows.")
    console.press("Upload")
    console.press("Edit inbox")
    console.fill({"Up to 1": "60"})
    console.press("Save")
    console.shows(f"{MARKUP} 0.0% to 60.0%, ham 40.0% to 100.0%")

    rows = enumerate(mail_rows(40, 0.5, seed=2))
    labelled = as_csv([{**row, "y": MARKUP if at < 20 else "ham"} for at, row in rows])
    console.follow("Add a bag")
    console.drop("The bag's rows", "mine.csv", labelled)
    console.tick("Each row's label, in a column")
    console.fill({"Column of labels": "y", "Role": "check"})
    console.press("Upload")
    console.shows("mine/ham checks")
    console.audit()
    console.follow("Fit now")
    console.press("Fit")
    console.shows("measured on the checks", "New rows will resemble “inbox”")
    console.audit()

    console.follow("Evaluate")
    console.drop("The rows to measure on", "mine.csv", labelled)
    console.fill({"Column of labels": "y"})
    console.press("Evaluate")
    (_, hits, _), (_, _, rejections) = console.table("True labels and answers")
    right = int(hits) + int(rejections)
    assert right > 35
    console.shows(f"Accuracy of version 1 on 40 rows{right / 40:.1%}")
    console.audit()
