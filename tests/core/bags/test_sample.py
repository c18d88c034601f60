import numpy as np
from numpy.testing import assert_allclose

from tests.support.data import Task


def test_equation_6():
    """For a pure bag and the mixed target, μ̂ = 2ρ·(the pure bag's mean) − (the target's mean)."""
    rho = 0.3
    task = Task.of([[1, 0], [rho, 1 - rho]], [50, 200])
    positive, negative = task.sample(target=1).mean_operator(task.rows)
    pure, mixed = (task.rows[task.bags == bag].mean(axis=0) for bag in (0, 1))
    assert_allclose(positive - negative, 2 * rho * pure - mixed)


def test_pure_bags_give_the_labelled_mean_operator():
    task = Task.of(np.eye(3), [10, 20, 40])
    expected = np.eye(3)[task.labels].T @ task.rows / len(task.rows)
    assert_allclose(task.sample().mean_operator(task.rows), expected)


def test_class_means_solve_the_weighted_least_squares_of_equation_7():
    task = Task.of([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8], [0.3, 0.7]], [10, 200, 50, 30])
    means = np.array([task.rows[task.bags == bag].mean(axis=0) for bag in range(4)])
    for weighting, weights in [("optimal", np.bincount(task.bags)), ("uniform", np.ones(4))]:
        roots = np.sqrt(weights)[:, None]
        expected, *_ = np.linalg.lstsq(roots * task.matrix, roots * means)
        assert_allclose(task.sample(weighting=weighting).class_means(task.rows), expected)
