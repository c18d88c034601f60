"""The console, in headless Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.data import as_csv, counts_by, mail_rows
from tests.support.programs import required

pytestmark = pytest.mark.xdist_group("users")

LABEL = "<img src=x onerror=alert(1)>"
BAG = "<b>trap</b><script>alert(2)</script>"
WIDTH = "document.documentElement.scrollWidth"


@pytest.fixture
def page(shared_server):
    url, faults = str(shared_server.http.base_url), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=required("chromium")).new_page()
        page.dialogs = []
        expect.set_options(timeout=60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (page.dialogs.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.goto(url)
        for key, reason in (("clerk", "kept until"), ("boss", "opens only /predict")):
            expect(page.get_by_role("dialog")).to_contain_text(reason)
            page.keyboard.type(key + "\n")
        yield page
        assert not page.locator("main img, main b, main script").count()
    assert not faults + page.dialogs


def drop(page, title, name, text):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": text.encode()}
    page.get_by_label(title, exact=True).set_input_files(file)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def test_from_upload_to_prediction(page):
    main = page.get_by_role("main")
    page.get_by_label("Model name").fill("console")
    drop(page, "The bag's rows", "trap.csv", as_csv(mail_rows(100, 1)))
    expect(main).to_contain_text("100 rows.")
    for label, text in (("Bag name", BAG), ("Label 1", LABEL), ("Percent 1", "90")):
        page.get_by_label(label).fill(text)
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("add up to 0.9")
    page.get_by_label("Percent 1").fill("100")
    press(page, "Upload")
    expect(main).to_contain_text("is the only label")

    drop(page, "The bag's rows", "inbox.csv", as_csv(mail_rows(100, 0.2, seed=1)))
    for label, text in (("Percent 1", "20"), ("Label 2", "ham")):
        page.get_by_label(label).fill(text)
    press(page, "Upload")
    expect(main).to_contain_text(re.compile(f"{re.escape(BAG)}.*ham: 80.0%.*can be fitted"))
    press(page, "Fit")
    expect(main).to_contain_text("Choosing a threshold")
    expect(main).to_contain_text(BAG)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate(WIDTH) <= 360
    for tab, words in (("Bags", "Add rows"), ("Versions", "Version 1"), ("Predict", "One row")):
        page.get_by_role("link", name=tab, exact=True).press("Enter")
        expect(main).to_contain_text(words)
        assert page.evaluate(WIDTH) <= 360
    page.get_by_label("Paste rows").fill("links,sender\n8,unknown")
    press(page, "Predict")
    expect(page.locator(".figure")).to_have_text(LABEL)
    drop(page, "Rows to ask about", "new.csv", as_csv(mail_rows(50, 0.5, seed=2)) + ",\n")
    press(page, "Estimate proportions")
    expect(main).to_contain_text("95% interval")
    page.get_by_label("each row's line").check()
    with page.expect_download() as download:
        press(page, "Download predictions")
    saved = download.value.path().read_text().splitlines()
    assert (len(saved), saved[-1][:3]) == (51, "51,")
    expect(main).to_contain_text("Saved as predictions.csv.Line 52: Skipped as empty.")


def test_results_in_long_form(page):
    page.get_by_label("Model name").fill("long")
    page.get_by_label("Many bags").check()
    drop(page, "Rows, each with its bag", "rows.csv", "ward,age\n1,30\n2,40\n")
    results = "id,office,choice,n\n1,A,x,1\n1,A,y,3\n2,A,x,5\n2,B,z,5\nTotal,A,x,7\n"
    drop(page, "Proportions, a row for each bag", "results.csv", results)
    page.get_by_label("a line for each bag and label").check()
    for label, value in {
        "Or this one of the rows": "ward",
        "with this one of the results": "id",
        "Column of labels": "choice",
        "Column of values": "n",
        "The values are": "count",
        "Keep only the results where": "office",
    }.items():
        page.get_by_label(label).select_option(value)
    page.get_by_label("has the value").fill("A")
    press(page, "Upload")
    expect(page.get_by_role("main")).to_contain_text("x: 25.0%y: 75.0%")
    assert "line 6: Skipped as a total" in page.dialogs.pop()


def test_two_tables_and_a_roll_back(page, shared_server):
    main = page.get_by_role("main")
    page.get_by_label("Model name").fill("tables")
    page.get_by_label("Many bags").check()
    rows = [
        {"ward": ward, **row}
        for ward, share in (("1.1", 0.2), ("1.10", 0.8))
        for row in mail_rows(50, share)
    ]
    drop(page, "Rows, each with its bag", "rows.csv", as_csv(rows))
    drop(
        page,
        "Proportions, a row for each bag",
        "results.csv",
        "Ward;yes;no;total\n1.1;10;40;50\n1.10;40;10;50\n",
    )
    expect(page.get_by_label("Ward", exact=True)).to_be_checked()
    for label in ("yes", "no"):
        page.get_by_label(label, exact=True).check()
    page.get_by_label("The values are").select_option("count")
    press(page, "Upload")
    press(page, "Edit 1.10")
    page.get_by_label("Percent 1").first.fill("")
    page.get_by_label("Percent 2").first.fill("75")
    press(page, "Save")
    expect(main).to_contain_text("no: 25.0%yes: 75.0%")

    for _ in range(2):
        place = shared_server.http.post(
            "/models/tables/fit", json={"regularization": 1, "kernel": "linear"}
        )
    shared_server.http.get(place.headers["location"], params={"wait": 90})
    page.get_by_role("link", name="Versions").click()
    press(page, "Roll back to 1")
    expect(main).to_contain_text("version 1 is active")


def test_an_unknown_share_checks_and_an_evaluation(page, shared_server):
    main, path = page.get_by_role("main"), "/models/unknown/bags"
    body = {"rows": mail_rows(150, 1), "proportions": {LABEL: 1}}
    shared_server.http.put(f"{path}/trap", json=body).raise_for_status()
    page.goto(f"{shared_server.http.base_url}/#/unknown/bags")
    expect(main).to_contain_text("is the only label")
    drop(page, "The bag's rows", "inbox.csv", as_csv(mail_rows(200, 0.2, seed=1)))
    page.get_by_label("Label 2").fill("ham")
    page.get_by_label("are unknown").check()
    expect(main).to_contain_text("200 rows.")
    press(page, "Upload")
    press(page, "Edit inbox")
    page.get_by_label("Up to 1").first.fill("60")
    press(page, "Save")
    expect(main).to_contain_text(f"{LABEL}: 0.0% to 60.0%")

    rows = enumerate(mail_rows(40, 0.5, seed=2))
    labelled = as_csv([{**row, "y": LABEL if at < 20 else "ham"} for at, row in rows])
    drop(page, "The bag's rows", "mine.csv", labelled)
    page.get_by_label("The rows are").select_option("check")
    page.get_by_label("each row's label").fill("y")
    expect(main).to_contain_text("40 rows.")
    press(page, "Upload")
    expect(main).to_contain_text("mine/ham check")
    press(page, "Fit")
    expect(main).to_contain_text(re.compile("measured on the checks.*Estimated proportions.*inbox"))
    expect(main).to_contain_text("conditional")

    page.get_by_role("link", name="Predict", exact=True).click()
    drop(page, "Rows to measure on", "mine.csv", labelled)
    page.get_by_label("Column of true labels").fill("y")
    press(page, "Evaluate")
    expect(main).to_contain_text("Accuracy of version 1 on 40 rows")
    page.get_by_label("Paste rows").fill("links,sender\n,alien")
    press(page, "Predict")
    expect(main).to_contain_text("a guess: the model knows nothing")


def test_a_report_of_the_first_release_is_shown(page, shared_server):
    file = (Path(__file__).parents[1] / "formats/1/table-1.meanmap").read_bytes()
    shared_server.http.post("/models/released/import", content=file).raise_for_status()
    page.goto(f"{shared_server.http.base_url}/#/released/versions/1")
    expect(page.get_by_role("main")).to_contain_text(re.compile(r"\d% are caught, and"))
    expect(page.get_by_role("main")).not_to_contain_text(re.compile("undefined|NaN|conditional"))


def test_from_one_table_of_counts_to_a_cross_tabulation(page):
    main = page.get_by_role("main")
    page.get_by_label("Model name").fill("counts")
    page.get_by_label("Many bags").check()
    page.get_by_label("holds the results too").check()
    rows = [
        {"ward": f"W{n}", LABEL: 20 * n, "old": 600 - 20 * n, "yes": 60 + 14 * n} for n in range(30)
    ]
    drop(page, "Rows, each with its bag", "wards.csv", as_csv(rows))
    for title, names in {
        "name the bag": ["ward"],
        "count one group": [LABEL, "old"],
        "are labels": ["yes"],
    }.items():
        for name in names:
            page.get_by_role("group", name=title).get_by_label(name, exact=True).check()
    page.get_by_label("A label for the rest").fill("no")
    press(page, "Upload")
    expect(page.get_by_role("checkbox", name="group", exact=True)).to_be_checked()
    assert "'no' takes the 10,110 of 18,000 people" in page.dialogs.pop()
    page.get_by_label("Method").select_option("mean_map")
    press(page, "Fit")
    expect(main).to_contain_text("Labels by group")
    figures = page.locator(".crosstab tbody tr td:nth-child(4)").all_inner_texts()
    assert sorted(float(text[:-1]) for text in figures) == pytest.approx([10, 20, 80, 90], abs=3)
    expect(page.locator(".crosstab .track > span")).to_have_count(4 * 3)
    with page.expect_download() as download:
        press(page, "Download CSV for each bag")
    assert "W29" in download.value.path().read_text()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate(WIDTH) <= 360


def test_from_an_aggregate_to_a_report_and_its_erasure(page, shared_server):
    rows, main = mail_rows(400, 0.4), page.get_by_role("main")
    shared_server.http.put("/models/counted/bags/rows", json={"rows": rows})
    page.goto(f"{shared_server.http.base_url}/#/counted/bags")
    page.get_by_label("An aggregate of the rows above").check()
    report = as_csv(counts_by(rows, 160, "sender")).replace("spam", LABEL)
    drop(page, "The aggregate's table", "report.2024.csv", report)
    expect(page.get_by_label("Aggregate name")).to_have_value("report.2024")
    page.get_by_label("Aggregate name").fill(BAG)
    page.get_by_label("Noise").fill("2.5")
    for label in (LABEL, "ham"):
        page.get_by_role("checkbox", name=label, exact=True).check()
    press(page, "Upload")
    expect(main).to_contain_text(f"{BAG}sender{LABEL}, ham22.5all bags")
    press(page, "Fit")
    expect(main).to_contain_text("Aggregates cannot bear an estimate out")
    expect(main).to_contain_text(f"{BAG}sender2204002.5")
    expect(main).not_to_contain_text(re.compile("NaN|null|undefined"))
    page.get_by_role("link", name="Versions", exact=True).press("Enter")
    expect(main).to_contain_text("1 bag, 1 aggregate")

    page.get_by_role("link", name="Bags", exact=True).press("Enter")
    page.evaluate("() => { window.confirm = () => true; }")
    press(page, f"Erase aggregate {BAG}")
    expect(main).to_contain_text("No bag has proportions")
