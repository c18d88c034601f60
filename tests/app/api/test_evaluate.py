import json
from collections import Counter

import numpy as np
import polars as pl
import pytest

from meanmap.app import media_types
from tests.support.api import CSV, assert_problem, ok
from tests.support.data import as_csv, mail_rows
from tests.support.files import parquet

pytestmark = pytest.mark.engines("sqlite")

ROWS = mail_rows(40, 0.5, seed=7)
TRUTH = ["spam"] * 25 + ["ham"] * 15  # so five of them are wrong
LABELLED = [{"y": label, **row, "id": 1} for label, row in zip(TRUTH, ROWS, strict=True)]


def evaluate(api, query, **sent):
    return api.http.post("/evaluate", params={"model": "spam", **query}, **sent)


def test_it_agrees_with_the_predictions_in_every_form_and_stores_nothing(fitted):
    before, prior = fitted.bags(), {"prior": "spam:0.9", "rest": "ham"}
    predicted = ok(fitted.predict(ROWS, **prior))["predictions"]
    pairs = list(zip(TRUTH, predicted, strict=True))
    counts = Counter((label, row["label"]) for label, row in pairs)

    found = ok(evaluate(fitted, {"label_column": "y", **prior}, json={"rows": LABELLED}))
    assert found["row_count"] == 40
    assert found["accuracy"]["value"] == (counts["spam", "spam"] + counts["ham", "ham"]) / 40
    assert found["confusion"]["spam"]["ham"] == counts["spam", "ham"] > 0
    assert found["labels"]["spam"]["recall"] == counts["spam", "spam"] / 25
    losses = [-np.log(row["probabilities"][label]) for label, row in pairs]
    assert found["log_loss"] == pytest.approx(np.mean(losses))

    for media_type, content in {
        media_types.CSV: as_csv(LABELLED),
        media_types.JSON_LINES: "\n".join(map(json.dumps, LABELLED)),
        media_types.PARQUET: parquet(LABELLED),
    }.items():
        sent = {"content": content, "headers": {"Content-Type": media_type}}
        assert ok(evaluate(fitted, {"label_column": "y", **prior}, **sent)) == found
    files = {"spam": ("a.csv", as_csv(ROWS[:25])), "ham": ("b.csv", as_csv(ROWS[25:]))}
    assert ok(evaluate(fitted, prior, files=files)) == found
    of_ham = ok(evaluate(fitted, {"label": "ham", **prior}, json={"rows": ROWS[25:]}))
    assert of_ham["confusion"]["ham"] == found["confusion"]["ham"]
    assert of_ham["labels"]["spam"]["recall"] is None
    assert fitted.bags() == before


def test_labels_that_cannot_be_used_are_refused(fitted):
    def refused(query, line, code, *mentions):
        content = f"links,sender,y\n1,known,HAM\n{line}"
        assert_problem(evaluate(fitted, query, content=content, headers=CSV), 422, code, *mentions)

    refused({}, "", "invalid_request", "`label_column`")
    refused({"label": "ham", "label_column": "y"}, "", "invalid_request")
    refused({"label": "junk"}, "", "unknown_label", "'junk'")
    refused({"label_column": "label"}, "", "missing_column", "'label'")
    refused({"label_column": "Sender"}, "", "invalid_request", "learned from")
    refused({"label_column": "y"}, "2,known,junk\n", "unknown_label", "label 'junk'.")
    refused({"label_column": "y"}, "2,known,\n", "missing_label", "line 3")
    missing = evaluate(fitted, {"label": "ham", "version": 2}, json={"rows": ROWS})
    assert_problem(missing, 404, "version_not_found")


def test_every_form_of_prediction_says_which_rows_were_unfamiliar(fitted):
    def predicted(accept, **query):
        content, headers = "links,sender\n1,known\n,alien\n", CSV | {"Accept": accept}
        query = {"model": "spam", **query}
        return fitted.http.post("/predict", params=query, content=content, headers=headers)

    reply = ok(predicted(media_types.JSON))
    assert [row.get("unfamiliar") for row in reply["predictions"]] == [None, True]
    assert [(note["code"], note["lines"]) for note in reply["notes"]] == [("unfamiliar_rows", [3])]
    for accept, read in ((media_types.CSV, pl.read_csv), (media_types.PARQUET, pl.read_parquet)):
        plain = predicted(accept)
        assert read(plain.content).columns == ["label", "p_ham", "p_spam"]
        assert json.loads(plain.headers["meanmap-notes"]) == reply["notes"]
        flagged = read(predicted(accept, unfamiliar=True).content)
        assert flagged["unfamiliar"].to_list() == [False, True]
