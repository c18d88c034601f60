from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from meanmap.core.data.weights import RowWeights
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import Folds
from tests.support.data import Task


def test_equation_6():
    """For a pure bag and the mixed target, μ̂ = 2ρ·(the pure bag's mean) − (the target's mean)."""
    rho = 0.3
    task = Task.of([[1, 0], [rho, 1 - rho]], [50, 200])
    positive, negative = task.evidence(target=1).mean_operator(task.rows)
    pure, mixed = (task.rows[task.bags == bag].mean(axis=0) for bag in (0, 1))
    assert_allclose(positive - negative, 2 * rho * pure - mixed)


def test_pure_bags_give_the_labelled_mean_operator():
    task = Task.of(np.eye(3), [10, 20, 40])
    expected = np.eye(3)[task.labels].T @ task.rows / len(task.rows)
    assert_allclose(task.evidence().mean_operator(task.rows), expected)


def test_class_means_solve_the_weighted_least_squares_of_equation_7():
    task = Task.of([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8], [0.3, 0.7]], [10, 200, 50, 30])
    means = np.array([task.rows[task.bags == bag].mean(axis=0) for bag in range(4)])
    for weighting, weights in [("optimal", np.bincount(task.bags)), ("uniform", np.ones(4))]:
        roots = np.sqrt(weights)[:, None]
        expected, *_ = np.linalg.lstsq(roots * task.matrix, roots * means)
        assert_allclose(task.evidence(weighting=weighting).class_weights @ task.rows, expected)


def test_a_row_of_weight_three_counts_as_three_rows():
    task = Task.of([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]], 10)
    counts, bags = np.arange(30) % 3 + 1, task.evidence().bags
    weighted = Evidence.disjoint(bags, task.bags, RowWeights(counts * 1.0, counts * 1.0))
    repeated = Evidence.disjoint(bags, task.bags.repeat(counts))
    assert_allclose(weighted.bags.sizes, repeated.bags.sizes)
    assert_allclose(
        weighted.mean_operator(task.rows), repeated.mean_operator(task.rows.repeat(counts, axis=0))
    )


def test_a_row_in_two_bags_counts_as_a_copy_in_each():
    task = Task.of([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]], 10)
    members = np.eye(3)[task.bags]
    members[:5, 1] = 1
    overlapping = Evidence.of(task.evidence().bags, sparse.csr_array(members), RowWeights.ones(30))
    rows, bags = np.nonzero(members)
    copied = Evidence.disjoint(task.evidence().bags, bags)
    assert_allclose(overlapping.mean_operator(task.rows), copied.mean_operator(task.rows[rows]))
    with pytest.raises(ValueError, match="overlap"):
        Folds.split(overlapping)


def test_a_bag_with_noisy_counts_weighs_less():
    bags = Task.of([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]], 100).evidence().bags
    assert_allclose(replace(bags, variances=np.array([0, 100, 0])).weights, [0.4, 0.2, 0.4])


def test_a_bag_that_loses_its_rows_is_dropped():
    evidence = Task.of([[1, 0], [0.5, 0.5], [0, 1]], 4).evidence().take(np.array([0, 1, 9]))
    assert dict(zip(evidence.bags.names, evidence.bags.sizes, strict=True)) == {"0": 2, "2": 1}
    assert evidence.bag_index.tolist() == [0, 0, 1]
