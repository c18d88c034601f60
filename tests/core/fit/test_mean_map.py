"""The paper's estimator against answers that are known exactly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from tests.support.data import Task, blobs, labels_with, warning_codes


def rings(labels, random):
    angles = random.uniform(0, 2 * np.pi, len(labels))
    radii = 1 + 2 * labels + random.normal(0, 0.3, len(labels))
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize(("label_count", "inverse_strength"), [(2, 1 / 3), (3, 1 / 6)])
def test_with_pure_bags_it_is_logistic_regression(label_count, inverse_strength):
    """C is 1/2λ, or 1/λ for two labels, where scikit-learn keeps one vector for our ±half."""
    task = Task.of(np.eye(label_count), [60, 90, 30][:label_count])
    ours = task.fit(kernel="linear", regularization=3.0)
    theirs = LogisticRegression(C=inverse_strength, tol=1e-10).fit(scale(task.rows), task.labels)
    assert_allclose(
        ours.predict_proba(task.rows), theirs.predict_proba(scale(task.rows)), atol=1e-6
    )


def test_on_few_rows_the_rbf_kernel_is_exact():
    task = Task.of(np.eye(2), 60, draw=rings)
    ours = task.fit(kernel="rbf", regularization=0.5)
    gram = rbf_kernel(scale(task.rows), gamma=1 / ours._model.predictor.members[0].kernel.width)
    features = sqrtm(gram + 1e-12 * np.eye(len(gram))).real
    theirs = LogisticRegression(C=2, tol=1e-10, max_iter=1000).fit(features, task.labels)
    assert_allclose(ours.predict_proba(task.rows), theirs.predict_proba(features), atol=1e-5)


def test_it_is_algorithm_1_written_out():
    task = Task.of([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6], [0.3, 0.3, 0.4]], 50)
    psi = np.column_stack([np.ones(len(task.rows)), scale(task.rows)])
    bag_means = np.array([psi[task.bags == bag].mean(axis=0) for bag in range(4)])
    mean_operator = task.matrix[3][:, None] * (np.linalg.pinv(task.matrix) @ bag_means)
    target = psi[task.bags == 3]

    def equation_2(flat):
        theta = flat.reshape(3, -1)
        fit = logsumexp(target @ theta.T, axis=1).sum() - 50 * np.vdot(mean_operator, theta)
        return fit + 2.0 * np.sum(theta[:, 1:] ** 2)

    theta = minimize(equation_2, np.zeros(15), tol=1e-10).x.reshape(3, -1)
    ours = task.fit(kernel="linear", regularization=2.0, target=3)
    assert_allclose(ours.predict_proba(task.rows), softmax(psi @ theta.T, axis=1), atol=1e-5)


def test_example_1():
    """x gives the label away, but the bags hardly differ. Σᵢ πᵢ·p(i|x) cannot leave 0.5 ± ε."""
    epsilon = 0.01
    shares = [[0.5 - epsilon, 0.5 + epsilon], [0.5, 0.5]]
    task = Task.of(shares, 1000, draw=lambda labels, _: labels[:, None] + 1.0)
    assert_allclose(task.evidence().class_weights @ task.rows, [[1], [2]])

    ours = task.fit(kernel="linear", regularization=0.1).predict_proba([[1], [2]])
    bag_given_x = [np.bincount(task.bags[task.labels == y]) / sum(task.labels == y) for y in (0, 1)]
    assert_allclose(bag_given_x @ task.matrix, 0.5, atol=epsilon)
    assert_allclose(ours, np.eye(2), atol=0.01)


@pytest.mark.parametrize("size", [200, 1500], ids=["exact", "nystrom"])
def test_validation_finds_that_rings_need_a_kernel(size):
    classifier = Task.of([[0.8, 0.2], [0.3, 0.7]], size, draw=rings).fit()
    test = Task.of([[0.5, 0.5]], 1000, seed=1, draw=rings)
    assert classifier.report_["kernel"] == "rbf"
    assert classifier.score(test.rows, test.labels) > 0.95


def test_validation_regularises_away_noise():
    def noisy(labels, random):
        return blobs(labels, random, width=100)

    task = Task.of([[1, 0], [0.4, 0.6]], 100, draw=noisy)
    test = Task.of([[0.4, 0.6]], 2000, seed=1, draw=noisy)
    validated, unrestrained = (
        task.fit(kernel="linear", target=1, regularization=given).score(test.rows, test.labels)
        for given in (None, 1e-3)
    )
    assert validated > unrestrained + 0.03


def test_it_learns_three_labels_from_many_small_bags():
    random = np.random.default_rng(0)
    task = Task.of(random.multinomial(8, [1 / 3] * 3, size=300) / 8, 8)
    labels = labels_with([1 / 3] * 3, 900)
    assert task.fit(kernel="linear").score(blobs(labels, random), labels) > 0.9


def test_the_target_sets_the_prior():
    task = Task.of([[1, 0], [0.1, 0.9]], 300)
    inbox = task.rows[task.bags == 1]
    targeted, pooled = task.fit(kernel="linear", target=1), task.fit(kernel="linear")
    assert_allclose(targeted.predict_proba(inbox).mean(axis=0), [0.1, 0.9], atol=1e-6)
    assert_allclose(pooled.predict_proba(task.rows).mean(axis=0), [0.55, 0.45], atol=1e-6)


def test_one_row_per_bag_is_fitted_with_a_warning():
    task = Task.of(np.eye(2), 1)
    classifier = task.fit()
    assert classifier.predict(task.rows).tolist() == [0, 1]
    assert "too_few_rows" in warning_codes(classifier)
    assert classifier.estimate_proportions(task.rows).intervals == {0: (0, 1), 1: (0, 1)}


def test_rows_that_never_vary_give_the_prior():
    task = Task.of([[1, 0], [0.2, 0.8]], 20, draw=lambda labels, _: np.full((len(labels), 1), "x"))
    classifier = task.fit(target=1)
    assert_allclose(classifier.predict_proba([["y"]]), [[0.2, 0.8]], atol=1e-5)
    assert classifier.estimate_proportions([["x"]]).intervals == {0: (0, 1), 1: (0, 1)}
