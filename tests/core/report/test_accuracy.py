import json

import numpy as np
import pytest

from tests.support.data import Task, blobs, warning_codes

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


def noise(labels, random):
    return random.normal(size=(len(labels), 20))


def repeated(task, other_bags=False):
    copies = task.bags + (task.bags.max() + 1) * other_bags
    return Task(np.tile(task.rows, (2, 1)), np.tile(task.labels, 2), np.r_[task.bags, copies])


@pytest.mark.parametrize("other_bags", [False, True])
def test_noise_that_was_uploaded_twice_is_still_noise(other_bags):
    tasks = [Task.of([[0.8, 0.2], [0.2, 0.8]], 200, seed, noise) for seed in range(5)]
    classifiers = [repeated(task, other_bags).fit("auto") for task in tasks]
    for report in (classifier.report_ for classifier in classifiers):
        assert report["estimated_accuracy"]["value"] == pytest.approx(0.5, abs=0.1)
        for bag in report["bags"]:
            assert bag["predicted_proportions"]["0"] == pytest.approx(0.5, abs=0.05)
    # It is a test of significance, so noise passes now and then.
    assert sum("no_better_than_prior" in warning_codes(one) for one in classifiers) >= 4


def test_repeats_neither_cost_accuracy_nor_narrow_its_interval():
    task, test = Task.of(BAGS, 150, draw=overlapping), Task.of([[0.5, 0.5]], 5000, 1, overlapping)
    once, twice = task.fit("auto"), repeated(task).fit("auto")
    assert twice.score(test.rows, test.labels) > once.score(test.rows, test.labels) - 0.015
    widths = [
        one.report_["estimated_accuracy"]["high"] - one.report_["estimated_accuracy"]["low"]
        for one in (once, twice)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)
    assert warning_codes(twice) == set()


def test_a_model_that_always_gives_one_label_is_as_unsure_as_that_label_s_share():
    report = Task.of([[0.9, 0.1], [0.7, 0.3]], 200, draw=noise).fit("auto").report_
    accuracy, margin = report["estimated_accuracy"], 1.96 * np.sqrt(0.8 * 0.2 / 400)
    assert accuracy["value"] == pytest.approx(0.8, abs=0.02)
    assert accuracy["high"] - accuracy["low"] >= 0.95 * 2 * margin


@pytest.mark.parametrize(("bags", "is_conditional"), [(BAGS[::3], True), (BAGS, False)])
def test_the_figure_says_whether_its_assumption_was_tested(bags, is_conditional):
    report = Task.of(bags, 200).fit(kernel="linear").report_
    assert report["estimated_accuracy"]["conditional"] is is_conditional


def test_copies_of_bags_do_not_test_the_assumption():
    report = repeated(Task.of(BAGS[::3], 200), other_bags=True).fit(kernel="linear").report_
    assert report["assumption"]["holds"] is None
    assert report["estimated_accuracy"]["conditional"]


def test_false_positives_fall_with_the_threshold_and_have_intervals():
    classifier = Task.of([[1, 0], [0.2, 0.8]], [90, 150]).fit("auto", target=1)
    lines = classifier.report_["thresholds"]["0"]
    rates = [line["false_positive_rate"] for line in lines]
    assert rates == sorted(rates, reverse=True)
    assert rates[-1] < 0.005 < rates[2]
    ham = classifier.predict_proba(Task.of([[0, 1]], 5000, seed=1).rows)[:, 0]
    for line in lines:
        low, high = line["false_positive_rate_interval"]
        assert low <= np.mean(ham >= line["threshold"]) <= high
