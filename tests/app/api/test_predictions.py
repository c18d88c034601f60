import csv
import gzip
import json

import numpy as np
import polars as pl
import psutil
import pytest

from meanmap import MeanMapClassifier
from meanmap.app import media_types
from meanmap.app.api import outputs
from meanmap.app.inputs import reading
from tests.support.api import CSV, MODEL, assert_problem, ok
from tests.support.data import as_csv, mail_rows
from tests.support.files import every_form
from tests.support.processes import eventually

ROWS = mail_rows(200, 0.5, seed=3)
PREDICT = "/predict?model=spam"
PROPORTIONS = "/proportions?model=spam"

pytestmark = pytest.mark.engines("sqlite")


def spam_probabilities(response):
    return [row["probabilities"]["spam"] for row in ok(response)["predictions"]]


def test_the_service_answers_as_the_python_estimator_does(api, work):
    trap, inbox = mail_rows(60, 1.0, seed=1), mail_rows(100, 0.2, seed=2)
    respelled = as_csv(inbox[50:]).replace("links,sender", "Links, SENDER")
    ok(api.http.put(f"{MODEL}/bags/trap?proportion=spam:1", content=as_csv(trap), headers=CSV))
    api.put_bag("inbox", inbox[:50], {"spam": 0.2, "ham": 0.8})
    ok(api.http.post(f"{MODEL}/bags/inbox", content=respelled, headers=CSV))
    api.request_fit(target="inbox")
    work()

    classifier = MeanMapClassifier(target="inbox").fit(
        trap + inbox,
        bags=["trap"] * 60 + ["inbox"] * 100,
        proportions={"trap": {"spam": 1}, "inbox": {"spam": 0.2, "ham": 0.8}},
    )
    expected = classifier.predict_proba(ROWS)[:, 1]
    assert spam_probabilities(api.predict(ROWS)) == pytest.approx(expected, abs=1e-9)
    labels = [row["label"] for row in ok(api.predict(ROWS))["predictions"]]
    assert labels == classifier.predict(ROWS).tolist()
    assert labels[:100].count("spam") + labels[100:].count("ham") > 180


@pytest.mark.parametrize("route", [PREDICT, PROPORTIONS])
def test_json_and_csv_give_the_same_answer(fitted, route):
    shuffled = [{"extra": "x", **dict(reversed(row.items()))} for row in ROWS]
    as_json = ok(fitted.http.post(route, json={"rows": ROWS}))
    assert ok(fitted.http.post(route, content=as_csv(shuffled), headers=CSV)) == as_json


def test_proportions_come_with_intervals(fitted):
    reply = ok(fitted.http.post(f"{PROPORTIONS}&confidence=0.99", json={"rows": ROWS}))
    low, high = reply["intervals"]["spam"]
    assert 0.3 < low < 0.5 < high < 0.7
    assert low < reply["proportions"]["spam"] < high
    expected = {"model": "spam", "version": 1, "row_count": 200, "confidence": 0.99, "warnings": []}
    assert reply.items() >= expected.items()


def test_a_prior_multiplies_the_odds(fitted):
    row = [{"links": 4, "sender": None}]
    [plain] = spam_probabilities(fitted.predict(row))
    [even] = spam_probabilities(fitted.predict(row, prior="spam:50%", rest="ham"))
    assert even / (1 - even) == pytest.approx(4 * plain / (1 - plain))
    body = {"rows": row, "prior": {"spam": 0.5, "ham": 0.5}}
    assert spam_probabilities(fitted.http.post(PREDICT, json=body)) == [even]

    assert_problem(fitted.predict(row, prior="spam:1"), 422, "invalid_prior", "'ham'")
    assert_problem(fitted.http.post(f"{PREDICT}&adapt=true", json=body), 422, "invalid_prior")


def test_adapt_uses_the_rows_own_proportions(fitted):
    share = ok(fitted.http.post(PROPORTIONS, json={"rows": ROWS}))["proportions"]["spam"]
    given = spam_probabilities(fitted.predict(ROWS, prior=f"spam:{share}", rest="ham"))
    assert spam_probabilities(fitted.predict(ROWS, adapt=True)) == pytest.approx(given, abs=1e-3)


def test_skipped_lines_are_listed_and_each_answer_can_name_its_line(fitted):
    lines = as_csv(ROWS).splitlines()
    lines[7] = lines[150] = ","
    request = {"content": "\n".join(lines), "headers": CSV}
    kept = [line for line in range(2, 202) if line not in (8, 151)]

    for route in (PREDICT, f"{PREDICT}&adapt=true", PROPORTIONS):
        [note] = ok(fitted.http.post(route, **request))["notes"]
        assert (note["code"], note["lines"]) == ("skipped_lines", [8, 151])
    answers = ok(fitted.http.post(f"{PREDICT}&lines=true", **request))["predictions"]
    assert [answer.pop("line") for answer in answers] == kept
    assert answers == ok(fitted.predict([ROWS[line - 2] for line in kept]))["predictions"]

    request["headers"] = {**CSV, "Accept": "text/csv"}
    reply = fitted.http.post(f"{PREDICT}&lines=true", **request)
    assert [int(row["line"]) for row in csv.DictReader(reply.text.splitlines())] == kept
    assert json.loads(reply.headers["meanmap-notes"]) == [note]


def test_every_form_tells_its_lines(fitted):
    first_lines = {media_types.CSV: 4, media_types.TSV: 2, media_types.XLSX: 2}
    for media_type, content in every_form(ROWS[:3]).items():
        headers = {"Content-Type": media_type}
        reply = ok(fitted.http.post(f"{PREDICT}&lines=true", content=content, headers=headers))
        first = first_lines.get(media_type, 1)
        assert [row["line"] for row in reply["predictions"]] == [first, first + 1, first + 2]


def test_rows_that_are_scored_in_parts_get_the_same_answers_and_numbers(fitted, monkeypatch):
    def answers(route, rows):
        return fitted.http.post(route, content=as_csv(rows), headers=CSV)

    routes = [f"{PREDICT}&lines=true&id_column=links&{more}" for more in ("adapt=1", "explain=1")]
    expected = [spam_probabilities(answers(route, ROWS)) for route in routes]
    monkeypatch.setattr(reading, "BYTES_PER_PART", 3000)
    monkeypatch.setattr(outputs, "ROWS_PER_BLOCK", 70)
    for route, probabilities in zip(routes, expected, strict=True):
        assert spam_probabilities(reply := answers(route, ROWS)) == pytest.approx(probabilities)
        assert [(row["line"], row["id"]) for row in reply.json()["predictions"]] == [
            (line, str(row["links"])) for line, row in enumerate(ROWS, 2)
        ]
    odd = [*ROWS, {"links": "many", "sender": "x"}]
    assert_problem(answers(PROPORTIONS, odd), 422, "not_a_number", "row 201")


def test_the_model_s_columns_settle_how_a_file_is_laid_out(api, tmp_path):
    texts = ["win, win, win", "lunch, at, noon"] * 10
    classifier = MeanMapClassifier(kernel="linear", regularization=1.0).fit(
        texts, bags=[0, 1] * 10, proportions={0: {"spam": 1}, 1: {"ham": 1}}
    )
    classifier.save(tmp_path / "a")
    ok(api.http.post(f"{MODEL}/import", content=(tmp_path / "a").read_bytes()))
    reply = api.http.post(PREDICT, content="Text\nwin,win,1\nlunch,noon,2\n", headers=CSV)
    assert [row["label"] for row in ok(reply)["predictions"]] == ["spam", "ham"]


def test_a_row_that_happens_to_be_a_sum_still_gets_its_answer(fitted):
    reply = ok(
        fitted.http.post(PREDICT, content="links,sender\n400,a b\n500,cd\n900,ef", headers=CSV)
    )
    assert (len(reply["predictions"]), reply["notes"][0]["code"]) == (3, "possible_total")


def test_ids_are_echoed_and_stay_text_in_a_spreadsheet(fitted):
    ids = ["=1+1", "-5", "007", "5%s", 2**70, None]
    rows = [{**ROWS[0], "key": id} for id in ids]
    assert [row["id"] for row in ok(fitted.predict(rows, id_column="key"))["predictions"]] == ids
    assert_problem(fitted.predict(rows, id_column="id"), 422, "missing_column", "'id'")

    headers = {"Accept": "text/csv"}
    text = fitted.http.post(f"{PREDICT}&id_column=key", json={"rows": rows}, headers=headers).text
    table = list(csv.DictReader(text.splitlines()))
    assert [row["id"] for row in table] == ["'=1+1", "-5", "007", "5%s", str(2**70), ""]
    assert [float(row["p_spam"]) for row in table] == spam_probabilities(fitted.predict(rows))


@pytest.mark.parametrize("route", [PREDICT, PROPORTIONS])
def test_bad_requests(fitted, route):
    def post(query="", **request):
        return fitted.http.post(route + query, **request)

    rows = [ROWS[0], {"links": "many", "sender": "x"}]
    assert_problem(post(json={"rows": rows}), 422, "not_a_number", "'links'", "row 2")
    assert_problem(post(content="links\n1\n", headers=CSV), 422, "missing_column", "'sender'")
    assert_problem(post(json={"rows": []}), 422, "no_rows")
    assert_problem(post(json={"rows": 3}), 422, "invalid_rows")
    assert_problem(post("&verison=1", json={"rows": ROWS}), 422, "invalid_request", "'verison'")
    assert_problem(post(content="x"), 415, "unsupported_media_type")
    bomb = gzip.compress(b" " * 200_000)
    assert_problem(post(content=bomb, headers={"Content-Encoding": "gzip"}), 413, "body_too_large")
    assert_problem(post(content=iter([b" " * 200_000])), 413, "body_too_large")


def test_an_explanation_says_what_spoke_for_and_against(fitted):
    rows = [{"links": 8, "sender": "known"}, {"links": 4, "sender": "known"}]
    spam, ham = ok(fitted.predict(rows, explain=True))["predictions"]
    assert (spam["label"], ham["label"]) == ("spam", "ham")
    for_spam, for_ham = ({r["feature"]: r["weight"] for r in p["explanation"]} for p in (spam, ham))
    assert for_spam["links"] > 0 > for_spam["sender"]
    assert for_ham["sender"] > abs(for_ham["links"])
    assert "explanation" not in ok(fitted.predict(rows))["predictions"][0]


def test_every_form_is_uploaded_and_predicted_alike(fitted):
    expected = ok(fitted.predict(ROWS))
    for media_type, content in every_form(ROWS).items():
        headers = {"Content-Type": media_type}
        reply = ok(fitted.http.post("/predict?model=spam", content=content, headers=headers))
        assert {**reply, "notes": []} == {**expected, "notes": []}
        ok(
            fitted.http.post(
                "/models/spam/bags/inbox", content=gzip.compress(content), headers=headers
            )
        )
        preview = ok(fitted.http.post("/preview", content=content, headers=headers))
        assert (preview["columns"], preview["row_count"]) == (
            {"links": "number", "sender": "category"},
            len(ROWS),
        )
    assert fitted.model()["fittable"]

    accept = {"Accept": media_types.PARQUET}
    table = pl.read_parquet(
        fitted.http.post("/predict?model=spam", json={"rows": ROWS}, headers=accept).content
    )
    assert table.rows() == [
        (row["label"], *row["probabilities"].values()) for row in expected["predictions"]
    ]


@pytest.mark.settings(max_prediction_bytes=10**8)
def test_the_short_path_for_numbers_and_the_helper_for_batches_change_no_answer(api, tmp_path):
    rows = np.random.default_rng(0).normal(size=(10_000, 12))
    for named in (False, True):
        sent = [
            dict(zip("lkjihgfedcba", row, strict=True)) if named else row for row in rows.tolist()
        ]
        classifier = MeanMapClassifier(kernel="linear", regularization=1.0).fit(
            sent[:99], bags=rows[:99, 11] > 0, proportions={True: {'%s"': 1}, False: {"é": 1}}
        )
        classifier.save(tmp_path / "a")
        ok(api.http.post("/models/spam/import", content=(tmp_path / "a").read_bytes()))
        for count in (1, 100, 2000, 10_000):
            found = [
                row["probabilities"]['%s"'] for row in ok(api.predict(sent[:count]))["predictions"]
            ]
            assert found == pytest.approx(classifier.predict_proba(sent[:count])[:, 0], abs=1e-12)

        for cell, status in ((None, 200), ("1", 200), (True, 422), ("x", 422), (1e200, 422)):
            odd = {**sent[0], "a": cell} if named else [cell, *sent[0][1:]]
            assert api.predict([sent[0], odd]).status_code == status
    assert_problem(api.predict([*sent, {}]), 422, "missing_column", "Row 10001")

    expected = ok(api.predict(sent))
    helpers = [
        child for child in psutil.Process().children() if "spawn_main" in str(child.cmdline())
    ]
    assert helpers
    for helper in helpers:
        helper.kill()
    eventually(lambda: not any(helper.is_running() for helper in helpers))
    packed = gzip.compress(json.dumps({"rows": sent}).encode(), 1)
    headers = {"Content-Type": media_types.JSON}
    assert ok(api.http.post("/predict?model=spam", content=packed, headers=headers)) == expected
