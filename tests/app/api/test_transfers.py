from numpy.testing import assert_allclose

from meanmap import MeanMapClassifier
from tests.support.api import MODEL, assert_problem, ok
from tests.support.data import mail_rows

ROWS = mail_rows(4, 0.5)


def test_an_exported_version_answers_the_same_elsewhere(fitted):
    file = fitted.http.get(f"{MODEL}/versions/1/export").content
    original, answers = fitted.version(1), ok(fitted.predict(ROWS))["predictions"]
    ok(fitted.http.delete(MODEL))

    assert_problem(
        fitted.http.post(f"{MODEL}/import", content=file[:-9]), 422, "invalid_model_file"
    )
    assert_problem(fitted.http.get(MODEL), 404, "model_not_found")
    for _ in range(2):
        imported = ok(
            fitted.http.post(f"{MODEL}/import", content=file, headers={"Idempotency-Key": "a"})
        )
    times = dict.fromkeys(["created_at", "started_at", "finished_at"])
    assert imported | times == original | times
    assert ok(fitted.predict(ROWS))["predictions"] == answers
    assert (fitted.model()["labels"], fitted.model()["columns"]) == (
        ["ham", "spam"],
        ["links", "sender"],
    )
    ok(fitted.http.put("/models/texts/bags/a", json={"rows": ["Hello"]}))
    assert_problem(fitted.http.post("/models/texts/import", content=file), 422, "wrong_row_kind")
    expected = [list(row["probabilities"].values()) for row in answers]
    assert_allclose(MeanMapClassifier.load(file).predict_proba(ROWS), expected)


def test_pruning_spares_the_active_the_newest_and_the_unfinished(fitted):
    file = fitted.http.get(f"{MODEL}/versions/1/export").content
    for _ in range(3):
        assert not ok(fitted.http.post(f"{MODEL}/import?activate=false", content=file))["active"]
    ok(fitted.http.post(f"{MODEL}/versions/{fitted.request_fit()}/cancel"))
    fitted.request_fit()
    assert ok(fitted.http.post(f"{MODEL}/prune", json={"keep": 1})) == {"deleted": [2, 3, 5]}
    assert [item["version"] for item in ok(fitted.http.get(f"{MODEL}/versions"))["items"]] == [
        1,
        4,
        6,
    ]
