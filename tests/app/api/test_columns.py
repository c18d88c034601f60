import pytest

from tests.support.api import CSV, MODEL, QUICK, assert_problem, ok

pytestmark = pytest.mark.engines("sqlite")


@pytest.mark.settings(admin_keys="boss", predict_keys="clerk")
def test_a_version_describes_its_columns_to_an_admin_alone(api, work):
    api.http.headers["Authorization"] = "Bearer boss"
    for bag, age, day, towns in (("old", 60, 3, "York York Ayr"), ("young", 20, 1, "York Ayr Rye")):
        rows = [{"age": age, "day": f"2024-05-0{day}", "town": t, "id": 1} for t in towns.split()]
        api.put_bag(bag, rows, {bag: 1})
    kinds = {"age": "number", "day": "date", "town": "category", "id": "number"}
    assert api.model()["inferred_kinds"] == kinds
    path = f"{MODEL}/versions/{api.request_fit(**QUICK, columns={'id': 'ignore'})}/columns"
    assert_problem(api.http.get(path), 409, "version_not_ready")
    work()
    assert [tuple(column.values()) for column in ok(api.http.get(path))["items"]] == [
        ("age", "number", "40", [], 0),
        ("day", "date", "2024-05-02", [], 0),
        ("town", "category", "york", ["york", "ayr"], 2),  # Rye is in one row only
        ("id", "ignore", None, [], 0),
    ]
    assert api.http.get(path, headers={"Authorization": "Bearer clerk"}).status_code == 403
    assert_problem(api.predict(rows, header="Subject"), 422, "invalid_request", "Only mail")


def test_a_preview_lists_the_columns_in_the_order_of_the_cells(api):
    found = ok(api.http.post("/preview", content="ward,2024,2020\nAyr,1,2\n", headers=CSV))
    assert (found["column_names"], found["rows"]) == (["ward", "2024", "2020"], [["Ayr", "1", "2"]])
