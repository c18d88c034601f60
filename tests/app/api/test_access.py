import logging
import re
import socket

import pytest

from tests.support.api import MODEL, assert_problem, ok

OPEN = {"/health/live", "/health/ready", "/health/workers", "/v2/health/live", "/v2/health/ready"}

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
            predicts = path in ("/predict", "/proportions") or path.startswith("/v2")
            assert (statuses[4] != 403) == predicts, path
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
    ok(api.http.get("/models", headers={"X-Forwarded-For": "192.0.2.1"}))
    assert_problem(
        api.http.get("/models", headers={"Origin": "http://a.example"}), 403, "foreign_origin"
    )


@pytest.mark.parametrize(
    "header", ["Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP"]
)
def test_with_no_keys_what_a_proxy_has_marked_is_refused(api, header):
    for method, path in (("GET", "/models"), ("POST", "/predict?model=spam"), ("GET", "/metrics")):
        refused = api.http.request(method, path, headers={header: "127.0.0.1"})
        assert_problem(refused, 403, "forwarded_request")


@pytest.mark.parametrize(
    ("request_end", "status"),
    [
        ("1.0", 200),  # ab, `curl -0`
        ("1.0\r\nConnection: Keep-Alive", 200),  # ab -k
        ("1.1\r\nHost: localhost\r\nConnection: close", 200),  # urllib
        ("1.0\r\nHost: localhost\r\nConnection: close", 403),  # nginx
    ],
)
def test_with_no_keys_plain_local_clients_are_not_taken_for_a_proxy(api, request_end, status):
    with socket.create_connection(("127.0.0.1", api.http.base_url.port)) as connection:
        connection.sendall(f"GET /models HTTP/{request_end}\r\n\r\n".encode())
        assert int(connection.recv(100).split()[1]) == status
