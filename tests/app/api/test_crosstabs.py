"""A version's cross-tabulations, and what else counts and known results do to an answer."""

import csv
import io
import json
from threading import Event

import pytest

from meanmap import Client
from meanmap.app import media_types
from meanmap.app.api.requests.versions import FitBody
from meanmap.app.settings import Settings
from meanmap.app.store import runs
from meanmap.app.store.database import Database
from meanmap.app.worker.supervisor import Supervisor
from tests.support.api import MODEL, QUICK, assert_problem, ok
from tests.support.data import as_csv
from tests.support.files import every_form

TABLE = f"{MODEL}/versions/1/crosstab"
GROUP, YES = "+party", {"@left": 0.8, "right": 0.1, "rare": 0.5}
SIZES = {
    f"P{at}": {"@left": 20 * at + 20, "right": 600 - 20 * at, "rare": 2 * (at == 3)}
    for at in range(30)
}
VOTES = {bag: round(sum(YES[g] * n for g, n in sizes.items())) for bag, sizes in SIZES.items()}
NEW = [{GROUP: "@left", "n": 3}, {GROUP: "right", "n": 9}]
EXPANDED = [{GROUP: row[GROUP]} for row in NEW for _ in range(row["n"])]


@pytest.fixture(scope="module")
def client(shared_api, shared_url):
    rows = [{"bag": bag, GROUP: g, "n": n} for bag in SIZES for g, n in SIZES[bag].items()]
    results = [{"bag": bag, "yes": votes} for bag, votes in VOTES.items()]
    with Client(str(shared_api.http.base_url)) as client:
        client.upload_tables("spam", rows, results, count_column="n", labels=["yes"], rest="-no")
        client.fit("spam", wait=False, crosstabs=[[GROUP]], **QUICK)
        database = Database(shared_url)
        with database.reading() as session:
            [queued] = runs.unfinished(session)
        Supervisor(database, Event(), Settings(database_url=shared_url)).fit(queued)
        database.close()
        yield client


def test_the_table_finds_the_rates_and_adds_up_in_each_bag(client):
    cells = client.crosstab("spam", 1, "+PARTY")["cells"]
    found = {cell["group"][GROUP]: cell["proportion"] for cell in cells if cell["label"] == "yes"}
    assert [found["@left"], found["right"]] == pytest.approx([0.8, 0.1], abs=0.03)
    votes = dict.fromkeys(VOTES, 0)
    for cell in client.crosstab("spam", 1, per_bag=True)["cells"]:
        votes[cell["bag"]] += cell["count"] * (cell["label"] == "yes")
    assert votes == pytest.approx(VOTES, abs=0.1)


@pytest.mark.parametrize("per_bag", [False, True])
def test_csv_has_the_same_cells_and_warnings_and_no_formula(client, per_bag):
    table, warnings = client.crosstab("spam", 1, per_bag=per_bag), []
    text = client.crosstab_csv("spam", 1, per_bag=per_bag, on_warning=warnings.append)
    lines = list(csv.DictReader(io.StringIO(text)))
    assert {line[f"'{GROUP}"] for line in lines} == {"'@left", "right", "rare"}
    assert {line["label"] for line in lines} == {"yes", "'-no"}
    assert [float(line["count"]) for line in lines] == [cell["count"] for cell in table["cells"]]
    assert warnings == table["warnings"]
    assert "'rare'" in json.dumps(warnings)


def test_an_import_carries_the_table(client):
    client.import_version("copy", client.export_version("spam", 1))
    assert client.crosstab("copy", 1) == client.crosstab("spam", 1)


def test_a_table_that_cannot_be_had_is_refused(client, shared_api):
    http = shared_api.http
    assert_problem(http.get(TABLE, params={"by": "age"}), 422, "unknown_crosstab", GROUP)
    assert_problem(http.get(f"{MODEL}/versions/9/crosstab"), 404, "version_not_found")
    for name in ("age", "n"):
        refused = http.post(f"{MODEL}/fit", json={"crosstabs": [[name]]})
        assert (refused.status_code, f"'{name}'" in refused.json()["detail"]) == (422, True)


@pytest.mark.parametrize("media_type", every_form(NEW))
def test_a_count_stands_for_its_rows_in_every_format(client, shared_api, media_type):
    def post(path, **query):
        body, headers = every_form(NEW)[media_type], {"Content-Type": media_type}
        params = {"model": "spam", **query}
        return ok(shared_api.http.post(path, params=params, content=body, headers=headers))

    expected = client.proportions("spam", EXPANDED)["proportions"]
    assert post("/proportions")["proportions"] == pytest.approx(expected)
    assert post("/evaluate", label="yes")["accuracy"]["value"] == 0.25
    scaled = post("/predict", proportion="yes:0.5", rest="-no")["predictions"]
    left, right = (row["probabilities"]["yes"] for row in scaled)
    assert (3 * left + 9 * right, left > right) == (pytest.approx(6, abs=1e-4), True)


def test_a_count_has_thousands_marks(client, shared_api):
    def share(count):
        body = as_csv([{GROUP: "@left", "n": count}, {GROUP: "right", "n": 900}])
        headers = {"Content-Type": media_types.CSV}
        reply = shared_api.http.post("/proportions?model=spam", content=body, headers=headers)
        return ok(reply)["proportions"]

    assert share("1.520") == share("1520")


def test_a_known_result_is_in_the_query_or_the_body_and_stands_alone(client, shared_api):
    def post(query="", **body):
        return shared_api.http.post(f"/predict?model=spam{query}", json={"rows": EXPANDED, **body})

    known = {"yes": 0.42, "-no": 0.58}
    scaled = client.predict("spam", EXPANDED, proportions=known)
    assert ok(post(proportions={"yes": 0.42}, rest="-no")) == scaled
    yes = [row["probabilities"]["yes"] for row in scaled["predictions"]]
    assert sum(yes) == pytest.approx(0.42 * 12, abs=1e-4)
    for refused in (
        post("&adapt=true", proportions=known),
        post("&proportion=yes:0.4&rest=-no", prior=known),
        post(proportions=known, prior=known),
    ):
        assert_problem(refused, 422, "invalid_request", "`proportion`")
    assert_problem(post("&proportion=yes:0.1..0.4&rest=-no"), 422, "invalid_proportions", "range")


def test_a_fit_without_tables_has_the_fingerprint_of_earlier_releases():
    assert FitBody().fingerprint() == (
        '{"method":"auto","target":null,"kernel":"auto","regularization":null,"penalty":"l2",'
        '"entropy":"shannon","weighting":"optimal","label_order":null,"columns":{},"seed":0,'
        '"activate":true,"strict":false}'
    )
    assert FitBody(crosstabs=[["a"]]).fingerprint() != FitBody(crosstabs=[["b"]]).fingerprint()
