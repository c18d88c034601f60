import json

import numpy as np
import pytest

from tests.support.data import Task, blobs

BAGS = [[0.9, 0.1], [0.6, 0.4], [0.4, 0.6], [0.2, 0.8]]


def overlapping(labels, random):
    return blobs(labels, random, distance=1.3)


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_the_estimates_are_what_true_labels_then_show(method):
    classifier = Task.of(BAGS, 1500, draw=overlapping).fit(method, kernel="linear", target=3)
    report, test = classifier.report_, Task.of([BAGS[3]], 20_000, seed=1, draw=overlapping)
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    predicted, is_rare = classifier.predict(test.rows), test.labels == 0

    accuracy = report["estimated_accuracy"]
    assert accuracy["low"] < np.mean(predicted == test.labels) < accuracy["high"]
    assert accuracy["high"] - accuracy["low"] < 0.06
    truth = {"precision": is_rare[predicted == 0].mean(), "recall": 1 - predicted[is_rare].mean()}
    assert report["labels"]["0"] == pytest.approx(truth, abs=0.05)

    probabilities = classifier.predict_proba(test.rows)[:, 0]
    for line in report["thresholds"]["0"]:
        flagged = probabilities >= line["threshold"]
        assert line["catch_rate"] == pytest.approx(flagged[is_rare].mean(), abs=0.04)
        assert line["false_positive_rate"] == pytest.approx(flagged[~is_rare].mean(), abs=0.04)
    for bag in report["bags"]:
        assert bag["predicted_proportions"] == pytest.approx(bag["proportions"], abs=0.04)


def test_the_interval_covers():
    test, covered = Task.of([[0.525, 0.475]], 5000, seed=999, draw=overlapping), []
    for seed in range(80):
        task = Task.of(BAGS, 100, seed, draw=overlapping)
        classifier = task.fit(kernel="linear", regularization=10.0)
        accuracy = classifier.report_["estimated_accuracy"]
        covered.append(
            accuracy["low"] <= classifier.score(test.rows, test.labels) <= accuracy["high"]
        )
    assert np.mean(covered) >= 0.9


def test_an_estimate_that_could_be_anything_is_withheld():
    report = Task.of([[0.5, 0.5], [0.52, 0.48]], 50).fit(kernel="linear").report_
    assert report["estimated_accuracy"] is None
