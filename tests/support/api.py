"""Shorthand for the calls that most service tests begin with. The model is always `spam`."""

from dataclasses import dataclass
from typing import Any

from tests.support.data import mail_rows

MODEL = "/models/spam"
QUICK = {"kernel": "linear", "regularization": 1}  # fit options
CSV = {"Content-Type": "text/csv"}


@dataclass
class Api:
    http: Any

    def use_a_new_admin_key(self):
        key = ok(self.http.post("/keys", json={"name": "the-test-s-own", "role": "admin"}))["key"]
        self.http.headers["Authorization"] = f"Bearer {key}"

    def put_bag(self, name, rows, proportions=None):
        body = {"rows": rows, "proportions": proportions}
        return ok(self.http.put(f"{MODEL}/bags/{name}", json=body))

    def put_aggregate(self, name, lines, **query):
        query = {"by": "sender", "labels": ["spam", "ham"], **query}
        return self.http.put(f"{MODEL}/aggregates/{name}", params=query, json={"rows": lines})

    def upload(self, size=100):
        self.put_bag("trap", mail_rows(size, 1.0, seed=1), {"spam": 1})
        self.put_bag("inbox", mail_rows(size, 0.2, seed=2), {"spam": 0.2, "ham": 0.8})

    def request_fit(self, **options):
        return ok(self.http.post(f"{MODEL}/fit", json=options))["version"]

    def version(self, number, wait=0):
        return ok(self.http.get(f"{MODEL}/versions/{number}", params={"wait": wait}))

    def model(self):
        return ok(self.http.get(MODEL))

    def bags(self):
        return ok(self.http.get(f"{MODEL}/bags"))["items"]

    def predict(self, rows, **query):
        return self.http.post("/predict", params={"model": "spam", **query}, json={"rows": rows})


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def assert_problem(response, status, code, *mentions):
    assert response.headers["content-type"] == "application/problem+json", response.text
    problem = response.json()
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code), (
        problem
    )
    for mention in mentions:
        assert mention in problem["detail"]
