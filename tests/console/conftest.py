"""One server and one browser for the console's tests, each of which has models of its own."""

import httpx
import pytest
from playwright.sync_api import sync_playwright

from tests.console.driver import Console, chromium
from tests.support.api import ok
from tests.support.processes import serving

PREFIX = "/ml/meanmap"


@pytest.fixture(scope="session")
def embedding(tmp_path_factory):
    """The folder of the one pretrained model that is allowed. The test of images fills it."""
    return tmp_path_factory.mktemp("embedding")


@pytest.fixture(scope="session")
def url(embedding, tmp_path_factory):
    database = f"sqlite:///{tmp_path_factory.mktemp('console')}/a.db"
    with serving(database, root_path=PREFIX, embeddings=embedding) as (api, _):
        yield f"{api.http.base_url}{PREFIX}"


@pytest.fixture(scope="package")
def browser():
    """Playwright runs an event loop, which must end before other tests start their own."""
    with sync_playwright() as playwright, chromium(playwright) as browser:
        yield browser


@pytest.fixture(scope="package")
def shared_console(browser, url):
    return Console(browser, url)


@pytest.fixture
def console(shared_console):
    shared_console.start_over()
    yield shared_console
    assert not shared_console.faults


class Model:
    """Sets a model up and looks at it, behind the console's back."""

    def __init__(self, http, name):
        self.http, self.name, self.path = http, name, f"/models/{name}"

    def put_bags(self, **bags):
        """Each bag is its rows and its proportions."""
        body = [{"name": name, "rows": rows, "proportions": p} for name, (rows, p) in bags.items()]
        ok(self.http.post(f"{self.path}/bags", json={"bags": body}))

    def add_version(self, file):
        ok(self.http.post(f"{self.path}/import", content=file))

    def get(self, part, **query):
        return ok(self.http.get(f"{self.path}/{part}", params=query))

    def bags(self):
        found = self.get("bags")["items"]
        return {bag["name"]: (bag["row_count"], bag["proportions"]) for bag in found}


@pytest.fixture
def model(url, request):
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        yield Model(http, request.node.name.removeprefix("test_")[:60])
