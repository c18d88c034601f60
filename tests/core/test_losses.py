import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from meanmap.core.entropies import ENTROPIES
from meanmap.core.folds import Folds
from meanmap.core.losses import MeanMapLoss
from tests.support.data import Task

TASK = Task.of([[0.6, 0.2, 0.2], [0.1, 0.7, 0.2], [0.2, 0.2, 0.6], [0.3, 0.3, 0.4]], 20)


def assert_gradient_is_right(loss, point):
    numerical = approx_fprime(point.ravel(), lambda flat: loss(flat.reshape(point.shape))[0], 1e-7)
    assert_allclose(loss(point)[1].ravel(), numerical, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("target", [None, 3])
@pytest.mark.parametrize("entropy", ENTROPIES)
def test_the_gradient_matches_finite_differences(entropy, target):
    sample = TASK.sample(target)
    loss = MeanMapLoss.of(ENTROPIES[entropy], TASK.rows, sample, Folds.deal(sample).training_rows)
    assert_gradient_is_right(loss, np.random.default_rng(0).normal(size=(5, 3, 4)) / 4)


def test_a_fold_s_loss_knows_nothing_of_its_held_out_rows():
    sample = TASK.sample()
    training_rows = Folds.deal(sample).training_rows[:1]
    spoiled = np.where(training_rows.T, TASK.rows, 99)
    point = np.random.default_rng(0).normal(size=(1, 3, 4))
    clean, dirty = (
        MeanMapLoss.of(ENTROPIES["shannon"], rows, sample, training_rows)(point)
        for rows in (TASK.rows, spoiled)
    )
    assert clean[0] == pytest.approx(dirty[0])
    assert_allclose(clean[1], dirty[1])
