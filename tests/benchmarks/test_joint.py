import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.preprocessing import scale

from benchmarks.paper import joint
from tests.support.data import Task

TASK = Task.of([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6], [0.3, 0.3, 0.4]], 50)


def by_label_kernel(kernel, rows=TASK.rows):
    features = joint.with_label_kernel(rows, kernel)
    return softmax(features @ joint.fit_joint(features, TASK.evidence(target=3), 2.0), axis=1)


def test_with_the_identity_for_a_label_kernel_it_is_the_service_s_fit():
    rows = np.column_stack([scale(TASK.rows), np.full(200, 100)])  # so the intercept is nearly free
    ours = TASK.fit(kernel="linear", regularization=2.0, target=3).predict_proba(TASK.rows)
    assert_allclose(by_label_kernel(np.eye(3), rows), ours, atol=1e-4)


def test_labels_that_the_kernel_takes_for_one_get_one_probability():
    probabilities = by_label_kernel(np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]]))
    assert_allclose(probabilities[:, 0], probabilities[:, 1], atol=1e-6)
    assert np.abs(probabilities[:, 0] - probabilities[:, 2]).mean() > 0.1


def test_a_matrix_that_is_no_kernel_is_refused():
    with pytest.raises(ValueError, match="positive semi-definite"):
        by_label_kernel(np.ones((3, 3)) - np.eye(3))


def test_a_map_that_does_not_factorise_recovers_the_weights_of_a_choice_model():
    features, labels, evidence = joint.choices(30_000, seed=0)
    labelled = features[np.arange(30_000), labels].mean(axis=0)
    assert_allclose(joint.joint_mean_operator(features, evidence), labelled, atol=0.03)
    assert_allclose(joint.fit_joint(features, evidence, 1.0), [-2, 1], rtol=0.15)
