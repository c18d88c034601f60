import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from meanmap.core.solving.joint import (
    fit_joint,
    fit_with_label_kernel,
    joint_mean_operator,
    joint_probabilities,
)
from tests.support.data import Task

TASK = Task.of([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6], [0.3, 0.3, 0.4]], 50)
NEIGHBOURS = np.array([[1, 0.5, 0], [0.5, 1, 0.5], [0, 0.5, 1]])


def by_label_kernel(kernel):
    solution = fit_with_label_kernel(TASK.rows, kernel, TASK.sample(target=3), 2.0)
    assert solution.converged
    return softmax(TASK.rows @ solution.coefficients.T, axis=1)


@pytest.mark.parametrize("kernel", [np.eye(3), NEIGHBOURS])
def test_a_label_kernel_is_the_joint_map_that_factorises(kernel):
    features = np.einsum("rd,yl->ryld", TASK.rows, np.linalg.cholesky(kernel)).reshape(200, 3, -1)
    theta = fit_joint(features, TASK.sample(target=3), 2.0).coefficients
    assert_allclose(by_label_kernel(kernel), joint_probabilities(features, theta), atol=1e-6)


def test_labels_that_the_kernel_takes_for_one_get_one_probability():
    probabilities = by_label_kernel(np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]]))
    assert_allclose(probabilities[:, 0], probabilities[:, 1], atol=1e-6)


def test_a_matrix_that_is_no_kernel_is_refused():
    with pytest.raises(ValueError, match="positive semi-definite"):
        by_label_kernel(np.ones((3, 3)) - np.eye(3))


def test_a_map_that_does_not_factorise_recovers_the_weights_of_a_choice_model():
    """Each row offers three goods, each with a price and a quality. The label is the one bought."""
    random, theta = np.random.default_rng(0), np.array([-2.0, 1.0])
    features = random.normal(size=(30_000, 3, 2))
    labels = (features @ theta + random.gumbel(size=(30_000, 3))).argmax(axis=1)
    bags = np.where(random.random(30_000) < 0.5, labels, random.integers(3, size=30_000))
    sample = Task(features, labels, bags).sample()

    labelled = features[np.arange(30_000), labels].mean(axis=0)
    assert_allclose(joint_mean_operator(features, sample), labelled, atol=0.03)
    assert_allclose(fit_joint(features, sample, 1.0).coefficients, theta, rtol=0.15)
