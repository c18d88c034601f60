from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from meanmap.core.fit.losses.likelihoods import CountLoss, MixtureLoss
from tests.support.data import Task


def test_on_pure_bags_the_mixture_s_gradient_is_that_of_the_log_loss():
    task = Task.of(np.eye(2), 10)
    odds = np.tile([-1.0, 1.0], 10)  # whose mean probability is the prior
    scores = np.array([[0 * odds, odds]])
    _, gradient = MixtureLoss(task.evidence(), task.evidence().every_row)(scores)
    assert_allclose(20 * gradient[0], softmax(scores[0], 0) - np.eye(2)[task.labels].T, atol=1e-6)


@pytest.mark.parametrize("sharpness", [0.5, 2])
def test_the_count_loss_follows_the_exact_likelihood_of_a_small_bag(sharpness):
    """Up to a constant. The divergence alone would rank the two sharpnesses wrongly."""
    evidence = Task.of([[0.5, 0.5]], 10).evidence()
    labellings = np.array([bits for bits in product([0, 1], repeat=10) if sum(bits) == 5])
    for shift in (-0.5, 0, 0.5):
        odds = sharpness * np.linspace(-2, 2, 10) + shift
        exact = np.where(labellings, expit(odds), expit(-odds)).prod(axis=1).sum()
        value, _ = CountLoss(evidence, evidence.every_row)(np.array([[0 * odds, odds]]))
        assert 10 * value + np.log(2 * np.pi) / 2 == pytest.approx(-np.log(exact), abs=0.25)
