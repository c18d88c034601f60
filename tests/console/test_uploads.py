"""Uploads lose nothing unasked, and read each file as it is meant."""

import os

import pytest
from playwright.sync_api import expect

from tests.support import mail
from tests.support.data import as_csv, mail_rows

pytestmark = pytest.mark.xdist_group("console")

MIXED = {"spam": 0.2, "ham": 0.8}


def test_a_bag_is_appended_to_or_replaced_only_as_asked(console, model):
    model.put_bags(inbox=(mail_rows(30, 0.2), MIXED))
    console.visit(f"models/{model.name}/bags")
    console.follow("Add rows to inbox")
    console.drop("The bag's rows", "more.csv", as_csv(mail_rows(5, 0.2)))
    console.shows("5 rows.")
    console.page.route("**/bags/inbox?*", lambda route: (route.fetch(), route.abort()), times=1)
    console.press("Upload")
    console.refuses("does not answer")  # though the rows have arrived
    console.press("Upload")
    console.shows("Added the rows. “inbox” has 35 rows.")

    console.follow("Add a bag")
    for name in ("clinic.2024", "clinic.2025", "inbox"):
        console.drop("The bag's rows", f"{name}.csv", as_csv(mail_rows(4, 0.2)))
        expect(console.field("Bag name")).to_have_value(name)
    console.tick("Replace it", "Nothing")
    console.page.route("**/bags?*", lambda route: route.abort(), times=1)
    console.press("Upload")
    console.refuses("does not answer")
    console.press("Upload")
    expect(console.dialog).to_be_visible()
    console.audit()
    console.asks("its 35 rows", "spam 20.0%, ham 80.0%, are erased", answer="Cancel")
    expect(console.page.get_by_role("button", name="Upload")).to_be_focused()
    assert model.bags() == {"inbox": (35, MIXED)}
    console.press("Upload")
    console.asks("its 35 rows", answer="Replace")
    console.shows("Uploaded.")
    assert model.bags() == {"inbox": (4, None)}


def test_tables_replace_bags_only_as_asked(console, model):
    before = {name: ([{"age": 1}] * 50, MIXED) for name in ("1.1", "1.10", "2")}
    model.put_bags(**before)

    def fill_in():
        console.drop("The rows", "rows.csv", "ward,age\n1.1,30\n1.10,40\n1.10,50\n")
        console.drop("The results", "results.csv", "Ward;yes;no;all\n1.1;1;4;5\n1.10;4;1;5\n")
        console.tick("yes", "no", under="Labels")
        console.fill({"Kind of figures": "count"})

    console.visit("new/tables")
    console.fill({"Model name": model.name})
    fill_in()
    console.press("Upload")
    console.refuses("already, and it was left as it is")
    console.visit(f"models/{model.name}/bags/many")
    console.shows("Add many bags")
    fill_in()
    console.tick("Erase the model's bags that these tables lack")
    console.press("Upload")
    console.asks("2 bags with 100 rows by 3 rows", "erases 1 bag with 50 rows", answer="Cancel")
    assert model.bags() == dict.fromkeys(before, (50, MIXED))
    console.press("Upload")
    console.asks("Replace", answer="Replace")
    console.shows("Uploaded 2 bags with 3 rows.")
    assert model.bags() == {
        "1.1": (1, {"yes": 0.2, "no": 0.8}),
        "1.10": (2, {"yes": 0.8, "no": 0.2}),
    }


def test_long_results_with_their_own_key_and_decimal_mark(console, model):
    rows = "ward,dose\n" + "".join(
        f"{ward},{dose}\n" for ward, dose in [(1, 2.709), (2, 2.711)] * 9
    )
    results = "id;office;choice;n\n1;A;x;1.000\n1;A;y;3.000\n2;A;x;5.000\n2;B;z;5\n3;A;y;2.000\n"
    console.follow("Precinct results")
    console.fill({"Model name": model.name})
    console.drop("The rows", "rows.csv", rows)
    console.drop("The results", "results.csv", results)
    console.refuses("Set “Decimal mark” to point or comma")
    console.field("Decimal mark").last.select_option("comma")
    console.tick("ward", under="Columns that name the bag")
    console.tick("A line for each label")
    console.press("Add a filter")
    console.fill({"“ward” in the results": "id", "Column of labels": "choice"})
    console.fill({"Column of figures": "n", "Keep lines where 1": "office", "has the value 1": "A"})
    console.press("Upload and fit")
    console.refuses("or tick “Skip bags that lack rows or results”")
    console.audit()
    console.tick("Skip bags that lack rows or results")
    console.press("Upload and fit")
    console.shows("Skipped 1 bag: “3”.", "Labels by dose")
    assert model.get("bags/1")["counts"] == {"x": 1000, "y": 3000}
    assert {row[0] for row in console.table("Labels by dose")} == {"2.709", "2.711"}


def test_a_file_that_was_mended_or_has_a_strange_name(console, model, tmp_path):
    (file := tmp_path / "rows.dat").write_text("a,b\n1,2\n3\n")
    console.follow("Any bags")
    console.field("The bag's rows").set_input_files(file)
    console.refuses("“rows.dat” does not say what the file holds. Set “Format”.")
    console.fill({"Format": "text/csv"})
    console.refuses("(line 3) has 1 cells")
    file.write_text("a,b\n1,2\n3,4\n")
    os.utime(file, (1e9, 1e9))
    console.fill({"Model name": model.name, "Label 1": "x"})
    console.press("Upload")
    console.shows("“rows.dat” has changed or moved since you chose it")
    console.field("The bag's rows").set_input_files(file)
    console.shows("does not say what the file holds")
    console.fill({"Format": "text/csv"})
    console.shows("2 rows.")
    console.press("Upload")
    console.shows("Uploaded.")
    assert model.bags() == {"rows": (2, {"x": 1})}


def test_several_files_of_mail_are_one_bag(console, tmp_path):
    envelope = b"\nFrom a@b.example Mon Mar  2 10:00:00 2026\nSubject: only quoted\n\n"
    files = {"a.eml": mail.SPAM + b"\x85\xff\n" + envelope, "b": mail.HAM}
    files["c.mbox"] = mail.as_mbox([mail.SPAM, mail.HAM])
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    console.follow("Two mailboxes")
    console.drop("The spam", "rows.csv", "a\n1\n")
    console.refuses("“rows.csv” is not what is needed here")
    console.field("The spam").set_input_files([tmp_path / name for name in files])
    subjects = [["claim your prize"], ["meeting agenda"]] * 2
    assert console.table("The spam: the first rows") == subjects
