import pytest

from meanmap.app import media_types
from tests.support.api import ok


@pytest.fixture
def post(shared_api):
    def post(content, media_type=media_types.CSV, **query):
        headers = {"Content-Type": media_type}
        return shared_api.http.post("/preview", content=content, headers=headers, params=query)

    return post


@pytest.fixture
def preview(post):
    return lambda *arguments, **query: ok(post(*arguments, **query))
