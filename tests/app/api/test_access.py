import logging
import re

import pytest

from tests.support.api import MODEL, assert_problem, ok

OPEN = {"/health/live", "/health/ready", "/health/workers"}

pytestmark = pytest.mark.engines("sqlite")


def bearer(key):
    return {"Authorization": f"Bearer {key}".encode()}


@pytest.mark.settings(admin_keys="boss-1, boss-2", predict_keys="clerk")
def test_each_key_opens_its_routes_and_is_never_logged(api, caplog):
    caplog.set_level(logging.INFO)
    for template, operations in ok(api.http.get("/openapi.json"))["paths"].items():
        path = re.sub(r"{\w+}", "1", template)
        for method in operations if template not in OPEN else ():
            statuses = [
                api.http.request(method, path, headers=headers).status_code
                for headers in (
                    {},
                    {"Authorization": "Bearer"},
                    bearer("boss"),
                    bearer("bóss"),
                    bearer("clerk"),
                    bearer("boss-2"),
                )
            ]
            assert statuses[:4] == [401] * 4, path
            assert (statuses[4] != 403) == (path in ("/predict", "/proportions")), path
            assert statuses[5] not in (401, 403), path
    assert api.http.get(MODEL).headers["www-authenticate"] == "Bearer"
    assert api.http.get("/console/../models").status_code == 401
    assert api.http.get("/console/%2e%2e/models").status_code == 404
    ok(api.http.get("/health/ready"))
    ok(api.http.get("/models", headers={**bearer("boss-1"), "Host": "meanmap.example"}))
    assert caplog.records
    assert not re.search("boss|clerk", str([vars(record) for record in caplog.records]))


def test_with_no_keys_a_foreign_page_can_neither_read_nor_write(api):
    own = str(api.http.base_url)
    for headers in ({"Origin": own}, {"Host": "localhost:1"}, {"Host": "[::1]:1"}):
        ok(api.http.get("/models", headers=headers))
    for headers, code in [
        ({"Host": "rebound.example"}, "foreign_host"),
        ({"Host": "127.0.0.1.example", "Origin": "http://127.0.0.1.example"}, "foreign_host"),
        ({"Origin": "https://other.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Sec-Fetch-Site": "cross-site"}, "foreign_origin"),
    ]:
        assert_problem(api.http.get("/models", headers=headers), 403, code)
        assert_problem(api.http.post(f"{MODEL}/fit", headers=headers), 403, code)


@pytest.mark.settings(no_auth=True)
def test_no_auth_allows_any_host_but_still_no_foreign_page(api):
    ok(api.http.get("/models", headers={"Host": "api:8000", "Origin": "http://api:8000"}))
    assert_problem(
        api.http.get("/models", headers={"Origin": "http://a.example"}), 403, "foreign_origin"
    )
