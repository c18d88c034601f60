"""Images in the console."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import pictures
from tests.support.files import zipped
from tests.support.images import needs_extra, picture, tiny_image_model
from tests.support.pictures import save
from tests.support.processes import serving
from tests.support.programs import required

NAME = "<img src=x onerror=alert(1)>.jpg"


@pytest.fixture
def sources(tmp_path):
    return [tiny_image_model(tmp_path / "images")]


@pytest.fixture
def api(sources, tmp_path):
    with serving(f"sqlite:///{tmp_path}/a.db", embeddings=sources[0]) as (api, _):
        yield api


@needs_extra
def test_the_console_takes_folders_and_shows_thumbnails_with_scores(api, sources, tmp_path):
    flagged = save(tmp_path / "flagged", pictures.pictures(20, 1, seed=1))
    every = save(tmp_path / "all", pictures.pictures(40, 0.25, seed=2))
    new = {"s.jpg": picture("stripes", 0), NAME: picture("circle", 0)}
    (tmp_path / "new.zip").write_bytes(zipped(new))
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=required("chromium")).new_page()
        expect.set_options(timeout=90_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.goto(str(api.http.base_url))
        main = page.get_by_role("main")

        def press(name):
            page.get_by_role("button", name=name, exact=True).press("Enter")

        page.get_by_label("Model name").fill("console")
        with page.expect_file_chooser() as chooser:
            press("Choose a folder of images")
        chooser.value.set_files(flagged)
        expect(main).to_contain_text("20 images.")
        for label, text in (("Label 1", "bad"), ("Percent 1", "100")):
            page.get_by_label(label).fill(text)
        press("Upload")
        expect(main).to_contain_text("is the only label")
        page.get_by_label("The bag's rows").set_input_files(list(every.iterdir()))
        expect(main).to_contain_text("40 images.")
        for label, text in (("Percent 1", "25"), ("Label 2", "fine")):
            page.get_by_label(label).fill(text)
        press("Upload")
        expect(main).to_contain_text("can be fitted")
        page.get_by_label("Embedding of images").select_option(sources[0])
        page.get_by_label("Method").select_option("mean_map")
        press("Fit")
        expect(main).to_contain_text(f"Embedding: {sources[0]}, revision")

        page.get_by_role("link", name="Predict", exact=True).press("Enter")
        page.get_by_label("Images to score").set_input_files(tmp_path / "new.zip")
        expect(main).to_contain_text("2 images.")
        press("Predict")
        expect(page.locator(".gallery figcaption")).to_contain_text([f"% bad{NAME}", "% bads.jpg"])
        thumbnails = page.locator(".gallery canvas[width='320'][height='240']")
        expect(thumbnails).to_have_count(2)
        page.get_by_label("Sort by").select_option("fine")
        expect(page.locator(".gallery figcaption")).to_contain_text(["s.jpg", NAME])
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not page.locator("main img").count()
    assert not faults
