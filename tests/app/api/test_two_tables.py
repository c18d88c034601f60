import gzip

import pytest

from tests.support.api import MODEL, assert_problem, ok
from tests.support.files import parquet, workbook

ROWS = b"County,Ward,age\nAyr,1.1,30\nAyr,1.10,40\nWick,1.1,50\nAyr,1.1,60\n"
RESULTS = (
    b"Results\n\ncounty;ward;yes;no;total\n"
    b"Ayr;1.1;1.200;300;1.500\nAyr;1.10;1;3;4,0\nWick;1.1;0;9;9\n"
)
FIELDS = {
    "bag_column": ["county", "ward"],
    "labels": ["yes", "no"],
    "unit": "count",
    "decimal": "comma",
}
STORED = {
    "Ayr/1.1": (2, {"yes": 0.8, "no": 0.2}),
    "Ayr/1.10": (1, {"yes": 0.25, "no": 0.75}),
    "Wick/1.1": (1, {"yes": 0, "no": 1}),
}

pytestmark = pytest.mark.engines("postgres")


def send(api, rows=ROWS, proportions=RESULTS, **fields):
    files = {"rows": rows, "proportions": proportions}
    return api.http.post(f"{MODEL}/bags", files=files, data=FIELDS | fields)


def stored(bags):
    return {bag["name"]: (bag["row_count"], bag["proportions"]) for bag in bags}


def test_bags_are_named_by_their_columns_which_are_no_features(api):
    assert stored(ok(send(api, gzip.compress(ROWS)))["items"]) == stored(api.bags()) == STORED
    assert api.model()["columns"] == ["age"]


def test_other_formats_with_the_default_fields(api):
    files = {
        "rows": ("rows.parquet", parquet({"bag": [1.0, 2.0, 1.0], "age": [30, 40, 50]})),
        "proportions": ("p.xlsx", workbook(a=[["Bag", "yes"], [1, "12,5 %"], [2, "50%"]])),
    }
    ok(api.http.post(f"{MODEL}/bags", files=files, data={"rest": "no"}))
    assert stored(api.bags()) == {
        "1": (2, {"yes": 0.125, "no": 0.875}),
        "2": (1, {"yes": 0.5, "no": 0.5}),
    }


def test_bags_in_one_table_only_are_listed_or_skipped(api):
    rows = ROWS.replace(b"Wick", b"Oban")
    assert_problem(
        send(api, rows), 422, "unmatched_bags", "'Oban/1.1' has rows", "'Wick/1.1' has pro"
    )
    reply = ok(send(api, rows, unmatched="skip"))
    assert (reply["skipped"], len(api.bags())) == (["Oban/1.1", "Wick/1.1"], 2)


def test_a_fault_is_named_and_nothing_is_stored(api):
    for change, code, mention in [
        ({"proportions": RESULTS + b"Wick;1.1;1;1;2\n"}, "duplicate_bag", "'Wick/1.1'"),
        (
            {"proportions": RESULTS.replace(b";0;", b";;")},
            "invalid_proportions",
            "'Wick/1.1' has a blank",
        ),
        ({"labels": []}, "invalid_proportions", "`labels`"),
        ({"labels": ["yes"]}, "invalid_proportions", "alone"),
        ({"labels": ["yes", "maybe"]}, "missing_column", "'maybe'"),
        ({"unit": ""}, "invalid_proportions", "`unit`"),
        ({"bag_column": "precinct"}, "missing_column", "`bag_column`"),
        ({"rows": ROWS + b",1.1,70\n"}, "invalid_name", "Row 5 has no 'county'"),
        ({"proportions": RESULTS.replace(b"Wick", b"..")}, "invalid_name", "'../1.1'"),
        ({"colour": "red"}, "invalid_request", "'colour'"),
    ]:
        assert_problem(send(api, **change), 422, code, mention)
    assert_problem(api.http.post(f"{MODEL}/bags", files={"rows": ROWS}), 422, "invalid_request")
    assert_problem(api.http.get(MODEL), 404, "model_not_found")


def test_counts_that_are_not_those_of_the_rows_get_no_estimate_of_accuracy(api, work):
    """Each row stands for a group of voters here, which the service cannot know."""
    rows = [f"{bag},{group},{bag + 5}" for bag in range(30) for group in "abcd"]
    results = [f"{bag},{bag + 5},{40 - bag}" for bag in range(30)]
    files = {
        "rows": "\n".join(["bag,group,count", *rows]).encode(),
        "proportions": "\n".join(["bag,yes,no", *results]).encode(),
    }
    ok(api.http.post(f"{MODEL}/bags", files=files, data={"labels": ["yes", "no"], "unit": "count"}))
    api.request_fit(kernel="linear")
    work()
    report = api.version(1)["report"]
    assert report["warnings"][0]["code"] == "counts_differ_from_rows"
    assert "4 rows, and counts that add up to 45" in report["warnings"][0]["message"]
    assert report["estimated_accuracy"] is None


def test_a_preview_names_the_bags_and_stores_nothing(api):
    files = {"rows": ROWS, "proportions": RESULTS}
    found = ok(api.http.post("/preview/bags", files=files, data=FIELDS))
    assert found["row_counts"] == {name: count for name, (count, _) in STORED.items()}
    assert ok(api.http.get("/models"))["items"] == []


@pytest.mark.parametrize(("mark", "line"), [("comma", b"1.200;3600"), ("auto", b"1,5;4,5")])
def test_each_table_may_have_its_own_decimal_mark(api, mark, line):
    rows = b"county;ward;age\nA;1;2.709\nB;1;4.5\n"
    results = b"county;ward;yes;no\nA;1;%s\nB;1;1;3\n" % line
    reply = send(api, rows, results, decimal="point", proportions_decimal=mark)
    assert stored(ok(reply)["items"])["A/1"] == (1, {"yes": 0.25, "no": 0.75})
