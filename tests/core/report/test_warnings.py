import numpy as np
import pytest

from meanmap import MeanMapClassifier
from tests.support.data import Task, blobs, warning_codes

BAGS = [[0.9, 0.1], [0.7, 0.3], [0.5, 0.5], [0.3, 0.7], [0.1, 0.9]]
TASK = Task.of(BAGS, 200)


def fit(rows=TASK.rows, proportions=TASK.proportions, **options):
    classifier = MeanMapClassifier(kernel="linear", **options)
    return classifier.fit(rows, bags=TASK.bags, proportions=proportions)


@pytest.mark.parametrize("seed", range(3))
def test_sound_bags_raise_nothing_even_with_long_tails(seed):
    classifier = fit(np.exp(2 * Task.of(BAGS, 200, seed).rows))
    assert warning_codes(classifier) == set()
    assert classifier.report_["assumption"]["holds"] is True


def test_with_as_many_bags_as_labels_the_assumption_is_untested():
    report = Task.of(BAGS[::4], 100).fit(kernel="linear").report_
    assert report["assumption"]["holds"] is None
    assert "cannot be tested" in report["assumption"]["summary"]


def test_a_bag_with_rows_of_its_own_kind_withholds_the_estimates():
    report = fit(TASK.rows + np.outer(TASK.bags == 2, [0, 0, 1, 1])).report_
    assert [warning["code"] for warning in report["warnings"]] == ["bags_differ_beyond_labels"]
    assert report["estimated_accuracy"] is report["labels"] is report["thresholds"] is None


@pytest.mark.parametrize("bag", [1, 4])
def test_a_bag_whose_proportions_are_swapped_is_named(bag):
    swapped = dict(enumerate(BAGS[bag][::-1]))
    [warning] = fit(proportions={**TASK.proportions, bag: swapped}).report_["warnings"]
    assert warning["code"] == "bag_contradicts_others"
    assert f"bag '{bag}'" in warning["message"]


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_columns_that_say_nothing(method):
    noise = blobs(TASK.labels, np.random.default_rng(0), distance=0)
    classifier = fit(noise, method=method)
    assert warning_codes(classifier) == {"no_better_than_prior"}
    assert np.abs(classifier.predict_proba(noise) - 0.5).mean() < 0.1


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("number", range(1000)),
        ("customer_id", np.random.default_rng(0).choice(10**9, 1000, replace=False).tolist()),
        ("email", [f"user{number}@example.org" for number in range(1000)]),
        ("source", [f"file {bag}" for bag in TASK.bags]),
    ],
)
def test_an_identifier_is_named_unless_its_kind_is_stated(name, cells):
    rows = [
        {"x": x, "salary": 7919 * i % 100_003, name: cell}
        for i, (x, cell) in enumerate(zip(TASK.rows[:, 0], cells, strict=True))
    ]
    messages = {w["code"]: w["message"] for w in fit(rows, method="mean_map").report_["warnings"]}
    assert f"Column '{name}' seems" in messages["identifier_column"]
    assert not warning_codes(fit(rows, method="mean_map", columns={name: "ignore"}))


def test_labels_that_differ_only_in_case():
    proportions = {bag: {"Spam": share, "spam": 1 - share} for bag, (share, _) in enumerate(BAGS)}
    assert warning_codes(fit(proportions=proportions)) == {"labels_differ_in_case"}


def with_column(cells):
    return [{"x": x, "gene": cell} for x, cell in zip(TASK.rows[:, 0], cells, strict=True)]


def test_common_categories_that_differ_only_in_case_are_named():
    [warning] = fit(with_column(["AA", "Aa", "aa", "AB"] * 250)).report_["warnings"]
    assert warning["code"] == "categories_differ_in_case"
    assert "'gene', 'AA', 'Aa' and 'aa' were" in warning["message"]


@pytest.mark.parametrize(
    "cells",
    [
        ["ayr"] * 6 + ["Ayr", "Wick"] * 497,
        ["True", "TRUE", "false", "False"] * 250,
        ["NA", "na", "Ayr", "Ayr "] * 250,
    ],
)
def test_slips_and_spellings_that_cannot_differ_in_meaning_are_not_named(cells):
    assert not warning_codes(fit(with_column(cells)))
