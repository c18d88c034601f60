import numpy as np
import pytest
from numpy.testing import assert_allclose

from meanmap.core.auto.candidates import LOSSES
from meanmap.core.auto.likelihoods import CountLoss
from meanmap.core.bags.folds import Folds
from meanmap.core.solving.entropies import ENTROPIES
from meanmap.core.solving.losses import MeanMapLoss, through
from tests.support.data import Task

FEW = Task.of([[0.6, 0.2, 0.2], [0.1, 0.7, 0.2], [0, 0, 1], [0.3, 0.3, 0.4]], 20)
SMALL = Task.of(np.random.default_rng(0).multinomial(4, [0.5, 0.3, 0.2], size=60) / 4, 4)
POINT = np.random.default_rng(0).normal(size=(5, 3, 4)) / 4


def assert_gradient_is_right(loss, step, tolerance):
    def slope(direction):
        return (loss(POINT + step * direction)[0] - loss(POINT - step * direction)[0]) / (2 * step)

    numerical = [slope(unit.reshape(POINT.shape)) for unit in np.eye(POINT.size)]
    assert np.abs(numerical).max() > 100 * tolerance
    assert_allclose(loss(POINT)[1].ravel(), numerical, atol=tolerance)


@pytest.mark.parametrize("target", [None, 3])
@pytest.mark.parametrize("entropy", ENTROPIES)
def test_the_mean_map_s_gradient_matches_finite_differences(entropy, target):
    sample = FEW.sample(target)
    loss = MeanMapLoss.of(sample, Folds.deal(sample).training_rows, ENTROPIES[entropy])
    assert_gradient_is_right(through(FEW.rows, loss), step=1e-6, tolerance=1e-7)


@pytest.mark.parametrize("task", [FEW, SMALL], ids=["few", "small"])
@pytest.mark.parametrize("name", LOSSES)
def test_every_candidate_s_gradient_matches_finite_differences(name, task, monkeypatch):
    """Coarser, since these work in single precision."""
    monkeypatch.setattr(CountLoss, "TOLERANCE", 1e-9)
    loss = LOSSES[name](task.sample(), Folds.deal(task.sample()).training_rows)
    assert_gradient_is_right(through(task.rows, loss), step=1e-2, tolerance=2e-4)


@pytest.mark.parametrize("name", LOSSES)
def test_a_fold_s_loss_knows_nothing_of_its_held_out_rows(name):
    training_rows = Folds.deal(FEW.sample()).training_rows[:1]
    clean, spoiled = (
        through(rows, LOSSES[name](FEW.sample(), training_rows))(POINT[:1])
        for rows in (FEW.rows, np.where(training_rows.T, FEW.rows, 9))
    )
    assert clean[0] == pytest.approx(spoiled[0])
    assert_allclose(clean[1], spoiled[1], atol=1e-12)
