"""Uses the console as a person does, by the words on the screen."""

import csv
import io
import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.programs import required

DESKTOP, PHONE = {"width": 1200, "height": 800}, {"width": 340, "height": 700}
# Playwright's own settings already switch off Chromium's updates and telemetry.
NO_OTHER_HOSTS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
MARKUP = "<img src=x onerror=alert(1)>"  # a name that must stay text

# Returns what a phone's user could not see or read.
OUT_OF_SIGHT = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const box = (one) => one.getBoundingClientRect();
  const controls = all("a, button, input, select, textarea, summary, svg text");
  const cut = controls.filter((one) => box(one).left < 0 || box(one).right > innerWidth);
  const tiny = all("svg text").filter((one) => box(one).height < 12);
  const found = [...cut, ...tiny].filter((one) => one.checkVisibility());
  const isTooWide = document.documentElement.scrollWidth > innerWidth;
  return [...found, ...(isTooWide ? all("h1") : [])].map((one) => one.outerHTML);
}"""
VIOLATIONS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations.flatMap(({ help, nodes }) => nodes.map(({ html }) => `${help}: ${html}`));
}"""
NAME_OF_FOCUSED = """() => {
  const one = document.activeElement;
  return (one.ariaLabel ?? one.labels?.[0]?.textContent ?? one.textContent).trim();
}"""
CELLS = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def chromium(playwright):
    return playwright.chromium.launch(executable_path=required("chromium"), args=[NO_OTHER_HOSTS])


class Console:
    """Its `faults` are what it threw, and any request that it made outside `url`."""

    def __init__(self, browser, url):
        self.page = page = browser.new_page(viewport=DESKTOP)
        self.url, self.faults = url, []
        self.main, self.dialog = page.get_by_role("main"), page.get_by_role("dialog").last
        note = self.faults.append
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        page.on("pageerror", lambda error: note(error))
        page.on("dialog", lambda dialog: (note(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(url) or note(sent.url))
        page.on("console", lambda line: "Content Security" in line.text and note(line.text))
        page.on("filechooser", lambda _: None)  # or a key's press may beat the interception
        page.goto(url)

    def start_over(self):
        """Return to the first screen, which is quicker than to load the console again."""
        self.faults.clear()
        self.page.unroute_all()
        self.page.set_viewport_size(DESKTOP)
        self.page.evaluate("document.querySelectorAll('dialog').forEach((one) => one.close())")
        self.follow("meanmap")
        self.shows("What do you have?")

    def sign_in(self, key):
        self.dialog.get_by_label("Admin key").fill(key)
        self.page.keyboard.press("Enter")

    def visit(self, address):
        self.page.evaluate("(address) => { location.hash = address; }", f"/{address}")

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def fill(self, values):
        """Type into each field or, if it is a list of choices, pick one by its value."""
        for label, value in values.items():
            field = self.field(label).and_(self.page.locator("input, select, textarea"))
            is_select = field.evaluate("(one) => one.tagName") == "SELECT"
            field.select_option(value) if is_select else field.fill(value)

    def tick(self, *labels, under=None):
        place = self.page.get_by_role("group", name=under, exact=True) if under else self.page
        for label in labels:
            place.get_by_label(label, exact=True).check()

    def drop(self, label, name, content):
        data = content.encode() if isinstance(content, str) else content
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        self.field(label).set_input_files(file)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).last.press("Enter")

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.press("Enter")

    def unfold(self, title):
        self.page.locator("summary", has_text=title).last.press("Enter")

    def shows(self, *texts):
        for text in texts:
            expect(self.main).to_contain_text(text)

    def refuses(self, text):
        expect(self.page.get_by_role("alert")).to_contain_text(text)

    def asks(self, *texts, answer):
        for text in texts:
            expect(self.dialog).to_contain_text(text)
        self.press(answer)

    def table(self, label):
        """Return the texts of a table's cells, by row."""
        rows = self.page.get_by_role("table", name=label, exact=True).locator("tbody tr")
        expect(rows.first).to_be_visible()
        return rows.evaluate_all(CELLS)

    def download(self, button):
        with self.page.expect_download() as download:
            self.press(button)
        text = download.value.path().read_bytes().decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text)))

    def audit(self):
        """Check this screen's accessibility and words, and that it fits a phone."""
        expect(self.page.locator("body:not(:has(dialog)) .loading")).to_have_count(0)
        words = self.page.locator("body").inner_text()
        assert not re.findall(r"\b(?:undefined|NaN|null|false)\b|\[object|`\w+`", words)
        assert not self.page.locator("main img, main b, main script, dialog img").count()
        own = self.page.viewport_size
        for size in (DESKTOP if own == PHONE else PHONE, own):
            self.page.set_viewport_size(size)
            self.page.evaluate(NEXT_FRAME)
            assert not self.page.evaluate(OUT_OF_SIGHT)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(Axe().axe_script)
        assert not self.page.evaluate(VIOLATIONS)

    def tab_to(self, name):
        """Press Tab until the focus is on the control of this name, as a keyboard's user must."""
        for _ in range(60):
            self.page.keyboard.press("Tab")
            if self.focused().startswith(name):
                return
        raise AssertionError(f"Tab never reaches {name!r}.")

    def focused(self):
        return self.page.evaluate(NAME_OF_FOCUSED)
