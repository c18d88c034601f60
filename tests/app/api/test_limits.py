import pytest

from meanmap.app.services.model_cache import ModelCache
from tests.support.api import MODEL, assert_problem, ok
from tests.support.data import mail_rows


@pytest.mark.settings(
    max_rows=12, max_columns=2, max_labels=2, max_queued_fits=1, max_json_bytes=2000
)
def test_past_a_limit_comes_a_refusal(api):
    api.upload(5)
    before = api.bags()

    def append(**request):
        return api.http.post(f"{MODEL}/bags/trap", **request)

    assert_problem(append(json={"rows": mail_rows(3, 1)}), 413, "too_many_rows", "13 rows")
    assert_problem(append(json={"rows": [[1, 2, 3]]}), 413, "too_many_columns")
    assert_problem(append(json={"rows": ["x" * 2000]}), 413, "body_too_large")
    nested = append(content="[" * 1000, headers={"Content-Type": "application/json"})
    assert_problem(nested, 422, "invalid_json", "recursion limit")
    assert api.bags() == before

    api.request_fit()
    assert_problem(full := api.http.post(f"{MODEL}/fit"), 429, "queue_full")
    assert full.headers["retry-after"]
    ok(api.http.patch(f"{MODEL}/bags/trap?proportion=third:1"))
    assert_problem(api.http.post(f"{MODEL}/fit"), 422, "too_many_labels")


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    "code",
    [
        pytest.param("out_of_memory", marks=pytest.mark.settings(max_fit_bytes=10**6)),
        pytest.param("out_of_time", marks=pytest.mark.settings(max_fit_seconds=1e-3)),
    ],
)
def test_a_fit_past_a_limit_fails_with_its_reason(api, work, code):
    api.upload()
    api.request_fit()
    work()
    assert (api.version(1)["status"], api.version(1)["error"]["code"]) == ("failed", code)


def test_the_least_recently_used_version_leaves_the_cache(fitted, database):
    file = fitted.http.get(f"{MODEL}/versions/1/export").content
    for _ in range(2):
        ok(fitted.http.post(f"{MODEL}/import", content=file))
    cache = ModelCache(database, 2 * ModelCache(database, 1).load(("spam", 1)).size)
    for number in (1, 2):
        cache.load(("spam", number))
    cache.find(("spam", 1))
    cache.load(("spam", 3))
    assert [bool(cache.find(("spam", number))) for number in (1, 2, 3)] == [True, False, True]
