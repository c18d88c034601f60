"""A model's bags, fits and versions."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.console.driver import MARKUP
from tests.support.api import ok
from tests.support.data import mail_rows
from tests.support.versions import version_file

pytestmark = pytest.mark.xdist_group("console")


def test_a_refit_keeps_the_options_and_the_versions_say_what_they_are(console, model):
    shares = {f"bag{n:02}": n / 25 for n in range(1, 24)} | {"bag24": 0.52}
    bags = {}
    for seed, (name, share) in enumerate(shares.items()):
        rows = mail_rows(25, 1 - share if name == "bag03" else share, seed)
        numbered = [{**row, "constructor": 25 * seed + at} for at, row in enumerate(rows)]
        bags[name] = numbered, {"spam": share, "ham": 1 - share}
    model.put_bags(**bags)
    console.visit(f"models/{model.name}/bags")
    console.press("Show more")
    expect(console.page.locator("tr:focus")).to_contain_text("bag21")
    console.follow("Fit now")
    expect(console.field("constructor").locator(":checked")).to_have_text("inferred: number")
    console.fill({"constructor": "ignore", "New rows will resemble": '"bag24"'})
    console.fill({"Method": "mean_map"})
    console.unfold("More options")
    console.fill({"Kernel": "linear", "Regularization": "1"})
    console.audit()
    console.press("Fit")
    expect(console.page.locator(".plot .name", has_text="bag03")).to_be_visible()
    console.unfold("The plot's figures")
    assert console.table("Bags, the worst first")[0][:4] == ["bag03 departs", "25", "spam", "12.0%"]
    console.audit()

    console.follow("Bags")
    console.shows("Nothing has changed since version 1.")
    console.fill({"Find a bag": "03"})
    console.press("Edit bag03")
    console.press("Cancel")
    expect(console.page.get_by_role("button", name="Edit bag03")).to_be_focused()
    console.press("Edit bag03")
    console.fill({"Percent 1": "88"})
    console.press("Save")
    console.shows("Since version 1 was fitted, “bag03” was added or changed.")
    console.follow("Fit again")
    console.press("Fit")
    console.shows("version 2 is active")
    assert model.get("versions/2")["options"] == model.get("versions/1")["options"]
    assert model.get("versions/2")["columns"]["constructor"] == "ignore"

    ok(model.http.post(f"{model.path}/fit", json={"regularization": 1, "kernel": "linear"}))
    console.follow("Versions")
    console.shows("Version 3 is being fitted", "version 3 is active")
    newest, second, _ = console.table("Versions")
    assert newest[0].startswith("Version 3 active")
    assert newest[1].startswith("24 bags, 600 rowsMethod: mean map")
    assert "Ignores “constructor”" in second[1]
    console.audit()
    console.press("Roll back to 2")
    console.shows("version 2 is active")


def test_labels_versions_and_the_model_are_erased_as_announced(console, model):
    rows = mail_rows(20, 0.5)
    model.put_bags(a=(rows, {"spam": 0.5, "spma": 0.25, MARKUP: 0.25}), b=(rows, {"spma": 1}))
    for file in [version_file(rows)] * 4:
        model.add_version(file)
    console.visit(f"models/{model.name}/bags")
    console.shows("Version 4 was imported, and not fitted on these bags.")
    console.follow("Versions")
    console.press("Erase version 3")
    console.asks("Erase version 3?", "The bags stay", answer="Erase")
    console.shows("Erased version 3.")
    console.follow("Settings")
    console.fill({"Label": "spma", "Its new name": "spam", "Newest versions to keep": "2"})
    console.audit()
    console.press("Rename")
    console.asks("In 2 bags", answer="Merge")
    console.shows("“spma” is now “spam”")
    assert model.bags() == {"a": (20, {"spam": 0.75, MARKUP: 0.25}), "b": (20, {"spam": 1})}
    console.press("Erase the others")
    console.asks("erases version 1,", answer="Erase")
    console.shows("Erased 1 version.")
    assert [version["version"] for version in model.get("versions")["items"]] == [2, 4]
    console.press("Erase the model")
    console.asks("2 bags with 40 rows, 0 aggregates and 2 versions", answer="Erase")
    console.shows("Erased the model", "What do you have?")
    console.audit()
    assert model.http.get(model.path).status_code == 404


def test_a_version_of_the_first_release_is_imported_and_shown(console, model):
    console.follow("Import a version")
    console.fill({"Model name": model.name})
    file = Path(__file__).parents[1] / "formats/1/table-1.meanmap"
    console.field("The exported version").set_input_files(file)
    console.audit()
    console.press("Import")
    console.shows("version 1 is active", "are caught, and")
    expect(console.main).not_to_contain_text("conditional")
    console.audit()
    with console.page.expect_download() as download:
        console.press("Export")
    model.add_version(download.value.path().read_bytes())
    console.follow("Predict with it")
    console.press("Predict")
    console.shows("says version 1")
