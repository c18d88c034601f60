"""`auto` as a whole, on simulated rows whose true p(y|x) is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from meanmap.core.fit import plans
from tests.support.data import Task, blobs, overlapping, warning_codes

FEW = [[0.8, 0.2], [0.6, 0.4], [0.35, 0.65], [0.25, 0.75]]


def random_bags(prior, count, size):
    return np.random.default_rng(0).multinomial(size, prior, size=count) / size


@pytest.mark.parametrize(
    ("shares", "size"), [(FEW, 600), (random_bags([0.5, 0.5], 1000, 4), 4)], ids=["few", "tiny"]
)
def test_its_probabilities_are_close_to_the_true_ones(shares, size):
    classifier = Task.of(shares, size, draw=overlapping).fit("auto", kernel="linear")
    test = Task.of([[0.5, 0.5]], 2000, seed=1, draw=overlapping)
    truth = softmax(1.2 * test.rows[:, :2], axis=1)
    assert np.abs(classifier.predict_proba(test.rows) - truth).mean() < 0.05
    assert not warning_codes(classifier)


def test_trees_carry_the_ensemble_when_the_labels_are_a_rule():
    def by_rule(labels, random):
        rows = random.uniform(size=(len(labels), 30))
        rows[:, 0] = (2 * random.integers(2, size=len(labels)) + labels + rows[:, 0]) / 4
        return rows

    classifier = Task.of(FEW, 250, draw=by_rule).fit("auto")
    test = Task.of([[0.5, 0.5]], 1000, seed=1, draw=by_rule)
    assert classifier.report_["chosen"].startswith("trees")
    assert classifier.score(test.rows, test.labels) > 0.9
    assert classifier.report_["features"][0]["feature"] == "0"


def test_twenty_labels():
    def apart(labels, random):
        return blobs(labels, random, distance=5, width=20)

    classifier = Task.of(random_bags([0.05] * 20, 200, 8), 8, draw=apart).fit(
        "auto", kernel="linear"
    )
    test = Task.of([[0.05] * 20], 1000, seed=1, draw=apart)
    assert classifier.score(test.rows, test.labels) > 0.95


def test_labelled_rows_rescue_bags_that_are_nearly_alike():
    alike, test = [[0.5, 0.5], [0.51, 0.49]], Task.of([[0.5, 0.5]], 1000, seed=1)
    with_labels = Task.of([*alike, [1, 0], [0, 1]], [300, 300, 15, 15]).fit("auto", target=[0, 1])
    assert with_labels.score(test.rows, test.labels) > 0.92
    assert "proportions_too_alike" in warning_codes(
        Task.of(alike, 300).fit("auto", kernel="linear")
    )


def test_real_groupings_are_judged_by_their_counts():
    """Each group has its own rows, and the label follows from the row alone."""

    def label(rows, random):
        return (2 * rows[:, 0] + random.logistic(size=len(rows)) > 0).astype(int)

    random, bags = np.random.default_rng(0), np.repeat(np.arange(40), 60)
    rows = random.normal(size=(2400, 3)) + random.normal(size=(40, 3))[bags] * [0.5, 1.5, 1.5]
    classifier = Task(rows, label(rows, random), bags).fit("auto", kernel="linear")
    assert np.mean(classifier.predict(rows) == (rows[:, 0] > 0)) > 0.93
    assert warning_codes(classifier) == {"bags_differ_beyond_labels"}
    assert classifier.report_["estimated_accuracy"] is None


def test_what_is_chosen_on_some_rows_is_fitted_on_all(monkeypatch):
    monkeypatch.setattr(plans, "MAX_VALIDATION_ROWS", 500)
    task = Task.of(random_bags([0.5, 0.5], 1000, 4), 4, draw=overlapping)
    likeliest = task.fit("auto").predict(task.rows)
    assert np.mean(likeliest == task.rows[:, :2].argmax(axis=1)) > 0.93


def test_the_target_shifts_the_prior_and_nothing_else():
    task = Task.of([[1, 0], [0.1, 0.9]], 200)
    pooled, targeted = (task.fit("auto", kernel="linear", target=bag) for bag in (None, 1))
    expected = pooled.predict_proba(task.rows, prior={0: 0.1, 1: 0.9})
    assert_allclose(targeted.predict_proba(task.rows), expected, atol=1e-9)
    assert (warning_codes(pooled), warning_codes(targeted)) == ({"pure_bag_in_prior"}, set())


def test_rows_with_nothing_in_common_give_the_prior_and_say_why():
    task = Task.of(FEW, 20, draw=lambda labels, _: [[f"text {row}"] for row in range(len(labels))])
    classifier = task.fit("auto")
    assert_allclose(classifier.predict_proba([["new"]]), 0.5, atol=1e-5)
    assert warning_codes(classifier) == {"no_better_than_prior", "identifier_column"}


@pytest.mark.parametrize("option", [{"regularization": 1.0}, {"entropy": "quadratic"}])
def test_an_option_of_the_mean_map_s_own_calls_for_it(option):
    assert Task.of(FEW, 20).fit("auto", **option).report_["method"] == "mean_map"
