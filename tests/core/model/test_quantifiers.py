import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import StandardScaler

from meanmap.core.model.quantifiers import nearest_mixture
from tests.support.data import Task

THREE_BAGS = [[0.7, 0.2, 0.1], [0.1, 0.7, 0.2], [0.2, 0.1, 0.7]]


def quick_fit(task):
    return task.fit(kernel="linear", regularization=1.0)


@pytest.mark.parametrize("shares", [[0.2, 0.5, 0.3], [1, 0, 0]])
def test_it_is_equation_15(shares):
    task, new = Task.of(THREE_BAGS, 100), Task.of([shares], 50, seed=1)
    psi = StandardScaler().fit(task.rows).transform
    class_means = task.evidence().class_weights @ psi(task.rows)
    expected = nearest_mixture(class_means, psi(new.rows).mean(axis=0))
    assert_allclose(quick_fit(task).predict_proportions(new.rows), expected, atol=1e-9)


@pytest.mark.parametrize(("bag_size", "set_size"), [(60, 3000), (1500, 60), (200, 200)])
def test_intervals_cover_whichever_error_is_larger(bag_size, set_size):
    covered = []
    for seed in range(150):
        new = Task.of([[0.2, 0.5, 0.3]], set_size, seed=1000 + seed)
        estimate = quick_fit(Task.of(THREE_BAGS, bag_size, seed)).estimate_proportions(new.rows)
        lows, highs = np.transpose(list(estimate.intervals.values()))
        covered.append((lows <= new.matrix[0]) & (new.matrix[0] <= highs))
    assert 0.92 <= np.mean(covered) <= 0.98


def test_less_confidence_narrows_the_interval():
    task = Task.of(THREE_BAGS, 300)
    wide, narrow = (
        quick_fit(task).estimate_proportions(task.rows[::9], confidence=confidence).intervals[0]
        for confidence in (0.99, 0.5)
    )
    assert wide[0] < narrow[0] < narrow[1] < wide[1]


def test_one_row_comes_with_a_warning():
    estimate = quick_fit(Task.of(THREE_BAGS, 100)).estimate_proportions([[1, 1, 1, 0]])
    assert [warning["code"] for warning in estimate.warnings] == ["wide_intervals"]


@pytest.fixture(scope="module")
def calibrated():
    return Task.of(THREE_BAGS, 400).fit("auto", kernel="linear")


def test_the_likelihood_beats_equation_15_and_its_intervals_cover(calibrated):
    random, errors, covered = np.random.default_rng(0), [], []
    for seed in range(100):
        new = Task.of([random.dirichlet(np.ones(3)) * 0.9 + 0.033], 200, seed=1000 + seed)
        found = [calibrated.predict_proportions(new.rows, method=m) for m in ("auto", "mean_map")]
        errors.append(np.abs(found - new.matrix[0]).mean(axis=1))
        estimate = calibrated.estimate_proportions(new.rows)
        lows, highs = np.transpose(list(estimate.intervals.values()))
        covered.append((lows <= new.matrix[0]) & (new.matrix[0] <= highs))
        assert estimate.warnings == []
    by_likelihood, by_mean_map = np.mean(errors, axis=0)
    assert by_likelihood < min(0.02, by_mean_map)
    assert np.mean(covered) >= 0.9


def test_rows_of_a_kind_never_seen_come_with_a_warning(calibrated):
    rows = Task.of([[0.3, 0.2, 0.2, 0.3]], 300, seed=1).rows
    assert "not_a_mixture" in [w["code"] for w in calibrated.estimate_proportions(rows).warnings]


@pytest.mark.parametrize("method", ["auto", "mean_map"])
@pytest.mark.parametrize("share", [0.501, 0.55])
def test_bags_that_hardly_differ_say_nothing_of_a_new_set(method, share):
    classifier = Task.of([[0.5, 0.5], [share, 1 - share]], 1000).fit(method, kernel="linear")
    estimate = classifier.estimate_proportions(Task.of([[0.9, 0.1]], 1000, seed=1).rows)
    assert estimate.intervals[0] == (0, 1)
    assert "proportions_too_alike" in [warning["code"] for warning in estimate.warnings]


def test_a_set_that_was_chosen_by_a_column_gets_no_interval():
    def voters(labels, random):
        is_white = random.random(len(labels)) < np.array([0.95, 0.55])[labels]
        return [{"race": "white" if white else "black"} for white in is_white]

    task = Task.of([[0.7, 0.3], [0.5, 0.5], [0.2, 0.8]], 500, draw=voters)
    classifier = task.fit("auto")
    estimate = classifier.estimate_proportions([row for row in task.rows if row["race"] == "white"])
    assert estimate.intervals[0] == (0, 1)
    assert estimate.warnings[0]["code"] == "selected_by_columns"
    assert "'race'" in estimate.warnings[0]["message"]
    assert classifier.estimate_proportions(task.rows).warnings == []


def test_copies_in_a_set_do_not_narrow_its_interval(calibrated):
    rows = Task.of([[0.3, 0.3, 0.4]], 100, seed=1).rows
    once, often = (calibrated.estimate_proportions(np.tile(rows, (n, 1))) for n in (1, 4))
    assert often.intervals[0] == pytest.approx(once.intervals[0], abs=0.005)
