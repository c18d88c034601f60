import json
import re

import pytest

from tests.support.api import ok

PATH_VALUES = {"model": "spam", "bag": "inbox", "version": 1, "aggregate": "by-sender"}
QUERIES = {path: {"model": "spam"} for path in ("/predict", "/proportions", "/feedback/forget")}
QUERIES |= {path: {"model": "spam", "label": "spam"} for path in ("/feedback", "/evaluate")}
QUERIES["/models/{model}/aggregates/{aggregate}"] = {"by": "sender", "labels": ["spam", "ham"]}

pytestmark = pytest.mark.engines("sqlite")


def test_every_reference_resolves(api):
    document = ok(api.http.get("/openapi.json"))
    referenced = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document)))
    assert "Problem" in referenced
    assert referenced <= document["components"]["schemas"].keys()
    assert api.http.get("/docs").is_success


def test_every_example_is_a_request_that_works(fitted):
    examples = [
        (method, path, media_type, content["example"])
        for path, operations in ok(fitted.http.get("/openapi.json"))["paths"].items()
        for method, operation in operations.items()
        for media_type, content in operation.get("requestBody", {}).get("content", {}).items()
        if "example" in content
    ]
    assert len(examples) == 27
    fitted.use_a_new_admin_key()
    for method, path, media_type, example in examples:
        fitted.upload(5)
        response = fitted.http.request(
            method,
            path.format(**PATH_VALUES),
            params=QUERIES.get(path, {}),
            content=example if isinstance(example, str) else json.dumps(example),
            headers={"Content-Type": media_type},
        )
        ok(response)
