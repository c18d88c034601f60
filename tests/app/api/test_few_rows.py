"""The short cuts for a message and for rows of numbers give the general path's replies."""

import json

import numpy as np
import pytest

from meanmap import MeanMapClassifier
from meanmap.app import media_types
from meanmap.app.inputs.formats import json_numbers
from tests.support import mail
from tests.support.api import MODEL, assert_problem, ok

ROWS = np.random.default_rng(0).normal(size=(200, 12)).round(3).tolist()

pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture
def install(api, tmp_path):
    def install(rows):
        MeanMapClassifier(kernel="linear", regularization=1.0).fit(
            rows, bags=[0, 1] * (len(rows) // 2), proportions={0: {'%s"': 1}, 1: {"é": 1}}
        ).save(tmp_path / "a")
        ok(api.http.post(f"{MODEL}/import", content=(tmp_path / "a").read_bytes()))

    return install


@pytest.mark.parametrize("count", [1, 200])
def test_an_option_that_changes_nothing_changes_no_byte(api, install, count):
    install([[None, *ROWS[0][1:]], *ROWS[1:]])
    for cell in (0.5, 7, 2**63, 10**30, 1e9, 1e200, None, True, "1", [1], {}):
        rows = [*ROWS[1:count], [*ROWS[0][:11], cell]]
        assert api.predict(rows).content == api.predict(rows, lines=False).content


def test_a_message_gets_the_same_reply_with_an_idle_option(api, install):
    install(messages := mail.messages(20, 0.5))
    for content in (messages[0], "Subject: ж\n\nж".encode(), b" ", b"GIF89a"):
        sent = {"content": content, "headers": {"Content-Type": media_types.MESSAGE}}
        plain = api.http.post("/predict?model=spam", **sent)
        assert plain.content == api.http.post("/predict?model=spam&lines=false", **sent).content


def test_a_row_of_the_fit_s_means_is_unfamiliar(api, install):
    install([[-1, 1], [1, -1]] * 9)
    assert ok(api.predict([[0, 0]]))["predictions"][0]["unfamiliar"]


@pytest.mark.settings(max_prediction_rows=2)
def test_a_few_rows_keep_the_limit_and_the_form_that_is_asked_for(api, install):
    install(ROWS)
    assert_problem(api.predict(ROWS[:3]), 413, "too_many_rows")
    sent = {"json": {"rows": ROWS[:1]}, "headers": {"Accept": media_types.CSV}}
    assert api.http.post("/predict?model=spam", **sent).text.startswith("label,")


def test_a_list_in_the_only_column_is_not_taken_for_its_number(api, install):
    install([{"a": row[0]} for row in ROWS])
    assert_problem(api.predict([{"a": [1]}]), 422, "invalid_rows", "has a list")


@pytest.mark.parametrize("has_simdjson", {False, json_numbers.HAS_SIMDJSON})
@pytest.mark.parametrize(
    ("ending", "last_row"),
    [
        (", [1, -2.5e3]]", [1, -2500]),
        (", [9007199254740993, 1e-400]]", [2**53, 0]),
        ('], "rows": [[3, 4]]', [3, 4]),
        (", [1], [2, 3, 4]]", None),
        (", [[1], 2]]", None),
        (", [[], [1, 2]]]", None),
        (", 1, 2]", None),
        (", [1, {}]]", None),
        (", [1, NaN]]", None),
        (", [1, 1e400]]", None),
    ],
)
def test_many_arrays_are_read_only_if_they_are_a_matrix(
    monkeypatch, has_simdjson, ending, last_row
):
    monkeypatch.setattr(json_numbers, "HAS_SIMDJSON", has_simdjson)
    data = json.dumps({"rows": [[0.5, 0.5]] * 1000})[:-2] + ending + "}"
    found = json_numbers.read(data.encode(), ["0", "1"])
    assert (found and found.matrix[-1].tolist()) == last_row
