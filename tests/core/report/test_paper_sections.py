import json

import numpy as np
import pytest

from tests.support.data import Task

TRAP_AND_INBOX = Task.of([[1, 0], [0.1, 0.9]], [200, 600])


def report(task=TRAP_AND_INBOX, kernel="rbf", **options):
    written = task.fit(kernel=kernel, regularization=1.0, **options).report_
    assert json.loads(json.dumps(written, allow_nan=False)) == written
    return written


def test_pure_bags_are_worth_their_rows_and_alike_ones_far_less():
    pure = report(Task.of(np.eye(2), 100))["conditioning"]
    assert (pure["rank"], pure["condition_number"], pure["labelled_rows"]) == (2, 1, 200)
    alike = report(Task.of([[0.55, 0.45], [0.45, 0.55]], 100))["conditioning"]
    assert (alike["condition_number"], alike["labelled_rows"]) == (pytest.approx(10), 4)


def test_each_bag_s_weight():
    for weighting, expected in [("optimal", [0.25, 0.75]), ("uniform", [0.5, 0.5])]:
        assert [bag["weight"] for bag in report(weighting=weighting)["bags"]] == expected


def test_a_bound_says_whether_it_is_vacuous():
    bounds = report(target=1)["bounds"]
    five, six = bounds["theorem_5"], bounds["theorem_6"]
    assert six["mean_operator"]["bound"] < five["mean_operator"]["bound"]
    assert six["coefficients"]["bound"] == pytest.approx(600 * six["mean_operator"]["bound"])
    assert (six["mean_operator"]["vacuous"], six["coefficients"]["vacuous"]) == (False, True)

    small = report(Task.of([[0.6, 0.4], [0.4, 0.6]], 20))["bounds"]
    assert small["theorem_5"]["mean_operator"]["vacuous"]
    assert "times the rows" in small["theorem_5"]["summary"]
    assert "pure bag" in small["theorem_6"]["summary"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"kernel": "linear"}, "linear kernel"),
        ({"penalty": "l1", "task": Task.of(np.eye(2), 20)}, "l1"),
        (
            {"task": Task.of([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]], 50), "label_order": [0, 1, 2]},
            "do not tell all labels apart",
        ),
    ],
)
def test_a_bound_that_does_not_apply_says_why(options, reason):
    theorem = report(**options)["bounds"]["theorem_5"]
    assert not theorem["applies"]
    assert reason in theorem["summary"]


def test_alike_bags_are_sensitive_to_wrong_proportions():
    robust = report()["sensitivity"]
    fragile = report(Task.of([[0.52, 0.48], [0.48, 0.52]], 100))["sensitivity"]
    assert robust["changes"][0]["relative_change"] < 0.1
    assert fragile["safe_shift"] == pytest.approx(0.02)  # which would make both bags 50:50
    assert fragile["changes"][1] == {"shift": 0.05, "relative_change": None}
    assert "vacuous" in fragile["summary"]
